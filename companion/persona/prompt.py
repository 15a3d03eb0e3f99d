"""The prompt only grows at its end: the system part never changes, and notes travel with the newest message."""

import re
from collections.abc import Sequence
from datetime import datetime

from companion.memory.recall import Recalled
from companion.persona import lines
from companion.persona.soul import Soul

_ABOUT_TIME = re.compile(r"\b(what|which|the) (time|day|date|month|year)\b|today's date", re.IGNORECASE)


def instructions(soul: Soul, *, spoken: bool, small_model: bool) -> str:
    written = lines.WRITTEN if small_model else f"{lines.WRITTEN} {lines.WRITTEN_BUBBLES}"
    parts = [
        soul.role,
        soul.character,
        " ".join(soul.traits.directives()),
        " ".join([lines.LIMITS, *soul.hard_limits]) if soul.hard_limits else "",
        lines.MANNER,
        lines.SPOKEN if spoken else written,
    ]
    return "\n\n".join(part for part in parts if part)


def message(text: str, recalled: Recalled, asides: Sequence[str], now: datetime) -> str:
    notes = [lines.NOW.format(now=now), *asides]
    notes += [lines.TOLD.format(at=trace.at.astimezone(now.tzinfo), said=trace.said) for trace in recalled.traces]
    if recalled.never_told:
        notes.append(lines.NEVER_TOLD)
    elif recalled.asked:
        notes.append(lines.ONLY_IF_TOLD)
    return lines.NOTES.format(notes=" ".join(notes), text=text)


def brief_message(text: str, recalled: Recalled, now: datetime) -> str:
    """For a small model, where each token is 20 ms of waiting."""
    notes = [lines.NOW.format(now=now)] if _ABOUT_TIME.search(text) else []
    notes += [lines.BRIEF_TOLD.format(said=trace.said) for trace in recalled.traces]
    return lines.BRIEF_NOTES.format(notes=" ".join(notes), text=text) if notes else text
