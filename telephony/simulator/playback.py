"""Twilio's play-out queue, and its rules for what a server may send."""

import base64
import json
from collections import deque
from dataclasses import dataclass

from companion.errors import KithError
from voice.audio import NARROWBAND

MULAW_SILENCE = b"\xff"

_BODIES = {"media": "payload", "mark": "name", "clear": None}
_MAX_QUEUED = 10 * 60 * NARROWBAND


@dataclass
class _Audio:
    mulaw: bytes
    arrived: float


class Playback:
    def __init__(self, stream_id: str) -> None:
        self.clears = 0
        self._stream_id = stream_id
        self._queue: deque[_Audio | str] = deque()
        self._queued = 0

    def receive(self, frame: str | bytes, now: float) -> list[str]:
        """Returns the marks that are due at once."""
        event, body = self._checked(frame)
        if event == "clear":
            pending = [item for item in self._queue if isinstance(item, str)]
            self._queue.clear()
            self._queued, self.clears = 0, self.clears + 1
            return pending
        if isinstance(body, bytes):
            self._queue.append(_Audio(body, now))
            self._queued += len(body)
            if self._queued > _MAX_QUEUED:
                raise KithError("The server queued over ten minutes of audio, which is Twilio's error 31931.")
        else:
            self._queue.append(body)
        return self.due_marks()

    def play(self, count: int, now: float) -> bytes:
        """The next `count` samples. Audio cannot sound before it came, even where this process is running late."""
        played = b""
        for item in self._queue:
            if isinstance(item, _Audio):
                if len(played) == count or item.arrived > now:
                    break
                wanted = count - len(played)
                played, item.mulaw = played + item.mulaw[:wanted], item.mulaw[wanted:]
        self._queued -= len(played)
        return played.ljust(count, MULAW_SILENCE)

    def due_marks(self) -> list[str]:
        due = []
        while self._queue and (isinstance(first := self._queue[0], str) or not first.mulaw):
            due += [first] if isinstance(first, str) else []
            self._queue.popleft()
        return due

    def _checked(self, frame: str | bytes) -> tuple[str, str | bytes]:
        if isinstance(frame, bytes):
            raise KithError("The server sent a binary frame, which is Twilio's error 31950.")
        try:
            message = json.loads(frame)
            event = message["event"]
            key = _BODIES[event]
            body = message[event][key] if key else ""
            expected = {"event": event, "streamSid": self._stream_id, **({event: {key: body}} if key else {})}
            if message != expected or not isinstance(body, str):
                raise ValueError
            return event, base64.b64decode(body, validate=True) if event == "media" else body
        except (ValueError, LookupError, TypeError) as error:
            raise KithError(f"The server sent {frame[:80]!r}, which is Twilio's error 31951.") from error
