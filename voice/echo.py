"""Keeps the companion's own voice, returned by a loudspeaker, out of what it hears."""

import numpy as np
from pywebrtc_audio import EchoCanceller

from voice.audio import WIDEBAND, Samples, level, silence

_LONGEST_DELAY_SECONDS = 0.8
_COMPARED_SECONDS = 0.2
# Correlation with what was played. Two unrelated voices seldom reach the first; past the second there is little else.
_SOME_ECHO, _ONLY_ECHO = 0.5, 0.75
_FRAMES_TO_BELIEVE = 6
_SAME_DELAY_SECONDS = 0.002
_INAUDIBLE_DB = -70


class EchoFilter:
    """A frame that is plainly echo is muted. Once a line is known to echo, WebRTC's canceller runs too.

    The canceller is not on from the start because it muffles whoever cuts in, and most lines do not need it.
    """

    def __init__(self, rate: int) -> None:
        self.rate = rate
        self._queued = silence(0, rate)
        self._sent = silence(_LONGEST_DELAY_SECONDS + _COMPARED_SECONDS, rate)
        self._heard = silence(_COMPARED_SECONDS, rate)
        self._canceller: _Canceller | None = None
        self._delay, self._agreeing = 0, 0

    def played(self, samples: Samples) -> None:
        self._queued = np.concatenate([self._queued, samples])

    def cleared(self) -> None:
        self._queued = silence(0, self.rate)

    def expect_echo(self) -> None:
        self._canceller = self._canceller or _Canceller()

    def clean(self, heard: Samples) -> Samples:
        # What arrives is the clock for what is played, so the two stay aligned however the network bunches them.
        sent = np.zeros_like(heard)
        sent[: len(self._queued)], self._queued = self._queued[: len(heard)], self._queued[len(heard) :]
        self._sent = np.concatenate([self._sent, sent])[len(heard) :]
        self._heard = np.concatenate([self._heard, heard])[len(heard) :]
        cancelled = self._canceller.process(heard, sent) if self._canceller else heard
        if not self._sent.any():
            return heard
        if level(heard) > _INAUDIBLE_DB and self._likeness() > _ONLY_ECHO:
            return np.zeros_like(heard)
        return cancelled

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
        steady = abs(delay - self._delay) <= _SAME_DELAY_SECONDS * self.rate and correlation[delay] > _SOME_ECHO
        self._delay, self._agreeing = delay, self._agreeing + 1 if steady else 0
        if self._agreeing >= _FRAMES_TO_BELIEVE:
            self.expect_echo()
        return float(correlation[delay])


class _Canceller:
    """It takes whole blocks and no 8 kHz. It is told 16 kHz regardless, which to it is only a faster voice."""

    _BLOCK = WIDEBAND // 100

    def __init__(self) -> None:
        self._canceller = EchoCanceller(WIDEBAND, 1)
        self._waiting = np.zeros((2, 0), np.float32)

    def process(self, heard: Samples, sent: Samples) -> Samples:
        both = np.concatenate([self._waiting, [heard, sent]], axis=1)
        whole = both.shape[1] // self._BLOCK * self._BLOCK
        self._waiting = both[:, whole:]
        if not whole:
            return heard[:0]
        return np.asarray(self._canceller.process(both[0, :whole], both[1, :whole]), np.float32)
