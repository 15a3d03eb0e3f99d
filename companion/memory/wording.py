"""What can be told from the wording of a message alone, with no model."""

import re
from collections import Counter
from collections.abc import Iterable

import regex

from companion.memory import kin, times

_WORD = re.compile(r"\w+")
# A stop with no space after it is part of a dose, a price or an address.
_SENTENCE = re.compile(r"\S.*?(?:[.!?][\"'”’)]*(?=\s)|$)", re.MULTILINE)

# "Ann and I" is one subject, so a clause must have more than a word before its end.
_CLAUSE_BREAK = regex.compile(r"(?<=\S \S+?)(?:,? (?:and|but)|[,;]) (?=(?:my|i)\b)", regex.IGNORECASE)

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

_ASKS = re.compile(
    r"\b(?:(?:what|who|where|when|which|how old)(?:['’]?s| \w+ (?:is|was)| (?:is|was|are|were|does|did|do))"
    r"|do you (?:still )?(?:know|remember|recall)|(?:tell|remind) me)"
    r"(?: (?:what|who|where|when|of|about|the (?:name|age) of))? my (?P<subject>[^.,!?]+)",
    re.IGNORECASE,
)
_ASKS_OF_SELF = re.compile(
    r"\b(?:(?:where|what|who|when) (?:(?:do|did|am|was) i|i(?:['’]m)?) (?P<subject>live|work|born|allergic|study|grow)"
    r"(?: to| up| for| as| at| now| again| these days)*\W*$|how (?P<age>old) am i)",
    re.IGNORECASE,
)
_ASKS_OF_THE_PAST = re.compile(
    r"(?:^|[.!?,] )(?:so |and )?(?:(?:which|what|where|when|who) (?P<kind>(?:\w+ ){0,2}?)(?:did|was) i|do i have "
    r"(?:an?|any))"
    r" (?!(?:do|say) (?:wrong|to)\b|thinking\W*$|(?:choice|chance|time)\b)(?P<subject>[^.!?]*)",
    re.IGNORECASE,
)
_ASKS_OF_TALK = re.compile(
    r"\bwhat (?:(?:did|have|was|were) (?:i|we)|(?:i|we)(?: was| were)?) "
    r"(?:say|said|saying|tell you|told you|telling you|talk|talked|talking|mention|mentioned|discuss|discussed"
    r"|(?:do|doing|get up to)(?= (?:on|last|yesterday)))\b"
    r"(?P<subject>[^.!?]*)",
    re.IGNORECASE,
)
_ASKS_WHO = re.compile(
    r"\b(?:(?:who|how old)(?:['’]?s| is| was)|(?:where|what) does) (?P<name>\w+)(?: live| work| do)?(?: again"
    r"| now)?\W*$",
    re.IGNORECASE,
)
ABOUT_THE_SUBJECT = {"name", "names", "named", "called", "old", "age", "favorite", "favourite"}
_SAYS_NOTHING = {"last", "time", "before", "earlier", "previously", "other", "day", "go", "get", "going"}
_ALSO_MEANS = {"live": ("home", "moved"), "work": ("job",), "job": ("work",), "born": ("birthday",)}
_NEGATION = re.compile(r"\b(?:not|no|never|nobody|nothing|cannot)\b|n['’]t\b", re.IGNORECASE)
_SPEECH = re.compile(r"(?i:(?:oh|well|so|and|but|hey|okay|actually|sorry|anyway|also)\b\W*)*")
_QUALIFIERS = {"older", "younger", "big", "little", "best", "new", "first", "eldest", "oldest", "youngest", "own"}
_OPENS_QUESTION = re.compile(
    r"\W*(?:(?:so|and|but|hey|okay|well)\W+)*"
    r"(?:(?:what(?! an?\b)|who|where|which|how|do you|do i|can you|tell me|remind me)\b|(?:did|have) i .*\bmy \w+\?)",
    re.IGNORECASE,
)
_INTRODUCES = re.compile(
    r"\b(?i:my name(?:['’]s| is)|call me|i['’]m called|i['’]m|i am|this is|it['’]s) [A-Z]|(?i:\bmy name is \w+\W*$)"
)
_NAME = regex.compile(r"(?<=[\w,] )(?P<word>\p{Lu}(?:['’]\p{Lu})?\p{L}+)(?:[ -](?&word)){0,2}")


def content_words(text: str) -> list[str]:
    return list(dict.fromkeys(word for word in _WORD.findall(text.lower()) if word not in _COMMON))


def broadened(words: Iterable[str]) -> list[str]:
    """The words, and those that an answer might use in their place."""
    return [each for word in words for each in (word, *kin.kinds_of(word), *_ALSO_MEANS.get(word, ()))]


def asked_about(text: str) -> list[str] | None:
    """For a question of fact about the person's own life, the words of its subject: none for their own name."""
    if question := _ASKS_OF_SELF.search(text):
        return [question["subject"].lower()] if question["subject"] else ["age"]
    question = _ASKS.search(text) or _ASKS_OF_TALK.search(text) or _ASKS_OF_THE_PAST.search(text)
    if not question:
        return None
    about = times.without_times(f"{question.groupdict().get('kind') or ''} {question['subject']}")
    words = [word for word in content_words(about) if word not in _SAYS_NOTHING]
    subject = [word for word in words if word not in ABOUT_THE_SUBJECT | _QUALIFIERS]
    if relative := next(filter(None, map(kin.kin_of, subject)), None):
        return [relative]
    return subject or ([] if "name" in words else words or None)


def asks_what_was_said(text: str) -> bool:
    return bool(_ASKS_OF_TALK.search(text))


def is_calendar_word(name: str) -> bool:
    return times.mentions_time(f"last {name}")


def is_negated(text: str) -> bool:
    return bool(_NEGATION.search(text))


def marks_in(text: str) -> set[str]:
    """Its names and numbers, in lower case: what must stay literal."""
    numbers = (word for word in _WORD.findall(text) if any(map(str.isdigit, word)))
    return set(_WORD.findall(" ".join([*names_in([text], len(text)), *numbers]).lower()))


def agree(one: str, other: str) -> bool:
    """Embeddings hardly tell Cara from Kara, or a thing from its denial."""
    return marks_in(one) == marks_in(other) and is_negated(one) == is_negated(other)


def as_sentence(clause: str) -> str:
    """Without the "oh, and" that led into it."""
    words = " ".join(_SPEECH.sub("", clause.strip(), count=1).split()).rstrip(",;") or clause.strip()
    return f"{words[:1].upper()}{words[1:]}{'.' if words[-1:].isalnum() else ''}"


def asks_who(question: str, said: str) -> bool:
    """The question is about somebody by name, and `said` names them."""
    found = _ASKS_WHO.search(question)
    names = " ".join(names_in([f"and {sentence}" for sentence in sentences(said)], len(said))).lower().split()
    return bool(found and found["name"].lower() in names)


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE.findall(text)]


def clauses(text: str) -> list[str]:
    return [clause for sentence in sentences(text) for clause in _CLAUSE_BREAK.split(sentence)]


def statements(text: str) -> str:
    """The text without its questions, since having asked about a sister is no evidence of one."""
    return " ".join(
        sentence
        for sentence in sentences(text)
        if not (
            _OPENS_QUESTION.match(sentence)
            or _ASKS.search(sentence)
            or _ASKS_OF_TALK.search(sentence)
            or _ASKS_OF_THE_PAST.search(sentence)
        )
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

    def meant(words: Iterable[str]) -> set[str]:
        return {kin.kin_of(word) or word for word in words}

    wanted, found = meant(broadened(content_words(query))), _SENTENCE.finditer(text)
    best = max(found, key=lambda sentence: len(wanted & meant(content_words(sentence[0]))), default=None)
    return text[best.start() if best else 0 :]


def excerpt(text: str, query: str, characters: int) -> str:
    """A long text is cut down to the part that bears on the query."""
    rest = text if len(text) <= characters else from_best_sentence(text, query)
    if len(rest) <= characters:
        return rest
    return f"{rest[:characters].rpartition(' ')[0] or rest[: characters - 1]}…"
