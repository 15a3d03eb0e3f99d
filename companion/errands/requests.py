"""Errands by wording, so that they work with any model."""

import re
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Literal

from companion.errands import lines
from companion.errands.asking import MOST_CHARACTERS, calling_off, named_by, standing, taking_on
from companion.memory import wording
from companion.outreach.diary import Deed, Diary
from companion.outreach.wishes import POLITELY, bare
from companion.store.errands import Errands, Kind

if TYPE_CHECKING:
    from companion.conversation import Conversation


_WORK = r"(?:the|that|my|your) (?:(?P<of>\w+(?: \w+){0,3}) )??(?:research|errand|fact[- ]?check)"
_BACK = re.compile(
    r"(?i)(?:[,.?]? (?:and then|and|then)|[,.?]) (?:please )?(?P<asking>(?:(?P<call>(?:call|ring|phone) me"
    r"|give me a (?:call|ring))|(?P<text>text me|send me a text)|let me know|get back to me|tell me later)\b"
    r"(?P<when>[^.?!]{0,60}))$"
)
_ASKS = re.compile(
    rf"(?i)(?:.*, )?(?P<politely>{POLITELY})(?:(?:look into|do some research (?:on|into|about)|read up on)"
    r"|(?P<noun>research)|investigate"
    r"|(?P<verifies>fact[- ]?check(?: this| the claim that| that(?= \w))?|verify(?: the claim)? that"
    r"|(?:check|find out) (?:if|whether) it(?:'s| is) true that)|(?P<quick>find out(?: about)?|look up)):? "
    r"(?!\w+ (?:eyes|heart|soul|camera|lens|mirror|future|distance|light)$)(?P<subject>.+)"
)
_ASKS_AFTER = [
    re.compile(f"(?i){each}")
    for each in (
        rf"how(?:'s| is) (?:{_WORK}|(?P<vague>that)) (?:going|coming)(?: along| on)?",
        rf"(?:is there )?any (?:news|progress|updates?) (?:on|with|about) (?:{_WORK}|(?P<which>.+))",
        rf"is {_WORK} (?:done|finished|ready)(?: yet)?",
        r"what are you looking into|what did you find(?: out)?(?: about (?P<which>.+))?",
        r"(?:have you found|did you find)(?: out)? anything(?: out)?(?: yet)?",
    )
]
_CALLS_OFF = [
    re.compile(f"(?i){POLITELY}{each}")
    for each in (
        rf"(?:cancel|stop|drop|forget|never ?mind)(?: about)? {_WORK}(?: (?:on|into|about) (?P<on>.+))?",
        r"(?:stop|don't bother) (?:looking into|researching) (?P<on>.+)",
        r"(?:cancel|never ?mind|forget(?= it))(?: about)?(?: (?P<vague>that|it)| (?P<which>.+))?",
    )
]

# Sets the call that the words ask for, if they name a time.
Calling = Callable[[str], Awaitable[Deed | None]]


async def errand_deed(text: str, conversation: "Conversation", calling: Calling) -> Deed | None:
    """It changes nothing."""
    if len(text) > MOST_CHARACTERS:
        return None
    words = bare(" ".join(text.split()), conversation.companion.soul.name)
    return await _about_one(words, conversation) or await _new_one(words, conversation, calling)


async def _about_one(words: str, conversation: "Conversation") -> Deed | None:
    """Words that could be about anything count only where they fit an errand."""
    errands, last = Errands(conversation.relationship), "".join(each.id for each in conversation.recently_said[-1:])
    for found in filter(None, (each.fullmatch(words) for each in _CALLS_OFF)):
        parts, working = found.groupdict(), await errands.latest(state="working")
        if "which" not in parts:
            return await calling_off(errands, f"{parts.get('of') or ''} {parts['on'] or ''}")
        meant = (
            named_by(parts["which"], working) if parts["which"] else [it for it in working if it.source == last != ""]
        )
        return await calling_off(errands, meant[0].subject) if meant else None
    for found in filter(None, (each.fullmatch(words) for each in _ASKS_AFTER)):
        parts, now = found.groupdict(), conversation.companion.now()
        fresh = await errands.latest(state="working")
        if not (fresh or parts.get("vague")):
            fresh = [each for each in await errands.latest(1) if (now - each.at).days < 1]
        if named_by(parts.get("which") or parts.get("of") or "", fresh):
            return Deed(await standing(errands, conversation.spoken))
    return None


async def _new_one(words: str, conversation: "Conversation", calling: Calling) -> Deed | None:
    back = _BACK.search(words)
    *before, last = wording.sentences(words[: back.start()] if back else words) or [""]
    found = _ASKS.fullmatch(bare(last, conversation.companion.soul.name))
    # "Research takes time" is no order, and "look up the weather" is for a tool.
    if not found or (not back and (found["quick"] or (found["noun"] and not found["politely"]))):
        return None
    kind: Kind = "verification" if found["verifies"] else "research"
    if kind not in conversation.companion.kit.errands:
        return Deed(lines.CANNOT_SEARCH) if back or conversation.small_model else None
    subject = found["subject"]
    if re.fullmatch(r"(?i)(?:that|it|this)(?: one)?", subject):
        subject = " ".join(before) or "".join(each.text for each in conversation.recently_said[-1:])[:MOST_CHARACTERS]
    if not wording.content_words(subject):
        return Deed(lines.INTO_WHAT)
    diary = await Diary.of(conversation.relationship, conversation.companion.rules, conversation.local_now())
    is_timed = back and not re.match(
        r"(?i)(?: back)?(?: (?:when|once|with|what|about|later|if|as soon)\b|$)", back["when"]
    )
    if not (back and is_timed and (call := await calling(back["asking"]))):
        way: Literal["call", "text"] | None = (
            "call" if back and back["call"] else "text" if back and back["text"] else None
        )
        return await taking_on(diary, kind, subject, way, conversation.channel)
    # The answer waits for their next conversation, which that call is.
    if not (taken := await taking_on(diary, kind, subject, None, "text")).do:
        return taken

    async def do(source: str) -> None:
        for step in filter(None, [taken.do, call.do]):
            await step(source)

    return Deed(f"{lines.WILL_LOOK} {call.reply.removeprefix('All right, ')}", do)
