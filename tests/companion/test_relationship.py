import asyncio
from dataclasses import replace
from datetime import timedelta, timezone

import pytest
import sqlalchemy as sa

from companion import KithError
from companion.memory.strength import formed
from companion.store import schema
from companion.store.people import person_handle
from companion.store.records import StoredMessage
from companion.store.relationship import Relationship
from companion.store.traces import Change, Traces
from tests.postgres import ON_BOTH


@pytest.mark.parametrize(("name", "handle"), [(" Me ", "me"), ("+15555550100", "+15555550100"), ("Zoë.B", "zoë.b")])
def test_a_person_has_one_handle_however_it_is_typed(name, handle):
    assert person_handle(name) == handle


@pytest.mark.parametrize("name", ["", "two words", "../me", "+0123", "+1 555", "a" * 65])
def test_a_name_that_is_no_handle_is_refused(name):
    with pytest.raises(KithError, match="A person is"):
        person_handle(name)


@ON_BOTH
async def test_looking_for_a_stranger_makes_nobody(database):
    assert await Relationship.find(database, "alice", "cara") is None
    assert await database.rows(sa.select(schema.people)) == []


@ON_BOTH
async def test_first_meetings_at_the_same_moment_make_one_relationship(database, clock):
    begun = await asyncio.gather(*(Relationship.begin(database, "alice", "cara", clock()) for _ in range(6)))
    assert len({each.id for each in begun}) == 1


@ON_BOTH
async def test_preferences_are_merged(relationship):
    await relationship.prefer(speed=0.8, pauses=[1, 2])
    await relationship.prefer(pauses=[3])
    assert await relationship.preferences() == {"speed": 0.8, "pauses": [3]}


@ON_BOTH
async def test_messages_are_paged_backwards_and_come_back_as_they_were_stored(relationship, clock):
    at = clock().astimezone(timezone(timedelta(hours=-5)))
    conversation = await relationship.start_conversation("phone", at)
    said = [StoredMessage("user", text, at, "phone") for text in "abcde"]
    for message in said:
        await relationship.add_said(conversation, message, None)
    assert await relationship.messages(2) == said[3:]
    assert await relationship.messages(2, before=said[3].id) == said[1:3]


@pytest.mark.parametrize("pair", [("alice", "cara"), ("bob", "me")])
@ON_BOTH
async def test_another_pair_can_neither_read_nor_change_a_relationship(database, relationship, embedder, clock, pair):
    conversation = await relationship.start_conversation("text", clock())
    said = StoredMessage("user", "secret", clock(), "text", block=[{"role": "user", "content": "secret"}])
    [fact] = await embedder.embedded([formed("semantic", "secret", clock(), sources=[said.id])])
    trace = await relationship.add_said(conversation, said, fact)
    other = await Relationship.begin(database, *pair, clock())
    traces = Traces(other)

    assert await other.messages() == await other.history(conversation) == []
    assert await traces.get([trace]) == await traces.facts() == await traces.latest_said(5) == await traces.ids() == []
    assert [page async for page in traces.changed(relationship.id)] == await other.unreflected(5) == []
    stolen = replace(fact, id=trace, said="changed")
    await traces.apply(Change(altered=[stolen], removed=[stolen], redacted=[replace(said, text="changed")]))
    assert [each.text for each in [*await relationship.messages(), *await Traces(relationship).facts()]] == [
        "secret"
    ] * 2
    assert await other.recent_conversation("text", clock()) is None
    with pytest.raises(KithError, match="no message"):
        await other.messages(before=said.id)
    own = await other.start_conversation("text", clock())
    await other.add_reply(own, StoredMessage("assistant", "changed", clock(), "text"), trace)
    assert [each.replied for each in await Traces(relationship).get([trace])] == [""]


@ON_BOTH
async def test_a_trace_comes_back_as_it_was_stored(relationship, embedder, clock):
    [fact] = await embedder.embedded([formed("prospective", "Zoë’s exam", clock(), due_at=clock(), sources=["a"])])
    [stored] = await Traces(relationship).apply(Change(added=[fact]))
    assert await Traces(relationship).get([stored]) == [replace(fact, id=stored)]


@ON_BOTH
async def test_writers_at_the_same_moment_lose_nothing(relationship):
    await asyncio.gather(*(relationship.prefer(**{f"key{number}": number}) for number in range(8)))
    assert len(await relationship.preferences()) == 8
