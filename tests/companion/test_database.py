import asyncio
import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from companion import KithError
from companion.store import schema
from companion.store.database import Database


def shape(connection):
    """What Alembic's comparison leaves out."""
    inspector = sa.inspect(connection)
    written = dict(connection.exec_driver_sql("SELECT name, sql FROM sqlite_master").all())
    return {
        table: (
            inspector.get_pk_constraint(table),
            sorted(key["column_names"] for key in inspector.get_unique_constraints(table)),
            "AUTOINCREMENT" in written[table],
        )
        for table in schema.metadata.tables
    }


async def test_the_migrations_give_exactly_the_schema(database):
    def differences(connection):
        options = {"include_name": lambda name, *_: not (name or "").startswith("trace_words")}
        return compare_metadata(MigrationContext.configure(connection, opts=options), schema.metadata)

    assert await database.run(lambda connection: connection.run_sync(differences)) == []
    engine = sa.create_engine("sqlite://")
    with engine.begin() as declared:
        schema.metadata.create_all(declared)
        assert await database.run(lambda connection: connection.run_sync(shape)) == shape(declared)
    engine.dispose()


async def test_a_new_file_may_be_opened_several_times_at_once(tmp_path):
    for database in await asyncio.gather(*(Database.open(f"sqlite:///{tmp_path}/new.db") for _ in range(3))):
        assert await database.rows(sa.select(schema.people)) == []
        await database.close()


async def test_a_transaction_finishes_though_its_caller_is_cancelled(database, clock):
    started, cancelled = asyncio.Event(), asyncio.Event()

    async def add(connection):
        started.set()
        await cancelled.wait()
        await connection.execute(schema.people.insert().values(handle="cara", created_at=clock()))

    caller = asyncio.create_task(database.run(add))
    await started.wait()
    caller.cancel()
    cancelled.set()
    await database.close()
    assert [row.handle for row in await database.rows(sa.select(schema.people))] == ["cara"]


async def test_a_failed_transaction_leaves_nothing_and_its_error_holds_no_words(database, clock):
    async def add_twice(connection):
        for _ in range(2):
            await connection.execute(schema.people.insert().values(handle="cara", created_at=clock()))

    with pytest.raises(sa.exc.IntegrityError) as raised:
        await database.run(add_twice)
    assert "cara" not in str(raised.value)
    assert await database.rows(sa.select(schema.people)) == []


@pytest.mark.parametrize(
    ("url", "remedy"),
    [
        ("kith.db", "is not a URL"),
        ("sqlite://", "name a file"),
        ("mysql://127.0.0.1/kith", "SQLite file only"),
        ("sqlite:///missing/kith.db", "Check the file and its folder"),
        ("sqlite:///letter.txt", "Check the file and its folder"),
        ("sqlite:///newer.db", "newer Kith"),
    ],
)
async def test_a_database_that_cannot_be_used_gets_one_line_with_the_remedy(tmp_path, url, remedy):
    (tmp_path / "letter.txt").write_text("Dear Cara, " * 100)
    with closing(sqlite3.connect(tmp_path / "newer.db")) as newer:
        newer.executescript("CREATE TABLE alembic_version AS SELECT '999' AS version_num")
    with pytest.raises(KithError, match=rf"\A.*{remedy}.*\Z"):
        await Database.open(url)
