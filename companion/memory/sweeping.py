"""Takes what another server has forgotten or erased out of this one's wiki files."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import sqlalchemy as sa

from companion.memory.erasure import remove_wikis
from companion.store.relationship import Relationship
from companion.store.schema import people, relationships

if TYPE_CHECKING:
    from companion.companion import Companion


@dataclass
class Sweeper:
    """It acts only on changes since its first look, so that an empty or wrong database deletes nothing."""

    companions: Mapping[str, "Companion"]
    _epochs: dict[tuple[int, str], int] = field(default_factory=dict)

    async def sweep(self) -> None:
        first = next(iter(self.companions.values()))
        if not (root := first.wiki_root):
            return
        rows = await first.database.rows(sa.select(*people.c["id", "handle", "epoch"]))
        epochs = {(row.id, row.handle): row.epoch for row in rows}
        for (person, handle), epoch in self._epochs.items():
            if (person, handle) not in epochs:
                await asyncio.to_thread(remove_wikis, root, handle)
            elif epochs[person, handle] != epoch:
                for each in await Relationship.where(first.database, relationships.c.person_id == person):
                    if companion := self.companions.get(each.companion):
                        await companion.memory(each).mirror_wiki(always=True)
        self._epochs = epochs
