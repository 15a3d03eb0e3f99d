"""Cuts a line's audio into bursts of voice, at every pause that could be the end of a turn."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from voice.audio import Samples, Sound, level, silence
from voice.engines.speech import VoiceDetector
from voice.turns.events import VoicePaused, VoiceStarted

_ONSET, _SUSTAIN = 0.45, 0.3
# Shorter gaps are mostly the closures of consonants.
_PAUSE_SECONDS = 0.12
_LEAD_IN_SECONDS = 0.4
# A detector goes on saying "voice" for a while after it stops. A fall in level tells sooner.
_BELOW_PEAK_DB, _ABOVE_FLOOR_DB = 30, 5
_PEAK_HELD_SECONDS, _PEAK_DECAY_DB_PER_SECOND = 0.3, 6
_FLOOR_SECONDS = 3
_LONGEST_BURST_SECONDS = 10
_SILENT_DB = -100.0


@dataclass(frozen=True)
class Burst:
    """`goes_on`: it was cut for its length, and the speaker has not paused."""

    sound: Sound
    voiced_seconds: float
    goes_on: bool = False


@dataclass(frozen=True)
class _Window:
    samples: Samples
    level: float
    voiced: bool


class Ear:
    def __init__(self, detector: VoiceDetector, rate: int) -> None:
        self._detector, self._rate = detector, rate
        self._window_seconds = detector.window / rate
        self._unread = silence(0, rate)
        self._windows: list[_Window] = []
        self._levels = deque([_SILENT_DB], maxlen=self._count(_FLOOR_SECONDS))
        self._peak = _SILENT_DB
        self._in_voice = False
        self._quiet_seconds = 0.0
        self._voice_ended = 0.0

    def hear(self, samples: Samples, now: float) -> list[VoiceStarted | VoicePaused | Burst]:
        """`now` is the time of the last sample."""
        self._unread, size = np.concatenate([self._unread, samples]), self._detector.window
        events: list[VoiceStarted | VoicePaused | Burst] = []
        while len(self._unread) >= size:
            window, self._unread = self._unread[:size], self._unread[size:]
            events += self._advance(window, now - len(self._unread) / self._rate)
        return events

    def finish(self) -> list[VoiceStarted | VoicePaused | Burst]:
        """Ends the burst under way, for audio that has stopped arriving."""
        if not self._in_voice:
            return []
        self._in_voice = False
        return [VoicePaused(self._voice_ended), self._take(len(self._windows))]

    def _advance(self, samples: Samples, end: float) -> list[VoiceStarted | VoicePaused | Burst]:
        window = self._judged(samples)
        self._windows.append(window)
        self._quiet_seconds = 0 if window.voiced else self._quiet_seconds + self._window_seconds
        if window.voiced:
            self._voice_ended = end
        if not self._in_voice:
            del self._windows[: -self._count(_LEAD_IN_SECONDS)]
            self._in_voice = window.voiced
            return [VoiceStarted(end - self._window_seconds)] if window.voiced else []
        if self._quiet_seconds >= _PAUSE_SECONDS - 1e-6:
            return self.finish()
        if (count := len(self._windows)) >= self._count(_LONGEST_BURST_SECONDS):
            quietest = min(range(count // 2, count - 1), key=lambda index: self._windows[index].level)
            return [self._take(quietest + 1, goes_on=True)]
        return []

    def _judged(self, samples: Samples) -> _Window:
        loudness, probability = level(samples), self._detector.probability(samples)
        self._levels.append(loudness)
        self._peak -= _PEAK_DECAY_DB_PER_SECOND * self._window_seconds
        if self._quiet_seconds > _PEAK_HELD_SECONDS:
            self._peak = _SILENT_DB
        audible = loudness > max(self._peak - _BELOW_PEAK_DB, min(self._levels) + _ABOVE_FLOOR_DB)
        voiced = audible and probability >= (_SUSTAIN if self._in_voice else _ONSET)
        if voiced:
            self._peak = max(self._peak, loudness)
        return _Window(samples, loudness, voiced)

    def _take(self, count: int, goes_on: bool = False) -> Burst:
        taken, self._windows = self._windows[:count], self._windows[count:]
        sound = Sound(np.concatenate([window.samples for window in taken]), self._rate)
        return Burst(sound, sum(window.voiced for window in taken) * self._window_seconds, goes_on)

    def _count(self, seconds: float) -> int:
        return round(seconds / self._window_seconds)
