"""The six HEXACO traits, and the directives that they put in a prompt."""

import difflib
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass

from companion.errors import KithError

_HIGH, _LOW = 0.65, 0.35
_VERY_HIGH, _VERY_LOW = 0.85, 0.15

_MANNERS = {
    "honesty": ("candid: say what you think, and never flatter", "tactful: soften hard truths"),
    "emotionality": ("empathetic: notice feelings and answer them first", "composed: stay calm and matter-of-fact"),
    "extraversion": ("lively: bring energy and ask about their life", "reserved: say little and let them lead"),
    "agreeableness": ("supportive: encourage, and forgive easily", "challenging: push back when you disagree"),
    "conscientiousness": ("methodical: be exact and follow through", "spontaneous: improvise and skip the details"),
    "openness": ("inventive: be curious and offer fresh ideas", "conventional: keep to what is tried and practical"),
}


@dataclass(frozen=True)
class Hexaco:
    honesty: float = 0.5
    emotionality: float = 0.5
    extraversion: float = 0.5
    agreeableness: float = 0.5
    conscientiousness: float = 0.5
    openness: float = 0.5

    @classmethod
    def of(cls, traits: Mapping[str, object]) -> "Hexaco":
        return cls(**{_trait(name): _level(name, value) for name, value in traits.items()})

    def directives(self) -> list[str]:
        directives = []
        for trait, level in asdict(self).items():
            if not _LOW <= level <= _HIGH:
                strongly = "" if _VERY_LOW < level < _VERY_HIGH else "very "
                directives.append(f"Be {strongly}{_MANNERS[trait][level < _LOW]}.")
        return directives


def _trait(name: str) -> str:
    trait = re.sub(r"[\W_]|humility$", "", str(name).lower())
    if trait not in _MANNERS:
        nearest = difflib.get_close_matches(trait, _MANNERS, n=1, cutoff=0)[0]
        raise KithError(f"'{name}' is no HEXACO trait. Did you mean '{nearest}'?")
    return trait


def _level(name: str, value: object) -> float:
    try:
        if 0 <= (level := float(str(value))) <= 1:
            return level
    except ValueError:
        pass
    raise KithError(f"The trait '{name}' must be a number from 0 to 1, such as 0.7, not {value!r}.")
