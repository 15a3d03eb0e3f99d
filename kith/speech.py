"""Loads the speech engines that the settings name, once, for all calls to share."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from weakref import WeakValueDictionary

import httpx

from companion.companion import Companion
from kith.heap import return_freed_memory
from kith.models import Models
from kith.settings import Settings
from kith.settings.schema import revealed
from voice.audio import Sound
from voice.engines.remote import Endpoint, RemoteRecognizer, RemoteSynthesizer
from voice.engines.smart_turn import SmartTurn
from voice.engines.speech import Hearing, Recognizer, Synthesizer
from voice.engines.vad import load_detector
from voice.scheduler import Scheduler, Urgency
from voice.switchboard import Switchboard
from voice.voice import Voice

_VOICES_AT_HAND = 32


@dataclass
class _LoadedOnFirstUse:
    """A voice takes about 100 MB, which a companion that nobody rings should not cost."""

    load: Callable[[], Synthesizer]
    _loaded: Synthesizer | None = None
    _loading: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def synthesize(self, text: str, speed: float, urgency: Urgency, liveliness: float = 1.0) -> Sound:
        async with self._loading:
            if not self._loaded:
                self._loaded = await asyncio.to_thread(self.load)
                await asyncio.to_thread(return_freed_memory)
        return await self._loaded.synthesize(text, speed, urgency, liveliness)


@dataclass(frozen=True)
class Engines:
    """Its methods block."""

    settings: Settings
    scheduler: Scheduler
    client: httpx.AsyncClient

    def recognizer(self) -> Recognizer:
        stt, language = self.settings.stt, self.settings.language
        if folder := Models(self.settings).stt():
            from voice.engines.whisper import Whisper

            workers = self.settings.calls.workers
            return Whisper(folder, self.scheduler, workers=workers, language=language, gpu=stt.device == "cuda")
        endpoint = Endpoint(self.client, "stt", str(stt.api_base), stt.model, revealed(stt.api_key))
        return RemoteRecognizer(endpoint, language)

    def synthesizer(self, voice: str, steady: bool = False) -> Synthesizer:
        tts = self.settings.tts
        if file := Models(self.settings).tts(voice):
            from voice.engines.piper import Piper

            return Piper(file, self.scheduler, gpu=tts.device == "cuda", steady=steady)
        return RemoteSynthesizer(
            Endpoint(self.client, "tts", str(tts.api_base), tts.model, revealed(tts.api_key)), voice
        )

    def switchboard(self, companions: Mapping[str, Companion]) -> Switchboard:
        settings = self.settings
        for companion in companions.values():
            Models(settings).tts(companion.soul.voice)  # a wrong name or a download must not wait for a caller
        engines = WeakValueDictionary[str, _LoadedOnFirstUse]()

        @lru_cache(_VOICES_AT_HAND)
        def voice(name: str, pace: float) -> Voice:
            return Voice(
                engines.setdefault(name, _LoadedOnFirstUse(partial(self.synthesizer, name))), settings.language, pace
            )

        return Switchboard(
            companions,
            lambda soul: voice(soul.voice or settings.tts.voice, soul.pace),
            Hearing(load_detector(settings.turns.vad), self.recognizer(), SmartTurn(self.scheduler)),
            call_limit=settings.calls.limit,
            patient=settings.turns.patient,
            idle_seconds=settings.turns.idle_seconds,
            phone_seconds=60 * settings.telephony.max_minutes,
        )


@asynccontextmanager
async def open_engines(settings: Settings) -> AsyncIterator[Engines]:
    scheduler = Scheduler(settings.calls.workers)
    try:
        async with await asyncio.to_thread(httpx.AsyncClient) as client:
            yield Engines(settings, scheduler, client)
    finally:
        await scheduler.close()


@asynccontextmanager
async def open_switchboard(settings: Settings, companions: Mapping[str, Companion]) -> AsyncIterator[Switchboard]:
    async with open_engines(settings) as engines:
        switchboard = await asyncio.to_thread(engines.switchboard, companions)
        await switchboard.prepare({settings.companion, *settings.telephony.companions.values()})
        try:
            yield switchboard
        finally:
            await switchboard.close()
