import asyncio
from datetime import timedelta

import pytest
import sqlalchemy as sa

from companion.store.schema import stream_tokens
from companion.store.stream_tokens import Admission, StreamTokens

ADMISSION = Admission("alice", "me")


@pytest.fixture
def tokens(database, clock):
    return StreamTokens(database, clock)


async def test_a_token_admits_once_however_many_try_it_together(tokens):
    token = await tokens.issue("CA1", ADMISSION)
    admitted = await asyncio.gather(*(tokens.redeem(token, "CA1") for _ in range(6)))
    assert [each for each in admitted if each] == [ADMISSION]


@pytest.mark.parametrize(("seconds", "admitted"), [(60, ADMISSION), (61, None)])
async def test_a_token_lasts_a_minute(tokens, clock, seconds, admitted):
    token = await tokens.issue("CA1", ADMISSION)
    clock.time += timedelta(seconds=seconds)
    assert await tokens.redeem(token, "CA1") == admitted


async def test_a_token_is_no_good_for_another_call(tokens):
    assert await tokens.redeem(await tokens.issue("CA1", ADMISSION), "CA2") is None


@pytest.mark.parametrize("guess", ["", "guess", "\ud83d"], ids=ascii)
async def test_a_wrong_token_admits_nobody_and_spoils_nothing(tokens, guess):
    token = await tokens.issue("CA1", ADMISSION)
    assert await tokens.redeem(guess, "CA1") is None
    assert await tokens.redeem(token, "CA1") == ADMISSION


async def test_the_store_holds_neither_the_token_itself_nor_expired_ones(tokens, database, clock):
    await tokens.issue("CA1", ADMISSION)
    clock.time += timedelta(minutes=2)
    token = await tokens.issue("CA2", ADMISSION)
    (row,) = await database.rows(sa.select(stream_tokens))
    assert row.call_id == "CA2"
    assert token not in row
