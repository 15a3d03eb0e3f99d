"""Loads the speech engines that the settings name, once, for all calls to share."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass

import httpx

from companion.companion import Companion
from kith.models import Models
from kith.settings import Settings
from kith.settings.schema import revealed
from voice.engines.remote import Endpoint, RemoteRecognizer, RemoteSynthesizer
from voice.engines.smart_turn import SmartTurn
from voice.engines.speech import Hearing, Recognizer, Synthesizer
from voice.engines.vad import load_detector
from voice.scheduler import Scheduler
from voice.switchboard import Switchboard
from voice.voice import Voice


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
        names = {slug: companion.soul.voice or settings.tts.voice for slug, companion in companions.items()}
        voices = {name: Voice(self.synthesizer(name), settings.language) for name in set(names.values())}
        return Switchboard(
            companions,
            {slug: voices[name] for slug, name in names.items()},
            Hearing(load_detector(settings.turns.vad), self.recognizer(), SmartTurn(self.scheduler)),
            call_limit=settings.calls.limit,
            patient=settings.turns.patient,
            idle_seconds=settings.turns.idle_seconds,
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
        await switchboard.prepare()
        try:
            yield switchboard
        finally:
            await switchboard.close()
