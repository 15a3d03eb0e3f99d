"""Writing to a companion, and reading what it holds."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated, Any

from fastapi import APIRouter, Body, Query
from sse_starlette import EventSourceResponse

from companion.companion import MAX_MESSAGE_CHARACTERS, Companion, checked_message
from companion.events import Done, Event, Failure, Text, ToolUse
from companion.store.records import StoredMessage, Trace
from companion.store.relationship import Relationship, person_handle
from kith.api.pair import PAIR, companion_named
from kith.mind import Mind
from voice.reports import problem

_SEND_SECONDS = 30


def message_routes(mind: Mind) -> APIRouter:
    router = APIRouter()

    @router.get("/companions")
    async def companions() -> dict[str, Any]:
        listed = [{"slug": slug, "name": companion.soul.name} for slug, companion in mind.companions.items()]
        return {"companions": listed, "default": mind.default.soul.slug}

    @router.post(f"{PAIR}/messages")
    async def send(slug: str, person: str, text: Annotated[str, Body(embed=True)]) -> EventSourceResponse:
        events = _events(companion_named(mind, slug), person_handle(person), checked_message(text))
        return EventSourceResponse(events, sep="\n", send_timeout=_SEND_SECONDS)

    @router.get(f"{PAIR}/messages")
    async def messages(
        slug: str, person: str, limit: Annotated[int, Query(ge=1, le=1000)] = 200, before: str | None = None
    ) -> dict[str, Any]:
        relationship = await Relationship.find(mind.database, companion_named(mind, slug).soul.slug, person)
        found = await relationship.messages(limit, before) if relationship else []
        return {"messages": [_message(each) for each in found]}

    @router.get(f"{PAIR}/recall")
    async def recall(
        slug: str,
        person: str,
        q: Annotated[str, Query(min_length=1, max_length=MAX_MESSAGE_CHARACTERS)],
        limit: Annotated[int, Query(ge=1, le=200)] = 10,
    ) -> dict[str, Any]:
        companion = companion_named(mind, slug)
        relationship = await Relationship.find(mind.database, companion.soul.slug, person)
        found = await companion.memory(relationship).search(q, limit) if relationship else []
        return {"memories": [_memory(each) for each in found]}

    return router


async def _events(companion: Companion, person: str, text: str) -> AsyncGenerator[str]:
    try:
        async with aclosing(companion.chat(person, text)) as events:
            async for event in events:
                if fields := _event(event):
                    yield json.dumps(fields)
    except Exception as error:
        yield json.dumps(_event(Failure(problem(error).message)))


def _event(event: Event | Done) -> dict[str, Any] | None:
    match event:
        case Text(text, bubble):
            return {"type": "text", "text": text, "bubble": bubble}
        case ToolUse(name, state):
            return {"type": "tool", "name": name, "state": state}
        case Failure(message):
            return {"type": "error", "message": message}
        case Done(bubbles):
            return {"type": "done", "reply": event.reply, "bubbles": bubbles}
    return None


def _message(message: StoredMessage) -> dict[str, Any]:
    return {name: getattr(message, name) for name in ("id", "role", "text", "at", "channel", "interrupted", "timings")}


def _memory(trace: Trace) -> dict[str, Any]:
    kept = {name: getattr(trace, name) for name in ("type", "at", "strength", "sources")}
    return {"id": str(trace.id), "text": trace.said, **kept}
