"""Whisper as a recognizer: with a short window on a processor, and as faster-whisper runs it on a GPU."""

import math
from pathlib import Path
from statistics import mean

import tokenizers
from faster_whisper import WhisperModel
from faster_whisper.tokenizer import Tokenizer

from companion.errors import KithError, first_line
from voice.audio import WIDEBAND, Sound, silence
from voice.engines.speech import Recognized
from voice.engines.whisper_network import WhisperNetwork
from voice.engines.whisper_search import Search, repeats_itself
from voice.scheduler import Scheduler, Urgency

_MARGIN_SECONDS, _WIDE_MARGIN_SECONDS = 0.6, 5
# Whisper doubts that a quiet word was said at all.
_PEAK, _FAINTEST = 0.5, 1e-3
_HINT_TOKENS = 32
_TOKENS_PER_SECOND, _SPARE_TOKENS = 8, 12
_MULTILINGUAL_TOKENS = 51865


class Whisper:
    def __init__(self, folder: Path, scheduler: Scheduler, *, workers: int, language: str, gpu: bool = False) -> None:
        self._engine: ShortWindow | FullWindow
        try:
            # faster-whisper fetches a tokenizer for a folder that has none.
            if gpu or not (folder / "tokenizer.json").is_file():
                device, numbers = ("cuda", "auto") if gpu else ("cpu", "int8")
                model = WhisperModel(str(folder), device, compute_type=numbers, num_workers=workers)
                self._engine = FullWindow(model, scheduler, language)
            else:
                self._engine = ShortWindow(folder, scheduler, language)
        except KithError:
            raise
        except Exception as error:  # the libraries' errors share no base class
            advice = 'Check the GPU and its libraries, or set stt.device = "cpu"' if gpu else "Check stt.model"
            raise KithError(f"Could not load Whisper ({first_line(error)}). {advice}.") from error

    async def transcribe(self, sound: Sound, hint: str, urgency: Urgency) -> Recognized:
        return await self._engine.transcribe(sound, hint, urgency)


class ShortWindow:
    def __init__(self, folder: Path, scheduler: Scheduler, language: str) -> None:
        self._scheduler, self._network = scheduler, WhisperNetwork(folder / "model.bin")
        vocabulary = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer = _tokenizer(vocabulary, self._network.vocabulary_size >= _MULTILINGUAL_TOKENS, language)
        self._search = Search(self._network, self._tokenizer)

    async def transcribe(self, sound: Sound, hint: str, urgency: Urgency) -> Recognized:
        first = await self._attempt(sound, _MARGIN_SECONDS, hint, urgency)
        if first and not repeats_itself(first.text):
            return first
        return await self._attempt(sound, _WIDE_MARGIN_SECONDS, "", urgency) or Recognized("")

    async def _attempt(self, sound: Sound, margin_seconds: float, hint: str, urgency: Urgency) -> Recognized | None:
        # Two jobs, so that a speaker who goes on cancels the second.
        seconds = sound.seconds + margin_seconds
        encoded = await self._scheduler.run(lambda: self._network.encode(sound.at(WIDEBAND), seconds), urgency)
        before = _hinted(self._tokenizer, hint)
        return await self._scheduler.run(lambda: self._search.transcript(encoded, before, _token_limit(sound)), urgency)


class FullWindow:
    def __init__(self, model: WhisperModel, scheduler: Scheduler, language: str) -> None:
        self._model, self._scheduler, self._language = model, scheduler, language
        self._tokenizer = _tokenizer(model.hf_tokenizer, model.model.is_multilingual, language)
        self._transcribe(Sound(silence(1, WIDEBAND), WIDEBAND), "")  # a missing CUDA library shows only in use

    async def transcribe(self, sound: Sound, hint: str, urgency: Urgency) -> Recognized:
        return await self._scheduler.run(lambda: self._transcribe(sound, hint), urgency)

    def _transcribe(self, sound: Sound, hint: str) -> Recognized:
        samples = sound.at(WIDEBAND)
        lazy, _ = self._model.transcribe(
            samples * _PEAK / abs(samples).max(initial=_FAINTEST),
            self._language,
            initial_prompt=_hinted(self._tokenizer, hint),
            without_timestamps=True,
            temperature=0,
            no_speech_threshold=None,
        )
        segments = [each for each in lazy if len(each.tokens) < _token_limit(sound)]
        if not segments:
            return Recognized("")
        confidence = math.exp(mean(each.avg_logprob for each in segments))
        return Recognized("".join(each.text for each in segments).strip(), confidence, segments[0].no_speech_prob)


def _tokenizer(vocabulary: tokenizers.Tokenizer, is_multilingual: bool, language: str) -> Tokenizer:
    is_known = is_multilingual and len(language) <= 3 and vocabulary.token_to_id(f"<|{language}|>")
    if not (is_known or language == "en"):
        raise KithError(f"This Whisper model does not know the language '{language}'. Use a code such as en or de.")
    return Tokenizer(vocabulary, is_multilingual, "transcribe", language)


def _hinted(tokenizer: Tokenizer, hint: str) -> list[int]:
    return tokenizer.encode(f" {hint}")[-_HINT_TOKENS:] if hint else []


def _token_limit(sound: Sound) -> int:
    return _SPARE_TOKENS + round(sound.seconds * _TOKENS_PER_SECOND)
