"""The companion and the person that a route's path names."""

from fastapi import HTTPException, status

from companion.companion import Companion
from kith.mind import Mind

PAIR = "/companions/{slug}/people/{person}"


def companion_named(mind: Mind, slug: str) -> Companion:
    if companion := mind.companions.get(slug.lower()):
        return companion
    raise HTTPException(status.HTTP_404_NOT_FOUND, f"No such companion. There are: {', '.join(mind.companions)}.")
