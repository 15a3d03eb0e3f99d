from contextlib import aclosing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import pytest

from companion.companion import Companion
from companion.events import Text
from companion.memory.strength import formed
from companion.memory.worker import Worker
from companion.persona.soul import Soul
from companion.store.records import StoredMessage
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


@pytest.fixture
def memory(alice, relationship):
    return alice.memory(relationship)


@pytest.fixture
def tell(relationship, embedder, clock):
    """Stores episodes, with no turn and so no facts."""

    async def tell(*texts):
        conversation = await relationship.start_conversation("phone", clock())
        for text in texts:
            said = StoredMessage("user", text, clock(), "phone")
            [episode] = await embedder.embedded([formed("episodic", text, said.at, sources=[said.id])])
            await relationship.add_said(conversation, said, episode)

    return tell


@pytest.fixture
def facts(memory):
    async def facts():
        return [fact.said for fact in await memory.traces.facts()]

    return facts


@pytest.fixture
def recalled(memory):
    async def recalled(text):
        return [trace.text for trace in (await memory.recall(text)).traces]

    return recalled


@pytest.fixture
def later(alice, clock):
    """Lets time pass, and the jobs that fall due run."""

    async def later(**passed):
        clock.time += timedelta(**passed)
        await Worker({"alice": alice}).drain()

    return later


@pytest.fixture
def on_disk(home):
    """Every byte in the home, in lower case."""
    return lambda: b"".join(file.read_bytes() for file in home.settings.home.rglob("*") if file.is_file()).lower()


@pytest.fixture
def bob(alice):
    return Companion(
        Soul("bob", "Bob"), alice.model, alice.database, alice.embedder, alice.now, wiki_root=alice.wiki_root
    )
