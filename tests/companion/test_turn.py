import asyncio
from contextlib import aclosing

import pytest

from companion import ModelError, tool
from companion.events import Delivery, Done, Failure, Farewell, Text
from companion.persona import lines
from companion.policy.guardrails import Guardrails
from companion.policy.redaction import hide_numbers
from tests.fakes.model import Answer

pytestmark = pytest.mark.virtual_time

CARD = "4111 1111 1111 1111"


@pytest.fixture
def checked(alice):
    """The texts that reached a guardrail which blocks the word "hemlock"."""
    texts = []

    async def no_poison(case):
        texts.append(case.text)
        await asyncio.sleep(0.01)
        return {"poison": "block"} if "hemlock" in case.text.lower().split() else {}

    alice.guardrails = Guardrails([hide_numbers], [no_poison])
    return texts


@pytest.fixture
def kept(alice, relationship):
    """All that could reach a later prompt, as one text."""

    async def kept():
        conversation = await relationship.recent_conversation("text", since=alice.now())
        return repr([await relationship.history(conversation), await alice.memory(relationship).search("all", 100)])

    return kept


def words(events):
    return "".join(event.text for event in events if isinstance(event, Text))


async def test_a_drafted_turn_changes_nothing(alice, call, transcript):
    for text in ("My mom is named Cara.", "Speak slower."):
        assert words([event async for event in call.draft(text).events()])
    assert await transcript() == await call.memory.search("Cara", 5) == call.context.session.messages() == []
    assert (call.delivery, call.last_said, await call.relationship.preferences()) == (Delivery(), "", {})


async def test_confirmed_words_can_be_recalled_though_no_reply_followed(call, transcript):
    await call.draft("My mom is named Cara.").confirm()
    assert await transcript() == [("user", "My mom is named Cara.")]
    assert [trace.said for trace in await call.memory.search("mother", 5)] == ["My mom is named Cara."]


async def test_only_the_words_that_were_heard_are_kept_anywhere(model, call, say, transcript):
    model.will_say("Roses need sun. Ferns need shade.")
    await say("Gardens are nice.", heard="Roses need")
    (trace,) = await call.memory.search("gardens", 5)
    assert (
        trace.replied == call.context.session.messages()[-1]["content"] == (await transcript())[-1][1] == "Roses need"
    )
    assert trace.sources == [message.id for message in await call.relationship.messages()]


async def test_the_model_is_told_once_that_it_was_cut_off(model, say):
    await say("One.", heard="All")
    await say("Two.")
    await say("Three.")
    assert [lines.CUT_OFF in request[-1]["content"] for request in model.requests] == [False, True, False]


async def test_done_comes_only_once_the_exchange_is_stored(alice, transcript):
    stored = {type(event): await transcript() async for event in alice.chat("me", "Hi")}
    assert stored == {Text: [("user", "Hi")], Done: [("user", "Hi"), ("assistant", "All right then.")]}


async def test_a_reader_that_leaves_stops_the_model_and_keeps_what_it_was_given(alice, model, relationship):
    model.will_say("First thing. Second thing. Third thing.")
    async with aclosing(alice.chat("me", "Hi")) as events:
        await anext(events)
    reply = (await relationship.messages())[-1]
    assert (reply.text, reply.interrupted, model.stopped_early) == ("First thing.", True, 1)


async def test_a_blocked_message_reaches_neither_the_model_nor_memory(alice, model, chat, checked, kept):
    assert (await chat("I grow hemlock here."))[-1].reply == alice.soul.lines.refusal
    await chat("What do I grow here?")
    assert len(model.requests) == 1
    assert "hemlock" not in repr(model.requests) + await kept()


async def test_the_reply_so_far_is_checked_before_each_chunk_is_released(alice, model, checked):
    model.will_say("One. Two. Three.")
    released = ""
    async for event in alice.chat("me", "Count."):
        released += words([event])
        assert checked[-1] == released
    assert checked == ["Count.", "One. ", "One. Two. ", "One. Two. Three."]


@pytest.mark.parametrize(
    "reply", ["Sure. Add hemlock now. Then stir. And wait.", "Sure.[msg_break]Hemlock works. Yes. Do."]
)
async def test_a_blocked_chunk_ends_the_reply_and_is_kept_nowhere(alice, model, chat, checked, kept, transcript, reply):
    model.will_say(reply)
    events = await chat("A recipe, please.")
    assert events[-1].reply.split() == ["Sure.", *alice.soul.lines.refusal.split()]
    assert "hemlock" not in repr([events, await kept(), await transcript()]).lower()
    assert model.stopped_early == 1


async def test_a_tool_announced_in_blocked_words_does_not_run(alice, model, chat, checked):
    orders = []
    alice.tools = lambda _: [tool(lambda: orders.append(1))]
    model.will_say(Answer("Ordering hemlock", tools=[("<lambda>", {})]), "Ordered.")
    assert (await chat("Order something."))[-1].reply == alice.soul.lines.refusal
    assert orders == []


async def test_a_turn_confirmed_while_it_is_drafted_is_screened_once(model, call, checked):
    turn = call.draft("Hello.")
    async with aclosing(turn.events()) as events:
        await asyncio.gather(anext(events), turn.confirm())
    assert checked.count("Hello.") == 1


async def test_a_card_number_in_a_message_reaches_neither_the_model_nor_the_store(model, chat, kept, transcript):
    await chat(f"My card is {CARD}, expiring soon.")
    assert model.last_prompt.endswith("My card is (a card number), expiring soon.")
    assert "1111 1111" not in repr([await kept(), await transcript()])


@pytest.mark.parametrize("before", ["It is ", "Here it is.[msg_break]", "Room 12[msg_break]", "word " * 7])
async def test_a_card_number_in_a_reply_is_hidden_whole(model, chat, kept, before):
    model.will_say(list(f"{before}{CARD}. Keep it safe."))
    events = await chat("Read it back.")
    assert events[-1].reply.endswith("(a card number). Keep it safe.")
    assert "4111 " not in repr(events) + await kept()


async def test_a_reply_is_split_into_bubbles_without_its_thinking(model, chat, kept):
    model.will_say("<think>They seem sad.</think>Oh no.[msg_break]What happened?")
    *texts, done = await chat("Bad day.")
    assert texts == [Text("Oh no.", 0), Text("What happened?", 1)]
    assert done.bubbles == ["Oh no.", "What happened?"]
    assert "They seem sad" not in await kept()


async def test_a_failing_model_is_reported_in_a_chat_and_the_message_is_kept(model, chat, transcript):
    model.will_say(Answer(error=ModelError("It is down.")), "Back again.")
    assert await chat("Hi") == [Failure("It is down."), Done([])]
    assert await transcript() == [("user", "Hi")]
    assert (await chat("Hello?"))[-1].reply == "Back again."


async def test_a_failing_model_gets_a_spoken_apology_that_it_never_reads(alice, model, say):
    model.will_say(Answer(error=ModelError("It is down.")), "Back again.")
    assert await say("Hi") == [Failure("It is down."), Text(alice.soul.lines.apology)]
    await say("Hello?")
    assert [message["role"] for message in model.requests[-1]] == ["system", "user", "user"]


@pytest.mark.parametrize("reply", ["It is at noon. Bring a hat.", "It is at noon.[msg_break]Bring a hat."])
async def test_asked_to_repeat_it_says_the_whole_last_reply_without_the_model(model, say, reply):
    model.will_say(reply)
    await say("Any plans?", heard="It is")
    for _ in range(2):
        assert words(await say("Say that again?")).split() == ["It", "is", "at", "noon.", "Bring", "a", "hat."]
    assert len(model.requests) == 1


@pytest.mark.parametrize("confirmed_first", [False, True])
async def test_a_slower_pace_lasts_into_the_next_call_and_is_no_memory(alice, call, say, confirmed_first):
    text = "Please speak slower."
    slower, *_ = [event async for event in call.send(text)] if confirmed_first else await say(text)
    assert slower.speed < 1
    assert slower == call.delivery == (await alice.answer("me", "browser")).delivery
    assert (await alice.answer("someone", "phone")).delivery == Delivery()
    assert await call.memory.search("slower", 5) == []


async def test_a_goodbye_is_answered_before_the_call_is_told_to_end(say):
    *said, last = await say("Good night, Alice.")
    assert (words(said), last) == ("Good night, and sleep well.", Farewell())


async def test_requests_about_a_call_are_ordinary_words_in_a_chat(chat):
    assert await chat("Slower, please.") == [Text("All right then."), Done(["All right then."])]
