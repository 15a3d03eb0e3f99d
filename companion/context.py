"""What the model has before it in one conversation. It only grows at its end, until something in it is wrong."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from companion.draft import Draft
from companion.errors import ModelError
from companion.llm.model import Message
from companion.memory.core_facts import core_facts
from companion.memory.quoting import quotations
from companion.memory.recall import Recalled, excerpts
from companion.persona import lines, prompt
from companion.persona.mood import baseline
from companion.persona.prompt import Briefing
from companion.request import Preparation
from companion.session import Session
from companion.store.records import Trace

if TYPE_CHECKING:
    from companion.conversation import Conversation

_RECALLED_TRACES, _RECALLED_CHARACTERS, _CORE_FACTS, _LISTED_PAGES = 6, 600, 12, 30
_SMALL_MODEL_TRACES, _SMALL_MODEL_CHARACTERS, _SMALL_MODEL_FACTS = 1, 200, 3
_STILL_IN_MIND = 8


@dataclass
class Context:
    """`epoch` is the person's when it was built. With any other, it is out of date."""

    conversation: "Conversation" = field(repr=False, compare=False)
    session: Session = field(init=False)
    briefing: Briefing = field(init=False)
    epoch: int | None = None
    _asides: list[str] = field(default_factory=list)
    _asked: str = ""
    # For each of the latest exchanges, the traces that it put in the prompt.
    _shown: list[set[int | None]] = field(default_factory=list)
    _told_stage: str = ""
    _core: list[Trace] | None = None
    _warmed: Session | None = None
    _drafted: Draft | None = None

    def __post_init__(self) -> None:
        self.session, self.briefing = self._briefed("")

    async def build(self) -> None:
        """From the store."""
        conversation = self.conversation
        relationship, person = conversation.relationship, conversation.person
        if (known := await relationship.known_in(conversation.id)) is None:
            known = await self._what_is_known()
            await relationship.keep_known(conversation.id, known, person.epoch)
        session, briefing = self._briefed(known)
        session.reseed(await relationship.history(conversation.id, after=person.tier_lowered_at))
        self._told_stage = next((stage for stage, note in lines.STAGES.items() if known.startswith(note)), "")
        self.session, self.briefing, self.epoch = session, briefing, person.epoch
        self._shown, self._drafted = [], None

    async def warm(self) -> None:
        """Has the model read it ahead of the next turn."""
        conversation, companion = self.conversation, self.conversation.companion
        if companion.warm_prompts and conversation.route.model is companion.model and self._warmed is not self.session:
            self._warmed = self.session
            with suppress(ModelError):  # the next turn reports it
                await companion.warm(conversation.spoken, self.briefing, self.session.messages())

    async def within_budget(self, recalled: Recalled, text: str, meant: str) -> Recalled:
        """With the lore that the message cues, less what the last few exchanges already put before the model."""
        conversation, small = self.conversation, self.conversation.small_model
        in_mind = set() if recalled.asked else set().union(*self._shown)
        cued = [] if recalled.asked else conversation.companion.lorebook.cued_by(text)
        found = await conversation.fit_for_tier([*cued, *(trace for trace in recalled.traces if trace not in cued)])
        fresh = [trace for trace in found if trace.id not in in_mind and (trace.said or not small)]
        count = _SMALL_MODEL_TRACES if small else _RECALLED_TRACES
        best = quotations(meant, fresh) if small and recalled.asked else fresh[:count]
        length = _SMALL_MODEL_CHARACTERS if small else _RECALLED_CHARACTERS
        return replace(recalled, traces=excerpts(best, meant, length))

    def draft_reply(self, text: str, recalled: Recalled, mood: str, in_distress: bool, equip: Preparation) -> Draft:
        conversation, stage = self.conversation, self.conversation.rapport.stage
        notes = [] if self._told_stage == stage else [lines.STAGES[stage]]
        notes += conversation.notes
        if conversation.crisis:
            notes.append(conversation.with_helplines(lines.IN_CRISIS[conversation.crisis]))
        elif not conversation.small_model:
            notes += [lines.MOOD.format(mood=mood), *[conversation.with_helplines(lines.DISTRESS)] * in_distress]
        elif mood != baseline(self.briefing.traits).label:
            notes.append(lines.BRIEF_MOOD.format(mood=mood))
        if conversation.small_model:
            notes += [lines.BRIEF_ASKED.format(line=self._asked)] if self._asked else []
            message = prompt.brief_message(text, recalled, notes, conversation.local_now())
        else:
            message = prompt.message(text, recalled, [*notes, *self._asides], conversation.local_now())
        self._drafted = self.session._draft(message, {}, said=text, adjust=equip)
        return self._drafted

    def note_exchange(self, draft: Draft, trace: int | None, recalled: Recalled, interrupted: bool) -> None:
        self._shown = [*self._shown, {trace, *(shown.id for shown in recalled.traces)}][-_STILL_IN_MIND:]
        self._asides, self._asked = [lines.CUT_OFF] if interrupted else [], ""
        self._told_stage = self.conversation.rapport.stage
        if draft is not self._drafted:  # it was rebuilt meanwhile, without this exchange
            self.epoch = None

    def note_fixed_exchange(self, block: Sequence[Message]) -> None:
        self.session.reseed([*self.session.messages(), *block])

    def note_facts(self, facts: Sequence[Trace]) -> None:
        """The last exchange formed them, so the model has them already."""
        self._shown = [*self._shown[:-1], set().union(*self._shown[-1:], (fact.id for fact in facts))]

    def note_line(self, line: str, heard: str, expects_an_answer: bool) -> None:
        """One that the companion spoke unasked. Of a plain greeting the model need not know."""
        if expects_an_answer:
            self._asked = line
        if self.conversation.last_said or self._asked:
            self._asides = [lines.JUST_SAID.format(line=self._asked or heard)]

    def _briefed(self, known: str) -> tuple[Session, Briefing]:
        conversation, companion = self.conversation, self.conversation.companion
        briefing = Briefing(conversation.rapport.bond.traits(companion.soul), conversation.person.tier, known)
        return companion.agent_for(conversation.route, conversation.spoken, briefing).session(), briefing

    async def _what_is_known(self) -> str:
        conversation = self.conversation
        now, small, memory = conversation.local_now(), conversation.small_model, conversation.memory
        current = [*await memory.traces.facts(), *await memory.traces.pinned_episodes()]
        # A new system prompt would have a small model read the whole call again, so it waits until this one is wrong.
        still_holds = self._core is not None and {fact.id for fact in self._core} <= {fact.id for fact in current}
        if small and still_holds and self.briefing.tier == conversation.person.tier:
            return self.briefing.known
        facts = await conversation.fit_for_tier(core_facts(current, now, _SMALL_MODEL_FACTS if small else _CORE_FACTS))
        self._core = facts
        pages = await memory.pages() if facts and conversation.route.takes_every_tool else {}
        listed = sorted((path for path in pages if not path.startswith("log/")), key=lambda path: -len(pages[path]))
        return prompt.known(conversation.rapport.stage, facts, sorted(listed[:_LISTED_PAGES]), now, small_model=small)
