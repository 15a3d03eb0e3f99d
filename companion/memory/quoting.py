"""Answering a question about the person's life in their own words, for a model too small to be trusted with it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from companion.memory import wording
from companion.store.records import Trace

_ASKS_FOR_A_NAME = re.compile(r"\b(?:who|names?|named|called)\b", re.IGNORECASE)
_MOST_NAMES = 4
_GOES_ON = re.compile(r"(?:(?:and|but)\s+)?(?:he|she|it|they|his|her|its|their)\b", re.IGNORECASE)


def quotations(question: str, evidence: Sequence[Trace]) -> list[Trace]:
    """The best of the evidence, and the next best too if it came later, since that may be a correction."""
    passages = [replace(trace, said=_passage(trace.said, question)) for trace in evidence]
    if _ASKS_FOR_A_NAME.search(question):
        if len(namings := [passage for passage in passages if "/name/" in passage.topic]) > 1 and " my " in question:
            return namings[:_MOST_NAMES]  # they have several sisters
        passages = [passage for passage in passages if wording.names_in([passage.said], 1)] or passages
    if len(passages) < 2:
        return passages
    best, second = passages[:2]
    # A fact with a topic is superseded when it is corrected, so it needs no second.
    is_later = (second.at, second.id) > (best.at, best.id) and set(best.sources).isdisjoint(second.sources)
    return [best, second] if is_later and second.said != best.said and (second.topic or not best.topic) else [best]


def _passage(text: str, question: str) -> str:
    """The sentence that bears on the question, with those after it that go on about the same thing."""
    first, *rest = wording.sentences(wording.from_best_sentence(text, question))
    return " ".join([first, *takewhile(_GOES_ON.match, rest)])
