import subprocess
import sys

import pytest

from companion import KithError, agent
from tests.fakes.provider import KEY


async def test_a_tutor_answers_through_litellm_and_keeps_the_exchange(model, provider):
    model.will_say("A function that calls itself.")
    tutor = agent(
        instructions="Teach patiently.",
        personality={"openness": 0.9},
        model="openai/scripted",
        api_base=provider.url,
        api_key=KEY,
    )
    session = tutor.session("student-1")

    reply = await session.send("What is recursion?")

    assert (reply.text, reply.interrupted) == ("A function that calls itself.", False)
    assert session.messages() == [
        {"role": "user", "content": "What is recursion?"},
        {"role": "assistant", "content": "A function that calls itself."},
    ]
    assert model.requests[0][0]["content"].startswith("Teach patiently.\n\nBe very inventive")


async def test_an_agent_with_no_instructions_sends_no_system_message(model):
    await agent(model=model).session().send("Hi")
    assert model.requests == [[{"role": "user", "content": "Hi"}]]


def test_a_name_always_gives_the_same_session_and_no_name_a_new_one(model):
    tutor = agent(model=model)
    assert tutor.session("a") is tutor.session("a")
    assert tutor.session("a") is not tutor.session("b")
    assert tutor.session() is not tutor.session()


@pytest.mark.parametrize(
    ("given", "chosen"),
    [
        ({"model": "ollama_chat/llama3.2"}, "ollama_chat/llama3.2"),
        ({"model": "x", "provider": "openai"}, "openai/x"),
        ({"model": "openai/x", "provider": "openai"}, "openai/x"),
        ({"provider": "Anthropic"}, "anthropic/"),
        ({}, "groq/"),
    ],
)
def test_the_model_is_the_one_named_or_else_that_of_a_provider_with_a_key(monkeypatch, given, chosen):
    monkeypatch.setenv("OPENAI_API_KEY", " ")
    monkeypatch.setenv("GROQ_API_KEY", "key")
    assert agent(**given).model.name.startswith(chosen)


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({}, "needs a model"),
        ({"provider": "nobody"}, "'nobody' has no default model"),
        ({"model": "openai/x", "max_steps": 0}, "max_steps"),
        ({"model": "openai/x", "personality": {"openness": 2}}, "openness"),
        ({"model": "openai/x", "tools": [lambda: 1, lambda: 2]}, "same name"),
    ],
)
def test_an_agent_that_cannot_work_is_refused_when_it_is_made(given, complaint):
    with pytest.raises(KithError, match=complaint):
        agent(**given)


def test_printing_an_agent_does_not_show_its_key():
    assert KEY not in repr(agent(model="openai/x", api_key=KEY))


def test_importing_the_library_loads_no_model_runtime_or_database():
    code = "import sys, companion; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"litellm", "onnxruntime", "sqlalchemy"}.intersection(loaded)
