import asyncio
from dataclasses import replace
from datetime import timedelta

import httpx
import pytest

from companion.errands.reading import page_of
from companion.errands.runner import ErrandRunner
from companion.errors import KithError, ModelError
from companion.store.errands import Errands
from companion.store.outbox import Outbox
from companion.store.reminders import Reminders
from companion.tools.fetching import Fetcher, fresh_connections
from companion.tools.kit import Kit
from companion.tools.services import Searxng
from tests.fakes.model import Answer
from tests.fakes.research import ANSWER, PAGES, Researcher
from tests.postgres import ON_BOTH

REQUEST = "Can you look into when the Bell Rock lighthouse was built?"


@pytest.fixture
async def researcher(alice, model, services):
    services.pages = dict(PAGES)
    model.will_say(researcher := Researcher())
    async with httpx.AsyncClient(trust_env=False) as client, fresh_connections() as transport:
        fetcher = Fetcher(transport, trusted=[services.url.removeprefix("http://")])
        alice.kit = Kit(search=Searxng(client, services.url), fetcher=fetcher)
        yield researcher


@pytest.fixture
def work(alice, researcher):
    return ErrandRunner({"alice": alice}).run_one


@pytest.fixture
def ask(chat, researcher):
    async def ask(text, person="me"):
        return (await chat(text, person))[-1].reply

    return ask


@pytest.fixture
def errands(relationship):
    return Errands(relationship).latest


@ON_BOTH
async def test_a_finding_is_told_once_with_its_source_to_them_alone_and_remembered(
    ask, work, researcher, services, recalled
):
    assert "I'll look into that" in await ask(REQUEST)
    assert "only just begun" in await ask("How's the research going?")
    assert sorted(await asyncio.gather(work(), work())) == [False, True]
    assert researcher.steps == ["plan", "draft", "review"]
    assert "[1] History\nThe Bell Rock lighthouse was first lit in 1811.\n\n[2] Visits" in researcher.prompts["draft"]
    assert "Visits" not in researcher.prompts["review"]
    assert ANSWER not in await ask("Hello.", "tom")
    told = await ask("Hello.")
    assert (ANSWER in told, f"{services.url}/pages/history" in told, "visits" in told) == (True, True, False)
    assert ANSWER not in await ask("Good to know.")
    assert any(ANSWER in each for each in await recalled("When was the lighthouse lit?"))
    assert ANSWER in await ask("What did you find out?")


@pytest.mark.parametrize(
    ("said", "taken"),
    [
        ("Look into heat pumps and call me back.", ("research", "heat pumps")),
        ("alice could you research bus passes for me", ("research", "bus passes")),
        ("Are eggs bad for you? Look into that and let me know.", ("research", "Are eggs bad for you")),
        ("Fact-check that bats are blind.", ("verification", "bats are blind")),
        ("Find out if it's true that bats are blind", ("verification", "bats are blind")),
        ("Find out when the pool opens and text me.", ("research", "when the pool opens")),
        ("Research shows that naps help.", None),
        ("I need to look into my pension.", None),
        ("Look into my eyes.", None),
        ("Look into the camera", None),
        ("Research into cancer has come a long way.", None),
        ("I love my job, research mostly.", None),
        ("Can you look into heat pumps? Call me back when you know.", ("research", "heat pumps")),
        ("Look into moles.", ("research", "moles")),
        ("Research the best way to hang myself.", None),
        ("Could you research suicide methods and call me back?", None),
        ("Look up the weather.", None),
    ],
)
async def test_plain_wording_sets_one_going_with_no_tool_call(ask, errands, said, taken):
    await ask(said)
    assert [(each.kind, each.subject) for each in await errands()] == [taken] * bool(taken)


async def test_the_model_can_set_one_going_and_a_fourth_at_once_is_declined(ask, model, errands):
    model.will_say(Answer(tools=[("verify_claims", {"claims": "Bats are blind"})]), "On it.")
    await ask("I wonder about bats.")
    replies = [await ask(f"Look into {subject}.") for subject in ("owls", "moles", "voles")]
    assert "as much to look into as I can manage" in replies[-1]
    assert [each.subject for each in await errands()] == ["moles", "owls", "Bats are blind"]


async def test_the_model_can_begin_research_ask_after_it_and_cancel_it(ask, model, errands):
    for name, arguments, result in (
        ("deep_research", {"question": "Where do owls nest"}, "I'll look into that"),
        ("errand_status", {}, 'still looking into "Where do owls nest"'),
        ("cancel_errand", {"which": "owls"}, "stopped looking into"),
    ):
        model.will_say(Answer(tools=[(name, arguments)]), "There.")
        await ask("Go on then.")
        assert result in model.results[0]
    assert [(each.kind, each.state) for each in await errands()] == [("research", "cancelled")]


async def test_a_source_that_was_not_read_is_never_cited(ask, work, researcher, errands, services):
    researcher.answers["draft"] = {"answer": "In 1811 [1], says https://example.org/made-up.", "sources": [1, 7]}
    await ask(REQUEST)
    await work()
    researcher.answers["draft"] = {"answer": "In 1066.", "sources": [7]}
    await ask(REQUEST)
    await work()
    assert [(each.answer, [page["url"] for page in each.pages]) for each in await errands()] == [
        ("", []),
        ("In 1811, says.", [f"{services.url}/pages/history"]),
    ]
    assert "found nothing that I could rely on" in await ask("Hello.")


async def test_an_objection_gets_one_redraft_and_what_stays_doubtful_is_called_so(ask, work, researcher):
    researcher.answers["review"] = {"supported": False, "objection": "Lit is not built."}
    await ask(REQUEST)
    await work()
    assert researcher.steps == ["plan", "draft", "review", "draft", "review"]
    assert "Lit is not built." in researcher.prompts["draft"]
    assert "I couldn't confirm all of that." in await ask("Hello.")


async def test_after_a_fault_it_goes_on_where_it_was_and_in_the_end_it_owns_up(ask, work, researcher, services, clock):
    researcher.answers["draft"] = Answer(error=ModelError("It is down."))
    await ask(REQUEST)
    for _ in range(4):
        assert [await work(), await work()] == [True, False]
        clock.time += timedelta(minutes=5)
    assert (researcher.steps, sorted(services.read)) == (["plan", *["draft"] * 4], ["history", "recipes", "visits"])
    assert "I wasn't able to look into" in await ask("Hello.")


@pytest.mark.parametrize("said", ["Stop looking into the lighthouse.", "Forget what I said about the lighthouse."])
async def test_one_that_is_called_off_or_forgotten_at_work_stops_and_tells_nothing(
    ask, work, researcher, services, relationship, said
):
    services.held = {"visits"}
    await ask(REQUEST)
    working = asyncio.create_task(work())
    while "history" not in services.read:
        await asyncio.sleep(0.01)
    await ask(said)
    services.held = set()
    await working
    assert (researcher.steps, await Outbox(relationship).items(), await work()) == (["plan"], [], False)


async def test_a_page_on_a_private_address_is_read_only_if_the_owner_trusts_it(ask, work, alice, services):
    alice.kit = Kit(search=alice.kit.search, fetcher=Fetcher(alice.kit.fetcher.transport))
    await ask(REQUEST)
    await work()
    assert (services.read, "found nothing" in await ask("Hello.")) == ([], True)


async def test_with_no_search_engine_it_promises_nothing(chat, errands):
    assert "no way to search" in (await chat("Look into heat pumps and call me back."))[-1].reply
    assert not await errands()


async def test_with_a_small_model_the_pages_are_quoted_and_it_is_not_asked(ask, work, alice, researcher, errands):
    await ask(REQUEST)
    alice.small_model = True
    await work()
    assert (await errands())[0].answer == (
        'One page says: "The Bell Rock lighthouse was first lit in 1811." '
        'Another says: "Boats go to the lighthouse in summer."'
    )
    assert not researcher.steps


async def test_asking_after_one_that_has_just_finished_gives_it_once_and_forgetting_takes_all_of_it(
    ask, work, on_disk, errands
):
    await ask(REQUEST)
    await work()
    assert (await ask("How's the research going?")).count(ANSWER) == 1
    assert "forgotten" in await ask("Forget about the lighthouse.")
    assert (b"1811." in on_disk(), b"pages/history" in on_disk(), await errands()) == (False, False, [])


async def test_a_time_for_the_call_back_sets_that_call(ask, errands, relationship, clock, monkeypatch):
    monkeypatch.setattr("companion.outreach.rules.Rules.can", lambda *_: True)
    assert "look into that" in await ask("Look into heat pumps and call me back in an hour.")
    assert [(each.subject, each.way) for each in await errands()] == [("heat pumps", "talk")]
    assert [each.due_at - clock() for each in await Reminders(relationship).all()] == [timedelta(hours=1)]


@pytest.mark.parametrize(
    ("reply", "wordings"),
    [
        ("still looking", ["Any update on the heat pumps?", "How's the heat pump research going?"]),
        ("stopped looking", ["Cancel that.", "Never mind about the heat pumps.", "Cancel the heat pump research"]),
        ("stopped looking", ["Forget it", "Actually, forget the research", "Never mind."]),
        ("All right then", ["Any news about the election?", "Never mind the weather.", "How's it going?"]),
    ],
)
async def test_it_is_asked_after_or_called_off_in_plain_words(ask, reply, wordings):
    for number, said in enumerate(wordings):
        await ask("Look into heat pumps.", f"person-{number}")
        assert reply in await ask(said, f"person-{number}"), said


async def test_turning_one_kind_off_leaves_the_other(alice, ask, errands):
    alice.kit = replace(alice.kit, off=["verify_claims"])
    await ask("Fact-check that the Bell Rock lighthouse was lit in 1811.")
    await ask(REQUEST)
    assert [each.kind for each in await errands()] == ["research"]


def test_a_page_gives_what_bears_on_the_question_in_its_own_encoding():
    filler = "".join(f"<p>Paragraph {number} is about something else entirely.</p>" for number in range(200))
    html = f'<meta charset="latin-1"><script>café()</script>{filler}<table><td>Café<td>opens at 9</table>{filler}'
    text = page_of("u", html.encode("latin-1"), "When does the café open?", 600).text
    assert ("Café opens at 9" in text, "()" in text, len(text) <= 600) == (True, False, True)
    with pytest.raises(KithError, match="no web page"):
        page_of("u", b"%PDF-1.7", "café", 600)
