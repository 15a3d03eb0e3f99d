import math
from datetime import timedelta

import pytest

from companion.memory.strength import formed, reinforced, strength_at
from kith.bench.year import simulated_year


def test_strength_falls_exponentially(clock):
    trace = formed("episodic", "I had soup.", clock())
    assert strength_at(trace, clock() + timedelta(days=trace.stability)) == pytest.approx(trace.strength / math.e)


def test_emotion_raises_the_first_strength_and_a_flashbulb_doubles_it(clock):
    texts = "I had soup.", "I'm not scared.", "I was scared.", "My father died."
    plain, denied, felt, flashbulb = (formed("episodic", text, clock()) for text in texts)
    assert plain.strength == denied.strength < felt.strength
    assert felt.intensity < 0.8 < flashbulb.intensity
    assert flashbulb.strength == pytest.approx(2 * (plain.strength + 0.2 * flashbulb.intensity))
    assert flashbulb.stability == pytest.approx(5 * plain.stability * (1 + flashbulb.intensity))


def test_use_does_more_for_a_fainter_trace(clock):
    trace = formed("episodic", "I had soup.", clock())
    soon, late = (reinforced(trace, clock() + timedelta(days=days)) for days in (1, 90))
    assert trace.stability < soon.stability < late.stability
    assert strength_at(late, late.used_at) == trace.strength


@pytest.mark.parametrize(("reply", "used"), [("The ones that you planted?", True), ("Good, tomatoes!", False)])
async def test_only_a_memory_that_the_reply_drew_on_is_reinforced(model, chat, tell, memory, clock, reply, used):
    await tell("I planted tomatoes in the garden.")
    [before] = await memory.search("planted", 1)
    clock.time += timedelta(days=20)
    model.will_say(reply)
    await chat("The tomatoes are ripe.")
    assert "planted" in model.last_prompt
    [after] = await memory.traces.get([before.id])
    assert (after.stability > before.stability) == used


async def test_after_a_year_the_name_and_the_great_day_stand_out_and_the_prompt_has_not_grown(database, embedder):
    name, emotional, ordinary, small_talk, first, last = (await simulated_year(database, embedder, 9)).values()
    assert (name, emotional) == (1, 1)
    assert ordinary > 1
    assert small_talk < 1
    assert last <= 1.1 * first
