import numpy as np
import pytest
from ctranslate2.specs import ModelSpec
from ctranslate2.specs.common_spec import LinearSpec
from faster_whisper import WhisperModel

from companion import KithError
from tests.fakes.speech import plain
from voice.audio import WIDEBAND, Sound, silence
from voice.credibility import believed
from voice.engines.whisper import FullWindow, Whisper, repeats_itself
from voice.engines.whisper_network import WhisperNetwork
from voice.engines.whisper_weights import Weights
from voice.scheduler import Priority


async def heard_by(recognizer, sound, hint=""):
    return await recognizer.transcribe(sound, hint, lambda: Priority.TRANSCRIPT)


@pytest.fixture(scope="module")
def full_window(models, scheduler):
    """What a GPU runs."""
    return FullWindow(WhisperModel(str(models.stt()), "cpu", compute_type="int8"), scheduler, "en")


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("Yes, please.", ""),
        ("Again. I have to go now. Please call me in the morning.", ""),
        ("It was raining.", "Well."),
    ],
)
async def test_the_short_window_hears_what_faster_whisper_does(whisper, full_window, speech, text, hint):
    short, full = [await heard_by(each, speech.of(text), hint) for each in (whisper, full_window)]
    assert plain(short.text) == plain(full.text) == plain(text)
    assert min(short.confidence, full.confidence) > 0.6
    assert short.no_speech == pytest.approx(full.no_speech, abs=0.15)


def test_the_kept_silence_stands_in_for_the_rest_of_the_window(models, speech):
    network, samples = WhisperNetwork(models.stt() / "model.bin"), speech.of("We could go on Friday.").at(WIDEBAND)
    seconds, frames = len(samples) / WIDEBAND, len(samples) * 50 // WIDEBAND

    def speech_frames(window_seconds):
        values = network.encode(samples, window_seconds).sound[-1]
        return values[:, 64 : 64 + frames].ravel()  # after the silent ones

    assert np.corrcoef(speech_frames(seconds + 0.6), speech_frames(30))[0, 1] > 0.98


async def test_a_quiet_voice_is_heard_as_a_loud_one_is(whisper, speech):
    loud = speech.of("We could go on Friday.")
    assert (await heard_by(whisper, Sound(loud.samples / 100, loud.rate))).text == (await heard_by(whisper, loud)).text


@pytest.mark.parametrize("seconds", [0, 1, 31])
async def test_silence_gives_no_words(whisper, seconds):
    assert believed(await heard_by(whisper, Sound(silence(seconds, WIDEBAND), WIDEBAND)), 0.5) == ""


class TiedLayers(ModelSpec):
    name = "WhisperSpec"

    def __init__(self, matrix):
        super().__init__()
        self.first, self.second = LinearSpec(), LinearSpec()
        self.first.weight = self.second.weight = matrix


@pytest.mark.parametrize("quantization", ["float32", "float16", "int16", "int8", "int8_float16"])
def test_weights_are_read_however_they_were_saved(tmp_path, quantization):
    matrix = np.random.default_rng(0).uniform(-1, 1, (6, 4)).astype(np.float32)
    spec = TiedLayers(matrix.copy())
    spec.validate()
    spec.optimize(quantization)
    spec.save(str(tmp_path))
    weights = Weights(tmp_path / "model.bin")
    for name in ("first/weight", "second/weight"):
        rounded, steps = weights.in_8_bits(name)
        assert rounded * steps[:, None] == pytest.approx(matrix, abs=0.01)
        assert weights.floats(name, [4, 1]) == pytest.approx(matrix[[4, 1]], abs=0.01)


@pytest.mark.parametrize(("kept", "cause"), [(slice(5000), "cut short"), (slice(1, 5000), "not a Whisper model")])
def test_a_damaged_model_is_named(models, scheduler, tmp_path, kept, cause):
    (tmp_path / "model.bin").write_bytes((models.stt() / "model.bin").read_bytes()[kept])
    (tmp_path / "tokenizer.json").touch()
    with pytest.raises(KithError, match=f"{cause}.*stt.model"):
        Whisper(tmp_path, scheduler, workers=1, language="en")


@pytest.mark.parametrize("language", ["xx", "english", "translate"])
def test_a_language_that_it_does_not_know_is_named(models, scheduler, language):
    with pytest.raises(KithError, match=f"does not know the language '{language}'"):
        Whisper(models.stt(), scheduler, workers=1, language=language)


@pytest.mark.parametrize(
    "text",
    ["My mom is named Kara My mom is named Kara", "Well. I'm at home. I'm at home.", "so so so so so so tired"],
)
def test_a_repeat_is_heard_again(text):
    assert repeats_itself(text)


@pytest.mark.parametrize(
    "text",
    ["Thank you, thank you.", "I would like, I would like a soup.", "It is 1 2 3 1 2 3", "No, no, no.", ""],
)
def test_what_people_do_say_twice_is_kept(text):
    assert not repeats_itself(text)
