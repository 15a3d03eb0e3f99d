import asyncio
from contextlib import aclosing

import pytest

from companion import KithError, ModelError, Text, agent
from tests.fakes.model import Answer

pytestmark = [pytest.mark.virtual_time, pytest.mark.usefixtures("no_leaked_tasks")]


@pytest.fixture
def session(model):
    return agent(instructions="Be brief.", model=model).session()


def contents(messages):
    return [message["content"] for message in messages]


async def test_a_stream_gives_the_pieces_and_then_the_reply(model, session):
    model.will_say(["Hel", "lo ", "there."])
    *pieces, reply = [event async for event in session.stream("Hi")]
    assert pieces == [Text("Hel"), Text("lo "), Text("there.")]
    assert reply.text == "Hello there."


async def test_closing_a_stream_stops_the_model_and_keeps_what_was_given(model, session):
    model.will_say("One two three four.")
    async with aclosing(session.stream("Count.")) as events:
        await anext(events)
        await anext(events)
    assert (model.streaming, model.stopped_early) == (0, 1)
    assert contents(session.messages()) == ["Count.", "One two"]


async def test_cancelling_a_send_stops_the_model_and_frees_the_session(model, session):
    model.will_say(Answer("One two three four.", pace=1), "Ready.")
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(session.send("Count."), 1.5)
    assert (model.streaming, model.stopped_early) == (0, 1)
    await session.send("Again?")
    assert contents(session.messages()) == ["Count.", "One two", "Again?", "Ready."]


async def test_a_send_that_failed_at_once_can_be_repeated_without_a_duplicate(model, session):
    model.will_say(Answer(error=ModelError("Down.")), "Hello.")
    with pytest.raises(ModelError):
        await session.send("Hi")
    await session.send("Hi")
    assert contents(session.messages()) == ["Hi", "Hello."]


@pytest.mark.parametrize("nothing", [[], [" ", "\n"]])
async def test_an_empty_answer_does_not_spoil_the_history(model, session, nothing):
    model.will_say(Answer(nothing), "Sorry.")
    await session.send("Hi")
    await session.send("Hello?")
    assert contents(session.messages()) == ["Hi", "Hello?", "Sorry."]


async def test_an_empty_message_is_refused_before_it_reaches_the_model(model, session):
    with pytest.raises(KithError, match="empty"):
        await session.send(" \n")
    assert session.messages() == []


async def test_sends_made_together_are_answered_in_order_each_seeing_the_last(model, session):
    model.will_say(Answer("A.", delay=0.3), Answer("B.", delay=0.1), "C.")
    await asyncio.gather(*map(session.send, "abc"))
    assert contents(model.requests[-1][1:]) == ["a", "A.", "b", "B.", "c"]


async def test_one_session_neither_waits_for_another_nor_sees_it(model):
    model.will_say(Answer("Slow.", delay=1), "Quick.")
    tutor = agent(model=model)
    slow = asyncio.create_task(tutor.session("a").send("From a"))
    await asyncio.sleep(0.1)
    await tutor.session("b").send("From b")
    assert not slow.done()
    await slow
    assert contents(model.requests[1]) == ["From b"]


async def test_each_prompt_starts_with_the_whole_of_the_one_before(model, session):
    for text in "abc":
        await session.send(text)
    first, second, third = model.requests
    assert (second[:2], third[:4]) == (first, second)


async def test_an_agent_without_history_starts_afresh_each_time(model):
    session = agent(model=model, history=False).session()
    await session.send("a")
    await session.send("b")
    assert contents(model.requests[-1]) == ["b"]
    assert session.messages() == []


async def test_changing_what_a_session_returned_does_not_change_its_history(session):
    reply = await session.send("Hi")
    reply.messages[0]["content"] = session.messages()[1]["content"] = "Changed"
    assert contents(session.messages()) == ["Hi", "All right then."]


async def test_a_send_under_way_is_not_added_to_a_reseeded_history(model, session):
    model.will_say(Answer("Late.", delay=1))
    sending = asyncio.create_task(session.send("Old"))
    await asyncio.sleep(0.1)
    session.reseed([{"role": "user", "content": "New"}])
    await sending
    assert contents(session.messages()) == ["New"]
