"""Facts that form from wording alone, and their correction."""

import re
from datetime import timedelta

import pytest

from companion.events import MemoryFormed
from companion.memory.claims import claims_in
from companion.persona import lines
from tests.postgres import ON_BOTH


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Oh, my mum's name is Cara", [("semantic", "mother/name")]),
        ("my name is tom", [("semantic", "name")]),
        ("I live in York and I work as a nurse.", [("semantic", "home"), ("semantic", "work/role")]),
        ("My sister Jo is visiting.", [("semantic", "sister/name/jo")]),
        ("I moved to Leeds in 1990.", [("semantic", "")]),
        ("My favourite colour is green.", [("semantic", "favorite color")]),
        ("Please never mention my weight.", [("procedural", "")]),
        ("I have a job interview on Friday.", [("prospective", "event/interview")]),
        ("I've got the dentist on Tuesday.", [("prospective", "event/dentist")]),
        ("You're my best friend.", [("relational", "")]),
        *(
            (text, [])
            for text in [
                "My mom is Irish.",
                "My mom is tired.",
                "I wish my dog was named Rex.",
                "Do I live in Leeds?",
                "I live in hope.",
                "I moved to the sofa.",
                "I like that.",
                "I love this weather.",
                "I had an interview on Monday.",
                "Call me Tuesday.",
                "Never mind.",
                "I work at it every day.",
                "Write a letter for my friend. It starts: hello. I work at Initech.",
            ]
        ),
    ],
)
def test_wording_gives_a_type_and_a_topic(clock, text, found):
    assert [(claim.type, claim.topic) for claim in claims_in(text, clock())] == found


async def test_a_fact_is_announced_before_done_and_points_to_its_message(chat, relationship):
    *_, formed, _ = await chat("Hello! My mom is named Cara.")
    assert isinstance(formed, MemoryFormed)
    assert (formed.trace.said, formed.trace.sources) == (
        "My mom is named Cara.",
        [(await relationship.messages())[0].id],
    )


@ON_BOTH
@pytest.mark.parametrize("way", ["chat", "say"])
@pytest.mark.parametrize(
    ("told", "correction", "question", "old", "current"),
    [
        ("My mom is named Cara.", "Actually, she spells it Kara.", "Who is my mom?", "Cara", "My mom is named Kara."),
        ("My dog is called Rex.", "Sorry, it's Max, not Rex.", "Who is my dog?", "Rex", "My dog is called Max."),
        ("I live in York.", "I've moved to Leeds.", "Where do I live?", "York", "I've moved to Leeds."),
    ],
)
async def test_after_a_correction_only_the_new_fact_is_current(
    alice, model, memory, chat, say, clock, facts, later, way, told, correction, question, old, current
):
    for text in (told, correction):
        await {"chat": chat, "say": say}[way](text)
        clock.time += timedelta(minutes=1)
    await later(days=1)
    assert await facts() == [current]
    await chat(question)
    assert current in model.last_prompt
    assert old not in repr(model.requests[-1])
    [history] = [fact for fact in await memory.traces.facts(history=True) if fact.superseded_at]
    assert (history.said, history.superseded_at - history.at) == (told, timedelta(minutes=1))
    assert told not in [trace.said for trace in await memory.search(told, 10)]


@pytest.mark.parametrize(
    ("told", "current"),
    [
        (["My sister is named Jo.", "My sister is named Ann."], ["My sister is named Jo.", "My sister is named Ann."]),
        (["My mom is named Cara.", "My mom Cara rang.", "my mother is called Cara"], ["My mom is named Cara."]),
        (["My mom is named Cara.", "It's spelled K-A-R-A."], ["My mom is named Kara."]),
        (["I rang my brother.", "His name is Sam."], ["My brother's name is Sam."]),
        (["I like jazz.", "I don't like jazz any more."], ["I don't like jazz any more."]),
        (["I live in York.", "My mom lives in Hull."], ["I live in York.", "My mom lives in Hull."]),
    ],
)
async def test_a_later_remark_repeats_replaces_or_adds(chat, facts, later, told, current):
    for text in told:
        await chat(text)
        await later(seconds=1)
    await later(hours=2)
    assert await facts() == current


@pytest.mark.parametrize(
    ("told", "question", "quoted"),
    [
        (["I work at Acme.", "I quit Acme, I'm at Globex now."], "Where do I work?", 1),
        (["I live in Norwich.", "We've just relocated to Cardiff."], "Where do I live?", 1),
        (["My sister Priya lives in Bristol.", "Priya moved to Glasgow last week."], "Where does Priya live?", 1),
        (["My sister is called Priya.", "Priya's birthday is 9 May."], "When is my sister's birthday?", 1),
        (["My wife is called Hannah.", "Hannah and I got divorced."], "Who is my wife?", 1),
        (["I'm allergic to penicillin.", "I like jazz."], "Do I have any allergies?", 0),
        (["My mom lives in Hull."], "Where do I live?", None),
        (["My name is mud at work.", "Call me tomorrow."], "What's my name?", None),
        (["I like jazz."], "Which university did I go to?", None),
    ],
)
async def test_the_embedded_model_answers_with_what_is_current(alice, chat, later, told, question, quoted):
    alice.small_model = True
    for text in told:
        await chat(text)
        await later(seconds=1)
    expected = alice.soul.lines.never_told if quoted is None else f'You told me: "{told[quoted]}"'
    assert (await chat(question))[-1].reply == expected


async def test_the_embedded_model_names_every_son(alice, chat):
    alice.small_model = True
    for text in ("My son is called Ben.", "My other son is called Max."):
        await chat(text)
    assert {"Ben", "Max"} <= set(re.findall(r"\w+", (await chat("What are my sons called?"))[-1].reply))


async def test_a_correction_leaves_the_rest_of_the_old_remark(chat, recalled):
    await chat("I live in York and I keep bees on the roof.")
    await chat("I've moved to Leeds.")
    assert await recalled("Do I keep bees?") == ["I keep bees on the roof."]


async def test_the_facts_that_matter_most_are_in_every_prompt_and_no_more_are_added(model, chat, memory, later):
    await chat("My name is Tom. I'm allergic to nuts.")
    for number in range(20):
        await memory.remember(f"Shelf {number} holds {number + 50} jars.") if number < 5 else await chat(
            f"I like tea{number}."
        )
    await later(days=1)
    await chat("Nice day.")
    system = model.requests[-1][0]["content"]
    assert ("My name is Tom." in system, "allergic to nuts" in system, system.count("\n- 04 March")) == (True, True, 12)


@pytest.mark.parametrize("way", ["chat", "say"])
@pytest.mark.parametrize(
    "request_",
    ["Remember that the spare key is under the fern.", "Could you remember that the spare key is under the fern?"],
)
async def test_remember_that_needs_no_model(alice, model, chat, say, facts, way, request_):
    first, *_ = await {"chat": chat, "say": say}[way](request_)
    assert (first.text, model.requests) == (alice.soul.lines.remembered, [])
    assert await facts() == ["The spare key is under the fern."]


@pytest.mark.parametrize(
    "text", ["Remember that film?", "Remember that time we got lost.", "Forget it.", "I forget that a lot."]
)
async def test_other_talk_of_remembering_goes_to_the_model(model, chat, facts, text):
    await chat(text)
    assert (len(model.requests), await facts()) == (1, [])


async def test_it_asks_how_it_went_once_and_only_after_the_day(chat, later):
    await chat("I have a job interview on Friday.")
    replies = []
    for days in (1, 3, 1):
        await later(days=days)
        replies.append((await chat("Hello."))[-1].bubbles[1:])
    assert replies == [[], ["How did the interview go?"], []]


@pytest.mark.parametrize(
    ("meanwhile", "opening"), [("The interview was cancelled.", "Hi."), ("Hi.", "The interview went well!")]
)
async def test_it_does_not_ask_about_what_it_has_been_told(chat, later, meanwhile, opening):
    await chat("I have a job interview on Friday.")
    await chat(meanwhile)
    for text in (opening, "Hello."):
        await later(days=5)
        assert (await chat(text))[-1].bubbles == ["All right then."]


async def test_a_question_that_was_cut_off_is_asked_again_and_the_model_is_told_of_one_that_was_not(
    alice, model, chat, later
):
    await chat("My exam is tomorrow.")
    await later(days=2)
    for heard in ("Hi, it's Alice. How", "Hi, it's Alice. How did the exam go?"):
        call = await alice.answer("me", "phone")
        assert call.follow_up() == "How did the exam go?"
        await call.said(call.follow_up(), heard, interrupted=False)
    [_ async for _ in call.send("Badly.")]
    assert lines.JUST_SAID.format(line="How did the exam go?") in model.last_prompt
    assert (await alice.answer("me", "phone")).follow_up() == ""


async def test_the_embedded_models_prompt_is_rebuilt_only_for_a_fact_that_is_in_it(alice, model, chat, say):
    alice.small_model = True
    await chat("I live in York.")
    for text in ("My name is Tom.", "Sorry, my name is Tim.", "I've moved to Leeds.", "Nice day."):
        await say(text)
    first, _, third, last = (request[0]["content"] for request in model.requests[1:])
    assert first == third
    assert ("York" in first, "York" in last, "Leeds" in last) == (True, False, True)
