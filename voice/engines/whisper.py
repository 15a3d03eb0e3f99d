"""faster-whisper on a window as short as the speech, at a fraction of the cost of its usual 30 seconds."""

import math
import re
from pathlib import Path

import numpy as np
from ctranslate2 import StorageView
from faster_whisper import WhisperModel
from faster_whisper.tokenizer import Tokenizer

from companion.errors import KithError, first_line
from voice.audio import WIDEBAND, Samples, Sound
from voice.engines.speech import Recognized
from voice.scheduler import Scheduler, Urgency

# The less silence the encoder has after the speech, the more words come out wrong.
_FULL_WINDOW_SECONDS, _MARGIN_SECONDS = 30, 4
_MEL_FRAMES_PER_SECOND = 100
# The decoder knows that speech is over by the silence after it, and repeats itself where it finds none. Seven
# seconds of silence, encoded once at start-up, are appended to each short encoding.
_SILENT_FRAMES = 350
_BEAMS = 3
_HINT_TOKENS = 32
_TOKENS_PER_SECOND, _SPARE_TOKENS = 8, 12
_LOOPS = re.compile(r"(\b\D{2,40}?)\1{4}", re.IGNORECASE)
_ENDS_TWICE = re.compile(r"\b((?:[^\W\d]+ ){3,})\1$")


class Whisper:
    def __init__(self, folder: Path, scheduler: Scheduler, *, workers: int, language: str, gpu: bool = False) -> None:
        self._scheduler = scheduler
        try:
            self._model = WhisperModel(
                str(folder),
                device="cuda" if gpu else "cpu",
                compute_type="auto" if gpu else "int8",
                cpu_threads=1,
                num_workers=workers,
            )
            self._silence = self._encode(_buzz(), _FULL_WINDOW_SECONDS)
        except (RuntimeError, ValueError) as error:
            raise KithError(f"Could not load Whisper ({first_line(error)}). Check stt.model and stt.device.") from error
        if language not in self._model.supported_languages:
            raise KithError(f"This Whisper model does not know the language '{language}'. Use a code such as en or de.")
        self._tokenizer = Tokenizer(self._model.hf_tokenizer, self._model.model.is_multilingual, "transcribe", language)

    async def transcribe(self, sound: Sound, hint: str, urgency: Urgency) -> Recognized:
        short = min(math.ceil(2 * sound.seconds) / 2 + _MARGIN_SECONDS, _FULL_WINDOW_SECONDS)
        return (
            await self._attempt(sound, short, hint, urgency)
            or await self._attempt(sound, _FULL_WINDOW_SECONDS, "", urgency)
            or Recognized("")
        )

    async def _attempt(self, sound: Sound, window_seconds: float, hint: str, urgency: Urgency) -> Recognized | None:
        # Two jobs, so that a speaker who goes on cancels the dearer half.
        encoded = await self._scheduler.run(lambda: self._encode(sound.at(WIDEBAND), window_seconds), urgency)
        limit = _SPARE_TOKENS + round(sound.seconds * _TOKENS_PER_SECOND)
        return await self._scheduler.run(lambda: self._decode(encoded, hint, limit), urgency)

    def _encode(self, samples: Samples, window_seconds: float) -> np.ndarray:
        window = np.zeros(round(window_seconds * WIDEBAND), np.float32)
        window[: len(samples)] = samples[: len(window)]
        mel = self._model.feature_extractor(window, padding=0)[
            None, :, : round(window_seconds * _MEL_FRAMES_PER_SECOND)
        ]
        return np.array(self._model.model.encode(StorageView.from_array(np.ascontiguousarray(mel)), to_cpu=True))

    def _decode(self, encoded: np.ndarray, hint: str, token_limit: int) -> Recognized | None:
        """None where the decoder ran away."""
        tokenizer, length = self._tokenizer, encoded.shape[1]
        padded = np.concatenate([encoded, self._silence[:, length : length + _SILENT_FRAMES]], axis=1)
        before = [tokenizer.sot_prev, *tokenizer.encode(f" {hint}")[-_HINT_TOKENS:]] if hint else []
        prompt = [*before, *tokenizer.sot_sequence, tokenizer.no_timestamps]
        result = self._model.model.generate(
            StorageView.from_array(padded),
            [prompt],
            beam_size=_BEAMS,
            # With a length penalty, the search ends once any three guesses do, even if the best is in mid-sentence.
            length_penalty=0,
            num_hypotheses=_BEAMS,
            # CTranslate2 generates at most half of this, and at most what the prompt leaves of it.
            max_length=min(max(2 * token_limit, token_limit + len(prompt)), self._model.max_length),
            return_scores=True,
            return_no_speech_prob=True,
        )[0]
        guesses = zip(result.scores, result.sequences_ids, strict=True)
        score, tokens = max((total / (len(tokens) + 1), tokens) for total, tokens in guesses)
        text = tokenizer.decode(tokens).strip()
        is_short = length < self._silence.shape[1]
        if len(tokens) >= token_limit or (is_short and repeats_itself(text)):
            return None
        return Recognized(text, math.exp(score), result.no_speech_prob)


def repeats_itself(text: str) -> bool:
    """As the decoder does when it misses the end of a short window. Digits repeat in real numbers."""
    words = "".join(f"{word} " for word in re.findall(r"\w+", text.lower()))
    return bool(_LOOPS.search(text) or _ENDS_TWICE.search(words))


def _buzz() -> Samples:
    """Two seconds of something like a voice. Silence encodes differently when nothing comes before it."""
    time = np.arange(2 * WIDEBAND) / WIDEBAND
    sawtooth = 2 * (140 * time % 1) - 1
    return np.asarray(0.1 * sawtooth * np.sin(4 * np.pi * time) ** 2, np.float32)
