"""A call or a chat: one relationship, one channel, one growing prompt."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from companion.draft import Draft
from companion.events import Delivery, Done, Event, Text
from companion.memory.quoting import quotations
from companion.memory.recall import Memory, Recalled
from companion.memory.wording import excerpt
from companion.persona import lines, prompt
from companion.session import Session
from companion.store.records import Channel, StoredMessage
from companion.store.relationship import Relationship
from companion.turn import Turn

if TYPE_CHECKING:
    from companion.companion import Companion

_RECALLED_TRACES, _RECALLED_CHARACTERS = 6, 600
_SMALL_MODEL_TRACES, _SMALL_MODEL_CHARACTERS = 1, 200
_STILL_IN_MIND = 8


@dataclass
class Conversation:
    companion: "Companion"
    relationship: Relationship
    id: int
    channel: Channel
    session: Session
    memory: Memory
    delivery: Delivery
    last_said: str = ""
    _asides: list[str] = field(default_factory=list)
    # For each of the latest exchanges, the traces that it put in the prompt.
    _shown: list[set[int | None]] = field(default_factory=list)

    @property
    def spoken(self) -> bool:
        return self.channel != "text"

    def draft(self, text: str) -> Turn:
        return Turn(self, text)

    async def send(self, text: str) -> AsyncGenerator[Event | Done]:
        """Draft, confirm and commit in a row. If the reader leaves early, what it was given counts as heard."""
        turn = self.draft(text)
        await turn.confirm()
        bubbles: dict[int, str] = {}
        finished = False
        try:
            async with aclosing(turn.events()) as events:
                async for event in events:
                    if isinstance(event, Text):
                        bubbles[event.bubble] = bubbles.get(event.bubble, "") + event.text
                    yield event
            finished = True
        finally:
            done = Done([bubble.strip() for bubble in bubbles.values()])
            await turn.commit(done.reply, interrupted=not finished)
        yield done

    async def said(self, line: str, heard: str, interrupted: bool) -> None:
        """Records a fixed line that the companion spoke unasked."""
        if not heard:
            return
        if self.last_said:
            self._asides = [lines.JUST_SAID.format(line=heard)]
        self.last_said = line
        message = StoredMessage("assistant", heard, self.companion.now(), self.channel, interrupted)
        await self.relationship.add_reply(self.id, message)

    async def names(self) -> list[str]:
        """Names that the person is likely to say."""
        return list(dict.fromkeys([self.companion.soul.name, *await self.memory.names()]))

    async def end(self) -> None:
        await self.relationship.end_conversation(self.id, self.companion.now())

    async def recall(self, text: str) -> Recalled:
        """Recall within the model's budget, less what the last few exchanges already put before it."""
        recalled, small = await self.memory.recall(text), self.companion.small_model
        in_mind = set() if recalled.asked else set().union(*self._shown)
        fresh = [trace for trace in recalled.traces if trace.id not in in_mind]
        length = _SMALL_MODEL_CHARACTERS if small else _RECALLED_CHARACTERS
        count = _SMALL_MODEL_TRACES if small else _RECALLED_TRACES
        best = quotations(text, fresh) if small and recalled.asked else fresh[:count]
        # Oldest first, so that a correction is read last.
        kept = sorted(best, key=lambda trace: trace.at)
        return replace(recalled, traces=[replace(trace, said=excerpt(trace.said, text, length)) for trace in kept])

    def draft_reply(self, text: str, recalled: Recalled) -> Draft:
        now = self.companion.now()
        if self.companion.small_model:
            return self.session.draft(prompt.brief_message(text, recalled, now))
        return self.session.draft(prompt.message(text, recalled, self._asides, now))

    def note_exchange(self, trace: int | None, recalled: Recalled, interrupted: bool) -> None:
        self._shown = [*self._shown, {trace, *(shown.id for shown in recalled.traces)}][-_STILL_IN_MIND:]
        self._asides = [lines.CUT_OFF] if interrupted else []
