"""An event loop whose clock jumps over idle time, and stands still while a thread works for it."""

import asyncio
import functools
import selectors

import aiosqlite

_LONGEST_JUMP = 0.05


class VirtualLoop(asyncio.SelectorEventLoop):
    """Real sockets and real models work on it, and take no time. With `virtual` off, it is an ordinary loop."""

    def __init__(self, virtual):
        self.virtual = virtual
        self.working = 0
        self._now = 0.0
        super().__init__(_Selector(self))

    def time(self):
        return self._now if self.virtual else super().time()

    def advance(self, seconds):
        self._now += seconds

    def run_in_executor(self, executor, func, *args):
        future = super().run_in_executor(executor, func, *args)
        self.working += 1
        future.add_done_callback(self.work_done)
        return future

    def work_done(self, _=None):
        self.working -= 1


class _Selector(selectors.DefaultSelector):
    def __init__(self, loop):
        super().__init__()
        self._loop = loop

    def select(self, timeout=None):
        if not self._loop.virtual or timeout is None or timeout <= 0:
            return super().select(timeout)
        if self._loop.working:
            return super().select(1)
        events = super().select(0 if timeout <= _LONGEST_JUMP else 0.0002)
        if not events:
            self._loop.advance(min(timeout, _LONGEST_JUMP))
        return events


def count_database_work():
    """aiosqlite has threads of its own."""

    def counted(method):
        @functools.wraps(method)
        async def wrapper(*args, **kwargs):
            loop = asyncio.get_running_loop()
            if not isinstance(loop, VirtualLoop):
                return await method(*args, **kwargs)
            loop.working += 1
            try:
                return await method(*args, **kwargs)
            finally:
                loop.work_done()

        return wrapper

    for name in ("_execute", "_connect", "close"):
        setattr(aiosqlite.Connection, name, counted(getattr(aiosqlite.Connection, name)))
