"""Background work, kept in the database. A job is leased, so one whose worker dies is taken up by another."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

import sqlalchemy as sa

from companion.store.database import Database
from companion.store.relationship import Relationship
from companion.store.schema import jobs, relationships

Kind = Literal["reflect", "consolidate"]

LEASE = timedelta(minutes=5)


@dataclass(frozen=True)
class Job:
    relationship: Relationship
    id: int
    kind: Kind
    leased_until: datetime
    requests: int
    failures: int

    async def finish(self) -> None:
        """One that was asked for again while it ran stays."""
        await self.relationship.database.rows(jobs.delete().where(self._held, jobs.c.requests == self.requests))
        await self._release(failures=0)

    async def hand_back(self) -> None:
        await self._release()

    async def fail(self, retry_at: datetime) -> None:
        await self._release(due_at=retry_at, failures=self.failures + 1)

    async def _release(self, **changes: object) -> None:
        await self.relationship.database.rows(jobs.update().where(self._held).values(leased_until=None, **changes))

    @property
    def _held(self) -> sa.ColumnElement[bool]:
        return (jobs.c.id == self.id) & (jobs.c.leased_until == self.leased_until)


async def schedule(relationship: Relationship, kind: Kind, due_at: datetime, *, move: bool = True) -> None:
    """A relationship has one job of a kind. With `move`, one that is waiting gets this time, unless it is failing."""
    database = relationship.database
    new = database.insert(jobs).values(
        relationship_id=relationship.id, kind=kind, due_at=due_at, requests=1, failures=0
    )
    moved = {"due_at": sa.case((jobs.c.failures == 0, new.excluded.due_at), else_=jobs.c.due_at)} if move else {}
    again = {"requests": jobs.c.requests + 1, **moved}
    await database.rows(new.on_conflict_do_update(index_elements=["relationship_id", "kind"], set_=again))


async def lease_next(database: Database, companions: Collection[str], now: datetime) -> Job | None:
    free = (jobs.c.due_at <= now) & (jobs.c.leased_until.is_(None) | (jobs.c.leased_until < now))
    due = sa.select(jobs.c.id).join(relationships).where(free, relationships.c.companion.in_(companions))
    for (candidate,) in await database.rows(due.order_by(jobs.c.due_at).limit(8)):
        lease = jobs.update().where(jobs.c.id == candidate, free).values(leased_until=now + LEASE)
        for row in await database.rows(lease.returning(jobs)):
            for relationship in await Relationship.where(database, relationships.c.id == row.relationship_id):
                return Job(relationship, row.id, row.kind, row.leased_until, row.requests, row.failures)
    return None
