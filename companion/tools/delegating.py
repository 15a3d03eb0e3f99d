"""Tools for errands, for requests that `errands.requests` does not match."""

from typing import Annotated, Literal

from pydantic import Field

from companion.errands import asking
from companion.outreach.requests import diary_of
from companion.store.errands import Errands, Kind
from companion.tools.phoning import carried_out
from companion.tools.scene import Blueprint, Scene, blueprint

Subject = Annotated[str, Field(min_length=1, max_length=asking.MOST_CHARACTERS)]
Way = Literal["call", "text", ""]


@blueprint()
async def deep_research(scene: Scene, *, question: Subject, report_by: Way = "") -> str:
    """Has a question researched on the web in the background, when one search will not do. The answer comes later.

    The researcher knows nothing but `question`. Give `report_by` only if the person asked for a call or a text.
    """
    return await _taken_on(scene, "research", question, report_by)


@blueprint()
async def verify_claims(scene: Scene, *, claims: Subject, report_by: Way = "") -> str:
    """Has up to three claims checked against the web in the background. The verdict comes later."""
    return await _taken_on(scene, "verification", claims, report_by)


@blueprint(read_only=True)
async def errand_status(scene: Scene) -> str:
    """How the research that you began is going, or what the last of it found."""
    return await asking.standing(Errands(scene.conversation.relationship), scene.conversation.spoken)


@blueprint()
async def cancel_errand(scene: Scene, *, which: Annotated[str, Field(max_length=100)] = "") -> str:
    """Stops research that is under way, when the person asks. Where there are several, name it by a word of it."""
    return await carried_out(scene, await asking.calling_off(Errands(scene.conversation.relationship), which))


BY_KIND: dict[Kind, Blueprint] = {"research": deep_research, "verification": verify_claims}


async def _taken_on(scene: Scene, kind: Kind, subject: str, way: Way) -> str:
    diary = await diary_of(scene.conversation)
    return await carried_out(
        scene, await asking.taking_on(diary, kind, subject, way or None, scene.conversation.channel)
    )
