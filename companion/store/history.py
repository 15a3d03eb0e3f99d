"""A relationship's whole record, read out or written in at once."""

from dataclasses import dataclass, field, replace
from typing import Any

from sqlalchemy.ext.asyncio import AsyncConnection

from companion.store.people import count_change
from companion.store.records import StoredMessage, Trace
from companion.store.relationship import Relationship
from companion.store.schema import conversations, messages
from companion.store.traces import Change, Traces

_PAGE = 500


@dataclass
class History:
    """Each conversation is its messages, in order."""

    conversations: list[list[StoredMessage]] = field(default_factory=list)
    change: Change = field(default_factory=Change)

    @property
    def messages(self) -> list[StoredMessage]:
        return [message for conversation in self.conversations for message in conversation]


async def read_history(relationship: Relationship) -> History:
    grouped: dict[int, list[StoredMessage]] = {}
    async for page in relationship.all_messages():
        for conversation, message in page:
            grouped.setdefault(conversation, []).append(message)
    traces = Traces(relationship)
    found = {trace.id: trace async for page, _ in traces.changed(relationship.id) for trace in page}
    change = Change(added=[found[each] for each in sorted(found)], attached=await traces.attachments())
    return History(list(grouped.values()), change)


async def add_history(relationship: Relationship, history: History) -> None:
    """All of it, or none."""

    async def add(connection: AsyncConnection) -> None:
        await count_change(connection, relationship.person_id)
        conversation_of: dict[str, int] = {}
        for said in filter(None, history.conversations):
            first, last = said[0], said[-1]
            new = conversations.insert().values(relationship_id=relationship.id, channel=first.channel)
            started: Any = await connection.scalar(
                new.values(started_at=first.at, ended_at=last.at).returning(conversations.c.id)
            )
            for start in range(0, len(said), _PAGE):
                rows = [relationship.message_row(started, message) for message in said[start : start + _PAGE]]
                await connection.execute(messages.insert(), rows)
            conversation_of |= dict.fromkeys((message.id for message in said), started)

        def placed(trace: Trace) -> Trace:
            is_exchange = trace.origin == "talk" and not trace.is_fact and trace.sources
            return replace(trace, conversation=conversation_of.get(trace.sources[0])) if is_exchange else trace

        change = replace(history.change, added=[placed(trace) for trace in history.change.added])
        await Traces(relationship).write(connection, change)

    await relationship.database.run(add)
