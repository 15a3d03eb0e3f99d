import asyncio
from dataclasses import dataclass, field
from typing import Literal

Part = Literal["pause", "transcribe", "wait", "recall", "model", "synthesize", "store"]


@dataclass
class Stopwatch:
    """Divides the time since the person's last sound among the steps that took it."""

    last: float
    seconds: dict[Part, float] = field(default_factory=dict)

    def lap(self, part: Part, at: float | None = None) -> None:
        at = max(asyncio.get_running_loop().time() if at is None else at, self.last)
        self.seconds[part], self.last = self.seconds.get(part, 0) + at - self.last, at

    def restart(self, at: float) -> None:
        self.last, self.seconds = at, {}

    def milliseconds(self) -> dict[str, int]:
        return {part: round(1000 * seconds) for part, seconds in self.seconds.items()}
