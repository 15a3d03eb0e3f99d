import asyncio
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing, asynccontextmanager
from typing import TYPE_CHECKING

from companion.draft import Draft, Reply
from companion.errors import KithError
from companion.events import Text, ToolUse
from companion.llm.model import Message
from companion.transcript import Transcript

if TYPE_CHECKING:
    from companion.agent import Agent

_QUEUE_SECONDS = 600


@asynccontextmanager
async def in_order(lock: asyncio.Lock) -> AsyncGenerator[None]:
    """Messages to one history are answered one at a time, each seeing the one before."""
    try:
        async with asyncio.timeout(_QUEUE_SECONDS):
            await lock.acquire()
    except TimeoutError:
        raise KithError("An earlier message is still being answered. Try again when it is done.") from None
    try:
        yield
    finally:
        lock.release()


class Session:
    """One conversation with an agent. Made by `Agent.session`."""

    def __init__(self, agent: "Agent") -> None:
        self._agent = agent
        self._transcript = Transcript(agent.history_tokens)
        self._sending = asyncio.Lock()

    def messages(self) -> list[Message]:
        """A copy of the history in OpenAI's shape, without the system prompt."""
        return self._transcript.messages()

    def reseed(self, messages: Iterable[Message]) -> None:
        """Replaces the history. A send that is under way is not added to the new one."""
        self._transcript.replace(messages)

    def draft(self, text: str) -> Draft:
        if not text.strip():
            raise KithError("The message is empty.")
        agent = self._agent
        return Draft(
            text,
            system=[{"role": "system", "content": agent.system_prompt}] if agent.system_prompt else [],
            transcript=self._transcript if agent.history else None,
            model=agent.model,
            tools=agent.tools,
            max_steps=agent.max_steps,
        )

    async def send(self, text: str) -> Reply:
        async with aclosing(self.stream(text)) as events:
            (reply,) = [event async for event in events if isinstance(event, Reply)]
        return reply

    async def stream(self, text: str) -> AsyncGenerator[Text | ToolUse | Reply]:
        """Ends with the Reply. If it is closed or cancelled early, history keeps the text that was yielded."""
        async with in_order(self._sending):
            draft = self.draft(text)
            draft.confirm()
            started = False
            try:
                async with aclosing(draft.events()) as events:
                    async for event in events:
                        started = True
                        yield event
            except BaseException:
                # A send that failed before anything happened can be tried again without a duplicate.
                if started:
                    draft.commit()
                raise
            reply = draft.commit()
        yield reply
