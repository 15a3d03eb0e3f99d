"""A session's messages, in blocks that are kept or evicted whole, so that a tool call never loses its result."""

import copy
import json
from collections.abc import Iterable
from dataclasses import dataclass, field

from companion.llm.model import Message

_KEPT_BLOCKS = 8
_CHARACTERS_PER_TOKEN = 4


@dataclass
class Transcript:
    budget_tokens: int
    epoch: int = 0
    _blocks: list[list[Message]] = field(default_factory=list)
    _sizes: list[int] = field(default_factory=list)

    def messages(self) -> list[Message]:
        return copy.deepcopy([message for block in self._blocks for message in block])

    def append(self, block: list[Message]) -> None:
        self._blocks.append(copy.deepcopy(block))
        self._sizes.append(len(json.dumps(block, ensure_ascii=False)) // _CHARACTERS_PER_TOKEN)
        while (evicted := self._overflow()) > 0:
            del self._blocks[:evicted], self._sizes[:evicted]

    def replace(self, messages: Iterable[Message]) -> None:
        blocks: list[list[Message]] = []
        for message in messages:
            if not blocks or message["role"] == "user":
                blocks.append([])
            blocks[-1].append(message)
        self.epoch += 1
        self._blocks, self._sizes = [], []
        for block in blocks:
            self.append(block)

    def _overflow(self) -> int:
        """A quarter goes at once, so that the prompt's start stays the same between evictions."""
        size, count = sum(self._sizes), len(self._blocks)
        if size <= self.budget_tokens:
            return 0
        # The last eight are spared, unless they alone would burst the model's window.
        kept = _KEPT_BLOCKS if size <= 2 * self.budget_tokens else 0
        return min(max(count // 4, 1), count - kept)
