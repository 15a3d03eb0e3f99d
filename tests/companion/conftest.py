from contextlib import aclosing
from dataclasses import dataclass
from datetime import UTC, datetime

import pytest

from companion.events import Text
from companion.store.relationship import Relationship


@dataclass
class Clock:
    time: datetime = datetime(2025, 3, 4, 9, 30, tzinfo=UTC)

    def __call__(self):
        return self.time


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def alice(alice, clock):
    alice.now = clock
    return alice


@pytest.fixture
def chat(alice):
    """Writes to Alice, and returns the turn's events."""

    async def chat(text, person="me"):
        return [event async for event in alice.chat(person, text)]

    return chat


@pytest.fixture
async def call(alice):
    return await alice.answer("me", "phone")


@pytest.fixture
def say(call):
    """Speaks in `call` as a voice line does, with the reply drafted before it is confirmed."""

    async def say(text, heard=None):
        turn = call.draft(text)
        async with aclosing(turn.events()) as drafted:
            events = [event async for event in drafted]
        await turn.confirm()
        whole = "".join(event.text for event in events if isinstance(event, Text))
        await turn.commit(whole if heard is None else heard, interrupted=heard is not None)
        return events

    return say


@pytest.fixture
async def relationship(database, clock):
    return await Relationship.begin(database, "alice", "me", clock())


@pytest.fixture
def transcript(relationship):
    async def transcript():
        return [(message.role, message.text) for message in await relationship.messages()]

    return transcript
