import asyncio
from datetime import timedelta, timezone

import pytest
import sqlalchemy as sa

from companion import KithError
from companion.store import schema
from companion.store.records import StoredMessage
from companion.store.relationship import Relationship, person_handle
from companion.store.traces import Traces


@pytest.mark.parametrize(("name", "handle"), [(" Me ", "me"), ("+15555550100", "+15555550100"), ("Zoë.B", "zoë.b")])
def test_a_person_has_one_handle_however_it_is_typed(name, handle):
    assert person_handle(name) == handle


@pytest.mark.parametrize("name", ["", "two words", "../me", "+0123", "+1 555", "a" * 65])
def test_a_name_that_is_no_handle_is_refused(name):
    with pytest.raises(KithError, match="A person is"):
        person_handle(name)


async def test_looking_for_a_stranger_makes_nobody(database):
    assert await Relationship.find(database, "alice", "cara") is None
    assert await database.rows(sa.select(schema.people)) == []


async def test_first_meetings_at_the_same_moment_make_one_relationship(database, clock):
    begun = await asyncio.gather(*(Relationship.begin(database, "alice", "cara", clock()) for _ in range(6)))
    assert len({each.id for each in begun}) == 1


async def test_preferences_are_merged(relationship):
    await relationship.prefer(speed=0.8, pauses=[1, 2])
    await relationship.prefer(pauses=[3])
    assert await relationship.preferences() == {"speed": 0.8, "pauses": [3]}


async def test_messages_are_paged_backwards_and_come_back_as_they_were_stored(relationship, clock):
    at = clock().astimezone(timezone(timedelta(hours=-5)))
    conversation = await relationship.start_conversation("phone", at)
    said = [StoredMessage("user", text, at, "phone") for text in "abcde"]
    for message in said:
        await relationship.add_said(conversation, message, None)
    assert await relationship.messages(2) == said[3:]
    assert await relationship.messages(2, before=said[3].id) == said[1:3]


@pytest.mark.parametrize("pair", [("alice", "cara"), ("bob", "me")])
async def test_another_pair_can_neither_read_nor_change_a_relationship(database, relationship, clock, pair):
    conversation = await relationship.start_conversation("text", clock())
    said = StoredMessage("user", "secret", clock(), "text", block=[{"role": "user", "content": "secret"}])
    trace = await relationship.add_said(conversation, said, b"")
    other = await Relationship.begin(database, *pair, clock())
    traces = Traces(other)

    assert await other.messages() == await other.history(conversation) == []
    assert await traces.get([trace]) == await traces.embeddings_after(0) == await traces.latest_said(5) == []
    assert await traces.matching(["secret"]) == {}
    assert await other.recent_conversation("text", clock()) is None
    with pytest.raises(KithError, match="no message"):
        await other.messages(before=said.id)
    own = await other.start_conversation("text", clock())
    await other.add_reply(own, StoredMessage("assistant", "changed", clock(), "text"), trace)
    assert [each.replied for each in await Traces(relationship).get([trace])] == [""]


async def test_the_word_index_follows_replies_and_the_removal_of_a_person(database, relationship, clock):
    conversation, traces = await relationship.start_conversation("text", clock()), Traces(relationship)
    trace = await relationship.add_said(conversation, StoredMessage("user", "Cafés", clock(), "text"), b"")
    await relationship.add_reply(conversation, StoredMessage("assistant", "Ferns", clock(), "text"), trace)
    assert list(await traces.matching(["cafe"], said_only=True)) == list(await traces.matching(["fern"])) == [trace]
    assert await traces.matching(["fern", 'x" OR "cafe', "caf*"], said_only=True) == {}

    await database.rows(schema.people.delete())

    assert await database.rows(sa.select(schema.messages)) == []
    assert await database.rows(sa.text("SELECT rowid FROM trace_words('cafe OR fern')")) == []
