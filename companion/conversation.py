"""A call or a chat: one relationship on one channel."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING

from companion.ahead import ahead
from companion.care import Care
from companion.context import Context
from companion.events import Delivery, Done, Event, MemoryFormed, Text
from companion.memory import threads
from companion.memory.memory import Memory
from companion.memory.recall import Recalled
from companion.memory.requests import Favour, favour_in
from companion.memory.working import CAPACITY, WorkingMemory
from companion.outreach.courier import Courier, Occasion
from companion.outreach.requests import outreach_favour
from companion.persona import lines
from companion.persona.lines import Lines
from companion.policy.guardrails import Case
from companion.policy.helplines import country_of
from companion.policy.routing import Route
from companion.rapport import Rapport
from companion.store.forged import Forged
from companion.store.jobs import schedule
from companion.store.people import Person
from companion.store.records import WRITTEN, Channel, StoredMessage, Trace
from companion.store.relationship import Relationship
from companion.store.reminders import Way
from companion.tools.offer import Offer
from companion.tools.scene import Scene
from companion.turn import Turn

if TYPE_CHECKING:
    from companion.companion import Companion


@dataclass
class Conversation:
    """`thread`: something of the person's that has now happened, and that it has yet to ask about.

    `notes` are for the model, about what came with the message.
    """

    companion: "Companion"
    relationship: Relationship
    id: int
    channel: Channel
    memory: Memory
    person: Person
    rapport: Rapport
    care: Care
    lines: Lines
    delivery: Delivery
    courier: Courier
    thread: Trace | None = None
    own_model: str = ""
    occasion: Occasion | None = None
    notes: Sequence[str] = ()
    forged: dict[str, Forged] = field(default_factory=dict)
    last_said: str = ""
    last_heard: str = ""
    context: Context = field(init=False)
    _working: WorkingMemory = field(default_factory=WorkingMemory)
    _catching_up: asyncio.Lock = field(default_factory=asyncio.Lock)

    def __post_init__(self) -> None:
        self.context = Context(self)

    @property
    def spoken(self) -> bool:
        return self.channel not in WRITTEN

    @property
    def has_screen(self) -> bool:
        """On the phone, a picture goes by text."""
        return self.channel not in ("phone", "sms") or self.courier.can_text

    @property
    def country(self) -> str | None:
        return self.person.country or country_of(self.relationship.person, self.person.time_zone)

    @property
    def usual_way(self) -> Way:
        return "text" if self.channel == "sms" else "call"

    @property
    def recently_said(self) -> Sequence[StoredMessage]:
        return self._working.recent

    @property
    def may_give_messages(self) -> bool:
        """Not in a crisis, nor to what may be a machine, nor where an "okay" to one would pass for a yes."""
        is_unsure = self.occasion and self.occasion.is_unsure and not self.last_heard
        return not (self.crisis or is_unsure or self.last_said.rstrip().endswith(lines.GO_AHEAD))

    @property
    def route(self) -> Route:
        return self.companion.route(self.person.tier, self.own_model)

    @property
    def small_model(self) -> bool:
        return self.route.is_small

    @property
    def notice_is_due(self) -> bool:
        return self.care.notice_is_due(self.companion.now())

    @property
    def crisis(self) -> str | None:
        return self.care.crisis(self.companion.now())

    def support(self, crisis: str) -> str:
        return self.with_helplines(self.care.support(crisis, self.companion.now()))

    def with_helplines(self, line: str, **others: str) -> str:
        return line.format(**self.companion.helplines.to_call(self.country), **others)

    def draft(self, text: str) -> Turn:
        return Turn(self, text)

    async def send(self, text: str, again: str = "") -> AsyncGenerator[Event | Done]:
        """Draft, confirm and commit in a row. If the reader leaves early, what it was given counts as heard."""
        turn = Turn(self, text, again)
        bubbles: dict[int, str] = {}
        confirmed = finished = False
        try:
            async with ahead(turn.events()) as events:
                await turn.confirm()
                confirmed = True
                async for event in events:
                    if isinstance(event, Text):
                        bubbles[event.bubble] = bubbles.get(event.bubble, "") + event.text
                    yield event
            finished = True
        finally:
            done = Done([bubble.strip() for bubble in bubbles.values()])
            if confirmed:
                await turn.commit(done.reply, interrupted=not finished)
        for trace in turn.formed:
            yield MemoryFormed(trace)
        yield replace(done, usage=turn.usage)

    async def said(self, line: str, heard: str, interrupted: bool, has_news: bool = False) -> None:
        """Records a fixed line that the companion spoke unasked. One that `has_news` the model must know of."""
        if not heard:
            return
        self.context.note_line(line, heard, await self._close_thread_if_asked(heard) or has_news)
        self.last_said = line
        message = StoredMessage("assistant", heard, self.companion.now(), self.channel, interrupted)
        await self.relationship.add_reply(self.id, message)

    def follow_up(self, said: str = "") -> str:
        """Its question about the open thread, unless the person has just spoken of that."""
        if not self.thread or threads.speaks_of(said, self.thread):
            return ""
        return self.lines.follow_up.replace("{event}", threads.event_of(self.thread))

    async def names(self) -> list[str]:
        """Names that the person is likely to say."""
        return list(dict.fromkeys([self.companion.soul.name, *await self.memory.names()]))

    async def prepare(self) -> None:
        """Does what the next turn would wait for: loads the memory, and has the model read the prompt."""
        await self.catch_up()
        await Offer.of(Scene(self, ""), "Hello")  # for a small model, this embeds what the tools are for
        await self.context.warm()

    async def end(self) -> None:
        await self.relationship.end_conversation(self.id, self.companion.now())
        await self.rapport.drift(self.companion.now())
        await schedule(self.relationship, "reflect", self.companion.now())

    async def favour(self, text: str) -> Favour | None:
        favour = await outreach_favour(text, self)
        return favour or await favour_in(text, self.memory, self._working, self.lines, self.companion.soul.name)

    async def recall(self, text: str) -> Recalled:
        recalled = await self.memory.recall(text, self._working, self.person)
        return await self.context.within_budget(recalled, text, self._working.meant(text))

    async def take_in(self, said: StoredMessage, recalled: Recalled | None, reply: str) -> list[Trace]:
        """After an exchange. Returns the facts that it formed. With no `recalled`, it teaches none."""
        meant, self._working = self._working.meant(said.text), self._working.after(said)
        self.last_heard = said.text
        if recalled is None:
            return []
        await self.memory.reinforce(recalled.traces, said.text, reply)
        if self.thread and threads.speaks_of(said.text, self.thread):
            await self._close_thread(self.thread)
        await self._close_thread_if_asked(reply)
        if facts := await self.memory.learn_from(said, meant, self.local_now()):
            self.context.note_facts(facts)
        return facts

    async def fit_for_tier(self, traces: Sequence[Trace]) -> list[Trace]:
        """Without what was said at a higher tier and does not pass at this one."""
        return [each for each in traces if await self.suits_tier(f"{each.said}\n{each.replied}".strip(), each.at)]

    async def suits_tier(self, text: str, said_at: datetime | None = None) -> bool:
        if not (lowered := self.person.tier_lowered_at) or (said_at and said_at > lowered):
            return True
        return not (await self.companion.guardrails.first_opinion(Case(text, self.person.tier))).is_blocked

    async def _close_thread_if_asked(self, heard: str) -> bool:
        if not (self.thread and self.follow_up() in heard):
            return False
        await self._close_thread(self.thread)
        return True

    async def _close_thread(self, thread: Trace) -> None:
        self.thread = None
        await threads.close_thread(self.memory, thread)

    def local_now(self) -> datetime:
        return self.memory.local(self.companion.now(), self.person)

    async def catch_up(self) -> None:
        """Builds the prompt from the store: at first, and after a forgetting, a correction or a change of tier."""
        async with self._catching_up:
            person = self.person = await self.memory.catch_up()
            if self.context.epoch == person.epoch:
                return
            if self.context.epoch is not None:
                self.last_said = "" if person.tier != self.context.briefing.tier else await self._last_reply()
                self.rapport = await Rapport.of(self.companion.soul, self.relationship)
                self.own_model = await self.relationship.own_model()
            said = await self.relationship.said_in(self.id, CAPACITY)
            self.lines = await self.companion.lines_at(person.tier)
            self._working, self.last_heard = WorkingMemory.of(said), said[-1].text if said else ""
            await self.context.build()

    async def _last_reply(self) -> str:
        """As it is stored, since the one in hand may hold what was forgotten."""
        latest = await self.relationship.messages(1)
        return "".join(each.text for each in latest if each.role == "assistant" and each.channel == self.channel)
