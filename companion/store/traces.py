"""Reading one relationship's traces."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields

import sqlalchemy as sa

from companion.store.records import Trace
from companion.store.relationship import Relationship
from companion.store.schema import traces

# A match in the person's own words counts for more than one in the reply.
_BY_WORDS = sa.text("""
    SELECT traces.id, -bm25(trace_words, 1.0, 0.3) AS score
    FROM trace_words CROSS JOIN traces ON traces.id = trace_words.rowid
    WHERE trace_words MATCH :query AND traces.relationship_id = :relationship
    ORDER BY score DESC, traces.id DESC LIMIT 200
""")


@dataclass(frozen=True)
class Traces:
    relationship: Relationship

    async def embeddings_after(self, trace: int) -> list[tuple[int, str, bytes]]:
        """Each with its trace's id and the words that it stands for."""
        query = sa.select(traces.c.id, traces.c.said, traces.c.embedding).where(self._own, traces.c.id > trace)
        rows = await self.relationship.database.rows(query.order_by(traces.c.id))
        return [(row.id, row.said, row.embedding) for row in rows]

    async def matching(self, words: Collection[str], *, said_only: bool = False) -> dict[int, float]:
        """BM25 scores of the traces that hold any of the words."""
        if not words:
            return {}
        either = " OR ".join('"{}"'.format(word.replace('"', '""')) for word in words)
        query = _BY_WORDS.bindparams(query=f"said: ({either})" if said_only else either)
        rows = await self.relationship.database.rows(query.bindparams(relationship=self.relationship.id))
        return {row.id: row.score for row in rows}

    async def get(self, ids: Sequence[int]) -> list[Trace]:
        """In the order asked for."""
        query = sa.select(*(traces.c[field.name] for field in fields(Trace))).where(self._own, traces.c.id.in_(ids))
        found = {row.id: Trace(**row._asdict()) for row in await self.relationship.database.rows(query)}
        return [found[trace] for trace in ids if trace in found]

    async def latest_said(self, limit: int) -> list[str]:
        query = sa.select(traces.c.said).where(self._own).order_by(traces.c.id.desc()).limit(limit)
        return [row.said for row in await self.relationship.database.rows(query)]

    @property
    def _own(self) -> sa.ColumnElement[bool]:
        return traces.c.relationship_id == self.relationship.id
