"""What one companion holds about one person. Every query here is scoped to that pair."""

import re
from dataclasses import asdict, dataclass, fields
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from companion.errors import KithError
from companion.llm.model import Message
from companion.store.database import Database
from companion.store.records import Channel, StoredMessage
from companion.store.schema import conversations, messages, people, relationships, traces

OWNER = "me"

_HANDLE = re.compile(r"\+[1-9][0-9]{1,14}|\w[\w.@-]{0,63}")
_RESUMED_BLOCKS = 1000


def person_handle(name: str) -> str:
    handle = name.strip().lower()
    if not _HANDLE.fullmatch(handle):
        raise KithError("A person is a number such as +15555550100, or up to 64 letters, digits and . _ - @.")
    return handle


@dataclass(frozen=True)
class Relationship:
    database: Database
    id: int

    @classmethod
    async def find(cls, database: Database, companion: str, person: str) -> "Relationship | None":
        pair = (relationships.c.companion == companion) & (people.c.handle == person_handle(person))
        found = await database.rows(sa.select(relationships.c.id).join(people).where(pair))
        return cls(database, found[0].id) if found else None

    @classmethod
    async def begin(cls, database: Database, companion: str, person: str, now: datetime) -> "Relationship":
        """The pair's relationship, made along with the person where they are new."""
        handle = person_handle(person)

        async def add(connection: AsyncConnection) -> None:
            await connection.execute(insert(people).values(handle=handle, created_at=now).on_conflict_do_nothing())
            person_id = sa.select(people.c.id).where(people.c.handle == handle).scalar_subquery()
            new = insert(relationships).values(person_id=person_id, companion=companion, preferences={}, created_at=now)
            await connection.execute(new.on_conflict_do_nothing())

        while not (found := await cls.find(database, companion, handle)):
            await database.run(add)
        return found

    async def preferences(self) -> dict[str, Any]:
        rows = await self.database.rows(sa.select(relationships.c.preferences).where(relationships.c.id == self.id))
        return dict(rows[0].preferences)

    async def prefer(self, **changes: Any) -> None:
        merged = sa.func.json_patch(relationships.c.preferences, sa.literal(changes, sa.JSON))
        await self.database.rows(relationships.update().where(relationships.c.id == self.id).values(preferences=merged))

    async def start_conversation(self, channel: Channel, now: datetime) -> int:
        new = conversations.insert().values(relationship_id=self.id, channel=channel, started_at=now)
        return int((await self.database.rows(new.returning(conversations.c.id)))[0].id)

    async def end_conversation(self, conversation: int, now: datetime) -> None:
        this = (conversations.c.id == conversation) & (conversations.c.relationship_id == self.id)
        await self.database.rows(conversations.update().where(this).values(ended_at=now))

    async def recent_conversation(self, channel: Channel, since: datetime) -> int | None:
        latest = self._latest(messages.c.conversation_id).where(conversations.c.channel == channel)
        rows = await self.database.rows(latest.add_columns(messages.c.at).limit(1))
        return int(rows[0].conversation_id) if rows and rows[0].at >= since else None

    async def history(self, conversation: int) -> list[Message]:
        """The conversation as the model saw it."""
        kept = (messages.c.conversation_id == conversation) & messages.c.block.is_not(None)
        rows = await self.database.rows(self._latest(messages.c.block).where(kept).limit(_RESUMED_BLOCKS))
        return [message for row in reversed(rows) for message in row.block]

    async def messages(self, limit: int = 200, before: str | None = None) -> list[StoredMessage]:
        """The latest ones, or the latest before the message with that id, oldest first."""
        columns = {**conversations.c, **messages.c}
        query = self._latest(*(columns[field.name] for field in fields(StoredMessage)))
        query = query.where(messages.c.text != "").limit(limit)
        if before is not None:
            anchor = await self.database.rows(self._latest(messages.c.position).where(messages.c.id == before))
            if not anchor:
                raise KithError("'before' names no message of this relationship.")
            query = query.where(messages.c.position < anchor[0].position)
        return [StoredMessage(**row._asdict()) for row in reversed(await self.database.rows(query))]

    async def add_said(self, conversation: int, said: StoredMessage, embedding: bytes | None) -> int | None:
        """Stores the person's words and, given their embedding, the exchange's trace: both outlive a crash."""

        async def add(connection: AsyncConnection) -> int | None:
            await connection.execute(self._insert(conversation, said))
            if embedding is None:
                return None
            trace = traces.insert().values(relationship_id=self.id, type="episodic", strength=1.0, replied="")
            trace = trace.values(said=said.text, at=said.at, sources=[said.id], embedding=embedding)
            return int(await connection.scalar(trace.returning(traces.c.id)) or 0)

        return await self.database.run(add)

    async def add_reply(self, conversation: int, reply: StoredMessage, trace: int | None = None) -> None:
        async def add(connection: AsyncConnection) -> None:
            await connection.execute(self._insert(conversation, reply))
            if trace is not None and reply.text:
                this = (traces.c.id == trace) & (traces.c.relationship_id == self.id)
                sources = sa.func.json_insert(traces.c.sources, "$[#]", reply.id)
                await connection.execute(traces.update().where(this).values(replied=reply.text, sources=sources))

        await self.database.run(add)

    def _insert(self, conversation: int, message: StoredMessage) -> sa.Insert:
        values = {name: value for name, value in asdict(message).items() if name in messages.c}
        return messages.insert().values(relationship_id=self.id, conversation_id=conversation, **values)

    def _latest(self, *columns: Any) -> sa.Select[*tuple[Any, ...]]:
        query = sa.select(*columns).select_from(messages.join(conversations))
        return query.where(messages.c.relationship_id == self.id).order_by(messages.c.position.desc())
