import shutil

import pytest
from piper import PiperVoice, SynthesisConfig

from companion import KithError
from voice.engines.piper import Piper
from voice.engines.piper_network import InBlocks, load_voice

LONG = "Every morning he rowed out before the sun came up, and every evening he mended his nets by the fire."


@pytest.mark.parametrize("text", ["Yes.", LONG])
def test_a_sentence_made_in_blocks_sounds_as_it_does_whole(models, piper, text):
    assert isinstance(load_voice(models.tts(), gpu=False), InBlocks)
    steady = SynthesisConfig(noise_scale=0, noise_w_scale=0, normalize_audio=False)
    (whole,) = PiperVoice.load(models.tts()).synthesize(text, steady)
    assert abs(piper.render(text).samples - whole.audio_float_array).max() < 1e-3


@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>"])
def test_a_damaged_voice_is_named(models, scheduler, tmp_path, content):
    (tmp_path / "bad.onnx").write_bytes(content)
    shutil.copy(f"{models.tts()}.json", tmp_path / "bad.onnx.json")
    with pytest.raises(KithError, match=r"Could not load .*bad.onnx .*Replace the file"):
        Piper(tmp_path / "bad.onnx", scheduler)
