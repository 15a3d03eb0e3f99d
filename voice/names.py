"""Which known names, or one-word requests, a transcript may have got wrong.

A list of names in every prompt makes Whisper worse at all other words, so it is told only these, in a second pass.
"""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from itertools import pairwise

_WORD = re.compile(r"[^\W\d_]+")
# Whisper gives a capital to what it takes for some name, so less likeness will do there.
_LIKE_A_NAME, _LIKE_A_WORD = 0.6, 0.8
_REQUESTS = ("Slower", "Faster", "Louder", "Quieter")


def nearly_heard(names: Iterable[str], text: str) -> list[str]:
    words = _WORD.findall(text)
    # "Cara" can come out as "car a".
    guesses = {*words, *(f"{first}{second}".lower() for first, second in pairwise(words))}
    return [
        name
        for name in names
        if any(part not in words and any(_resembles(guess, part) for guess in guesses) for part in _WORD.findall(name))
    ]


def nearly_requested(text: str) -> list[str]:
    """A telephone makes "faster" into "saster" and "slower" into "slow, eh", with no context to put that right."""
    words = _WORD.findall(text.title())
    may_be_one = len(words) <= 2 and set(words).isdisjoint(_REQUESTS)
    return nearly_heard(_REQUESTS, "".join(words).lower()) if may_be_one else []


def _resembles(guess: str, name: str) -> bool:
    matcher, enough = (
        SequenceMatcher(None, guess.lower(), name.lower()),
        _LIKE_A_NAME if guess.istitle() else _LIKE_A_WORD,
    )
    return matcher.quick_ratio() >= enough and matcher.ratio() >= enough
