"""One exchange, the same on every channel: draft it, confirm it, then commit what was heard."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import asdict, replace
from itertools import takewhile
from typing import TYPE_CHECKING

from companion.chunker import MAX_BUBBLES, Chunker
from companion.draft import Draft
from companion.errors import ModelError
from companion.events import Delivery, Event, Failure, Farewell, Text, ToolUse
from companion.memory.recall import Recalled
from companion.memory.requests import Errand
from companion.memory.strength import formed
from companion.policy.guardrails import Verdict
from companion.requests import delivery_request, is_farewell
from companion.store.records import StoredMessage, Trace

if TYPE_CHECKING:
    from companion.conversation import Conversation

log = logging.getLogger(__name__)


class Turn:
    """Until `confirm`, it has changed nothing: close `events()` and it is gone."""

    def __init__(self, conversation: "Conversation", text: str) -> None:
        self._conversation, self._text = conversation, text
        self._companion, self._lines = conversation.companion, conversation.companion.soul.lines
        self._verdict: Verdict | None = None
        self._recalled: Recalled | None = None
        self._draft: Draft | None = None
        self._delivery: Delivery | None = None
        self._errand: Errand | None = None
        self._said: StoredMessage | None = None
        self._trace: int | None = None
        self._confirmed = False
        self._written: defaultdict[int, str] = defaultdict(str)
        # `events` and `confirm` may run side by side, and must act on one verdict and one recall.
        self._deciding = asyncio.Lock()
        self._apologized = False
        self.recalled_at = 0.0  # on the event loop's clock
        self.formed: list[Trace] = []

    async def events(self) -> AsyncGenerator[Event]:
        with self._companion.attention.held():
            async with aclosing(self._reply()) as events:
                async for event in events:
                    if isinstance(event, Text):
                        self._written[event.bubble] += event.text
                    yield event

    async def _reply(self) -> AsyncGenerator[Event]:
        conversation, name = self._conversation, self._companion.soul.name
        verdict = await self._screened()
        if verdict.action == "block":
            yield Text(self._lines.refusal)
            return
        if self._delivery:
            yield self._delivery
            for chunk in Chunker.whole(conversation.last_said or self._lines.adjusted):
                yield chunk
            return
        if self._errand:
            for chunk in Chunker.whole(self._errand.reply):
                yield chunk
            return
        recalled = await self._recall()
        self.recalled_at = asyncio.get_running_loop().time()
        if self._companion.small_model and recalled.asked:
            # A small model makes a name up, even with the right one before it. Nor may its history hold
            # these answers, or it copies their form.
            source = _fixed(self._lines.quoting(recalled.traces))
        else:
            self._draft = conversation.draft_reply(verdict.text, recalled)
            if self._confirmed:
                self._draft.confirm()
            source = _chunks(self._draft)
        async with aclosing(self._guarded(source)) as reply:
            async for event in reply:
                yield event
        if conversation.spoken and is_farewell(verdict.text, name):
            yield Farewell()
        elif not conversation.spoken and self._written and (question := conversation.follow_up(verdict.text)):
            last = max(self._written)
            yield Text(question, last + 1) if last + 1 < MAX_BUBBLES else Text(f" {question}", last)

    async def confirm(self) -> None:
        """Stores the person's words, does what they asked of the memory, and lets tools run."""
        conversation, verdict = self._conversation, await self._screened()
        remembered = verdict.action != "block" and not (self._delivery or self._errand)
        text = self._errand.kept if self._errand else verdict.text
        said = StoredMessage("user", text, self._companion.now(), conversation.channel, reflected=not remembered)
        episode = formed("episodic", text, said.at, sources=[said.id])
        if remembered:
            episode = replace(episode, embedding=(await self._recall()).embedding)
        self._trace = await conversation.relationship.add_said(conversation.id, said, episode if remembered else None)
        self._said = said if remembered or self._errand else None
        if self._errand:
            self.formed = await self._errand.carry_out(said)
        if self._delivery and self._delivery != conversation.delivery:
            conversation.delivery = self._delivery
            await conversation.relationship.prefer(**asdict(self._delivery))
        self._confirmed = True
        if self._draft:
            self._draft.confirm()

    async def commit(self, heard: str, interrupted: bool = False, timings: dict[str, int] | None = None) -> None:
        conversation, block = self._conversation, None
        if self._draft and self._recalled:
            block = self._draft.commit(heard.removesuffix(self._lines.apology) if self._apologized else heard).messages
            conversation.note_exchange(self._draft, self._trace, self._recalled, interrupted)
        if self._delivery is None and self._written:
            conversation.last_said = " ".join(self._written.values())
        reply = StoredMessage(
            "assistant", heard, self._companion.now(), conversation.channel, interrupted, block, timings
        )
        await conversation.relationship.add_reply(conversation.id, reply, None if self._apologized else self._trace)
        if self._said:
            self.formed += await conversation.take_in(self._said, self._recalled, heard)

    async def _screened(self) -> Verdict:
        async with self._deciding:
            if self._verdict is None:
                verdict = await self._companion.guardrails.check(self._text)
                await self._conversation.catch_up()
                may_request = self._conversation.spoken and verdict.action != "block"
                if may_request and (request := delivery_request(verdict.text, self._companion.soul.name)):
                    self._delivery = request.applied_to(self._conversation.delivery)
                elif verdict.action != "block":
                    self._errand = await self._conversation.errand(verdict.text)
                self._verdict = verdict
        return self._verdict

    async def _recall(self) -> Recalled:
        verdict = await self._screened()
        async with self._deciding:
            self._recalled = self._recalled or await self._conversation.recall(verdict.text)
        return self._recalled

    async def _guarded(self, source: AsyncGenerator[Text | ToolUse]) -> AsyncGenerator[Event]:
        """Checks the reply so far before each chunk of it is released."""
        generated, released, bubble = "", "", 0
        try:
            async with aclosing(source) as chunks:
                async for chunk in chunks:
                    if isinstance(chunk, ToolUse):
                        yield chunk
                        continue
                    if chunk.bubble != bubble:
                        # Run together, the words on either side of a break would slip past a check.
                        generated, released, bubble = f"{generated} ", f"{released} ", chunk.bubble
                    generated += chunk.text
                    verdict = await self._companion.guardrails.check(generated)
                    if verdict.action == "block":
                        yield Text(self._lines.refusal, chunk.bubble)
                        return
                    yield Text(_beyond(released, verdict.text), chunk.bubble)
                    released = verdict.text
        except ModelError as error:
            log.error("%s", error)
            yield Failure(str(error))
            if self._conversation.spoken:
                self._apologized = True
                yield Text(self._lines.apology)


def _beyond(released: str, text: str) -> str:
    """What `text` holds after the start that the two share. A sanitizer may have changed what was released."""
    return text[sum(1 for _ in takewhile(bool, map(str.__eq__, released, text))) :]


async def _fixed(line: str) -> AsyncGenerator[Text | ToolUse]:
    for chunk in Chunker.whole(line):
        yield chunk


async def _chunks(draft: Draft) -> AsyncGenerator[Text | ToolUse]:
    chunker = Chunker()
    async with aclosing(draft.events()) as events:
        async for event in events:
            for chunk in chunker.feed(event.text) if isinstance(event, Text) else chunker.flush():
                yield chunk
            if isinstance(event, ToolUse):
                yield event
    for chunk in chunker.flush():
        yield chunk
