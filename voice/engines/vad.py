"""Voice activity detectors. A window takes about a tenth of a millisecond, so they run on the event loop."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np
import onnxruntime
import webrtcvad

from voice.audio import Samples, to_pcm
from voice.engines.onnx import bundled_with_pipecat
from voice.engines.speech import VoiceDetector

DetectorName = Literal["silero", "webrtc"]

# After some seconds of quiet, Silero takes 200 ms to notice a voice. So its state is kept about a second old.
_QUIET = 0.1
_KEPT_AT_WINDOWS, _REWOUND_AT_WINDOWS = 25, 40


def load_detector(name: DetectorName) -> Callable[[int], VoiceDetector]:
    if name == "webrtc":
        return WebRtcDetector
    return partial(SileroDetector, bundled_with_pipecat("pipecat.audio.vad.data", "silero_vad.onnx"))


class SileroDetector:
    """The model is shared, and only its recurrent state belongs to the call."""

    def __init__(self, session: onnxruntime.InferenceSession, rate: int) -> None:
        self.window = rate * 32 // 1000
        self._session, self._rate = session, np.array(rate)
        self._context = np.zeros(self.window // 8, np.float32)
        self._state = self._alert_state = np.zeros((2, 1, 128), np.float32)
        self._quiet_windows = 0

    def probability(self, samples: Samples) -> float:
        inputs = {"input": np.concatenate([self._context, samples])[None], "state": self._state, "sr": self._rate}
        probability, self._state = self._session.run(None, inputs)
        self._context = samples[-len(self._context) :]
        self._quiet_windows = self._quiet_windows + 1 if probability[0, 0] < _QUIET else 0
        if self._quiet_windows == _KEPT_AT_WINDOWS:
            self._alert_state = self._state
        elif self._quiet_windows == _REWOUND_AT_WINDOWS:
            self._state, self._quiet_windows = self._alert_state, _KEPT_AT_WINDOWS
        return float(probability[0, 0])


class WebRtcDetector:
    """It answers yes or no and fires on clicks, so the last three answers are averaged."""

    def __init__(self, rate: int) -> None:
        self.window = rate * 20 // 1000
        self._detector, self._rate = webrtcvad.Vad(2), rate
        self._answers = deque([False] * 3, maxlen=3)

    def probability(self, samples: Samples) -> float:
        self._answers.append(self._detector.is_speech(to_pcm(samples), self._rate))
        return sum(self._answers) / len(self._answers)
