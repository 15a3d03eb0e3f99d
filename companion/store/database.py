import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from alembic.util import CommandError
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine

from companion.errors import KithError, StoreError
from companion.store.copying import copy_to
from companion.store.engines import BUSY_SECONDS, cause_of, engine_for, is_an_outage, use_vectors
from companion.store.migrating import migrate, revision_of, revisions
from companion.store.schema import metadata

log = logging.getLogger(__name__)

T = TypeVar("T")

_OPENING_ATTEMPTS = 3
# Longer than SQLite waits for its lock, which is the clearer error.
_CONNECTING_SECONDS = BUSY_SECONDS + 5


class Database:
    def __init__(self, engine: AsyncEngine, earlier_copy: Path) -> None:
        self._engine, self._earlier_copy = engine, earlier_copy
        self._is_sqlite = engine.dialect.name == "sqlite"
        self._under_way: set[asyncio.Task[Any]] = set()

    @classmethod
    async def open(cls, url: str, folder: Path | None = None) -> "Database":
        """Connects, and brings the schema up to date. First it makes a copy, in `folder` or beside SQLite's file."""
        engine = engine_for(url)
        file = Path(engine.url.database or "")
        beside = file.parent if engine.dialect.name == "sqlite" else Path(".kith")
        earlier_copy = (folder or beside) / f"before-upgrade-{file.stem}.db"
        try:
            await _upgrade(engine, url, earlier_copy)
        except Exception as error:  # asyncpg's errors on connecting come unwrapped
            await engine.dispose()
            if isinstance(error, KithError):
                raise KithError(f"{error} It is upgraded only once {earlier_copy} has been written.") from error
            cause = cause_of(error, engine)
            raise KithError(f"Could not open {engine.url.database} ({cause}). {_remedy(engine, error)}") from error
        await use_vectors(engine)
        return cls(engine, earlier_copy)

    def insert(self, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
        """One that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
        return sqlite.insert(table) if self._is_sqlite else postgresql.insert(table)

    async def run(self, work: Callable[[AsyncConnection], Awaitable[T]]) -> T:
        """One transaction. It finishes even if the caller is cancelled, as happens at every hang-up."""

        async def transact() -> T:
            try:
                async with asyncio.timeout(_CONNECTING_SECONDS) as waiting, self._engine.begin() as connection:
                    waiting.reschedule(None)
                    return await work(connection)
            except Exception as error:
                if not is_an_outage(error):
                    raise
                cause = cause_of(error, self._engine)
                raise StoreError(f"Sorry, Kith cannot use its database just now ({cause}). Try again soon.") from error

        task = asyncio.create_task(transact())
        self._under_way.add(task)
        task.add_done_callback(self._under_way.discard)
        return await asyncio.shield(task)

    async def rows(self, statement: sa.Executable, **values: Any) -> Sequence[sa.Row[*tuple[Any, ...]]]:
        result = await self.run(lambda connection: connection.execute(statement, values or None))
        return result.all() if result.returns_rows else []

    async def scrub(self, *, rewrite: bool) -> None:
        """Takes deleted text out of SQLite's write-ahead log.

        `rewrite` also makes the tables' files anew, and deletes the copy from before the last upgrade.
        """
        async with self._engine.connect() as connection:
            await connection.execution_options(isolation_level="AUTOCOMMIT")
            if rewrite:
                await asyncio.to_thread(self._earlier_copy.unlink, missing_ok=True)
                tables = ", ".join(metadata.tables)
                await connection.exec_driver_sql("VACUUM" if self._is_sqlite else f"VACUUM FULL {tables}")
            if self._is_sqlite and (await connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")).scalar():
                raise KithError("It is deleted, but another program is reading the database, so its log has a copy.")

    async def close(self) -> None:
        if self._under_way:
            await asyncio.wait(self._under_way, timeout=BUSY_SECONDS)
        await self._engine.dispose()


async def open_beside_the_program(url: str | None, folder: Path = Path(".kith")) -> Database:
    """For a library program, which may name no database."""
    if not url:
        await asyncio.to_thread(folder.mkdir, mode=0o700, exist_ok=True)
    return await Database.open(url or f"sqlite:///{folder}/agents.db")


async def _upgrade(engine: AsyncEngine, url: str, earlier_copy: Path) -> None:
    """SQLite does not wait for its lock while it turns a new file's write-ahead log on, so that is tried again."""
    for attempts_left in reversed(range(_OPENING_ATTEMPTS)):
        try:
            async with engine.connect() as connection:
                revision = await connection.run_sync(revision_of)
            if revision == revisions()[0]:
                return
            if revision in revisions():
                await copy_to(earlier_copy, url)
                log.info("The database is being upgraded. %s has it as it was.", earlier_copy)
            async with engine.begin() as connection:
                await connection.run_sync(migrate)
            return
        except sa.exc.OperationalError as error:
            if not attempts_left or "locked" not in str(error.orig):
                raise
            await asyncio.sleep(0.1)


def _remedy(engine: AsyncEngine, error: Exception) -> str:
    if isinstance(error, CommandError):
        return "It was written by a newer Kith: upgrade."
    if engine.dialect.name == "sqlite":
        return "Check the file and its folder."
    if "vector" in str(error):
        return "Install pgvector on the server, and have its owner run CREATE EXTENSION vector."
    return "Check that the server is running, and KITH_DATABASE_URL."
