"""Lasting facts that are plain from their English wording. They form at once, with no model."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

import regex

from companion.memory import kin, times, wording
from companion.store.records import TraceType

# What follows is a text to work on, and says nothing of the person.
_SETS_A_TASK = re.compile(
    r"\W*(?:(?:please|can you|could you) )*(?:write|draft|translate|rewrite|proofread|summari[sz]e|edit|pretend)\b",
    re.IGNORECASE,
)
_NOT_MEANT = re.compile(
    r"\b(?:if|wish|pretend|imagine|suppose|maybe|might|dream\w*|joking|kidding|role.?play\w*)\b|\?\W*$", re.IGNORECASE
)
MARRIAGE = "wife husband/divorce"
CORRECTS = re.compile(
    r"\b(?:actually|sorry|i meant?|really (?:named|called)|any ?more|no longer|now|quit|stopped|changed|moved"
    r"|instead)\b",
    re.IGNORECASE,
)
_LONG_AGO = re.compile(r"\b(?:ago|when|in \d{4}|as a (?:child|kid)|used to|once)\b", re.IGNORECASE)

_CAPITALISED = (
    r"(?-i:(?!I\b|\w+(?:ish|ese)\b|(?:French|German|Dutch|American|Italian|Indian|Canadian|Catholic|Muslim|OK)\b)"
    r"\p{Lu}[\p{L}'’-]+(?: \p{Lu}[\p{L}-]+){0,2})"
)
_NAME = rf"(?P<name>{_CAPITALISED}|(?!(?:not|a|an|the|after|so|too)\b)\p{{L}}+(?=\W*$))"
_KIN = rf"(?P<which>(?:older|younger|big|little|eldest|oldest|youngest|best|new|other|ex)[ -])?(?P<kin>{kin.PATTERN})"
_HEDGE = r"(?:(?:really|actually|now|still|just|also|do|absolutely) )*"
_IS, _AM, _HAVE = rf"(?: is|'s| was| has) {_HEDGE}", r"i(?:'m| am)", r"(?:i|we)(?:'ve| have)?"
_WHO = rf"(?!(?:she|he|it|they|we|you|who|that)\b)(?P<who>{_CAPITALISED})"
_MOVED, _AT = r"(?:moved|relocated) (?:house |back )?to", r"(?:at|for) (?!\d|(?:it|that|this|them|hours|ages)\b)"
_THING = (
    r"(?!(?:it|that|this|these|those|them|you|your|how|what|when|the (?:way|sound|idea|weather)"
    r"|to (?:know|hear|think))\b)"
)
_EVENT = re.compile(
    r"\b(?:interview|exam|test|appointment|surgery|operation|check-?up|scan|meeting|party|wedding|funeral|trip|flight"
    r"|presentation|audition|date|game|match|race|marathon|concert|recital|visit|hearing|graduation|viewing|speech"
    r"|dentist|physio|lesson)\b",
    re.IGNORECASE,
)
_CALLED_OFF = re.compile(r"\b(?:cancell?ed|called off|not happening)\b", re.IGNORECASE)
_ALREADY_OVER = re.compile(r"\b(?:had|went|was|were|did)\b(?! (?:moved|put|postponed|rescheduled))", re.IGNORECASE)

# In a topic, {kin}, {who}, {name} and {thing} are what the pattern caught.
_RULES: list[tuple[TraceType, str, str]] = [
    ("semantic", "name", rf"(?:my name{_IS}|{_AM} called ){_NAME}"),
    ("semantic", "{kin}/name/{name}", rf"my {_KIN}(?:'s name{_IS}|{_IS}(?:named|called) ){_NAME}"),
    ("semantic", "{kin}/name/{name}", rf"{_HAVE}(?: got)? an? {_KIN},? (?:named|called) {_NAME}"),
    ("semantic", "{kin}/name/{name}", rf"my {_KIN}(?: is|'s) {_HEDGE}(?P<name>{_CAPITALISED})(?:\W*$|,)"),
    ("semantic", "{who}/home", rf"(?:my {_KIN}(?:,? {_WHO},?)?|{_WHO}) (?:has )?{_HEDGE}(?:lives in|{_MOVED}) {_NAME}"),
    ("semantic", "home", rf"{_HAVE} {_HEDGE}(?:(?:no longer |don't )?live in|{_MOVED}) {_NAME}"),
    ("semantic", "home", rf"(?:{_AM}|we're) {_HEDGE}living in {_NAME}"),
    ("semantic", "work/role", rf"(?:i {_HEDGE}work|{_AM} {_HEDGE}working) as\b"),
    ("semantic", "work/place", rf"i {_HEDGE}(?:no longer |don't )?work {_AT}"),
    ("semantic", "work/place", rf"{_HAVE} {_HEDGE}(?:(?:got|started) a (?:new )?job|started work(?:ing)?) {_AT}"),
    ("semantic", "work/place", rf"{_AM} {_HEDGE}working (?:at|for) {_CAPITALISED}"),
    ("semantic", "work/place", rf"{_HAVE} {_HEDGE}(?:(?:quit|left|lost) my job|retired\W*$|quit {_CAPITALISED})"),
    ("semantic", MARRIAGE, rf"(?:\w+ and )?{_HAVE} {_HEDGE}(?:got |are )?divorced\b"),
    ("semantic", "age", rf"{_AM} {_HEDGE}[\w-]+ years old"),
    ("semantic", "{thing}", rf"my (?:new )?(?P<thing>birthday|address|email|favou?rite \w+|\w+ (?:number|code)){_IS}"),
    ("semantic", "allergic/{thing}", rf"{_AM} {_HEDGE}(?:not |no longer )?allergic to (?P<thing>\w+)"),
    (
        "relational",
        "",
        r"i (?:really |do )?(?:(?:love|trust|miss) you\b(?!')|(?:love|like|enjoy) (?:talking (?:to|with) you|our))",
    ),
    (
        "relational",
        "",
        r"you(?:(?:'re| are) (?:my|the|such) (?:\w+ ){1,3}friend| mean (?:a lot|so much|the world) to me)",
    ),
    ("procedural", "name/called", rf"(?:please |just |you can )?call me (?!\w+day\b)(?P<name>{_CAPITALISED})"),
    (
        "procedural",
        "",
        r"(?:please )?(?:always|never|don't ever) (?:call|ask|tell|mention|use|say|speak|remind|give|bring|keep)\b",
    ),
    (
        "procedural",
        "",
        rf"i(?:'d| would)? (?:prefer|rather you) {_THING}|i (?:don't )?(?:like|love|hate) it when you\b",
    ),
    (
        "semantic",
        "taste/{thing}",
        rf"i {_HEDGE}(?:(?:don't|do not|no longer) {_HEDGE})?(?:love|like|hate|enjoy|adore|dislike|can't stand) "
        rf"{_THING}(?P<thing>[\w' ]+?)(?: (?:now|any ?more|a lot|very much|too|at all))?(?:\W*$|,)",
    ),
]
_COMPILED = [(type, topic, regex.compile(pattern, regex.IGNORECASE)) for type, topic, pattern in _RULES]
_NAMED_IN_PASSING = regex.compile(rf"\bmy {_KIN},? (?P<name>{_CAPITALISED})(?<!day|['’]s)\b", regex.IGNORECASE)
_RESPELT = regex.compile(
    rf"\b(?:spells? (?:it|that|(?:her|his|their|my) name)|(?:spelled|spelt)|i meant)(?: as|:)? "
    rf"(?P<name>\p{{L}}(?:[-. ]+\p{{L}}\b){{2,}}|{_CAPITALISED}|\p{{L}}+(?=\W*$))"
    rf"|\bit(?:'s| is) {_HEDGE}(?P<name>{_CAPITALISED})(?=,? not (?P<wrong>{_CAPITALISED}))",
    regex.IGNORECASE,
)


@dataclass(frozen=True)
class Claim:
    """`quote` is the person's words for it, exactly. `corrects`: they said that they were putting something right."""

    type: TraceType
    text: str
    quote: str
    topic: str = ""
    due_at: datetime | None = None
    corrects: bool = False
    replaces: int | None = None


@dataclass(frozen=True)
class Respelling:
    name: str
    wrong: str | None
    quote: str


def clauses(text: str) -> list[str]:
    """Those that state something, and mean it."""
    stated = [] if _SETS_A_TASK.match(text) else wording.sentences(wording.statements(text))
    meant = (sentence for sentence in stated if not _NOT_MEANT.search(sentence))
    return [clause for sentence in meant for clause in wording.clauses(sentence) if wording.content_words(clause)]


def claims_in(text: str, now: datetime) -> list[Claim]:
    corrects = bool(CORRECTS.search(text))
    found = [claim for clause in clauses(text) for claim in _claims(clause, now, corrects)]
    # In "I quit Acme, I'm at Globex now", the second half makes sense only after the first.
    return [_with_sequel(claim, text) if claim.topic == "work/place" else claim for claim in found]


def respelling_in(text: str) -> Respelling | None:
    for clause in clauses(text):
        if found := _RESPELT.search(clause.replace("’", "'")):
            letters = re.split(r"[-. ]+", found["name"])
            name = "".join(letters).title() if len(letters[0]) == 1 or found["name"].islower() else found["name"]
            return Respelling(name, found["wrong"], clause)
    return None


def event_in(clause: str, now: datetime) -> Claim | None:
    """Something of theirs that lies ahead, to be asked about once its day is over."""
    event, text = _EVENT.search(clause), wording.as_sentence(clause)
    if not (event and re.search(r"\b(?:i|my|we|our|the)\b", clause, re.IGNORECASE)):
        return None
    topic = f"event/{event[0].lower()}"
    if _CALLED_OFF.search(clause):
        return Claim("semantic", text, clause, topic, corrects=True)
    span = times.span_in(clause, now, ahead=True)
    is_theirs = re.search(r"\b(?:i|my|we|our|moved|postponed|rescheduled)\b", clause, re.IGNORECASE)
    if not (span and is_theirs) or span.end <= now or _ALREADY_OVER.search(clause) or wording.is_negated(clause):
        return None
    return Claim("prospective", text, clause, topic, due_at=span.end)


def _claims(clause: str, now: datetime, corrects: bool) -> Iterator[Claim]:
    text = wording.as_sentence(clause)
    for type, topic, pattern in _COMPILED:
        if found := pattern.match(text.replace("’", "'")):
            if topic.endswith("home") and found["name"].islower() and not clause.islower():
                continue  # "I live in hope"
            is_history = topic.endswith("home") and _LONG_AGO.search(text)
            yield Claim(type, text, clause, "" if is_history else _topic(topic, found), corrects=corrects)
            if "name" in topic:
                return
            break
    else:
        yield from filter(None, [event_in(clause, now)])
    for found in _NAMED_IN_PASSING.finditer(clause):
        naming = f"My {found['which'] or ''}{found['kin'].lower()} is {found['name']}."
        yield Claim("semantic", naming, found[0], _topic("{kin}/name/{name}", found), corrects=corrects)


def _with_sequel(claim: Claim, text: str) -> Claim:
    sequel = re.search(
        rf"{re.escape(claim.quote)}\W+(?:and |but )?(?:now )?i(?:['’]m| am) (?:now )?(?:at|with) [^.!?]+",
        text,
        re.IGNORECASE,
    )
    return replace(claim, text=wording.as_sentence(sequel[0]), quote=sequel[0]) if sequel else claim


def _topic(template: str, found: regex.Match[str]) -> str:
    caught = {name: value or "" for name, value in found.groupdict().items()}
    relative, which = kin.kin_of(caught.get("kin", "")) or "", caught.get("which", "").strip(" -").lower()
    if relative in kin.ONE_OF and which != "ex":
        template = template.removesuffix("/{name}")
    return template.format(
        kin=f"{which} {relative}".strip() if which == "ex" or relative not in kin.ONE_OF else relative,
        who=caught.get("who", "").lower() or relative,
        name=caught.get("name", "").lower(),
        thing=" ".join(wording.content_words(caught.get("thing", "")))
        .replace("favourite", "favorite")
        .replace("colour", "color"),
    )
