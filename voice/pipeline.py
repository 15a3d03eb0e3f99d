"""The one pipeline that every call runs through, whichever way it came in."""

import asyncio
import contextlib

from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.workers.runner import WorkerRunner

from voice.call import Call
from voice.engines.speech import Hearing
from voice.stages.listener import Listener
from voice.stages.responder import Responder
from voice.stages.transcriber import Transcriber
from voice.stages.turn_taker import TurnTaker
from voice.turns.machine import TurnMachine

_WIND_DOWN_SECONDS = 20


async def run_pipeline(call: Call, hearing: Hearing, machine: TurnMachine) -> None:
    """Returns when the call is over and all of it is stored."""
    stages = [
        Listener(call, hearing.detector(call.line.in_rate)),
        Transcriber(call, hearing),
        TurnTaker(call, machine),
        Responder(call),
    ]
    worker = PipelineWorker(
        Pipeline(stages),
        params=PipelineParams(audio_in_sample_rate=call.line.in_rate, audio_out_sample_rate=call.line.out_rate),
        enable_rtvi=False,
        enable_turn_tracking=False,
        idle_timeout_secs=None,
    )
    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)

    async def end_if_stuck() -> None:
        await call.line.ended.wait()
        await asyncio.sleep(_WIND_DOWN_SECONDS)
        await worker.cancel()

    watchdog = asyncio.create_task(end_if_stuck())
    try:
        await runner.run()
    finally:
        watchdog.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await watchdog
