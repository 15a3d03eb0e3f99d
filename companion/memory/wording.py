"""What can be told from the wording of a message alone, with no model."""

import re
from collections import Counter
from collections.abc import Iterable

import regex

_WORD = re.compile(r"\w+")
# A stop with no space after it is part of a dose, a price or an address.
_SENTENCE = re.compile(r"\S.*?(?:[.!?][\"'”’)]*(?=\s)|$)", re.MULTILINE)

_COMMON = frozenset(
    re.findall(
        r"\w+",
        """a about again am an and any anything are as at be been but by can could d did didn do does don for from had
        has have he hello her here hey hi him his how i if in is it its just know like ll m me my no not now of oh ok
        okay on or our please re really remember remind s said say she should so some t tell than thank thanks that
        the their them then there they this to told too uh um up us ve very was we well were what whats when where
        which who why will with would yeah yes you your""",
    )
)
# Embeddings put "sister" as near to "mom" as "mother" is, so words for people are matched by this table alone.
_KIN = [
    group.split()
    for group in (
        "mother mom mum mommy mummy mama ma mam",
        "father dad daddy papa pa",
        "grandmother grandma granny gran nana nan",
        "grandfather grandpa grandad granddad",
        "wife spouse",
        "husband hubby spouse",
        "dog puppy",
        "cat kitten",
        "children child kid kids son daughter",
        "sibling siblings sister brother",
        "parents parent mother mom mum father dad",
        "pet pets dog puppy cat kitten",
    )
]
_GENERAL_KIN = {"children", "child", "kid", "kids", "sibling", "siblings", "parents", "parent", "pet", "pets", "spouse"}
_NAMED_KIN = {"aunt", "uncle", "cousin", "niece", "nephew", "grandson", "granddaughter", "boss", "friend", "partner"}

_ASKS = re.compile(
    r"\b(?:(?:what|who|where|when|which|how old)(?:['’]?s| \w+ (?:is|was)| (?:is|was|are|were|does|did|do))"
    r"|do you (?:still )?(?:know|remember|recall)|(?:tell|remind) me)"
    r"(?: (?:what|who|where|when|of|about|the (?:name|age) of))? my (?P<subject>[^.,!?]+)",
    re.IGNORECASE,
)
_ASKS_WHO = re.compile(r"\bwho(?:['’]?s| is| was) (?P<name>\w+)(?: again)?\W*$", re.IGNORECASE)
_ABOUT_THE_SUBJECT = {"name", "names", "named", "called", "old", "age", "favorite", "favourite"}
_QUALIFIERS = {"older", "younger", "big", "little", "best", "new", "first", "eldest", "oldest", "youngest", "own"}
_OPENS_QUESTION = re.compile(
    r"\W*(?:(?:so|and|but|hey|okay|well)\W+)*"
    r"(?:(?:what(?! an?\b)|who|where|which|how|do you|do i|can you|tell me|remind me)\b|(?:did|have) i .*\bmy \w+\?)",
    re.IGNORECASE,
)
_INTRODUCES = re.compile(r"(?i:\bmy name|\bcall me|\bi['’]m called)|\b(?i:i['’]m|i am|this is|it['’]s) [A-Z]")
_NAME = regex.compile(r"(?<=[\w,] )(?P<word>\p{Lu}(?:['’]\p{Lu})?\p{L}+)(?:[ -](?&word)){0,2}")


def content_words(text: str) -> list[str]:
    return list(dict.fromkeys(word for word in _WORD.findall(text.lower()) if word not in _COMMON))


def with_kin(words: Iterable[str]) -> list[str]:
    """The words, and the other words for the same relatives."""
    found = list(words)
    for word in list(found):
        for group in _KIN:
            if word in group and (word in _GENERAL_KIN or group[0] not in _GENERAL_KIN):
                found += group
    return list(dict.fromkeys(found))


def is_kin(word: str) -> bool:
    return word in _NAMED_KIN or any(word in group for group in _KIN)


def asked_about(text: str) -> list[str] | None:
    """For a question of fact about the person's own life, the words of its subject: none for their own name."""
    question = _ASKS.search(text)
    if not question:
        return None
    words = content_words(question["subject"])
    subject = [word for word in words if word not in _ABOUT_THE_SUBJECT | _QUALIFIERS]
    if kin := [word for word in subject if is_kin(word) or is_kin(word.removesuffix("s"))]:
        return [kin[0] if is_kin(kin[0]) else kin[0].removesuffix("s")]
    return subject or ([] if "name" in words else words or None)


def asks_who(question: str, said: str) -> bool:
    """The question is who somebody is, and `said` names them."""
    found = _ASKS_WHO.search(question)
    return bool(found and found["name"].lower() in " ".join(names_in([said], len(said))).lower().split())


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE.findall(text)]


def statements(text: str) -> str:
    """The text without its questions, since having asked about a sister is no evidence of one."""
    return " ".join(
        sentence
        for sentence in sentences(text)
        if not (_OPENS_QUESTION.match(sentence) or _ASKS.search(sentence))
        and not (sentence.endswith("?") and not re.search(r"\b(my|i)\b", sentence, re.IGNORECASE))
    )


def introduces(text: str) -> bool:
    return bool(_INTRODUCES.search(text))


def names_in(texts: Iterable[str], limit: int) -> list[str]:
    """Runs of capitalised words in mid-sentence, the most used first."""
    names = (found[0] for text in texts for found in _NAME.finditer(text))
    counts = Counter(name for name in names if len(name) > 2 and content_words(name))
    return [name for name, _ in counts.most_common(limit)]


def from_best_sentence(text: str, query: str) -> str:
    """The text from its sentence that has most in common with the query."""
    wanted = set(with_kin(content_words(query)))
    found = _SENTENCE.finditer(text)
    best = max(found, key=lambda sentence: len(wanted.intersection(content_words(sentence[0]))), default=None)
    return text[best.start() if best else 0 :]


def excerpt(text: str, query: str, characters: int) -> str:
    """A long text is cut down to the part that bears on the query."""
    rest = text if len(text) <= characters else from_best_sentence(text, query)
    if len(rest) <= characters:
        return rest
    return f"{rest[:characters].rpartition(' ')[0] or rest[: characters - 1]}…"
