import asyncio
from dataclasses import replace
from datetime import timedelta
from itertools import pairwise

import pytest

from companion import KithError, tool
from companion.companion import MAX_MESSAGE_CHARACTERS
from companion.events import ToolUse
from companion.persona import lines
from tests.fakes.model import Answer

pytestmark = pytest.mark.virtual_time


@pytest.mark.parametrize("way", ["chat", "say"])
@pytest.mark.parametrize("small_model", [False, True])
async def test_the_prompt_only_grows_at_its_end(alice, model, clock, chat, say, way, small_model):
    alice.small_model = small_model
    model.will_say("Lovely.[msg_break]Go on.", "<think>Hm.</think>I see.")
    for text in ("My mom is named Cara.", "What time is it?", "My mom rang.", "Thanks."):
        await {"chat": chat, "say": say}[way](text)
        clock.time += timedelta(minutes=7)
    assert [len(request) for request in model.requests] == [2, 4, 6, 8]
    for before, after in pairwise(model.requests):
        assert after[: len(before)] == before


async def test_the_system_prompt_holds_the_soul_and_suits_the_channel(alice, model, chat, say):
    await chat("Hi")
    await say("Hi")
    written, spoken = (request[0]["content"] for request in model.requests)
    for part in ("You are Alice.", alice.soul.character, *alice.soul.hard_limits, *alice.soul.traits.directives()):
        assert written.count(part) == spoken.count(part) == 1
    assert (lines.SPOKEN in spoken, lines.SPOKEN in written) == (True, False)


async def test_warming_reads_the_same_system_prompt_as_the_call(alice, model, say):
    await alice.warm(spoken=True)
    await say("Hello.")
    assert model.requests[0][0] == model.requests[1][0]


@pytest.mark.parametrize(("hours", "messages"), [(5, 4), (7, 2)])
async def test_a_chat_goes_on_from_the_store_unless_it_has_lapsed(model, clock, chat, hours, messages):
    await chat("One.")
    clock.time += timedelta(hours=hours)
    await chat("Two.")
    assert len(model.requests[-1]) == messages


async def test_messages_written_together_are_answered_one_at_a_time(model, chat, transcript):
    model.will_say(Answer("First.", delay=1), "Second.")
    await asyncio.gather(chat("One."), chat("Two."))
    assert [role for role, _ in await transcript()] == ["user", "assistant", "user", "assistant"]
    assert model.requests[1][2]["content"] == "First."


@pytest.mark.parametrize("text", ["", " \n", "a" * (MAX_MESSAGE_CHARACTERS + 1)], ids=["empty", "blank", "long"])
async def test_an_empty_or_overlong_message_is_refused_and_not_stored(chat, transcript, text):
    with pytest.raises(KithError, match="The message is"):
        await chat(text)
    assert await transcript() == []


async def test_half_a_surrogate_pair_does_not_lose_the_message(chat, transcript):
    await chat("Hi \ud83d there")
    assert (await transcript())[0] == ("user", "Hi ? there")


async def test_a_tool_is_bound_to_the_person_and_its_call_outlives_the_message(alice, model, chat, relationship):
    def tools(of):
        def whose():
            return of.id

        return [tool(whose)]

    alice.tools = tools
    await chat("Hi", person="someone")
    model.will_say(Answer(tools=[("whose", {})]), "Yours.")
    assert ToolUse("whose", "finished") in await chat("Whose is it?")
    await chat("Thanks.")
    assert [each["content"] for each in model.requests[-1] if each["role"] == "tool"] == [str(relationship.id)]


async def test_a_fixed_line_is_stored_as_heard_and_the_model_is_told_of_it(model, call, say, transcript):
    await call.said("Hi, it's Alice.", "Hi, it's", interrupted=True)
    await call.said("Unheard.", "", interrupted=True)
    await call.said("Are you still there?", "Are you still there?", interrupted=False)
    await say("Yes.")
    assert [text for _, text in await transcript()][:3] == ["Hi, it's", "Are you still there?", "Yes."]
    assert "Are you still there?" in model.last_prompt


async def test_a_call_expects_the_companions_name_and_those_it_has_been_told(call, chat):
    await chat("I told Alice about Mary Jane.")
    await chat("My friend is Bruno.", person="someone")
    assert await call.names() == ["Alice", "Mary Jane"]


async def test_another_companion_knows_nothing_of_the_person(alice, model, chat):
    await chat("My mom is named Cara.")
    bob = replace(alice, soul=replace(alice.soul, slug="bob", name="Bob"))
    async for _ in bob.chat("me", "What is my mom's name?"):
        pass
    assert "Cara" not in repr(model.requests[-1])
