"""Finding the traces that bear on a message, by meaning and by words together."""

import asyncio
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from companion.memory import wording
from companion.memory.embedder import DIMENSIONS, Embedder, Vector
from companion.store.records import Trace
from companion.store.traces import Traces

_CANDIDATES = 30
_QUERY_WORDS = 32
# MiniLM cosines: below the first, a shared word is chance; above the second, no shared word is needed.
_RELATED, _ALIKE = 0.3, 0.5
_NAMES, _TRACES_SEARCHED_FOR_NAMES = 8, 500


@dataclass(frozen=True)
class Recalled:
    """`asked`: the message is a question of fact about the person's own life."""

    traces: list[Trace]
    embedding: Vector
    asked: bool = False

    @property
    def never_told(self) -> bool:
        return self.asked and not self.traces


@dataclass(frozen=True)
class Match:
    trace: Trace
    similarity: float
    shares_words: bool


@dataclass(frozen=True)
class _Index:
    """A row for each trace. `states`: it holds more than questions."""

    ids: NDArray[np.int64]
    states: NDArray[np.bool_]
    vectors: Vector

    def extended(self, added: list[tuple[int, str, bytes]]) -> "_Index":
        ids, texts, blobs = zip(*added, strict=True)
        return _Index(
            np.append(self.ids, ids),
            np.append(self.states, [bool(wording.statements(text)) for text in texts]),
            np.concatenate([self.vectors, np.frombuffer(b"".join(blobs), np.float32).reshape(-1, DIMENSIONS)]),
        )


class Memory:
    """One relationship's memory. It keeps the embeddings at hand, and picks up what other writers have added."""

    def __init__(self, traces: Traces, embedder: Embedder) -> None:
        self._traces, self._embedder = traces, embedder
        self._index = _Index(np.zeros(0, np.int64), np.zeros(0, np.bool_), np.zeros((0, DIMENSIONS), np.float32))

    async def search(self, query: str, limit: int) -> list[Trace]:
        matches = await self._rank(query, await self._embedder.embed(query), limit)
        return [match.trace for match in matches]

    async def recall(self, text: str) -> Recalled:
        """Only what the person stated, best first, and nothing where nothing is relevant."""
        embedding = await self._embedder.embed(text)
        stated = [
            replace(match, trace=replace(match.trace, said=wording.statements(match.trace.said)))
            for match in await self._rank(text, embedding, _CANDIDATES, stated_only=True)
        ]
        subject = wording.asked_about(text)
        if subject is not None:
            return Recalled(await self._evidence(subject, stated), embedding, asked=True)
        if naming := [match.trace for match in stated if wording.asks_who(text, match.trace.said)]:
            return Recalled(naming, embedding, asked=True)
        relevant = [match for match in stated if match.similarity >= (_RELATED if match.shares_words else _ALIKE)]
        return Recalled([match.trace for match in relevant if wording.content_words(match.trace.said)], embedding)

    async def names(self) -> list[str]:
        return wording.names_in(await self._traces.latest_said(_TRACES_SEARCHED_FOR_NAMES), _NAMES)

    async def _evidence(self, subject: list[str], stated: list[Match]) -> list[Trace]:
        if not subject:
            return [match.trace for match in stated if wording.introduces(match.trace.said)]
        words = wording.with_kin(subject)
        if wording.is_kin(subject[0]):
            forms = {*words, *(f"{word}s" for word in words)}
            return [match.trace for match in stated if forms.intersection(wording.content_words(match.trace.said))]
        mentions = await self._traces.matching(words, said_only=True)
        return [match.trace for match in stated if match.trace.id in mentions or match.similarity >= _ALIKE]

    async def _rank(self, query: str, embedding: Vector, limit: int, *, stated_only: bool = False) -> list[Match]:
        index = await self._current_index()
        if not len(index.ids):
            return []
        by_words = await self._traces.matching(wording.with_kin(wording.content_words(query)[:_QUERY_WORDS]))

        def score() -> dict[int, float]:
            similarity = index.vectors @ embedding
            words = np.array([by_words.get(trace, 0.0) for trace in index.ids.tolist()], np.float32)
            # The newer of two equals wins.
            best = np.argsort(_standardized(similarity) + _standardized(words), kind="stable")[::-1]
            # Before the limit, or a question that was often asked would crowd out its answer.
            stated, asked = best[index.states[best]], best[~index.states[best]]
            best = stated if stated_only else np.concatenate([stated, asked])
            return {int(index.ids[row]): float(similarity[row]) for row in best[:limit]}

        best = await asyncio.to_thread(score)
        return [Match(trace, best[trace.id], trace.id in by_words) for trace in await self._traces.get(list(best))]

    async def _current_index(self) -> _Index:
        index = self._index
        if added := await self._traces.embeddings_after(int(index.ids[-1]) if len(index.ids) else 0):
            self._index = await asyncio.to_thread(index.extended, added)
        return self._index


def _standardized(scores: Vector) -> Vector:
    spread = scores.std()
    return (scores - scores.mean()) / spread if spread > 0 else np.zeros_like(scores)
