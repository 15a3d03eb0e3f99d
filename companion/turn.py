"""One exchange, the same on every channel: draft it, confirm it, then commit what was heard."""

import asyncio
import logging
import re
import time
from collections import defaultdict
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import asdict, replace
from typing import TYPE_CHECKING
from uuid import uuid4

from companion import meters, tracing
from companion.ahead import ahead
from companion.chunker import MAX_BUBBLES, Chunker
from companion.draft import Draft
from companion.errors import ModelError
from companion.events import Event, Failure, Farewell, Piece, Text, Tone
from companion.llm.model import Message
from companion.llm.usage import Usage
from companion.memory.recall import Recalled
from companion.memory.strength import formed
from companion.outreach.courier import Waiting
from companion.persona import lines
from companion.plan import Plan, fallback_for, final_plan, first_plan
from companion.policy.guardrails import FAILED, Verdict
from companion.policy.honesty import claims_a_deed
from companion.policy.screening import screened
from companion.store.people import note_sign_of_a_minor
from companion.store.records import StoredMessage, Trace
from companion.tools.offer import Offer
from companion.tools.scene import Scene

if TYPE_CHECKING:
    from companion.conversation import Conversation

log = logging.getLogger(__name__)

_STEADYING = Tone(pace=0.9, liveliness=0.8)


class Turn:
    """Until `confirm`, it has changed nothing: close `events()` and it is gone.

    `again` is the id of a message that was taken back to be answered anew. It moves mood and trust no further.
    """

    def __init__(self, conversation: "Conversation", text: str, again: str = "") -> None:
        self._conversation, self._text, self._companion = conversation, text, conversation.companion
        self._first: Plan | None = None
        self._final: Plan | None = None
        self._recalled: Recalled | None = None
        self._draft: Draft | None = None
        self._said: StoredMessage | None = None
        self._trace: int | None = None
        self._scene = Scene(conversation, again or uuid4().hex)
        self._is_new, self._began_ns = not again, time.time_ns()
        self._written: defaultdict[int, str] = defaultdict(str)
        # `events` and `confirm` may run side by side, and must act on one plan and one recall.
        self._planning, self._judging = asyncio.Lock(), asyncio.Lock()
        self._waiting: list[Waiting] = []
        self._may_act = self._apologized = self._gives_notice = False
        self.recalled_at = 0.0  # on the event loop's clock
        self.tone = Tone()  # settled before the first text
        self.formed: list[Trace] = []
        self.usage = Usage()

    async def events(self) -> AsyncGenerator[Event]:
        with self._companion.attention.held():
            first = await self._first_plan()
            # The model writes while slow guardrails judge the message, and nothing is released until they have.
            async with ahead(self._reply(first)) as drafted:
                if (plan := await self._plan()) is first:
                    async for event in drafted:
                        yield self._noted(event)
                    return
            async with aclosing(self._reply(plan)) as events:
                async for event in events:
                    yield self._noted(event)

    async def confirm(self) -> None:
        """Stores the person's words, does what they asked of the memory, and lets tools run."""
        conversation, plan, now = self._conversation, await self._plan(), self._companion.now()
        relationship, crisis = conversation.relationship, plan.verdict.crisis
        # What is said in a crisis is remembered as an episode, and never made into a fact about the person.
        teaches = plan.is_remembered and not crisis
        said = StoredMessage(
            "user", plan.kept, now, conversation.channel, id=self._scene.message_id, reflected=not teaches
        )
        episode = None
        if plan.is_remembered:
            episode = formed("episodic", said.text, now, sources=[said.id], embedding=(await self._recall()).embedding)
        self._trace = await relationship.add_said(conversation.id, said, episode)
        if plan.seems_a_minor:
            await note_sign_of_a_minor(relationship.database, relationship.person_id, now)
        if crisis:
            await conversation.care.referred(crisis, now)
        if plan.alert:
            await plan.alert.carry_out(said)
        if plan.favour:
            self.formed = await plan.favour.carry_out(said)
        if plan.delivery and plan.delivery != conversation.delivery:
            conversation.delivery = plan.delivery
            await relationship.prefer(**asdict(plan.delivery))
        self._said, self._may_act = said, not plan.line
        if self._draft and self._may_act:
            self._draft.confirm()

    async def commit(self, heard: str, interrupted: bool = False, timings: dict[str, int] | None = None) -> None:
        conversation, plan, now = self._conversation, await self._plan(), self._companion.now()
        block = self._add_to_history(plan, heard, interrupted)
        if not plan.delivery and self._written:
            conversation.last_said = " ".join(self._written.values())
        reply = StoredMessage("assistant", heard, now, conversation.channel, interrupted, block, timings)
        await conversation.relationship.add_reply(conversation.id, reply, None if self._apologized else self._trace)
        meters.count_turn(conversation.channel, timings or {})
        stages = {f"{stage}_ms": taken for stage, taken in (timings or {}).items()}
        tracing.note_turn(self._began_ns, channel=conversation.channel, interrupted=interrupted, **stages)
        await conversation.courier.settle(self._waiting, [each for each in self._waiting if each.words in heard])
        if self._gives_notice and not interrupted:
            await conversation.care.gave_notice(now)
        self.formed += self._scene.formed
        if self._said and (plan.is_remembered or plan.favour):
            if self._is_new:
                await conversation.rapport.take_in(self._said.text, now, bool(plan.verdict.crisis))
            self.formed += await conversation.take_in(
                self._said, None if self._said.reflected else self._recalled, heard
            )

    async def _reply(self, plan: Plan) -> AsyncGenerator[Event]:
        conversation = self._conversation
        in_crisis = bool(plan.verdict.crisis or conversation.crisis)
        mood = conversation.rapport.mood_on_hearing(plan.kept, self._companion.now())
        self.tone = _STEADYING if in_crisis else mood.tone
        if plan.delivery:
            yield plan.delivery
        if FAILED in plan.verdict.findings and not plan.verdict.crisis:
            yield Failure("A guardrail failed, so the message was not answered or kept. The log says why.")
        async with aclosing(_fixed(plan.line, in_crisis) if plan.line else self._answer(plan, mood.label)) as reply:
            async for event in reply:
                yield event
        if conversation.spoken and (plan.is_farewell or self._scene.ends_call):
            yield Farewell()
        elif not (conversation.spoken or in_crisis or self._awaits_a_yes) and self._written:
            self._waiting = await conversation.courier.take()
            question = "" if plan.line else conversation.follow_up(plan.kept)
            self._gives_notice = conversation.notice_is_due and not plan.is_farewell
            messages = [each.words for each in self._waiting]
            for line in filter(None, [conversation.lines.notice * self._gives_notice, *messages, question]):
                last = max(self._written)
                yield Text(line, last + 1) if last + 1 < MAX_BUBBLES else Text(f" {line}", last)

    async def _answer(self, plan: Plan, mood: str) -> AsyncGenerator[Event]:
        """From memory and the model, with the reply so far checked before each chunk is released."""
        conversation, recalled = self._conversation, await self._recall()
        self.recalled_at = asyncio.get_running_loop().time()
        # A small model makes a name up, even with the right one before it. Nor may its history hold
        # these answers, or it copies their form.
        quotes = conversation.small_model and recalled.asked and not conversation.crisis
        quotation = conversation.lines.quoting(recalled.traces) if quotes else ""
        offer = await Offer.of(self._scene, plan.kept, quotation)
        if offer.otherwise and not offer.fitting:
            source = _fixed(offer.otherwise)
        else:
            in_distress = "distress" in plan.verdict.findings
            self._draft = conversation.context.draft_reply(plan.kept, recalled, mood, in_distress, offer.equip)
            if self._may_act:
                self._draft.confirm()
            source = _chunks(self._draft)

        async def check(so_far: str) -> Verdict:
            if conversation.small_model and not (self._draft and self._draft._used_a_tool) and claims_a_deed(so_far):
                return Verdict(so_far, {"claims_a_deed": "block"})
            case = replace(plan.case, text=so_far, is_reply=True, context=plan.kept)
            return await self._companion.guardrails.check(case)

        try:
            async with aclosing(screened(source, check, lambda verdict: fallback_for(conversation, verdict))) as reply:
                async for event in reply:
                    yield event
        except ModelError as error:
            log.error("%s", error)
            if crisis := conversation.crisis:
                yield Text(conversation.support(crisis))
                return
            yield Failure(str(error))
            if conversation.spoken:
                self._apologized = True
                yield Text(conversation.lines.apology)

    def _add_to_history(self, plan: Plan, heard: str, interrupted: bool) -> list[Message] | None:
        conversation = self._conversation
        if self._draft and self._recalled and not plan.line:
            reply = self._draft.commit(heard.removesuffix(conversation.lines.apology) if self._apologized else heard)
            conversation.context.note_exchange(self._draft, self._trace, self._recalled, interrupted)
            self.usage = reply.usage
            return None if self._scene.forgot else reply.messages  # its call names what was forgotten
        is_shown = plan.favour and plan.favour.is_shown and not conversation.small_model
        if not (plan.line and (plan.is_remembered or is_shown) and heard):
            return None
        block = [{"role": "user", "content": plan.kept}, {"role": "assistant", "content": heard}]
        conversation.context.note_fixed_exchange(block)
        return block

    @property
    def _awaits_a_yes(self) -> bool:
        return "".join(self._written.values()).rstrip().endswith(lines.GO_AHEAD)

    def _noted(self, event: Event) -> Event:
        if isinstance(event, Text):
            self._written[event.bubble] += event.text
        return event

    async def _first_plan(self) -> Plan:
        async with self._planning:
            self._first = self._first or await first_plan(self._conversation, self._text)
        return self._first

    async def _plan(self) -> Plan:
        async with self._judging:
            self._final = self._final or await final_plan(self._conversation, await self._first_plan())
        return self._final

    async def _recall(self) -> Recalled:
        plan = await self._first_plan()
        async with self._planning:
            self._recalled = self._recalled or await self._conversation.recall(plan.verdict.text)
        return self._recalled


async def _fixed(line: str, by_sentence: bool = False) -> AsyncGenerator[Piece]:
    """Whole sentences keep a phone number beside the words that show it to be one."""
    for chunk in map(Text, re.split(r"(?<=[.?] )", line)) if by_sentence else Chunker.whole(line):
        yield chunk


async def _chunks(draft: Draft) -> AsyncGenerator[Piece]:
    chunker = Chunker()
    async with aclosing(draft.events()) as events:
        async for event in events:
            for chunk in chunker.feed(event.text) if isinstance(event, Text) else chunker.flush():
                yield chunk
            if not isinstance(event, Text):
                yield event
    for chunk in chunker.flush():
        yield chunk
