"""What is read off the caller's two waveforms, 20 ms at a time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from voice.audio import AUDIBLE_DB, FRAME_SECONDS, Sound, frame_levels, silence

PENALTY_SECONDS = 7.0
# A recording's own hiss is not speech.
_BELOW_PEAK_DB = 30
# Longer than any pause that a voice leaves between its sentences.
SILENCE_SECONDS = 0.6


@dataclass(frozen=True)
class Exchange:
    """`gap` is None for no reply, and below zero where the reply began before the caller had finished."""

    gap: float | None
    broke_up: bool = False

    @property
    def talked_over(self) -> bool:
        return self.gap is not None and self.gap <= 0

    @property
    def scored_gap(self) -> float:
        return PENALTY_SECONDS if self.gap is None or self.talked_over else min(self.gap, PENALTY_SECONDS)


def speech_frames(said: Sound) -> NDArray[np.intp]:
    levels = frame_levels(said.samples, said.rate)
    return np.flatnonzero(levels >= levels.max() - _BELOW_PEAK_DB)


def _audible_frames(heard: Sound, since: int) -> NDArray[np.intp]:
    return since + np.flatnonzero(frame_levels(heard.samples, heard.rate)[since:] > AUDIBLE_DB)


def exchange_in(said: Sound, heard: Sound) -> Exchange:
    speech = speech_frames(said)
    reply = _audible_frames(heard, speech[0])
    if not len(reply):
        return Exchange(None)
    longest_silence = (np.diff(reply).max(initial=1) - 1) * FRAME_SECONDS
    return Exchange(float((reply[0] - speech[-1]) * FRAME_SECONDS), bool(longest_silence >= SILENCE_SECONDS))


def seconds_to_silence(said: Sound, heard: Sound) -> float:
    """From the caller's first sound to the start of the first real silence."""
    first = speech_frames(said)[0]
    sounding = np.concatenate([[first - 1], _audible_frames(heard, first), [np.inf]])
    last = sounding[np.flatnonzero((np.diff(sounding) - 1) * FRAME_SECONDS >= SILENCE_SECONDS)[0]]
    # A frame is sent when it ends, and played from when it starts.
    return min(float((last + 2 - first) * FRAME_SECONDS), PENALTY_SECONDS)


def with_pause(sound: Sound, seconds: float) -> Sound:
    """Silence goes in at the quietest moment of the speech's middle third."""
    speech, levels = speech_frames(sound), frame_levels(sound.samples, sound.rate)
    start, end = speech[len(speech) // 3], speech[len(speech) * 2 // 3] + 1
    cut = round((start + levels[start:end].argmin() + 0.5) * FRAME_SECONDS * sound.rate)
    return Sound(np.concatenate([sound.samples[:cut], silence(seconds, sound.rate), sound.samples[cut:]]), sound.rate)


def from_first_sound(sound: Sound) -> Sound:
    return Sound(sound.samples[round(speech_frames(sound)[0] * FRAME_SECONDS * sound.rate) :], sound.rate)
