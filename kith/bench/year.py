"""A year of daily chats on a clock of the benchmark's own, through the real turn and the real background jobs."""

from collections.abc import AsyncGenerator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import cycle, product
from statistics import mean
from typing import Any

from companion.companion import Companion
from companion.llm.model import Message, Step
from companion.memory.embedder import Embedder
from companion.memory.strength import strength_at
from companion.memory.worker import Worker
from companion.persona.soul import Soul
from companion.store.database import Database
from companion.store.relationship import Relationship

_NAME, _NAME_QUESTION = "My mom is named Cara.", "What is my mother called?"
_EMOTIONAL = "I went to the harbour with Sam and we got engaged, I'm so happy!"
_ORDINARY = "I went to the harbour with Sam and we got some lunch."
_DAY_QUESTION = "Do you remember when I went to the harbour with Sam?"
_SMALL_TALK = [
    shape.format(subject)
    for subject, shape in product(
        ["the rain", "soup", "the football", "a crossword", "the bus", "the news", "tea", "the shops", "a nap"],
        ["I was thinking about {} today.", "Not much to say about {}.", "It was all {} this morning.", "Oh, {} again."],
    )
]


class _Listener:
    """Stands where the model would, to measure what it is sent."""

    def __init__(self) -> None:
        self.prompt = ""

    async def stream(
        self, messages: Sequence[Message], tools: Sequence[Message] = (), **options: Any
    ) -> AsyncGenerator[str | Step]:
        self.prompt = " ".join(message["content"] for message in messages)
        yield (reply := '{"facts": []}' if "response_format" in options else "I see.")
        yield Step({"role": "assistant", "content": reply})


async def simulated_year(database: Database, embedder: Embedder, days_apart: int = 1) -> dict[str, float]:
    start = time = datetime(2025, 1, 1, 9, tzinfo=UTC)
    model, small_talk = _Listener(), cycle(_SMALL_TALK)
    companion = Companion(Soul("year", "Alice"), model, database, embedder, lambda: time)

    async def prompt_for(text: str) -> str:
        async for _ in companion.chat("me", text):
            pass
        return model.prompt

    events, sizes = {0: _NAME, 20: _EMOTIONAL, 40: _ORDINARY}, []
    for day in sorted({*range(0, 365, days_apart), *events}):
        time = start + timedelta(days=day)
        await Worker({"year": companion}).drain()
        sizes.append((day, len(await prompt_for(events.get(day) or next(small_talk)))))
        await prompt_for(next(small_talk))
    time = start + timedelta(days=365)
    memory = companion.memory(await Relationship.begin(database, "year", "me", time))
    ranked = [trace.said for trace in await memory.search(_DAY_QUESTION, 200)]
    oldest = [trace for trace in await memory.traces.episodes_after(0, 10) if trace.said in _SMALL_TALK]
    return {
        "after a year, the name's rank": 1
        + [each.said for each in await memory.search(_NAME_QUESTION, 200)].index(_NAME),
        "the emotional day's rank": 1 + ranked.index(_EMOTIONAL),
        "the later, ordinary day's rank": 1 + ranked.index(_ORDINARY),
        "early small talk's strength, %": 100 * mean(strength_at(trace, time) for trace in oldest),
        "longest prompt in the first quarter, characters": max(size for day, size in sizes if day < 91),
        "longest prompt in the last quarter, characters": max(size for day, size in sizes if day >= 274),
    }
