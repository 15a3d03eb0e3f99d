"""The weights in a CTranslate2 `model.bin`, which its Python package has no way to read."""

import struct
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

_VERSION = 6
_TYPES = (np.float32, np.int8, np.int16, np.int32, np.float16, ml_dtypes.bfloat16)


class Weights:
    """They stay on the disk until they are used."""

    def __init__(self, file: Path) -> None:
        self._bytes, self._at = np.memmap(file, mode="r"), 0
        if self._number("I") != _VERSION or self._text() != "WhisperSpec":
            raise ValueError(f"{file.name} is not a Whisper model in version {_VERSION} of CTranslate2's format")
        self._number("I")  # the revision
        self._arrays = {self._text(): self._array() for _ in range(self._number("I"))}
        aliases = {self._text(): self._text() for _ in range(self._number("I"))}
        aliases |= {f"{alias}_scale": f"{name}_scale" for alias, name in aliases.items() if f"{name}_scale" in self}
        self._arrays |= {alias: self._arrays[name] for alias, name in aliases.items()}

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def shape(self, name: str) -> tuple[int, ...]:
        return self._arrays[name].shape

    def floats(self, name: str, rows: Any = ...) -> np.ndarray:
        values = np.array(self._arrays[name][rows], np.float32)
        if (scales := self._arrays.get(f"{name}_scale")) is None:
            return values
        return np.asarray((values.T / (scales[rows] if scales.ndim else scales)).T, np.float32)

    def in_8_bits(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """A matrix, and the size of one step in each of its rows."""
        if self._arrays[name].dtype == np.int8:
            return self._arrays[name], 1 / self.floats(f"{name}_scale")
        matrix = self.floats(name)
        steps = np.maximum(np.abs(matrix).max(axis=1), 1e-9) / 127
        return np.rint(matrix / steps[:, None]).astype(np.int8), steps

    def _number(self, kind: str) -> int:
        return int(struct.unpack(kind, self._take(struct.calcsize(kind)).data)[0])

    def _text(self) -> str:
        return self._take(self._number("H"))[:-1].tobytes().decode()

    def _array(self) -> np.ndarray:
        shape = [self._number("I") for _ in range(self._number("B"))]
        kind = _TYPES[self._number("B")]
        return self._take(self._number("I")).view(kind).reshape(shape)

    def _take(self, count: int) -> np.ndarray:
        self._at += count
        if self._at > len(self._bytes):
            raise ValueError("model.bin is cut short")
        return np.asarray(self._bytes[self._at - count : self._at])
