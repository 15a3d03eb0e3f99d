from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal
from uuid import uuid4

from companion.llm.model import Message

Channel = Literal["phone", "browser", "microphone", "text"]


@dataclass(frozen=True)
class StoredMessage:
    role: Literal["user", "assistant"]
    text: str
    at: datetime
    channel: Channel
    interrupted: bool = False
    block: list[Message] | None = None
    timings: dict[str, int] | None = None
    id: str = field(default_factory=lambda: uuid4().hex)


@dataclass(frozen=True)
class Trace:
    id: int
    type: str
    said: str
    replied: str
    at: datetime
    strength: float
    sources: list[str]
