"""Twilio's end of a media stream: a frame each way every 20 ms, marks and key presses."""

import asyncio
import base64
import contextlib
import json
from collections.abc import Callable
from itertools import count

import numpy as np
from websockets import ClientConnection, ConnectionClosed, ConnectionClosedError

from companion.errors import KithError
from telephony.simulator.playback import Playback
from voice.audio import FRAME_SECONDS, NARROWBAND, Samples, from_mulaw, silence, to_mulaw
from voice.handset import Handset
from voice.pacing import frame_ticks

KEYS = "0123456789*#"

_FRAME = round(NARROWBAND * FRAME_SECONDS)


class Phone(Handset):
    def __init__(self, socket: ClientConnection, call: dict[str, str], stream_id: str) -> None:
        """`call` holds the `accountSid` and `callSid`."""
        super().__init__(NARROWBAND, NARROWBAND)
        self.socket, self.playback = socket, Playback(stream_id)
        self.earpiece: Callable[[Samples], None] = lambda _: None
        self._call, self._stream_id, self._sequence = call, stream_id, count(1)
        self._echo_gain, self._echoing = 0.0, silence(0, NARROWBAND)

    def use_speakerphone(self, gain_db: float, delay_seconds: float) -> None:
        """From now on, what it plays comes back into its microphone."""
        self._echo_gain, self._echoing = 10 ** (gain_db / 20), silence(delay_seconds, NARROWBAND)

    async def press(self, keys: str) -> None:
        if set(keys) - set(KEYS):
            raise KithError(f"A phone has only the keys {KEYS}.")
        for key in keys:
            await self._send("dtmf", {"track": "inbound_track", "digit": key})

    async def start(self, parameters: dict[str, str]) -> None:
        await self.socket.send(json.dumps({"event": "connected", "protocol": "Call", "version": "1.0.0"}))
        audio = {"encoding": "audio/x-mulaw", "sampleRate": NARROWBAND, "channels": 1}
        details = {"tracks": ["inbound"], "customParameters": parameters, "mediaFormat": audio}
        await self._send("start", {**self._call, "streamSid": self._stream_id, **details})

    async def stop(self) -> None:
        await self._send("stop", self._call)

    async def run_clock(self) -> None:
        started = asyncio.get_running_loop().time()
        async for tick in frame_ticks():
            if self.ended.is_set():
                return
            await self._return(self.playback.due_marks())
            played = from_mulaw(self.playback.play(_FRAME, started + tick * FRAME_SECONDS))
            self.earpiece(played)
            echo, self._echoing = np.split(np.concatenate([self._echoing, played * self._echo_gain]), [_FRAME])
            payload = base64.b64encode(to_mulaw(self.exchange(played) + echo)).decode()
            timing = {"chunk": str(tick + 1), "timestamp": str(round(tick * FRAME_SECONDS * 1000))}
            await self._send("media", {"track": "inbound", **timing, "payload": payload})

    async def read(self) -> None:
        try:
            async for frame in self.socket:
                await self._return(self.playback.receive(frame, asyncio.get_running_loop().time()))
        except ConnectionClosedError as error:
            raise KithError(f"The server dropped the call ({error}). Look at its log.") from error
        finally:
            self.ended.set()

    async def _return(self, marks: list[str]) -> None:
        for name in marks:
            await self._send("mark", {"name": name})

    async def _send(self, event: str, body: object) -> None:
        numbered = {"event": event, "sequenceNumber": str(next(self._sequence)), "streamSid": self._stream_id}
        with contextlib.suppress(ConnectionClosed):
            await self.socket.send(json.dumps({**numbered, event: body}))
