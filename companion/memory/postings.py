"""Which rows hold which terms, in flat arrays: cheap to add to, and scanned at the speed of memory."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


class Growing:
    """An array that is appended to without being copied each time."""

    def __init__(self, dtype: DTypeLike, *shape: int) -> None:
        self._room: NDArray[Any] = np.zeros((0, *shape), dtype)
        self.array = self._room

    def extend(self, count: int) -> None:
        size = len(self.array) + count
        if size > len(self._room):
            self._room = np.zeros((size + size // 4, *self._room.shape[1:]), self._room.dtype)
            self._room[: len(self.array)] = self.array
        self.array = self._room[:size]


class Postings:
    def __init__(self) -> None:
        self._terms, self._rows, self._weights = Growing(np.uint32), Growing(np.int32), Growing(np.float32)
        self._places: dict[int, slice] = {}

    def put(self, row: int, weights: Mapping[int, float]) -> None:
        """Replaces what the row held."""
        if old := self._places.pop(row, None):
            self._terms.array[old] = 0
        if weights:
            start = len(self._terms.array)
            place = self._places[row] = slice(start, start + len(weights))
            for column, values in (
                (self._terms, list(weights)),
                (self._rows, row),
                (self._weights, [*weights.values()]),
            ):
                column.extend(len(weights))
                column.array[place] = values

    def holding(self, term: int) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        """The rows, and the term's weight in each."""
        places = np.flatnonzero(self._terms.array == term)
        return self._rows.array[places], self._weights.array[places]

    def terms_of(self, rows: Collection[int]) -> set[int]:
        return {term for row in rows if row in self._places for term in self._terms.array[self._places[row]].tolist()}
