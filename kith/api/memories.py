"""Reading and correcting what a companion remembers."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Body, HTTPException, Query, Request, Response, status
from starlette.datastructures import UploadFile

from companion.companion import MAX_MESSAGE_CHARACTERS
from companion.errors import KithError
from companion.memory import archive
from companion.memory.attachments import attach
from companion.memory.memory import Memory
from companion.memory.strength import strength_at
from companion.store.records import Trace, TraceType
from companion.store.relationship import Relationship
from kith.api.pair import PAIR, companion_named
from kith.mind import Mind

Words = Annotated[str, Body(embed=True)]


def memory_routes(mind: Mind) -> APIRouter:
    router = APIRouter(prefix=PAIR)

    async def found(slug: str, person: str) -> Memory | None:
        companion = companion_named(mind, slug)
        relationship = await Relationship.find(mind.database, companion.soul.slug, person)
        return companion.memory(relationship) if relationship else None

    async def begun(slug: str, person: str) -> Memory:
        companion = companion_named(mind, slug)
        return companion.memory(await Relationship.begin(mind.database, companion.soul.slug, person, companion.now()))

    async def one(slug: str, person: str, memory_id: str) -> tuple[Memory, Trace]:
        if (memory := await found(slug, person)) and (trace := await memory.numbered(memory_id)):
            return memory, trace
        raise HTTPException(status.HTTP_404_NOT_FOUND, "This relationship has no such memory.")

    def listed(traces: list[Trace]) -> dict[str, Any]:
        return {"memories": [memory_fields(trace, mind.default.now()) for trace in traces]}

    @router.get("/recall")
    async def recall(
        slug: str,
        person: str,
        q: Annotated[str, Query(min_length=1, max_length=MAX_MESSAGE_CHARACTERS)],
        limit: Annotated[int, Query(ge=1, le=200)] = 10,
    ) -> dict[str, Any]:
        memory = await found(slug, person)
        return listed(await memory.search(q, limit) if memory else [])

    @router.get("/memories")
    async def memories(
        slug: str,
        person: str,
        limit: Annotated[int, Query(ge=1, le=1000)] = 200,
        before: Annotated[int | None, Query(ge=1, lt=2**31)] = None,
        type: TraceType | None = None,
        history: bool = False,
    ) -> dict[str, Any]:
        if not (memory := await found(slug, person)):
            return listed([])
        await memory.mirror_wiki(always=False)
        return listed(await memory.traces.latest(limit, before=before, type=type, history=history))

    @router.post("/memories", status_code=status.HTTP_201_CREATED)
    async def add(slug: str, person: str, text: Words) -> dict[str, Any]:
        memory = await begun(slug, person)
        return memory_fields(await memory.remember(text), memory.now())

    @router.patch("/memories/{memory_id}")
    async def correct(slug: str, person: str, memory_id: str, text: Words) -> dict[str, Any]:
        memory, trace = await one(slug, person, memory_id)
        if trace.superseded_at:
            raise KithError("That memory is history. Correct the one that replaced it.")
        return memory_fields(await memory.remember(text, replaces=trace), memory.now())

    @router.delete("/memories/{memory_id}", status_code=status.HTTP_204_NO_CONTENT)
    async def forget(slug: str, person: str, memory_id: str) -> None:
        memory, trace = await one(slug, person, memory_id)
        await memory.forget([trace])

    @router.post("/import")
    async def import_(slug: str, person: str, request: Request) -> dict[str, int]:
        content = await request.body()
        return asdict(await archive.import_into(await begun(slug, person), content))

    @router.get("/export")
    async def export(slug: str, person: str) -> Response:
        if not (memory := await found(slug, person)):
            raise HTTPException(status.HTTP_404_NOT_FOUND, "This companion has never met that person.")
        return Response(await archive.export(memory), media_type="application/json")

    @router.post("/attachments", status_code=status.HTTP_201_CREATED)
    async def attachments(slug: str, person: str, request: Request) -> dict[str, Any]:
        async with request.form(max_files=1, max_fields=1) as form:
            file, caption = form.get("file"), str(form.get("caption", ""))
            if not isinstance(file, UploadFile):
                raise KithError("Send a multipart form with a 'file', and a 'caption' if you wish.")
            name, content = file.filename or "", await file.read()
        return listed(
            await attach(await begun(slug, person), name, content, caption, companion_named(mind, slug).vision)
        )

    return router


def memory_fields(trace: Trace, now: datetime) -> dict[str, Any]:
    kept = {
        name: getattr(trace, name) for name in ("type", "at", "sources", "origin", "label", "due_at", "superseded_at")
    }
    role = "user" if trace.said else "assistant"
    return {
        "id": str(trace.id),
        "text": trace.text,
        "role": role,
        "strength": round(strength_at(trace, now), 4),
        **kept,
    }
