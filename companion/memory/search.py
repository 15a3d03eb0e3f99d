"""Keeps a relationship's index level with the database, and puts questions to it."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime

from companion.memory import times, wording
from companion.memory.embedder import Embedder, Vector
from companion.memory.emotion import appraise
from companion.memory.index import Index
from companion.memory.ranking import Query, rank
from companion.memory.recall import Match, collapsed
from companion.memory.terms import entities_in, term_of
from companion.store.people import Person
from companion.store.records import Trace
from companion.store.traces import Cursor, Traces

Lore = Callable[[], Awaitable[Sequence[Trace]]]

_QUERY_WORDS = 32
# In lower case, a name as short as "Bill" is more often a word.
_SHORT_NAME = 4
_SPARE_FOR_DUPLICATES = 10
_ASKS_WHEN = re.compile(r"\b(?:when|what (?:day|date|month|year)|how long)\b", re.IGNORECASE)


class Search:
    def __init__(self, traces: Traces, embedder: Embedder, lore: Lore | None) -> None:
        self.index = Index()
        self._traces, self._embedder, self._read_lore = traces, embedder, lore
        self._lore: dict[int, Trace] = {}
        self._cursors: dict[int, Cursor] = {}
        self._version = self._epoch = -1
        self._catching_up = asyncio.Lock()

    async def catch_up(self, person: Person) -> None:
        """Takes in what any process has written. If it is cancelled, the next time goes on from there."""
        async with self._catching_up:
            if self._version >= person.version:
                return
            if self._read_lore and not self._lore:
                await asyncio.to_thread(self.index.put, lore := await self._read_lore())
                self._lore = {trace.id: trace for trace in lore}
            own = self._traces.relationship
            circle = [each.id for each in await own.circle()] if person.shares_memory else [own.id]
            if self._epoch != person.epoch and self._cursors:
                await asyncio.to_thread(self.index.keep_only, [*await self._traces.ids(), *self._lore])
                self._cursors = {each: cursor for each, cursor in self._cursors.items() if each in circle}
            self._epoch = person.epoch
            for relationship in circle:
                async for page, cursor in self._traces.changed(relationship, self._cursors.get(relationship, (-1, 0))):
                    await asyncio.to_thread(self.index.put, page)
                    self._cursors[relationship] = cursor
            self._version = person.version

    async def matches(self, text: str, now: datetime, limit: int, embedding: Vector | None = None) -> list[Match]:
        """Best first. `embedding` is that of `text`, where the caller has it."""
        query = await self.query(text, now, embedding)
        hits = {hit.id: hit for hit in await asyncio.to_thread(rank, self.index, query, limit + _SPARE_FOR_DUPLICATES)}
        found = self._lore | {trace.id: trace for trace in await self._traces.get(list(hits))}
        matches = [Match(found[each], hit) for each, hit in hits.items() if each in found]
        return (await asyncio.to_thread(collapsed, matches))[:limit]

    async def query(self, text: str, now: datetime, embedding: Vector | None = None) -> Query:
        subject = text
        speakers: list[int] = []
        # People seldom say their own names, so a speaker's name in a question says whose remark is wanted.
        for name, speaker in list(self.index.speakers.items()):
            named = re.compile(rf"\b{re.escape(name)}\b(?:['’]s)?", re.IGNORECASE if len(name) > _SHORT_NAME else 0)
            if wording.content_words(name) and named.search(text):
                subject, speakers = named.sub("", subject), [*speakers, speaker]
        words = wording.content_words(times.without_times(subject)) or wording.content_words(text)
        return Query(
            await self._embedder.embed(subject) if embedding is None or subject != text else embedding,
            set(map(term_of, wording.broadened(words[:_QUERY_WORDS]))),
            now,
            entities_in(f"and {subject}"),
            speakers,
            times.span_in(text, now),
            bool(_ASKS_WHEN.search(text)),
            appraise(text).valence,
        )
