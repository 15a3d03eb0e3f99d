import asyncio
from contextlib import asynccontextmanager

import pytest

from companion.store.relationship import Relationship
from telephony.callers import DIALLED_BY
from telephony.simulator.dialler import Dialler
from tests.fakes.speech import plain


@pytest.fixture
def ring(server, home):
    """A call whose greeting is over."""

    @asynccontextmanager
    async def ring(caller=f"{DIALLED_BY}me"):
        async with Dialler(server, home.signer, home.settings.public_url).ring(caller) as phone:
            assert await phone.reply_begins(5)
            await phone.falls_quiet(0.8)
            yield phone
        await asyncio.sleep(0.5)

    return ring


@pytest.fixture
def transcript(database):
    """What is stored after the greeting, in lower case and with no punctuation."""

    async def transcript(person="me"):
        relationship = await Relationship.find(database, "alice", person)
        return [plain(each.text) for each in (await relationship.messages())[1:]]

    return transcript
