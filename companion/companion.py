"""A soul, a model and a store, joined into someone to talk to."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from weakref import WeakValueDictionary

from cachetools import LRUCache

from companion.agent import Agent, agent
from companion.conversation import Conversation
from companion.errors import KithError
from companion.events import Delivery, Done, Event
from companion.llm.model import LanguageModel
from companion.memory.embedder import Embedder
from companion.memory.recall import Memory
from companion.persona import prompt
from companion.persona.soul import Soul
from companion.policy.card_numbers import hide_card_numbers
from companion.policy.guardrails import Guardrails
from companion.session import in_order
from companion.store.database import Database
from companion.store.records import Channel
from companion.store.relationship import Relationship
from companion.store.traces import Traces
from companion.tools.tool import Tool

MAX_MESSAGE_CHARACTERS = 8000

_MAX_STEPS = 12
_CHAT_LAPSES_AFTER = timedelta(hours=6)
_MEMORIES_AT_HAND = 32


@dataclass
class Companion:
    """`small_model`: the model is slow to read and easy to confuse, so prompts are brief and it gets no tools.

    `warm_prompts`: have the model read the system prompt while a call's greeting plays.
    """

    soul: Soul
    model: LanguageModel
    database: Database
    embedder: Embedder
    now: Callable[[], datetime]
    small_model: bool = False
    warm_prompts: bool = False
    history_tokens: int = 120_000
    guardrails: Guardrails = field(default_factory=lambda: Guardrails([hide_card_numbers]))
    tools: Callable[[Relationship], Sequence[Tool]] = lambda _: ()
    _memories: LRUCache[int, Memory] = field(default_factory=lambda: LRUCache(_MEMORIES_AT_HAND))
    _chatting: WeakValueDictionary[int, asyncio.Lock] = field(default_factory=WeakValueDictionary)

    async def answer(self, person: str, channel: Channel) -> Conversation:
        """Starts a call."""
        relationship = await Relationship.begin(self.database, self.soul.slug, person, self.now())
        started = await relationship.start_conversation(channel, self.now())
        return await self._conversation(relationship, started, channel)

    async def chat(self, person: str, text: str) -> AsyncGenerator[Event | Done]:
        """One written message. It goes on from the stored chat, whichever process wrote that."""
        text = checked_message(text)
        relationship = await Relationship.begin(self.database, self.soul.slug, person, self.now())
        async with in_order(self._chatting.setdefault(relationship.id, asyncio.Lock())):
            recent = await relationship.recent_conversation("text", since=self.now() - _CHAT_LAPSES_AFTER)
            started = recent or await relationship.start_conversation("text", self.now())
            conversation = await self._conversation(relationship, started, "text")
            conversation.session.reseed(await relationship.history(started))
            async with aclosing(conversation.send(text)) as events:
                async for event in events:
                    yield event

    def memory(self, relationship: Relationship) -> Memory:
        return self._memories.setdefault(relationship.id, Memory(Traces(relationship), self.embedder))

    async def warm(self, spoken: bool) -> None:
        """Asks for one token, which fills the provider's prefix cache and shows that the model answers."""
        system = {"role": "system", "content": self._agent(spoken, ()).system_prompt}
        async with aclosing(self.model.stream([system, {"role": "user", "content": "Hi"}], max_tokens=1)) as stream:
            async for _ in stream:
                pass

    async def _conversation(self, relationship: Relationship, started: int, channel: Channel) -> Conversation:
        session = self._agent(channel != "text", () if self.small_model else self.tools(relationship)).session()
        preferred = await relationship.preferences()
        delivery = Delivery(preferred.get("speed", 1.0), preferred.get("volume", 1.0))
        return Conversation(self, relationship, started, channel, session, self.memory(relationship), delivery)

    def _agent(self, spoken: bool, tools: Sequence[Tool]) -> Agent:
        return agent(
            name=self.soul.name,
            instructions=prompt.instructions(self.soul, spoken=spoken, small_model=self.small_model),
            model=self.model,
            tools=tools,
            max_steps=_MAX_STEPS,
            history_tokens=self.history_tokens,
        )


def checked_message(text: str) -> str:
    if len(text) > MAX_MESSAGE_CHARACTERS:
        raise KithError(f"The message is longer than {MAX_MESSAGE_CHARACTERS} characters. Send it in parts.")
    if not text.strip():
        raise KithError("The message is empty.")
    # Half a surrogate pair is valid in JSON and from a terminal, but cannot be stored.
    return text.strip().encode(errors="replace").decode()
