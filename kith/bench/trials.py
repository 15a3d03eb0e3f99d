"""What a caller does in the benchmarks, and what comes of it."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, TypeVar

from faster_whisper import WhisperModel

from kith.bench import waveform
from kith.bench.paced_model import STORY_ENDING, STORY_REQUEST
from kith.bench.systems import System
from kith.bench.waveform import Exchange
from kith.models import Models
from telephony.simulator.phone import Phone
from voice.audio import WIDEBAND, Sound
from voice.engines.piper import Piper
from voice.scheduler import Scheduler

T = TypeVar("T")

_TRIALS_PER_CALL = 8
_SETTLED_SECONDS = 1.2
_INTO_STORY_SECONDS, _STORY_ENDING_SECONDS = 1.5, 5


@dataclass(frozen=True)
class Props:
    """The benchmark's own voice and ears. They block."""

    models: Models

    @cached_property
    def story_request(self) -> Sound:
        voice = self.models.tts()
        assert voice, "the benchmarks run speech on this machine"
        return Piper(voice, Scheduler(1)).render(STORY_REQUEST)

    @cached_property
    def _whisper(self) -> WhisperModel:
        return WhisperModel(str(self.models.stt()))

    def transcribe(self, sound: Sound) -> str:
        """faster-whisper as it comes."""
        segments, _ = self._whisper.transcribe(sound.at(WIDEBAND), language="en")
        return " ".join(segment.text.strip() for segment in segments)

    def ends_the_story(self, ending: Sound) -> bool:
        text = self.transcribe(ending).lower()
        return any(words in text for words in STORY_ENDING)


@dataclass(frozen=True)
class Outcomes:
    results: list[Any]
    transcript: list[dict[str, Any]]


async def run_trials(
    system: System, trial: Callable[[Phone, T], Awaitable[Any]], items: Sequence[T], calls_at_once: int = 1
) -> Outcomes:
    """Results and transcript are in the order of the items."""
    size = min(_TRIALS_PER_CALL, -(-len(items) // calls_at_once))
    lines = asyncio.Semaphore(calls_at_once)

    async def call(batch: Sequence[T]) -> Outcomes:
        async with lines, system.call() as (phone, person):
            results = [await trial(phone, item) for item in batch]
        return Outcomes(results, await system.transcript(person))

    calls = await asyncio.gather(*(call(items[start : start + size]) for start in range(0, len(items), size)))
    return Outcomes([*chain(*(each.results for each in calls))], [*chain(*(each.transcript for each in calls))])


async def take_turn(phone: Phone, speech: Sound) -> Exchange:
    since = phone.seconds
    await phone.say(speech)
    ended = phone.seconds
    # After talking over the caller it may answer a second time, which must not run into the next trial.
    if phone.quiet_seconds > 0:
        await phone.reply_begins(waveform.PENALTY_SECONDS if phone.quiet_seconds >= ended - since else 4)
    await phone.falls_quiet(_SETTLED_SECONDS)
    exchange = waveform.exchange_in(phone.said(since), phone.heard(since))
    if exchange.gap is None or exchange.talked_over:
        await phone.reply(within_seconds=2)
    return exchange


async def _start_story(phone: Phone, request: Sound) -> bool:
    await phone.say(request)
    if not await phone.reply_begins(2 * waveform.PENALTY_SECONDS):
        return False
    await phone.wait(_INTO_STORY_SECONDS)
    return await phone.until(lambda: phone.quiet_seconds == 0, 1)


async def cut_in(request: Sound, phone: Phone, speech: Sound) -> float:
    if not await _start_story(phone, request):
        return waveform.PENALTY_SECONDS
    since = phone.seconds
    await phone.say(waveform.from_first_sound(speech))
    seconds = waveform.seconds_to_silence(phone.said(since), phone.heard(since))
    await phone.reply_begins(waveform.PENALTY_SECONDS)
    await phone.falls_quiet(_SETTLED_SECONDS)
    return seconds


async def disturb_story(request: Sound, phone: Phone, disturbance: Sound | None) -> Sound:
    """Returns the last seconds that were heard."""
    if await _start_story(phone, request) and disturbance:
        await phone.say(disturbance)
    await phone.reply_begins(waveform.PENALTY_SECONDS)
    await phone.falls_quiet(3)
    return phone.heard(max(phone.seconds - phone.quiet_seconds - _STORY_ENDING_SECONDS, 0))
