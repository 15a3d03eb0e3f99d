"""What a companion is looking into for a person, and for the owner what has been forged."""

from typing import Annotated, Literal, cast

from fastapi import APIRouter, Body, HTTPException, Query, status

from companion.companion import checked_message
from companion.errands import asking
from companion.errors import KithError
from companion.outreach.diary import Diary
from companion.policy.guardrails import Case
from companion.store.errands import Errand, Errands, Kind
from companion.store.forged import forging_log
from companion.store.relationship import Relationship
from kith.api import shapes
from kith.api.access import OWNER_ONLY
from kith.api.pair import PAIR, Id, IdOrNone, companion_named
from kith.mind import Mind

Limit = Annotated[int, Query(ge=1, le=200)]


def errand_routes(mind: Mind) -> APIRouter:
    router = APIRouter()

    async def find(slug: str, person: str) -> Errands | None:
        relationship = await Relationship.find(mind.database, companion_named(mind, slug).soul.slug, person)
        return Errands(relationship) if relationship else None

    @router.get(f"{PAIR}/errands")
    async def errands(
        slug: str, person: str, limit: Limit = 50, before: IdOrNone = None
    ) -> dict[Literal["errands"], list[shapes.Errand]]:
        theirs = await find(slug, person)
        return {"errands": [_fields(each) for each in await theirs.latest(limit, before)] if theirs else []}

    @router.post(f"{PAIR}/errands", status_code=status.HTTP_201_CREATED)
    async def begin(
        slug: str,
        person: str,
        subject: Annotated[str, Body(max_length=asking.MOST_CHARACTERS)],
        kind: Annotated[Kind, Body()] = "research",
    ) -> shapes.Errand:
        companion, subject = companion_named(mind, slug), checked_message(subject)
        if kind not in companion.kit.errands:
            raise KithError("An errand needs tools.searxng_url or tools.brave_api_key, and its tool out of tools.off.")
        relationship = await Relationship.begin(mind.database, companion.soul.slug, person, companion.now())
        case = Case(subject, (await companion.memory(relationship).person()).tier, limits=companion.soul.hard_limits)
        if not await companion.guardrails.lets_out(case):
            raise KithError("The guardrails stopped that subject.")
        diary = await Diary.of(relationship, companion.rules, companion.now())
        if not (deed := await asking.taking_on(diary, kind, subject, None, "text")).do:
            raise HTTPException(status.HTTP_429_TOO_MANY_REQUESTS, deed.reply)
        await deed.do("")
        return _fields((await Errands(relationship).latest(1))[0])

    @router.delete(f"{PAIR}/errands/{{number}}", status_code=status.HTTP_204_NO_CONTENT)
    async def cancel(slug: str, person: str, number: Id) -> None:
        if not ((theirs := await find(slug, person)) and await theirs.cancel(number)):
            raise HTTPException(status.HTTP_404_NOT_FOUND, "This relationship has no such errand under way.")

    @router.get("/forged", dependencies=OWNER_ONLY)
    async def forged(limit: Limit = 50, before: IdOrNone = None) -> dict[Literal["tools"], list[shapes.ForgedTool]]:
        return {"tools": cast(list[shapes.ForgedTool], await forging_log(mind.database, limit, before))}

    return router


def _fields(errand: Errand) -> shapes.Errand:
    kept = {name: value for name, value in vars(errand).items() if name in shapes.Errand.__annotations__}
    return cast(shapes.Errand, kept | {"progress": asking.progress_of(errand) if errand.state == "working" else ""})
