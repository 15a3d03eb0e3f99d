"""The prompt only grows at its end: the system part never changes, and notes travel with the newest message."""

import re
from collections.abc import Sequence
from datetime import datetime

from companion.memory.recall import Recalled
from companion.persona import lines
from companion.persona.soul import Soul
from companion.store.records import Trace

_ABOUT_TIME = re.compile(r"\b(what|which|the) (time|day|date|month|year)\b|today's date", re.IGNORECASE)
_ABOUT_THE_PAST = re.compile(r"\b(when|ago|last|yesterday)\b", re.IGNORECASE)


def instructions(soul: Soul, *, spoken: bool, small_model: bool, known: str = "") -> str:
    written = lines.WRITTEN if small_model else f"{lines.WRITTEN} {lines.WRITTEN_BUBBLES}"
    parts = [
        soul.role,
        soul.character,
        " ".join(soul.traits.directives()),
        " ".join([lines.LIMITS, *soul.hard_limits]) if soul.hard_limits else "",
        lines.MANNER,
        lines.SPOKEN if spoken else written,
        known,
    ]
    return "\n\n".join(part for part in parts if part)


def known(facts: Sequence[Trace], pages: Sequence[str], now: datetime, *, small_model: bool) -> str:
    if small_model:
        return lines.BRIEF_KNOWN.format(text=" ".join(fact.said for fact in facts)) if facts else ""
    told = [lines.KNOWN, *(_worded(lines.KNOWN_FACT, fact, now) for fact in facts)] if facts else []
    return "\n".join([*told, *([lines.WIKI.format(pages=", ".join(pages))] if pages else [])])


def message(text: str, recalled: Recalled, asides: Sequence[str], now: datetime) -> str:
    notes = [lines.NOW.format(now=now), *asides]
    for trace in recalled.traces:
        notes.append(_worded(lines.RECALLED.get(trace.origin, lines.TOLD if trace.said else lines.REPLIED), trace, now))
    if recalled.never_told:
        notes.append(lines.NEVER_TOLD)
    elif recalled.asked:
        notes.append(lines.ONLY_IF_TOLD)
    return lines.NOTES.format(notes=" ".join(notes), text=text)


def brief_message(text: str, recalled: Recalled, asked: str, now: datetime) -> str:
    """For a small model, where each token is 20 ms of waiting. `asked` is a question that it is not aware it put."""
    notes = [lines.NOW.format(now=now)] if _ABOUT_TIME.search(text) else []
    told = lines.BRIEF_DATED if _ABOUT_THE_PAST.search(text) else lines.BRIEF_TOLD
    notes += [_worded(lines.RECALLED["lore"] if each.origin == "lore" else told, each, now) for each in recalled.traces]
    notes += [lines.BRIEF_ASKED.format(line=asked)] if asked else []
    return lines.BRIEF_NOTES.format(notes=" ".join(notes), text=text) if notes else text


def _worded(line: str, trace: Trace, now: datetime) -> str:
    return line.format(at=trace.at.astimezone(now.tzinfo), text=" ".join(trace.text.split()), label=trace.label)
