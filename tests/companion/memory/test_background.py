"""Reflection and consolidation, as leased jobs."""

import asyncio
import json
import re
from datetime import timedelta

import pytest

from companion import ModelError
from companion.memory.strength import formed
from companion.memory.worker import Worker
from companion.store.jobs import LEASE, lease_next
from companion.store.traces import Change
from tests.postgres import ON_BOTH

TENNIS = "I play tennis every Sunday."
SMALL_TALK = [
    *["Hi there.", "I'm fine, thanks.", "It's raining again.", "I had soup for lunch.", "I'm a bit tired."],
    *["I love this weather.", "How are you?", "I'm just watching telly.", "That's funny.", "I have no idea."],
    *["I'm going to the shops.", "My tea has gone cold.", "I like that.", "I slept badly.", "Not much, really."],
    *["I have to go soon.", "I think so too.", "We had a quiet day.", "I always say that.", "I'm hungry."],
    *["What a day!", "I take your point.", "I never know.", "I have a question.", "I see what you mean."],
]


def answer(*facts, type="semantic"):
    return json.dumps({"facts": [{"line": 1, "type": type, "fact": fact} for fact in facts]})


def credulous(remarks):
    """Takes everything for a lasting fact, as a small model does."""
    return answer(*re.findall(r'"([^"]*)"$', remarks, re.MULTILINE))


@pytest.fixture(autouse=True)
def _credulous(model):
    model.reflect = credulous


@ON_BOTH
async def test_the_end_of_a_call_is_reflected_on(call, say, later, memory, relationship):
    await say(TENNIS)
    await later(seconds=1)
    assert await memory.traces.facts() == []
    await call.end()
    await later(seconds=1)
    [fact] = await memory.traces.facts()
    assert (fact.said, fact.type, fact.sources) == (TENNIS, "semantic", [(await relationship.messages())[0].id])


async def test_twenty_messages_are_reflected_on_at_once(chat, later, facts):
    for number, text in enumerate([TENNIS, *SMALL_TALK[:9]], 1):
        await chat(text)
        await later(seconds=1)
        assert await facts() == [TENNIS] * (number == 10)


async def test_fifty_turns_of_small_talk_store_no_facts(chat, later, facts):
    for text in SMALL_TALK * 2:
        await chat(text)
    await later(days=1)
    assert await facts() == []


@pytest.mark.parametrize(
    ("reply", "said", "claimed", "kept"),
    [
        ("Go on.", TENNIS, "I play tennis with Beth every Sunday.", []),
        ("Go on.", "I never play golf.", "I play golf.", []),
        ("Go on.", "My sister keeps a boat.", "I keep a boat.", []),
        ("Your sister Beth is a nurse, isn't she?", "Hmm, lovely.", "My sister Beth is a nurse.", []),
        ("What does your sister Beth do?", "Nursing.", "My sister Beth does nursing.", []),
        ("What is your dog called?", "Biscuit.", "My dog is called Biscuit.", ["My dog is called Biscuit."]),
    ],
)
async def test_a_fact_is_kept_only_if_the_persons_own_words_support_it(
    model, chat, later, facts, reply, said, claimed, kept
):
    model.will_say(reply, "I see.")
    model.reflect = lambda _: answer(claimed)
    await chat("Hello.")
    await chat(said)
    await later(hours=1)
    assert await facts() == kept


async def test_a_reflected_fact_is_superseded_too(chat, later, facts):
    for text in (TENNIS, "I don't play tennis any more."):
        await chat(text)
        await later(hours=1)
    assert await facts() == ["I don't play tennis any more."]


def down(_):
    raise ModelError("It is down.")


@ON_BOTH
@pytest.mark.parametrize("fault", [down, lambda _: '{"facts": [{"line"', lambda _: answer(TENNIS, type="gossip")])
async def test_a_failed_or_malformed_answer_loses_nothing(model, chat, later, facts, fault):
    await chat(TENNIS)
    model.reflect = fault
    await later(hours=1)
    model.reflect = credulous
    await later(seconds=30)
    assert (len(model.reflections), await facts()) == (1, [])
    await later(minutes=1)
    assert await facts() == [TENNIS]


@ON_BOTH
async def test_one_worker_holds_a_job_and_another_takes_it_up_if_that_one_dies(database, chat, clock, later, facts):
    await chat(TENNIS)
    clock.time += timedelta(hours=1)
    leased = await asyncio.gather(*(lease_next(database, ["alice"], clock()) for _ in range(4)))
    assert sum(map(bool, leased)) == 1
    await later(minutes=1)
    assert await facts() == []
    await later(seconds=LEASE.seconds)
    assert await facts() == [TENNIS]


@pytest.mark.virtual_time
async def test_the_embedded_model_drops_its_reflection_for_a_turn_and_does_it_afterwards(
    alice, model, chat, clock, facts
):
    finished = []

    async def slowly(remarks):
        await asyncio.sleep(20)
        finished.append(len(model.reflections))
        return credulous(remarks)

    alice.small_model, model.reflect = True, slowly
    await chat(TENNIS)
    clock.time += timedelta(hours=1)
    working = asyncio.create_task(Worker({"alice": alice}).drain())
    await asyncio.sleep(5)
    await chat("Hello.")
    await working
    clock.time += timedelta(hours=1)
    await Worker({"alice": alice}).drain()
    assert (finished, await facts()) == ([2], [TENNIS])


async def test_what_is_forgotten_during_a_reflection_does_not_come_back(model, chat, later, facts):
    async def meanwhile(remarks):
        await chat("Forget that.")
        return credulous(remarks)

    await chat(TENNIS)
    model.reflect = meanwhile
    await later(hours=1)
    assert (len(model.reflections), await facts()) == (1, [])


@ON_BOTH
async def test_consolidation_merges_duplicates_and_sums_up_a_day(home, memory, chat, later, clock, facts):
    told = ["I own a red bicycle.", "i own a red bicycle.", "My locker is number 41.", "My locker is number 14."]
    await memory.apply(Change(added=[formed("semantic", text, clock(), sources=[text]) for text in told]))
    garden = [
        "The garden roses are blooming.",
        "The roses in the garden need pruning.",
        "Those garden roses smell sweet.",
    ]
    for text in [*garden, "The bus was late again."]:
        await chat(text)
    for _ in range(3):
        await later(hours=12)
    assert await facts() == told[1:]
    assert (await memory.traces.facts())[0].sources == told[:2]
    [summary] = await memory.traces.moments(1)
    assert sum(text in summary.said for text in garden) == 2
    assert summary.said in (home.wiki / "alice/me/log/2025-03-04.md").read_text()
