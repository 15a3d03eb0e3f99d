import asyncio
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from companion.errors import KithError, first_line

T = TypeVar("T")

_BUSY_SECONDS = 15
_CONNECTIONS = 4


class Database:
    def __init__(self, engine: AsyncEngine) -> None:
        self._engine = engine
        self._under_way: set[asyncio.Task[Any]] = set()

    @classmethod
    async def open(cls, url: str) -> "Database":
        """Connects, and brings the schema up to date."""
        engine = create_async_engine(
            _sqlite_url(url),
            connect_args={"timeout": _BUSY_SECONDS},
            pool_size=_CONNECTIONS,
            max_overflow=0,
            hide_parameters=True,  # errors get logged, and parameters are people's words
        )
        sa.event.listen(engine.sync_engine, "connect", _configure)
        try:
            async with engine.begin() as connection:
                await connection.run_sync(_migrate)
        except (sa.exc.DBAPIError, CommandError) as error:
            await engine.dispose()
            newer = isinstance(error, CommandError)
            remedy = "It was written by a newer Kith: upgrade." if newer else "Check the file and its folder."
            raise KithError(f"Could not open {engine.url.database} ({first_line(error)}). {remedy}") from error
        return cls(engine)

    async def run(self, work: Callable[[AsyncConnection], Awaitable[T]]) -> T:
        """One transaction. It finishes even if the caller is cancelled, as happens at every hang-up."""

        async def transact() -> T:
            async with self._engine.begin() as connection:
                return await work(connection)

        task = asyncio.create_task(transact())
        self._under_way.add(task)
        task.add_done_callback(self._under_way.discard)
        return await asyncio.shield(task)

    async def rows(self, statement: sa.Executable) -> Sequence[sa.Row[*tuple[Any, ...]]]:
        result = await self.run(lambda connection: connection.execute(statement))
        return result.all() if result.returns_rows else []

    async def close(self) -> None:
        if self._under_way:
            await asyncio.wait(self._under_way, timeout=_BUSY_SECONDS)
        await self._engine.dispose()


def _sqlite_url(url: str) -> sa.URL:
    try:
        parsed = sa.make_url(url)
    except sa.exc.ArgumentError as error:
        raise KithError("KITH_DATABASE_URL is not a URL. Write it as sqlite:///path/to/kith.db.") from error
    if parsed.get_backend_name() != "sqlite" or parsed.database in (None, "", ":memory:"):
        raise KithError("This version of Kith stores in a SQLite file only. Unset KITH_DATABASE_URL, or name a file.")
    return parsed.set(drivername="sqlite+aiosqlite")


def _configure(connection: Any, _record: object) -> None:
    cursor = connection.cursor()
    for pragma in ("journal_mode=WAL", "foreign_keys=ON", "secure_delete=ON"):
        cursor.execute(f"PRAGMA {pragma}")
    cursor.close()


def _migrate(connection: sa.Connection) -> None:
    # The driver starts no transaction for DDL. Without one, a kill or a second process would leave half a schema.
    connection.exec_driver_sql("BEGIN IMMEDIATE")
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    command.upgrade(config, "head")
