"""A soul, a model and a store, joined into someone to talk to."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path
from weakref import WeakValueDictionary

from cachetools import LRUCache

from companion.agents import Agent, agent
from companion.attention import Attention
from companion.care import Care
from companion.conversation import Conversation
from companion.errors import KithError
from companion.events import Delivery, Done, Event
from companion.llm.model import LanguageModel, LiteLLM, Message, whole_answer
from companion.memory.embedder import Embedder
from companion.memory.lorebook import Lorebook
from companion.memory.memory import Memory
from companion.memory.threads import open_thread
from companion.outreach.courier import Courier, Occasion, remember_telling, unasked
from companion.outreach.rules import Rules
from companion.persona import prompt
from companion.persona.lines import SUPPORT, Lines
from companion.persona.prompt import Briefing
from companion.persona.soul import Soul
from companion.policy.guardrails import Case, Guardrails
from companion.policy.helplines import Helplines
from companion.policy.local import standard_guardrails
from companion.policy.routing import HISTORY_TOKENS, Route
from companion.policy.tiers import FOR_ADULTS, Tier
from companion.policy.vetting import vetted
from companion.rapport import Rapport
from companion.resent import Resent
from companion.session import in_order
from companion.store.calls import note_call
from companion.store.column_types import storable
from companion.store.database import Database
from companion.store.forged import forged_for
from companion.store.profiles import read_profile
from companion.store.records import Channel
from companion.store.relationship import Relationship
from companion.tools.kit import Kit
from companion.tools.tool import Tool

MAX_MESSAGE_CHARACTERS = 8000

_MAX_STEPS = 12
_CHAT_LAPSES_AFTER = timedelta(hours=6)
_MEMORIES_AT_HAND = 32


@dataclass
class Companion:
    """`small_model`: the model is slow to read and easy to confuse, so prompts are brief and it gets few tools.

    `warm_prompts`: have the model read the system prompt while a call's greeting plays.
    `wiki_root`: where the wikis are mirrored, each in COMPANION/PERSON.
    `tier_models`: for people at the adult tiers, in place of `model`. `model_named` makes a relationship's own.
    `calls_tools`: its models take tools in their providers' own format, unless `model` is the `embedded` one.
    """

    soul: Soul
    model: LanguageModel
    database: Database
    embedder: Embedder
    now: Callable[[], datetime]
    small_model: bool = False
    warm_prompts: bool = False
    history_tokens: int = HISTORY_TOKENS
    guardrails: Guardrails = field(init=False)
    helplines: Helplines = field(default_factory=Helplines)
    tier_models: Mapping[Tier, LanguageModel] = field(default_factory=dict)
    tools: Callable[[Relationship], Sequence[Tool]] = lambda _: ()
    kit: Kit = field(default_factory=Kit)
    rules: Rules = field(default_factory=Rules)
    calls_tools: bool = True
    embedded: bool = False
    fallbacks: Sequence[LanguageModel] = ()
    model_named: Callable[[str], LanguageModel] = LiteLLM
    vision: LanguageModel | None = None
    wiki_root: Path | None = None
    attention: Attention = field(default_factory=Attention)
    _lorebook: Lorebook | None = None
    _lines: dict[tuple[Lines, Tier], Lines] = field(default_factory=dict)
    _memories: LRUCache[int, Memory] = field(default_factory=lambda: LRUCache(_MEMORIES_AT_HAND))
    _chatting: WeakValueDictionary[int, asyncio.Lock] = field(default_factory=WeakValueDictionary)

    def __post_init__(self) -> None:
        self.guardrails = standard_guardrails(self.embedder)

    async def answer(self, person: str, channel: Channel, occasion: Occasion | None = None) -> Conversation:
        """Starts a call."""
        relationship = await Relationship.begin(self.database, self.soul.slug, person, self.now())
        started = await relationship.start_conversation(channel, self.now())
        if occasion:
            await note_call(self.database, occasion.call, conversation=started)
        return replace(await self._conversation(relationship, started, channel), occasion=occasion)

    async def chat(
        self, person: str, text: str, channel: Channel = "text", notes: Sequence[str] = (), resent: Resent | None = None
    ) -> AsyncGenerator[Event | Done]:
        """One written message. It goes on from the stored chat, whichever process wrote that."""
        text = checked_message(text)
        async with self._writing(person, channel) as (conversation, is_new):
            conversation.notes = notes
            if is_new:
                await conversation.care.gave_notice(self.now())
            async with aclosing(resent.answer(conversation, text) if resent else conversation.send(text)) as events:
                async for event in events:
                    if isinstance(event, Done) and is_new:
                        event = replace(event, notice=conversation.lines.notice)
                    yield event

    async def hear(self, person: str, text: str, channel: Channel) -> None:
        """A message that cannot be answered is still kept, and what it asks for is done."""
        async with self._writing(person, channel) as (conversation, _):
            await conversation.draft(checked_message(text)).confirm()

    async def apology_for(self, text: str, country: str | None = None) -> str:
        """When a message could not be stored or answered. It needs no database, so a crisis still gets its numbers."""
        verdict = await self.guardrails.first_opinion(Case(text[:MAX_MESSAGE_CHARACTERS], "standard"))
        if verdict.crisis:
            return SUPPORT[verdict.crisis][0].format(**self.helplines.to_call(country))
        return self.soul.lines.apology

    async def note_text(self, relationship: Relationship, words: str, is_news: bool = True) -> None:
        """Records one that it sent unasked, so that an answer to it makes sense. What `is_news` becomes a memory."""
        recent = await relationship.recent_conversation("sms", since=self.now() - _CHAT_LAPSES_AFTER)
        started = recent or await relationship.start_conversation("sms", self.now())
        await relationship.add_reply(started, unasked(words, self.now()))
        await remember_telling(self.memory(relationship), [words] * is_news)

    async def opening_for(self, person: str) -> str:
        """Its soul's first message, for somebody whom it has never talked to, if that passes at their tier."""
        if not self.soul.first_message:
            return ""
        relationship = await Relationship.begin(self.database, self.soul.slug, person, self.now())
        case = Case(self.soul.first_message, (await self.memory(relationship).person()).tier, is_reply=True)
        if await relationship.messages(1) or (verdict := await self.guardrails.check(case)).stops:
            return ""
        return verdict.text

    def memory(self, relationship: Relationship) -> Memory:
        if relationship.id not in self._memories:
            lore = self.lorebook.traces if self.soul.lore else None
            self._memories[relationship.id] = Memory(relationship, self.embedder, self.now, self.wiki_root, lore)
        return self._memories[relationship.id]

    def become(self, soul: Soul) -> None:
        """A call that is under way keeps its prompt until that is rebuilt."""
        self.soul, self._lorebook = soul, None
        self._memories.clear()

    @property
    def lorebook(self) -> Lorebook:
        self._lorebook = self._lorebook or Lorebook(self.soul.lore, self.embedder, self.now)
        return self._lorebook

    def route(self, tier: Tier, own_model: str = "") -> Route:
        """The policy router. It picks a model, and blocks nothing.

        Only `model` has fallbacks, since another may have been chosen to keep a person's words at home.
        """
        if tier in FOR_ADULTS and tier in self.tier_models:
            return Route(self.tier_models[tier], self.calls_tools)
        if own_model:
            return Route(self.model_named(own_model), self.calls_tools)
        calls_tools = self.calls_tools and not self.embedded
        return Route(self.model, calls_tools, self.fallbacks, self.small_model, self.history_tokens)

    async def lines_at(self, tier: Tier) -> Lines:
        if (key := (self.soul.lines, tier)) not in self._lines:
            built_in = standard_guardrails(self.embedder)
            self._lines[key] = await vetted(self.soul.lines, self.soul.plain_lines, built_in, tier)
        return self._lines[key]

    def agent_for(self, route: Route, spoken: bool, briefing: Briefing) -> Agent:
        """It has no tools of its own. Each turn is given them."""
        return agent(
            name=self.soul.name,
            instructions=prompt.instructions(self.soul, briefing, spoken=spoken, small_model=route.is_small),
            model=route.model,
            fallback_models=route.fallbacks,
            max_steps=_MAX_STEPS,
            history_tokens=route.history_tokens,
        )

    async def warm(self, spoken: bool, briefing: Briefing | None = None, history: Sequence[Message] = ()) -> None:
        """Asks for one token, which fills the provider's prefix cache and shows that the model answers."""
        briefing = briefing or Briefing(self.soul.traits)
        briefed = self.agent_for(self.route(briefing.tier), spoken, briefing)
        messages = [{"role": "system", "content": briefed.system_prompt}, *history, {"role": "user", "content": "Hi"}]
        await whole_answer(briefed.model, messages, max_tokens=1)

    @asynccontextmanager
    async def _writing(self, person: str, channel: Channel) -> AsyncGenerator[tuple[Conversation, bool]]:
        """Their chat, to itself, and whether it is a new one."""
        relationship = await Relationship.begin(self.database, self.soul.slug, person, self.now())
        async with in_order(self._chatting.setdefault(relationship.id, asyncio.Lock())):
            recent = await relationship.recent_conversation(channel, since=self.now() - _CHAT_LAPSES_AFTER)
            started = recent or await relationship.start_conversation(channel, self.now())
            yield await self._conversation(relationship, started, channel, is_new=not recent), not recent

    async def _conversation(
        self, relationship: Relationship, started: int, channel: Channel, is_new: bool = True
    ) -> Conversation:
        preferred, memory = await relationship.preferences(), self.memory(relationship)
        person, rapport = await memory.person(), await Rapport.of(self.soul, relationship)
        if is_new:
            await rapport.drift(self.now())
        forged = await forged_for(relationship, conversation=started, approved=True) if self.kit.forge else []
        return Conversation(
            self,
            relationship,
            started,
            channel,
            memory,
            person,
            rapport,
            await Care.of(relationship, started),
            await self.lines_at(person.tier),
            Delivery(preferred.get("speed", 1.0), preferred.get("volume", 1.0)),
            Courier(memory, await self._can_text(relationship)),
            await open_thread(memory) if is_new else None,
            preferred.get("model") or "",
            forged={each.name: each for each in forged},
        )

    async def _can_text(self, relationship: Relationship) -> bool:
        if self.rules.lacking:
            return False
        return self.rules.can("text", await read_profile(self.database, relationship.person_id))


def checked_message(text: str) -> str:
    if len(text) > MAX_MESSAGE_CHARACTERS:
        raise KithError(f"The message is longer than {MAX_MESSAGE_CHARACTERS} characters. Send it in parts.")
    if not (words := storable(text).strip()):
        raise KithError("The message is empty.")
    return words
