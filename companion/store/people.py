"""What belongs to a person, whichever companion they talk to."""

import re
from dataclasses import dataclass
from functools import lru_cache
from zoneinfo import ZoneInfo, available_timezones

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from companion.errors import KithError
from companion.store.database import Database
from companion.store.schema import conversations, people, relationships, stream_tokens

OWNER = "me"

_HANDLE = re.compile(r"\+[1-9][0-9]{1,14}|\w[\w.@-]{0,63}")
_ERASED = "This person has been erased."


@dataclass(frozen=True)
class Person:
    time_zone: str | None
    shares_memory: bool
    version: int
    epoch: int

    @property
    def zone(self) -> ZoneInfo | None:
        return ZoneInfo(self.time_zone) if self.time_zone else None


def person_handle(name: str) -> str:
    handle = name.strip().lower()
    if not _HANDLE.fullmatch(handle):
        raise KithError("A person is a number such as +15555550100, or up to 64 letters, digits and . _ - @.")
    return handle


@lru_cache(64)
def zone_named(name: str) -> str:
    """Its proper spelling. It reads the disk."""
    for zone in available_timezones():
        if zone.lower() == name.strip().lower().replace(" ", "_"):
            return zone
    raise KithError(f"'{name[:50]}' is no time zone. Write it as Europe/London or America/New_York.")


async def read_person(database: Database, person_id: int) -> Person:
    query = sa.select(*people.c["time_zone", "shares_memory", "version", "epoch"]).where(people.c.id == person_id)
    for row in await database.rows(query):
        return Person(*row)
    raise KithError(_ERASED)


async def change_person(database: Database, person_id: int, **changes: str | bool | None) -> None:
    async def change(connection: AsyncConnection) -> None:
        await count_change(connection, person_id, outdates_prompts=True)
        await connection.execute(people.update().where(people.c.id == person_id).values(changes))

    if changes:
        await database.run(change)


async def count_change(connection: AsyncConnection, person_id: int, *, outdates_prompts: bool = False) -> int:
    """Returns the new version. It opens each write to their memory, and its lock puts those writes in order."""
    counted = {"version": people.c.version + 1, "epoch": people.c.epoch + int(outdates_prompts)}
    this = people.update().where(people.c.id == person_id)
    version: int | None = await connection.scalar(this.values(counted).returning(people.c.version))
    if version is None:
        raise KithError(_ERASED)
    if outdates_prompts:
        theirs = sa.select(relationships.c.id).where(relationships.c.person_id == person_id)
        kept = conversations.c.relationship_id.in_(theirs) & conversations.c.known.is_not(None)
        await connection.execute(conversations.update().where(kept).values(known=None))
    return version


async def erase_person(database: Database, handle: str) -> bool:
    """Returns whether there was such a person."""
    await database.rows(stream_tokens.delete().where(stream_tokens.c.person == handle))
    erased = await database.rows(people.delete().where(people.c.handle == handle).returning(people.c.id))
    await database.scrub(rewrite=bool(erased))
    return bool(erased)
