"""One reply's audio on its way to the person: what has played, and where to go on after a pause."""

import numpy as np

from voice.audio import FRAME_SECONDS, Samples, Sound, frame_levels, silence
from voice.clip import Clip, faded_in
from voice.echo import EchoFilter
from voice.lines.line import Line
from voice.turns.events import Overlap

_REWIND_SECONDS = 0.5
# How far before and after a question's end a word still answers it.
_ANSWER_EARLY_SECONDS, _ANSWER_LATE_SECONDS = 1.0, 2.0
_ECHOED_SECONDS = 3.0


class Playout:
    """It starts held. Positions are in samples from the start of the reply."""

    def __init__(self, line: Line, echo: EchoFilter) -> None:
        self._line, self._echo, self._rate = line, echo, line.out_rate
        self._clips: list[tuple[int, Clip]] = []
        self._samples = silence(0, self._rate)
        self._held_at: int | None = 0
        self._furthest = 0

    @property
    def is_empty(self) -> bool:
        return not self._clips

    @property
    def is_held(self) -> bool:
        return self._held_at is not None

    @property
    def seconds_left(self) -> float:
        return (len(self._samples) - self._position()) / self._rate

    def add(self, clip: Clip) -> None:
        still_playing = self.seconds_left > 0
        pause = silence(self._clips[-1][1].pause_seconds if still_playing else 0, self._rate)
        self._clips.append((len(self._samples) + len(pause), clip))
        added = np.concatenate([pause, clip.sound.samples])
        self._samples = np.concatenate([self._samples, added])
        if not self.is_held:
            self._send(added)

    def hold(self) -> None:
        if not self.is_held:
            self._held_at, was_playing = self._position(), self.seconds_left > 0
            self._furthest = max(self._furthest, self._held_at)
            if was_playing:
                self._line.clear()
                self._echo.cleared()

    def release(self) -> None:
        """Goes on from the last quiet moment, so that no word is picked up in the middle."""
        if self._held_at is None:
            return
        start, self._held_at = self._held_at, None
        if start < len(self._samples):
            earliest = max(start - round(_REWIND_SECONDS * self._rate), 0)
            if earliest:
                quietest = int(frame_levels(self._samples[earliest:start], self._rate).argmin())
                earliest += round(quietest * FRAME_SECONDS * self._rate)
            self._send(faded_in(self._samples[earliest:], self._rate))

    def heard(self) -> str:
        return " ".join(self._words_by(max(self._furthest, self._position())))

    def overlap(self) -> Overlap:
        now = self._position()
        before = len(self._words_by(now - _ECHOED_SECONDS * self._rate))
        late, early = (
            self._words_by(now + seconds * self._rate) for seconds in (-_ANSWER_LATE_SECONDS, _ANSWER_EARLY_SECONDS)
        )
        return Overlap(" ".join(early[before:]), asked=any("?" in word for word in early[len(late) :]))

    def _words_by(self, position: float) -> list[str]:
        return [word for start, clip in self._clips for word in clip.words_by((position - start) / self._rate)]

    def _position(self) -> int:
        return max(len(self._samples) - self._line.unplayed(), 0) if self._held_at is None else self._held_at

    def _send(self, samples: Samples) -> None:
        self._line.play(samples)
        self._echo.played(Sound(samples, self._rate).at(self._echo.rate))
