"""What belongs to a person, whichever companion they talk to."""

import asyncio
from typing import Any

from fastapi import APIRouter, HTTPException, status
from pydantic import BaseModel, ConfigDict

from companion.memory.erasure import erase
from companion.store.people import change_person, person_handle, read_person, zone_named
from companion.store.relationship import Relationship
from kith.mind import Mind
from voice.switchboard import Switchboard


class _Changes(BaseModel):
    model_config = ConfigDict(extra="forbid")
    time_zone: str | None = None
    shares_memory: bool = False


def people_routes(mind: Mind, switchboard: Switchboard) -> APIRouter:
    router = APIRouter(prefix="/people/{person}")

    @router.patch("")
    async def change(person: str, changes: _Changes) -> dict[str, Any]:
        if changes.time_zone:
            changes.time_zone = await asyncio.to_thread(zone_named, changes.time_zone)
        relationship = await Relationship.begin(mind.database, mind.default.soul.slug, person, mind.default.now())
        await change_person(mind.database, relationship.person_id, **changes.model_dump(exclude_unset=True))
        changed = await read_person(mind.database, relationship.person_id)
        return {"time_zone": changed.time_zone, "shares_memory": changed.shares_memory}

    @router.delete("", status_code=status.HTTP_204_NO_CONTENT)
    async def erase_(person: str) -> None:
        switchboard.hang_up_on(person_handle(person))
        if not await erase(mind.database, mind.default.wiki_root, person):
            raise HTTPException(status.HTTP_404_NOT_FOUND, "There is no such person.")

    return router
