"""The person's end of a call, where a script or a file does the talking."""

import asyncio
from collections.abc import Callable

import numpy as np

from voice.audio import AUDIBLE_DB, FRAME_SECONDS, Samples, Sound, from_pcm, level, silence, to_pcm

_REPLY_OVER_SECONDS = 2.0
# "One moment" is followed by the reply itself. It takes 0.9 s to say, and longer after "slower".
_HOLDING_LINE_SECONDS, _AFTER_HOLDING_SECONDS = 1.4, 8.0
_LONGEST_REPLY_SECONDS = 600
_RECORDED_SECONDS = 4 * 3600


class Handset:
    """Its clock is the count of frames exchanged, so `seconds` is also a place in both recordings."""

    def __init__(self, speaking_rate: int, hearing_rate: int) -> None:
        self.ended = asyncio.Event()
        self.speaking_rate, self.hearing_rate = speaking_rate, hearing_rate
        self._unsaid = silence(0, speaking_rate)
        self._said, self._heard = bytearray(), bytearray()
        self._frames = self._audible_frames = self._quiet_frames = 0

    @property
    def seconds(self) -> float:
        return self._frames * FRAME_SECONDS

    @property
    def quiet_seconds(self) -> float:
        """Since it last heard anything."""
        return self._quiet_frames * FRAME_SECONDS

    def said(self, since: float = 0) -> Sound:
        return Sound(from_pcm(bytes(self._said[2 * round(since * self.speaking_rate) :])), self.speaking_rate)

    def heard(self, since: float = 0) -> Sound:
        return Sound(from_pcm(bytes(self._heard[2 * round(since * self.hearing_rate) :])), self.hearing_rate)

    def exchange(self, heard: Samples) -> Samples:
        """Takes 20 ms for the ear, and gives 20 ms from the mouth."""
        size, audible = round(self.speaking_rate * FRAME_SECONDS), level(heard) > AUDIBLE_DB
        said, self._unsaid = np.pad(self._unsaid[:size], (0, max(size - len(self._unsaid), 0))), self._unsaid[size:]
        self._frames, self._audible_frames = self._frames + 1, self._audible_frames + audible
        self._quiet_frames = 0 if audible else self._quiet_frames + 1
        if self.seconds <= _RECORDED_SECONDS:
            self._said += to_pcm(said)
            self._heard += to_pcm(heard)
        return said

    def begin_saying(self, samples: Samples) -> None:
        self._unsaid = np.concatenate([self._unsaid, samples])

    async def say(self, sound: Sound) -> None:
        self.begin_saying(await asyncio.to_thread(sound.at, self.speaking_rate))
        await self.until(lambda: not len(self._unsaid), len(self._unsaid) / self.speaking_rate + 1)

    async def wait(self, seconds: float) -> None:
        await self.until(lambda: False, seconds)

    async def reply_begins(self, within_seconds: float) -> bool:
        before = self._audible_frames
        return await self.until(lambda: self._audible_frames > before, within_seconds)

    async def falls_quiet(self, for_seconds: float) -> None:
        await self.until(lambda: self.quiet_seconds >= for_seconds, _LONGEST_REPLY_SECONDS)

    async def reply(self, within_seconds: float = 15) -> Sound | None:
        """Waits for the other end to speak and to finish."""
        if not await self.reply_begins(within_seconds):
            return None
        began = max(self.seconds - 5 * FRAME_SECONDS, 0)
        await self.falls_quiet(_REPLY_OVER_SECONDS)
        was_brief = self.seconds - self.quiet_seconds - began < _HOLDING_LINE_SECONDS
        if was_brief and await self.reply_begins(_AFTER_HOLDING_SECONDS):
            await self.falls_quiet(_REPLY_OVER_SECONDS)
        return self.heard(began)

    async def until(self, condition: Callable[[], bool], within_seconds: float) -> bool:
        """False where the time ran out, or the call ended, first."""
        deadline = self.seconds + within_seconds
        while not (condition() or self.ended.is_set() or self.seconds >= deadline):  # noqa: ASYNC110
            await asyncio.sleep(FRAME_SECONDS)
        return condition()
