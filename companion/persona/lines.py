"""Everything that a companion says, or is told, in fixed words."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, repeat


@dataclass(frozen=True)
class Lines:
    """Spoken without a model. A SOUL.md may reword any of them under `lines`; `{name}` is the companion's name."""

    greeting: str = "Hi, it's {name}. I'm an AI, and our talk is transcribed."
    notice: str = "Just so you know, I'm an AI, and our talk is transcribed."
    check_in: str = "Are you still there?"
    idle_goodbye: str = "I'll let you go for now. Goodbye."
    holding: str = "One moment."
    apology: str = "Sorry, I'm having trouble thinking just now. Please try me again in a moment."
    unheard: str = "Sorry, I couldn't hear that. Could you say it again?"
    busy: str = "Sorry, all my lines are busy right now. Please call again in a few minutes. Goodbye."
    refusal: str = "I'd rather not go into that. Let's talk about something else."
    never_told: str = "I don't know. I don't think you've told me that yet."
    told: str = "You told me:"
    told_later: str = "And later:"
    adjusted: str = "Of course. How is this?"

    def quoting(self, said: Sequence[str]) -> str:
        """What the person said, oldest first, as the answer to their question."""
        leads = chain([self.told], repeat(self.told_later))
        return " ".join(f'{lead} "{words}"' for lead, words in zip(leads, said, strict=False)) or self.never_told


MANNER = "You are an AI and never claim to be human. Never invent facts about the person; if you don't know, say so."
LIMITS = "Your limits, which always hold:"
SPOKEN = "This is a voice call and you have said hello. Answer in one or two short, plain sentences."
WRITTEN = "This is a text chat. Keep your messages short."
WRITTEN_BUBBLES = "You may split a reply into separate messages with [msg_break]."

NOTES = "[Private notes for you. {notes}]\n{text}"
NOW = "It is {now:%A %d %B %Y, %H:%M}."
TOLD = 'On {at:%d %B %Y} they told you: "{said}"'
ONLY_IF_TOLD = "If that does not answer their question, say that you don't know."
NEVER_TOLD = "They have never told you this. Say that you don't know, and do not guess."
CUT_OFF = "They cut off your last reply."
JUST_SAID = 'You just said: "{line}"'

# A small model follows a recalled fact far better as the person's own words than as a note about them.
BRIEF_NOTES = "{notes}\n{text}"
BRIEF_TOLD = 'Earlier I told you: "{said}"'
