"""The agent loop. A reply is a draft until it is confirmed, and history gets only what was heard of it."""

import asyncio
import copy
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from dataclasses import dataclass

from companion.errors import KithError
from companion.events import Text, ToolUse
from companion.llm.model import LanguageModel, Message, Step
from companion.tools.tool import Tool, parse_arguments
from companion.transcript import Transcript

_CONFIRM_SECONDS = 120
# A tool that changes something is let finish, so that the transcript knows whether it happened.
_GRACE_SECONDS = 2
_NOT_RUN = "Cancelled: the person cut in before this ran."
_ABANDONED = "Cancelled: the person cut in while this ran. It may or may not have taken effect."


@dataclass(frozen=True)
class Reply:
    text: str
    messages: list[Message]
    interrupted: bool = False
    cached_tokens: int = 0


class Draft:
    """Made by `Session.draft`. It runs only while `events()` is read; to throw it away, close that and walk off."""

    def __init__(
        self,
        text: str,
        *,
        system: list[Message],
        transcript: Transcript | None,
        model: LanguageModel,
        tools: Mapping[str, Tool],
        max_steps: int,
    ) -> None:
        self._transcript, self._model, self._tools, self._max_steps = transcript, model, tools, max_steps
        self._epoch = transcript.epoch if transcript else 0
        self._before = system + (transcript.messages() if transcript else [])
        self._block: list[Message] = [{"role": "user", "content": text}]
        self._confirmed = asyncio.Event()
        self._finished = False
        self._cached_tokens = 0
        self._reply: Reply | None = None

    async def events(self) -> AsyncGenerator[Text | ToolUse]:
        for number in range(1, self._max_steps + 1):
            async with aclosing(self._step(may_call=number < self._max_steps)) as pieces:
                async for piece in pieces:
                    yield piece
            calls = self._block[-1].get("tool_calls", [])
            # Results stand in the transcript before the tools start, so no interruption leaves a call without one.
            results = [{"role": "tool", "tool_call_id": call["id"], "content": _NOT_RUN} for call in calls]
            self._block[-1:] = [_with_readable_calls(self._block[-1]), *results]
            for call, result in zip(calls, results, strict=True):
                yield ToolUse(call["function"]["name"], "called")
                await self._call(call["function"], result)
                yield ToolUse(call["function"]["name"], "finished")
            if not calls:
                break
        self._finished = True

    def confirm(self) -> None:
        """The person did finish speaking: tools with side effects may run."""
        self._confirmed.set()

    def commit(self, heard: str | None = None) -> Reply:
        """Adds the exchange to the session, with `heard` in place of the generated text where it is given."""
        if not self._confirmed.is_set():
            raise KithError("A draft must be confirmed before it is committed.")
        if self._reply is None:
            self._reply = self._as_heard(heard)
            if self._transcript and self._transcript.epoch == self._epoch:
                self._transcript.append(self._reply.messages)
        return self._reply

    async def _step(self, may_call: bool) -> AsyncGenerator[Text]:
        schemas = [tool.schema() for tool in self._tools.values()]
        options = {"tool_choice": "none"} if schemas and not may_call and self._max_steps > 1 else {}
        stream = self._model.stream(self._before + self._block, schemas, **options)
        gap = " " if self._generated() else ""
        self._block.append({"role": "assistant", "content": ""})
        async with aclosing(stream):
            async for piece in stream:
                if isinstance(piece, Step):
                    self._block[-1] = piece.message
                    self._cached_tokens += piece.cached_tokens
                else:
                    self._block[-1]["content"] += piece
                    yield Text(gap + piece)
                    gap = ""

    async def _call(self, function: Message, result: Message) -> None:
        tool = self._tools.get(function["name"])
        if tool is None:
            result["content"] = f"Error: there is no tool named {function['name']}."
            return
        if not tool.read_only:
            try:
                async with asyncio.timeout(_CONFIRM_SECONDS):
                    await self._confirmed.wait()
            except TimeoutError:
                raise KithError(f"{tool.name} did not run: its draft was not confirmed in time.") from None
        running = asyncio.create_task(tool.run(function["arguments"]))
        result["content"] = _ABANDONED
        try:
            await asyncio.wait([running])
        except asyncio.CancelledError:
            await asyncio.wait([running], timeout=0 if tool.read_only else _GRACE_SECONDS)
            raise
        finally:
            if running.done():
                result["content"] = running.result()
            else:
                running.cancel()
                await asyncio.wait([running], timeout=_GRACE_SECONDS)

    def _generated(self) -> str:
        return " ".join(step["content"] for step in self._block if step["role"] == "assistant" and step["content"])

    def _as_heard(self, heard: str | None) -> Reply:
        generated = self._generated()
        whole = heard is None or heard.split() == generated.split()
        block = [dict(message) for message in self._block]
        if heard is not None and not whole:
            block.append({"role": "assistant", "content": ""})
            *earlier, last = (message for message in block if message["role"] == "assistant")
            words = heard.split()
            for step in earlier:
                count = len(step["content"].split()) if step.get("tool_calls") else 0
                step["content"], words = " ".join(words[:count]), words[count:]
            last["content"] = " ".join(words)
        block = [message for message in block if message["role"] != "assistant" or _says_something(message)]
        text = generated if heard is None else heard
        return Reply(text, block, not (whole and self._finished), self._cached_tokens)


def _with_readable_calls(message: Message) -> Message:
    """Providers parse the arguments in a history, so one garbled call would fail every later request."""
    message = copy.deepcopy(message)
    for call in message.get("tool_calls", []):
        if parse_arguments(call["function"]["arguments"]) is None:
            call["function"]["arguments"] = "{}"
    return message


def _says_something(message: Message) -> bool:
    """Providers reject an empty assistant message."""
    return bool(message["content"].strip() or message.get("tool_calls"))
