"""Picking up the thread: something that lay ahead of the person is asked about once, after its day."""

from dataclasses import replace
from datetime import timedelta

from companion.memory.memory import Memory
from companion.memory.terms import terms_in
from companion.store.records import Trace
from companion.store.traces import Change

_STALE_AFTER = timedelta(days=30)
_LOOKED_AT = 50


async def open_thread(memory: Memory) -> Trace | None:
    plans, now = await memory.traces.latest(_LOOKED_AT, type="prospective"), memory.now()
    return next((plan for plan in plans if plan.due_at and plan.due_at <= now < plan.due_at + _STALE_AFTER), None)


async def close_thread(memory: Memory, thread: Trace) -> None:
    """The plan becomes history, and the remark that it came from stays."""
    ended = [replace(plan, superseded_at=memory.now()) for plan in await memory.traces.get([thread.id])]
    await memory.apply(Change(altered=ended))


def event_of(thread: Trace) -> str:
    return thread.topic.partition("/")[2] or "day"


def speaks_of(text: str, thread: Trace) -> bool:
    return not terms_in(text).isdisjoint(terms_in(event_of(thread)))
