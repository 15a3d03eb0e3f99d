"""A piece of speech that knows which of its words have been said by any point."""

from dataclasses import dataclass

import numpy as np

from voice.audio import FRAME_SECONDS, Samples, Sound, frame_levels, level, silence

_SPEECH_DB = -20
_SILENT_BELOW_PEAK_DB = 35
_FADE_SECONDS = 0.005
# Clips are trimmed and joined, so the pauses between them are set here, by their last mark.
_PAUSE_SECONDS = {**dict.fromkeys(".!?…。！？", 0.32), **dict.fromkeys(",;:—–", 0.14)}
_KEPT_DECAY_FRAMES = 2
# "7" takes about as long to say as four letters do.
_LETTERS_PER_DIGIT = 4


@dataclass(frozen=True)
class Clip:
    """`pause_seconds` of silence belong after it, if more follows."""

    text: str
    sound: Sound
    voiced: Samples  # the share of its voiced frames that lie before the end of each frame
    pause_seconds: float

    def words_by(self, seconds: float) -> list[str]:
        """The words that are more than half said, taking each to last as long as it has letters."""
        words, frames = self.text.split(), int(seconds / FRAME_SECONDS)
        if frames <= 0 or frames >= len(self.voiced):
            return words if frames > 0 else []
        lengths = np.array([len(word) + 1 + _LETTERS_PER_DIGIT * sum(map(str.isdigit, word)) for word in words])
        middles = (np.cumsum(lengths) - lengths / 2) / lengths.sum()
        return words[: int(np.searchsorted(middles, self.voiced[frames - 1]))]


def shaped(text: str, sound: Sound, rate: int, volume: float, speed: float) -> Clip | None:
    """Trimmed, brought to one loudness and resampled. None where the synthesizer made only silence."""
    samples, size = sound.at(rate), round(rate * FRAME_SECONDS)
    levels = frame_levels(samples, rate)
    if not len(levels) or levels.max() < -70:
        return None
    audible = levels > levels.max() - _SILENT_BELOW_PEAK_DB
    first, last = np.flatnonzero(audible)[[0, -1]]
    samples = samples[first * size : (last + 1 + _KEPT_DECAY_FRAMES) * size]
    # tanh rounds off the peaks that "louder" would clip.
    samples = np.tanh(samples * np.float32(volume * 10 ** ((_SPEECH_DB - level(samples)) / 20)))
    voiced = np.cumsum(audible[first : last + 1], dtype=np.float32)
    pause = _PAUSE_SECONDS.get(text.rstrip("\"'”’)")[-1:], 0) / speed
    return Clip(text, Sound(faded_in(faded_in(samples, rate)[::-1], rate)[::-1], rate), voiced / voiced[-1], pause)


def faded_in(samples: Samples, rate: int) -> Samples:
    """An abrupt start clicks."""
    ramp = np.linspace(0, 1, len(silence(_FADE_SECONDS, rate)), dtype=np.float32)[: len(samples)]
    return np.concatenate([samples[: len(ramp)] * ramp, samples[len(ramp) :]])
