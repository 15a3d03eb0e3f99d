"""A real PostgreSQL server, named by TEST_POSTGRES_URL. Each test process keeps a database of its own on it."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import asyncpg
import pytest
import sqlalchemy as sa

# Not for tests in virtual time, whose clock would run on while the server works.
ON_BOTH = pytest.mark.parametrize("database_url", ["sqlite", "postgresql"], indirect=True)


def empty_database():
    if not os.environ.get("TEST_POSTGRES_URL"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("No PostgreSQL server: set TEST_POSTGRES_URL.")
    url = _own_database()
    _execute(url, "DO $$ BEGIN DELETE FROM people; EXCEPTION WHEN undefined_table THEN END $$")
    return url


@cache
def _own_database():
    server, name = os.environ["TEST_POSTGRES_URL"], f"kith_test_{os.environ.get('PYTEST_XDIST_WORKER', 'main')}"
    _execute(server, f"DROP DATABASE IF EXISTS {name}")
    _execute(server, f"CREATE DATABASE {name}")
    return sa.make_url(server).set(database=name).render_as_string(hide_password=False)


def _execute(url, statement):
    async def execute():
        connection = await asyncpg.connect(url)
        await connection.execute(statement)
        await connection.close()

    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, execute()).result()
