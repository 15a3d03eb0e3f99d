"""Words for the people and animals in somebody's life.

Embeddings put "sister" as near to "mom" as "mother" is, so these are matched by the table alone.
"""

_SAME = {
    "mother": "mom mum mommy mummy mama ma mam",
    "father": "dad daddy papa pa",
    "grandmother": "grandma granny gran nana nan",
    "grandfather": "grandpa grandad granddad",
    "husband": "hubby",
    "dog": "puppy puppies pup",
    "cat": "kitten",
    "child": "children kid",
}
_KINDS = {
    "child": ("son", "daughter"),
    "sibling": ("sister", "brother"),
    "parent": ("mother", "father"),
    "spouse": ("wife", "husband"),
    "pet": ("dog", "cat"),
}
FEMALE = {"mother", "grandmother", "wife", "daughter", "sister", "aunt", "niece", "granddaughter", "girlfriend"}
MALE = {"father", "grandfather", "husband", "son", "brother", "uncle", "nephew", "grandson", "boyfriend"}
# Somebody has one of these at a time, so a new name replaces the old.
ONE_OF = {"mother", "father", "wife", "husband", "spouse", "partner", "boss", "girlfriend", "boyfriend"}

_ALL = {*FEMALE, *MALE, *ONE_OF, *_KINDS, "dog", "cat", "cousin", "friend"}
_KIN = {
    form: kin
    for kin in _ALL
    for word in (kin, *_SAME.get(kin, "").split())
    for form in (word, f"{word}s")
    if form != "pas"
}
PATTERN = "|".join(sorted(_KIN, key=lambda word: (-len(word), word)))


def kin_of(word: str) -> str | None:
    """ "Mum" and "moms" are both "mother"."""
    return _KIN.get(word.lower())


def kinds_of(word: str) -> tuple[str, ...]:
    """A sibling is a sister or a brother."""
    return _KINDS.get(kin_of(word) or "", ())
