import asyncio
from collections.abc import AsyncIterator
from itertools import count

from voice.audio import FRAME_SECONDS


async def frame_ticks() -> AsyncIterator[int]:
    """One every 20 ms. It catches up after a delay, so it never drifts."""
    loop = asyncio.get_running_loop()
    start = loop.time()
    for tick in count():
        await asyncio.sleep(start + tick * FRAME_SECONDS - loop.time())
        yield tick
