"""What the pipeline's stages have in common."""

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass
from typing import Any

from pipecat.frames.frames import CancelWorkerFrame, Frame, StartFrame, SystemFrame
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor

from voice.call import Call
from voice.reports import problem


@dataclass
class Signal(SystemFrame):
    """Carries a plain event, so that the classes that decide things know nothing of Pipecat."""

    event: object


class Stage(FrameProcessor):
    """Stages run in direct mode and `handle` never waits, so an event crosses the whole pipeline in one step."""

    def __init__(self, call: Call) -> None:
        super().__init__(enable_direct_mode=True)
        self.call = call
        self._owned: set[asyncio.Task[Any]] = set()

    async def handle(self, event: object) -> None:
        """An event from the stage before. By default it is passed on."""
        await self.send(event)

    async def handle_back(self, event: object) -> None:
        """An event from the stage after."""
        await self.send_back(event)

    def started(self) -> None:
        """Called once every stage can take events."""

    async def send(self, event: object) -> None:
        await self.push_frame(Signal(event))

    async def send_back(self, event: object) -> None:
        await self.push_frame(Signal(event), FrameDirection.UPSTREAM)

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """A task that ends with the call, and ends the call if it fails."""
        task = asyncio.create_task(work)
        self._owned.add(task)
        task.add_done_callback(self._reap)
        return task

    async def end_call(self) -> None:
        self.call.line.hang_up()
        await self.push_frame(CancelWorkerFrame(), FrameDirection.UPSTREAM)

    async def process_frame(self, frame: Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        if not isinstance(frame, Signal):
            await self.push_frame(frame, direction)
            if isinstance(frame, StartFrame):
                self.started()
            return
        try:
            await (self.handle if direction == FrameDirection.DOWNSTREAM else self.handle_back)(frame.event)
        except Exception as error:
            self._break_off(error)

    async def cleanup(self) -> None:
        for task in self._owned:
            task.cancel()
        await asyncio.gather(*self._owned, return_exceptions=True)
        await super().cleanup()  # type: ignore[no-untyped-call]

    def _reap(self, task: asyncio.Task[None]) -> None:
        self._owned.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._break_off(error)

    def _break_off(self, error: BaseException) -> None:
        self.call.watch(problem(error))
        self.call.line.hang_up()
