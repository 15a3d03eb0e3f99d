import asyncio
import threading

import pytest

from companion import KithError
from voice.scheduler import Priority, Scheduler


@pytest.fixture
async def busy():
    """A scheduler whose one worker is taken, and the function that frees it."""
    scheduler, free = Scheduler(1), threading.Event()
    blocking = asyncio.create_task(scheduler.run(lambda: free.wait(10), lambda: Priority.AHEAD))
    await asyncio.sleep(0)
    yield scheduler, free.set
    free.set()
    await blocking
    await scheduler.close()


async def queued(scheduler, done, **urgencies):
    def job(name):
        return scheduler.run(lambda: done.append(name), lambda: urgencies[name][0])

    tasks = {name: asyncio.create_task(job(name)) for name in urgencies}
    await asyncio.sleep(0)
    return tasks


async def test_the_most_urgent_work_goes_first_as_judged_when_a_worker_comes_free(busy):
    (scheduler, free), done, later = busy, [], [Priority.AHEAD]
    tasks = await queued(scheduler, done, idle=[Priority.BACKGROUND], later=later, first=[Priority.FIRST_AUDIO])
    later[0] = Priority.RUNNING_DRY
    free()
    await asyncio.gather(*tasks.values())
    assert done == ["later", "first", "idle"]


async def test_cancelled_work_never_runs(busy):
    (scheduler, free), done = busy, []
    tasks = await queued(scheduler, done, dropped=[Priority.FIRST_AUDIO], kept=[Priority.AHEAD])
    tasks["dropped"].cancel()
    free()
    await tasks["kept"]
    assert done == ["kept"]


async def test_a_failure_reaches_its_owner_and_frees_the_worker(busy):
    scheduler, free = busy
    free()
    with pytest.raises(ZeroDivisionError):
        await scheduler.run(lambda: 1 / 0, lambda: Priority.AHEAD)
    assert await scheduler.run(lambda: 7, lambda: Priority.AHEAD) == 7


async def test_the_queue_has_a_bound(busy):
    scheduler, free = busy
    tasks = await queued(scheduler, [], **{str(number): [Priority.AHEAD] for number in range(256)})
    with pytest.raises(KithError, match="piling up"):
        await scheduler.run(lambda: None, lambda: Priority.AHEAD)
    free()
    await asyncio.gather(*tasks.values())
