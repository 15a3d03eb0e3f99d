"""Transcribes at every pause. A long turn is settled portion by portion, so its end costs no more than a sentence."""

import asyncio
from dataclasses import dataclass, field

import numpy as np

from voice.audio import Sound
from voice.call import Call
from voice.credibility import MIN_VOICED_SECONDS, believed
from voice.ear import Burst
from voice.engines.speech import Hearing, patience
from voice.names import nearly_heard, nearly_requested
from voice.reports import Caption, problem
from voice.scheduler import Priority
from voice.stages.stage import Stage
from voice.turns import phrases
from voice.turns.events import Consume, Heard, HungUp, Judged, NotHeard, VoicePaused, VoiceStarted

# A portion is settled at a clear pause once it is this long, and at any pause once it is twice as long.
_PORTION_SECONDS, _CLEAR_PAUSE_SECONDS = 3.5, 0.25
_HINT_WORDS = 12
# This much more voice must add to a transcript.
_PHRASE_SECONDS = 0.8
_LAST_WORDS_SECONDS = 10


@dataclass(eq=False)
class _Portion:
    bursts: list[Burst] = field(default_factory=list)
    text: str = ""
    bursts_in_text: int = 0
    confidence: float = 1.0
    failed: bool = False
    task: asyncio.Task[None] | None = None


class Transcriber(Stage):
    def __init__(self, call: Call, hearing: Hearing) -> None:
        super().__init__(call)
        self._hearing = hearing
        self._portions = [_Portion()]  # the last is open, and the others are settled
        self._paused_at: float | None = None
        self._announcing: asyncio.Task[None] | None = None

    async def handle(self, event: object) -> None:
        match event:
            case VoiceStarted(at):
                self._voice_resumed(at)
            case VoicePaused(at):
                self._paused_at = at
            case Burst():
                self._add(event)
                return
            case HungUp():
                self.spawn(self._finish())
                return
        await self.send(event)

    async def handle_back(self, event: object) -> None:
        if isinstance(event, Consume):
            for task in [self._announcing, *(portion.task for portion in self._portions)]:
                _cancel(task)
            self._portions, self._announcing = [_Portion()], None

    def _add(self, burst: Burst) -> None:
        portion = self._portions[-1]
        portion.bursts.append(burst)
        portion.task = self.spawn(self._transcribe(portion))
        if burst.goes_on:
            self._settle()
        else:
            self._announce(partial=False)

    def _voice_resumed(self, at: float) -> None:
        portion, pause = self._portions[-1], at - (self._paused_at or at)
        self._paused_at = None
        if not portion.bursts:
            return
        seconds = sum(burst.sound.seconds for burst in portion.bursts)
        if seconds >= _PORTION_SECONDS * (1 if pause >= _CLEAR_PAUSE_SECONDS else 2):
            self._settle()
        else:
            _cancel(portion.task)
            _cancel(self._announcing)

    def _settle(self) -> None:
        self._announce(partial=True)
        self._portions.append(_Portion())

    def _announce(self, partial: bool) -> None:
        _cancel(self._announcing)
        self._announcing = self.spawn(self._report(list(self._portions), partial))

    async def _transcribe(self, portion: _Portion) -> None:
        bursts = list(portion.bursts)
        if _voiced_seconds(bursts) < MIN_VOICED_SECONDS:
            return
        before = " ".join(_joined(self._portions[: self._portions.index(portion)]).split()[-_HINT_WORDS:])
        added = bursts[portion.bursts_in_text :]
        try:
            text, confidence = await self._recognize(bursts, before)
            if portion.text and _voiced_seconds(added) >= _PHRASE_SECONDS and len(text) <= len(portion.text):
                # Whisper sometimes stops after the first of two sentences.
                rest, confidence = await self._recognize(added, "")
                text = f"{portion.text} {rest}".strip()
        except Exception as error:
            portion.failed = True
            self.call.watch(problem(error))
            return
        portion.text, portion.confidence, portion.bursts_in_text, portion.failed = text, confidence, len(bursts), False

    async def _recognize(self, bursts: list[Burst], before: str) -> tuple[str, float]:
        sound, voiced_seconds, transcribe = _sound(bursts), _voiced_seconds(bursts), self._hearing.recognizer.transcribe

        def urgency() -> Priority:
            return Priority.AHEAD if self._paused_at is None else Priority.TRANSCRIPT

        async with patience("Speech recognition"):
            recognized = await transcribe(sound, before, urgency)
            text = believed(recognized, voiced_seconds)
            if names := nearly_heard(self.call.names, text) + nearly_requested(text):
                again = await transcribe(sound, f"{before} {', '.join(names)}.".lstrip(), urgency)
                recognized = again if believed(again, voiced_seconds) else recognized
        return believed(recognized, voiced_seconds), recognized.confidence

    async def _report(self, portions: list[_Portion], partial: bool) -> None:
        await asyncio.wait([portion.task for portion in portions if portion.task])
        for settled in portions[:-2]:
            settled.bursts = []
        text, last = _joined(portions), next((each for each in reversed(portions) if each.text), portions[-1])
        if not partial and not text and any(portion.failed for portion in portions):
            await self.send(NotHeard())
            return
        self.call.stopwatch.lap("transcribe")
        await self.send(Heard(text, last.confidence, partial))
        if self._announcing is not asyncio.current_task():
            return  # it was no turn
        self.call.watch(Caption("user", text))
        if not partial:
            sound = _sound(last.bursts or portions[-1].bursts)
            await self.send(Judged(0 if phrases.is_unfinished(text) else await self._hearing.judge.finished(sound)))

    async def _finish(self) -> None:
        """Last words are kept, even where the line closed on them."""
        if self._announcing:
            await asyncio.wait([self._announcing], timeout=_LAST_WORDS_SECONDS)
        await self.send(HungUp())


def _sound(bursts: list[Burst]) -> Sound:
    return Sound(np.concatenate([burst.sound.samples for burst in bursts]), bursts[0].sound.rate)


def _voiced_seconds(bursts: list[Burst]) -> float:
    return sum(burst.voiced_seconds for burst in bursts)


def _joined(portions: list[_Portion]) -> str:
    return " ".join(portion.text for portion in portions if portion.text)


def _cancel(task: asyncio.Task[None] | None) -> None:
    if task and task is not asyncio.current_task():
        task.cancel()
