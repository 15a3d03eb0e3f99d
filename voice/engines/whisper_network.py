"""Whisper on a window as short as the speech, hearing nearly what it would in its usual 30 seconds.

It was trained with silence filling that window, and errs and repeats itself without. But that silence is much the same
every time. So it is encoded once, and every layer attends to a few of its frames beside the speech.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor

from voice.audio import WIDEBAND, Samples
from voice.engines import whisper_graphs as graphs
from voice.engines.onnx import run
from voice.engines.whisper_weights import Weights

_FRAMES_PER_SECOND, _FULL_WINDOW_FRAMES = 50, 1500
_FIRST_SILENT_FRAME, _SILENT_FRAMES_KEPT = 64, 64
# Silence lies a fixed depth under the spectrogram's peak, so it is the same only where the peak is. This is speech's.
_PEAK = 1.2
_NO_BIAS = np.zeros(1, np.float32)
_TOKENS = "decoder/embeddings/weight"
_TOKEN_POSITIONS, _FRAME_POSITIONS = (f"{side}/position_encodings/encodings" for side in ("decoder", "encoder"))

# For each layer, its keys and then its values.
Attended = list[np.ndarray]


@dataclass(frozen=True)
class Encoded:
    sound: Attended
    bias: np.ndarray


class WhisperNetwork:
    """Its methods block, and may run side by side."""

    def __init__(self, file: Path) -> None:
        self._encoder, self._decoder = graphs.encoder(Weights(file)), graphs.decoder(Weights(file))
        self._weights = weights = Weights(file)  # afresh, so that only the rows which are looked up take memory
        self.vocabulary_size, self.most_tokens = weights.shape(_TOKENS)[0], weights.shape(_TOKEN_POSITIONS)[0]
        width, bands, _ = weights.shape("encoder/conv1/weight")
        self._spectrogram = FeatureExtractor(feature_size=bands)
        heads, size = width // graphs.HEAD_SIZE, graphs.HEAD_SIZE
        nothing = [np.zeros((heads, size, 0), np.float32), np.zeros((heads, 0, size), np.float32)]
        self.no_tokens: Attended = nothing * len(graphs.layers(weights, "decoder"))

        none_after = nothing * len(graphs.layers(weights, "encoder"))
        silence, self._stands_in = _thinned(self._encode(_vowels(), _FULL_WINDOW_FRAMES, none_after, _NO_BIAS))
        self._decoder_silence, self._encoder_silence = silence[: len(self.no_tokens)], silence[len(self.no_tokens) :]
        # The full window took 200 MB, which would otherwise be kept.
        self._encode(_vowels(), _FRAMES_PER_SECOND, none_after, _NO_BIAS, shrink=True)

    def encode(self, samples: Samples, window_seconds: float) -> Encoded:
        frames = min(math.ceil(window_seconds * _FRAMES_PER_SECOND), _FULL_WINDOW_FRAMES)
        counts = np.bincount(self._stands_in[max(frames - _FIRST_SILENT_FRAME, 0) :], minlength=_SILENT_FRAMES_KEPT)
        with np.errstate(divide="ignore"):
            bias = np.concatenate([np.log(counts), np.zeros(frames)], dtype=np.float32)
        pairs = zip(self._decoder_silence, self._encode(samples, frames, self._encoder_silence, bias), strict=False)
        return Encoded([np.concatenate(pair, _frame_axis(index)) for index, pair in enumerate(pairs)], bias)

    def decode(
        self, encoded: Encoded, earlier: Attended, tokens: Sequence[int], sees: np.ndarray, rows: Sequence[int]
    ) -> tuple[np.ndarray, Attended]:
        """The logits after the tokens at `rows`, and `earlier` with the tokens added.

        `sees` says, for each token, which of the earlier and the new ones lead up to it, itself included.
        """
        x = self._weights.floats(_TOKENS, list(tokens)) + self._weights.floats(_TOKEN_POSITIONS, sees.sum(axis=1) - 1)
        bias = np.where(sees, 0, -np.inf).astype(np.float32)
        logits, *so_far = run(self._decoder, [x, np.array(rows), bias, encoded.bias, *earlier, *encoded.sound])
        return logits, so_far

    def _encode(
        self, samples: Samples, frames: int, after: Attended, bias: np.ndarray, shrink: bool = False
    ) -> Attended:
        window = np.zeros(frames * WIDEBAND // _FRAMES_PER_SECOND, np.float32)
        window[: len(samples)] = samples[: len(window)]
        mel = self._spectrogram(window, padding=0)
        positions = self._weights.floats(_FRAME_POSITIONS, slice(frames))
        return run(self._encoder, [(mel + (_PEAK - mel.max()))[None], positions, bias, *after], shrink)


def _frame_axis(index: int) -> int:
    return 1 if index % 2 else 2


def _thinned(whole: Attended) -> tuple[Attended, np.ndarray]:
    """Silent frames that are as unlike as can be, and for every silent frame, which of those is most like it.

    A few frames draw much of the attention, so every eighth one, or an average, would be far off.
    """
    flat = (keys.reshape(-1, _FULL_WINDOW_FRAMES)[:, _FIRST_SILENT_FRAME:] for keys in whole[::2])
    products = np.asarray(sum(each.T @ each for each in flat))
    distances = products.diagonal()[:, None] + products.diagonal() - 2 * products
    kept = [distances.sum(axis=1).argmin()]
    while len(kept) < _SILENT_FRAMES_KEPT:
        kept.append(distances[kept].min(axis=0).argmax())
    frames = _FIRST_SILENT_FRAME + np.array(kept)
    return [each.take(frames, _frame_axis(index)) for index, each in enumerate(whole)], distances[kept].argmin(axis=0)


def _vowels() -> Samples:
    """A second of something like speech. Silence encodes differently after other sounds, or after none."""
    time = np.arange(WIDEBAND) / WIDEBAND

    def wavering(middle: float, swing: float, per_second: float) -> np.ndarray:
        return middle + swing * np.sin(2 * np.pi * per_second * time)

    harmonics = np.arange(1, 25)[:, None] * wavering(130, 25, 1.3)
    formants = ((1.0, wavering(500, 220, 3.1), 130), (0.4, wavering(1500, 550, 2.3), 160), (0.1, 2600, 200))
    strength = sum(gain * np.exp(-(((harmonics - hertz) / width) ** 2)) for gain, hertz, width in formants)
    voice = (strength * np.sin(2 * np.pi * harmonics.cumsum(axis=1) / WIDEBAND)).sum(axis=0)
    return np.asarray(0.1 * voice * wavering(0, 1, 2) ** 2, np.float32)
