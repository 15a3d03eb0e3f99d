import asyncio
import json

import pytest

from telephony.line import TwilioLine
from telephony.simulator.playback import Playback
from voice.audio import NARROWBAND, silence

pytestmark = pytest.mark.virtual_time

SECOND = silence(1, NARROWBAND)


async def sent(line):
    frames = []
    with pytest.raises(TimeoutError):  # noqa: PT012
        while True:
            frames.append(await asyncio.wait_for(line.outgoing(), 0.001))
    return frames


async def marks_sent(line):
    return [each["mark"]["name"] for each in map(json.loads, await sent(line)) if each["event"] == "mark"]


@pytest.fixture
async def line():
    line = TwilioLine("MZ1")
    line.play(SECOND)
    return line


async def test_all_that_it_sends_is_within_twilios_rules(line):
    twilio = Playback("MZ1")
    for frame in await sent(line):
        twilio.receive(frame, 0)
    twilio.play(NARROWBAND - 1, 0)
    assert len(twilio.due_marks()) == 4
    line.clear()
    assert [twilio.receive(frame, 0) for frame in await sent(line)] == [["5"]]


async def test_audio_counts_as_played_only_up_to_the_next_mark(line):
    marks = await marks_sent(line)
    await asyncio.sleep(1.5)
    assert line.unplayed() == pytest.approx(0.8 * NARROWBAND, abs=1)
    line.marked(marks[-1])
    assert line.unplayed() == 0


async def test_marks_that_a_clear_returns_do_not_count_for_later_audio(line):
    stale = await marks_sent(line)
    line.clear()
    line.play(SECOND)
    for name in stale:
        line.marked(name)
    assert line.unplayed() == NARROWBAND


async def test_a_clear_overtakes_audio_that_is_not_yet_sent(line):
    line.clear()
    assert [json.loads(frame)["event"] for frame in await sent(line)] == ["clear"]


async def test_the_clock_takes_over_where_marks_never_come(line):
    await asyncio.sleep(3)
    line.unplayed()
    assert line.unplayed() == 0


async def test_nothing_plays_after_a_hang_up(line):
    line.hang_up()
    await asyncio.sleep(5)
    line.hang_up()
    assert line.unplayed() == NARROWBAND
