import asyncio
import socket
from contextlib import aclosing
from dataclasses import replace

import pytest

from companion import ModelError, agent
from companion.llm.model import LiteLLM, load_litellm
from tests.fakes.model import Answer
from tests.fakes.provider import KEY

pytestmark = pytest.mark.virtual_time

HI = [{"role": "user", "content": "Hi"}]


@pytest.fixture
def llm(provider):
    return LiteLLM("openai/scripted", provider.url, KEY)


async def complaint_of(llm):
    with pytest.raises(ModelError) as raised:
        async for _ in llm.stream(HI):
            pass
    assert "\n" not in str(raised.value)
    assert llm.api_key[:10] not in str(raised.value)
    return str(raised.value)


async def stopped(model):
    async with asyncio.timeout(5):
        while model.streaming:
            await asyncio.sleep(0.01)
    return model.stopped_early


async def test_text_comes_in_pieces_and_then_as_a_whole_message(model, llm):
    model.will_say(["Grüß ", "dich ", "👋"])
    *pieces, step = [piece async for piece in llm.stream(HI)]
    assert pieces == ["Grüß ", "dich ", "👋"]
    assert step.message == {"role": "assistant", "content": "Grüß dich 👋"}


async def test_an_answer_with_no_words_is_an_empty_message(model, llm):
    model.will_say("")
    assert [step.message async for step in llm.stream(HI)] == [{"role": "assistant", "content": ""}]


async def test_parallel_tool_calls_are_put_together_from_their_fragments(model, llm):
    def double(number: int):
        return 2 * number

    model.will_say(Answer(tools=[("double", {"number": 2}), ("double", {"number": 21})]), "Four and forty-two.")
    reply = await agent(model=llm, tools=[double]).session().send("Double 2 and 21.")
    assert reply.text == "Four and forty-two."
    assert [message["content"] for message in model.requests[1][-2:]] == ["4", "42"]


async def test_closing_the_stream_stops_the_provider(model, llm):
    model.will_say(Answer("word " * 100, pace=1))
    async with aclosing(llm.stream(HI)) as stream:
        await anext(stream)
    assert await stopped(model) == 1


async def test_cancelling_before_the_first_word_stops_the_provider(model, llm):
    model.will_say(Answer("Late.", delay=50))
    sending = asyncio.create_task(agent(model=llm).session().send("Hi"))
    while not (model.streaming or sending.done()):
        await asyncio.sleep(0.01)
    sending.cancel()
    await asyncio.wait([sending])
    assert await stopped(model) == 1


async def test_a_wrong_key_is_named_and_not_shown(llm):
    assert "refused the API key" in await complaint_of(replace(llm, api_key="sk-wrong-key"))


async def test_an_unreachable_model_is_named_with_its_address():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"
        assert f"Could not reach openai/x at {url}" in await complaint_of(LiteLLM("openai/x", url, KEY))


@pytest.mark.parametrize(
    ("status", "cause"),
    [(403, "API key"), (404, "There is no model"), (429, "rate limit"), (500, "The server had an error")],
)
async def test_a_providers_refusal_is_one_line_with_its_cause(provider, llm, status, cause):
    provider.status = status
    assert cause in await complaint_of(llm)


async def test_a_model_name_with_no_provider_is_told_the_form(llm):
    assert "provider/name" in await complaint_of(replace(llm, name="scripted"))


@pytest.mark.parametrize("answer", [Answer("Late.", delay=50), Answer("Half done.", pace=50)])
async def test_a_model_that_stalls_is_given_up_on(model, llm, answer):
    model.will_say(answer)
    assert "was silent for 3 s" in await complaint_of(replace(llm, timeout_seconds=3))
    assert await stopped(model) == 1


async def test_a_slow_answer_is_not_cut_off_while_words_keep_coming(model, llm):
    model.will_say(Answer("One two three four.", pace=2))
    *_, step = [piece async for piece in replace(llm, timeout_seconds=3).stream(HI)]
    assert step.message["content"] == "One two three four."


async def test_a_stream_that_breaks_is_an_error_and_not_a_short_answer(model, llm):
    model.will_say(Answer("Half an", error=RuntimeError("The provider fell over.")))
    assert "openai/scripted" in await complaint_of(llm)


@pytest.mark.parametrize(
    ("status", "words", "cause"),
    [
        (429, "Too many connections for this api_key", "rate limit"),
        (400, f"{'x' * 189}{KEY}", "failed"),
    ],
    ids=["misleading words", "a key where the line is cut"],
)
async def test_a_providers_own_words_neither_mislead_nor_leak_the_key(llm, monkeypatch, status, words, cause):
    async def refuse(**_):
        error = RuntimeError(words)
        error.status_code = status
        raise error

    monkeypatch.setattr(await load_litellm(), "acompletion", refuse)
    assert cause in await complaint_of(llm)
