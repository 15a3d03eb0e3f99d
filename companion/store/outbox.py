"""What a companion has yet to say. A live conversation, a call or a text takes it from here."""

import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import datetime, timedelta
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from companion.store.database import Database
from companion.store.relationship import Relationship
from companion.store.schema import outbox, relationships

# An alert and a summary are for the person's contact.
Kind = Literal["reminder", "call", "check_in", "errand", "text", "alert", "summary"]
# What is to be done next, or what is being waited for. "talk" waits for the next conversation, "answer" for any word.
Step = Literal["call", "ringing", "text", "texted", "webhook", "talk", "answer"]

FOR_THE_CONTACT = "alert", "summary"
CAN_BE_SAID = "reminder", "call", "errand"

_HELD_FOR, _TAKEN_FOR = timedelta(seconds=20), timedelta(minutes=3)
_WAITS_TO_BE_SAID = outbox.c.kind.in_(CAN_BE_SAID) & (outbox.c.step != "texted")


@dataclass(frozen=True)
class Item:
    """`asked`: the person chose its time. `accepted`: the carrier has its text. `to` and `via` are for a reply.

    `source` is the message that it came from, or for an alert the event. `key` is in the link to its file.
    """

    kind: Kind
    step: Step
    text: str
    meant_at: datetime
    next_at: datetime | None
    source: str = ""
    to: str = ""
    via: str = ""
    media_url: str = ""
    file_name: str = ""
    asked: bool = False
    accepted: bool = False
    attempts: int = 0
    reminder: int | None = None
    call: int | None = None
    key: str = field(default_factory=lambda: secrets.token_urlsafe(24), repr=False)
    id: int = 0

    @property
    def is_news(self) -> bool:
        """Telling it forms a memory. What an errand found is one already."""
        return self.kind != "errand"


_COLUMNS = [outbox.c[each.name] for each in fields(Item)]


@dataclass(frozen=True)
class Outbox:
    relationship: Relationship

    async def post(self, item: Item, content: bytes | None = None) -> Item:
        [row] = await self._rows(self.posting(item).values(content=content).returning(outbox.c.id))
        return replace(item, id=row.id)

    def posting(self, item: Item) -> sa.Insert:
        values = {name: value for name, value in vars(item).items() if name != "id"}
        return outbox.insert().values(relationship_id=self.relationship.id, **values)

    async def items(self, **having: Any) -> list[Item]:
        query = sa.select(*_COLUMNS).where(self._own).filter_by(**having).order_by(outbox.c.id)
        return [Item(*row) for row in await self._rows(query)]

    async def move(self, item: Item, **changes: Any) -> Item | None:
        """None where somebody else has got to it first."""
        moved = outbox.update().where(self._unchanged(item)).values(changes).returning(*_COLUMNS)
        return next((Item(*row) for row in await self._rows(moved)), None)

    async def finish(self, item: Item, *then: Item) -> bool:
        """Only the one who finishes it gets to post what follows from it."""

        async def finish(connection: AsyncConnection) -> bool:
            done = await connection.scalar(outbox.delete().where(self._unchanged(item)).returning(outbox.c.id))
            for each in then if done else ():
                await connection.execute(self.posting(each))
            return bool(done)

        return await self.relationship.database.run(finish)

    async def hold(self, now: datetime) -> bool:
        """Keeps the phone from ringing while they are talking. Returns whether there is something to say."""
        rings = self._free(now) & (_WAITS_TO_BE_SAID | (outbox.c.step == "call") & (outbox.c.kind == "check_in"))
        if waiting := await self._rows(sa.select(outbox.c.kind).where(rings)):
            until = now + _HELD_FOR
            await self._rows(outbox.update().where(rings, outbox.c.next_at < until).values(next_at=until))
        return any(row.kind != "check_in" for row in waiting)

    async def take(self, now: datetime) -> list[Item]:
        """What can be said. It is leased until it is finished or put back, so a crash does not lose it."""
        until = now + _TAKEN_FOR
        later = sa.case((outbox.c.next_at < until, sa.literal(until, outbox.c.next_at.type)), else_=outbox.c.next_at)
        taken = outbox.update().where(self._free(now), _WAITS_TO_BE_SAID).values(taken_until=until, next_at=later)
        return sorted((Item(*row) for row in await self._rows(taken.returning(*_COLUMNS))), key=lambda item: item.id)

    async def put_back(self, item: Item, now: datetime) -> None:
        await self.move(item, taken_until=None, next_at=item.next_at and now + _HELD_FOR)

    async def drop(self, item: Item) -> None:
        await self._rows(outbox.delete().where(self._own, outbox.c.id == item.id))

    def _free(self, now: datetime) -> sa.ColumnElement[bool]:
        return self._own & (outbox.c.taken_until.is_(None) | (outbox.c.taken_until <= now))

    @property
    def _own(self) -> sa.ColumnElement[bool]:
        return outbox.c.relationship_id == self.relationship.id

    def _unchanged(self, item: Item) -> sa.ColumnElement[bool]:
        return self._own & (outbox.c.id == item.id) & (outbox.c.step == item.step) & (outbox.c.next_at == item.next_at)

    async def _rows(self, statement: sa.Executable) -> Sequence[sa.Row[*tuple[Any, ...]]]:
        return await self.relationship.database.rows(statement)


async def with_work_due(database: Database, companions: Collection[str], now: datetime) -> list[Outbox]:
    """Those with an alert come first."""
    due = sa.select(outbox.c.relationship_id).where(outbox.c.next_at <= now)
    ours = relationships.c.id.in_(due) & relationships.c.companion.in_(companions)
    if not (found := await Relationship.where(database, ours)):
        return []
    urgent = {row.relationship_id for row in await database.rows(due.where(outbox.c.kind == "alert"))}
    return [Outbox(each) for each in sorted(found, key=lambda each: each.id not in urgent)]


async def is_being_rung(database: Database, person_id: int) -> bool:
    ringing = (outbox.c.step == "ringing") & outbox.c.kind.not_in(FOR_THE_CONTACT)
    theirs = sa.select(outbox.c.id).join(relationships).where(relationships.c.person_id == person_id, ringing)
    return bool(await database.rows(theirs.limit(1)))


async def note_receipt(database: Database, item_id: int, arrived: bool | None, now: datetime) -> None:
    """The carrier's word on a text: None while it is under way. Only the last word sets the next step off."""
    this = outbox.update().where(outbox.c.id == item_id, outbox.c.step == "texted", outbox.c.next_at > now)
    if arrived is None:
        await database.rows(this.values(accepted=True))
    else:
        # A link in a text that has arrived must go on working.
        last = {} if arrived else {"content": None}
        next_at = sa.case((outbox.c.content.is_(None), sa.literal(now, outbox.c.next_at.type)), else_=outbox.c.next_at)
        await database.rows(this.values(accepted=arrived, next_at=next_at if arrived else now, **last))


async def file_at(database: Database, key: str) -> tuple[str, bytes] | None:
    query = sa.select(outbox.c.file_name, outbox.c.content).where(outbox.c.key == key, outbox.c.content.is_not(None))
    return next(((row.file_name, row.content) for row in await database.rows(query)), None)
