"""Keeps the companion's own voice, returned by a loudspeaker, out of what it hears."""

from collections import deque
from statistics import median

import numpy as np
from pywebrtc_audio import EchoCanceller

from voice.audio import FRAME_SECONDS, WIDEBAND, Samples, level, silence

_LONGEST_DELAY_SECONDS = 0.8
_COMPARED_SECONDS = 0.2
# Correlation with what was played. An echo off a room's walls still reaches it, and an unrelated voice does not.
_ECHO_LIKENESS = 0.5
_FRAMES_TO_BELIEVE = 6
_SAME_DELAY_SECONDS = 0.002
_INAUDIBLE_DB = -70
_ABOVE_ECHO_DB = 6
_CONVERGENCE_SECONDS = 3
_GAIN_SECONDS, _LEARNING_SECONDS, _STILL_TALKING_SECONDS = 5, 1, 0.4


class EchoFilter:
    """Once a line is known to echo, WebRTC's canceller runs. A frame that is still plainly echo is muted.

    The canceller muffles whoever cuts in. So most lines never start it, and a voice above the echo goes around it.
    """

    def __init__(self, rate: int) -> None:
        self.rate = rate
        self._queued = silence(0, rate)
        self._sent = silence(_LONGEST_DELAY_SECONDS + _COMPARED_SECONDS, rate)
        self._heard = silence(_COMPARED_SECONDS, rate)
        self._canceller: _Canceller | None = None
        self._delay, self._agreeing = 0, 0
        self._double_talk = _DoubleTalk()

    def played(self, samples: Samples) -> None:
        self._queued = np.concatenate([self._queued, samples])

    def cleared(self) -> None:
        self._queued = silence(0, self.rate)

    def expect_echo(self) -> None:
        """What was learned of the echo's gain no longer holds."""
        self._canceller, self._double_talk = self._canceller or _Canceller(), _DoubleTalk()

    def clean(self, heard: Samples) -> Samples:
        # What arrives is the clock for what is played, so the two stay aligned however the network bunches them.
        sent = np.zeros_like(heard)
        sent[: len(self._queued)], self._queued = self._queued[: len(heard)], self._queued[len(heard) :]
        self._sent = np.concatenate([self._sent, sent])[len(heard) :]
        cancelled = self._canceller.process(heard, sent) if self._canceller else heard
        talking = self._double_talk.update(level(heard), level(sent))
        kept = heard if talking or not self._sent.any() else cancelled
        # A canceller that is still learning garbles the echo past recognition, and leaves it audible.
        judged = kept if self._canceller and self._canceller.has_converged else heard
        self._heard = np.concatenate([self._heard, judged])[len(judged) :]
        is_echo = self._sent.any() and level(kept) > _INAUDIBLE_DB and self._likeness() > _ECHO_LIKENESS
        return np.zeros_like(kept) if is_echo else kept

    def _likeness(self) -> float:
        """The best normalised correlation of the latest audio with what was played, over every delay."""
        # Differencing flattens the spectrum. Otherwise any two vowels of one pitch would match.
        heard, sent = np.diff(self._heard).astype(np.float64), np.diff(self._sent).astype(np.float64)
        size = 1 << len(sent).bit_length()
        products = np.fft.irfft(np.fft.rfft(sent, size) * np.fft.rfft(heard, size).conj())
        running = np.concatenate([[0], np.cumsum(sent**2)])
        energies = np.maximum(running[len(heard) :] - running[: -len(heard)], 1e-6)
        correlation = np.abs(products[: len(energies)]) / np.sqrt(energies * heard.dot(heard) + 1e-20)
        delay = int(correlation.argmax())
        steady = abs(delay - self._delay) <= _SAME_DELAY_SECONDS * self.rate and correlation[delay] > _ECHO_LIKENESS
        self._delay, self._agreeing = delay, self._agreeing + 1 if steady else 0
        if self._agreeing >= _FRAMES_TO_BELIEVE and not self._canceller:
            self.expect_echo()
        return float(correlation[delay])


class _DoubleTalk:
    """Tells when the line is louder than its echo could be. The echo's gain is learned while the companion speaks."""

    def __init__(self) -> None:
        self._heard: deque[float] = deque(maxlen=_frames(_LONGEST_DELAY_SECONDS + _COMPARED_SECONDS))
        self._sent: deque[float] = deque(maxlen=self._heard.maxlen)
        self._gains: deque[float] = deque(maxlen=_frames(_GAIN_SECONDS))
        self._talking_frames = 0

    def update(self, heard_db: float, sent_db: float) -> bool:
        self._heard.append(heard_db)
        self._sent.append(sent_db)
        loudest_sent = max(self._sent)
        if sent_db > _INAUDIBLE_DB:
            self._gains.append(max(self._heard) - loudest_sent)
        learned = len(self._gains) >= _frames(_LEARNING_SECONDS)
        above = learned and heard_db > max(loudest_sent + median(self._gains) + _ABOVE_ECHO_DB, _INAUDIBLE_DB)
        self._talking_frames = _frames(_STILL_TALKING_SECONDS) if above else max(self._talking_frames - 1, 0)
        return self._talking_frames > 0


def _frames(seconds: float) -> int:
    return round(seconds / FRAME_SECONDS)


class _Canceller:
    """It takes whole blocks and no 8 kHz. It is told 16 kHz regardless, which to it is only a faster voice."""

    _BLOCK = WIDEBAND // 100

    def __init__(self) -> None:
        self._canceller = EchoCanceller(WIDEBAND, 1)
        self._waiting = np.zeros((2, 0), np.float32)
        self._frames_with_sound = 0

    @property
    def has_converged(self) -> bool:
        return self._frames_with_sound >= _frames(_CONVERGENCE_SECONDS)

    def process(self, heard: Samples, sent: Samples) -> Samples:
        self._frames_with_sound += bool(sent.any())
        both = np.concatenate([self._waiting, [heard, sent]], axis=1)
        whole = both.shape[1] // self._BLOCK * self._BLOCK
        self._waiting = both[:, whole:]
        if not whole:
            return heard[:0]
        return np.asarray(self._canceller.process(both[0, :whole], both[1, :whole]), np.float32)
