import threading

import numpy as np

from voice.audio import Samples, silence
from voice.lines.line import Line


class BufferedLine(Line):
    """A line whose far end pulls audio as it plays it, perhaps from a sound card's thread."""

    def __init__(self, in_rate: int, out_rate: int) -> None:
        super().__init__(in_rate, out_rate)
        self._queued = silence(0, out_rate)
        self._lock = threading.Lock()

    def play(self, samples: Samples) -> None:
        with self._lock:
            self._queued = np.concatenate([self._queued, samples])

    def clear(self) -> None:
        with self._lock:
            self._queued = silence(0, self.out_rate)

    def unplayed(self) -> int:
        return len(self._queued)

    def pull(self, count: int) -> Samples:
        """Filled up with silence."""
        with self._lock:
            taken, self._queued = self._queued[:count], self._queued[count:]
        return np.pad(taken, (0, count - len(taken)))
