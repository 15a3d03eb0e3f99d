import pytest
import sqlalchemy as sa

from companion.memory.attachments import attach
from companion.memory.erasure import erase
from companion.store import schema
from tests.postgres import ON_BOTH


@pytest.fixture
def everything(database, on_disk):
    """Every row and every file."""

    async def everything():
        rows = [await database.rows(sa.select(table)) for table in schema.metadata.tables.values()]
        return repr([[tuple(row) for row in table] for table in rows]).lower().encode() + on_disk()

    return everything


@pytest.mark.parametrize("way", ["chat", "say"])
@pytest.mark.parametrize(
    "request_",
    [["Forget that."], ["Nice day.", "Please forget that my mom is named Zelphine."], ["Hi.", "Forget my mom's name."]],
)
@ON_BOTH
async def test_it_is_gone_from_every_row_file_and_later_prompt(
    alice, model, chat, say, later, everything, facts, way, request_
):
    speak = {"chat": chat, "say": say}[way]
    model.will_say("Good.", "What a lovely name.", "She is Zelphine. Shall we talk of bees?", "All right then.")
    for text in ["I live in York.", "My mom is named Zelphine.", "Who is my mom?"]:
        await speak(text)
    await later(minutes=20)
    assert b"zelphine" in await everything()
    for text in request_:
        events = await speak(text)
    assert "".join(getattr(event, "text", "") for event in events) == alice.soul.lines.forgotten
    assert b"zelphine" not in await everything()
    await speak("Who is my mom?")
    assert "Zelphine" not in repr(model.requests[-1])
    assert await facts() == ["I live in York."]


async def test_a_drafted_request_forgets_nothing(call, say, facts):
    await say("My mom is named Cara.")
    [_ async for _ in call.draft("Forget that.").events()]
    assert await facts() == ["My mom is named Cara."]


async def test_what_only_shares_a_name_or_a_message_with_it_stays(chat, facts, transcript, recalled):
    for text in (
        "My mom is named Cara.",
        "I owe Cara 900 pounds. The hens are laying well.",
        "Forget that I owe Cara 900 pounds.",
    ):
        await chat(text)
    assert await facts() == ["My mom is named Cara."]
    said = [text for role, text in await transcript() if role == "user"]
    assert said == ["My mom is named Cara.", "[forgotten] The hens are laying well.", "Forget that [forgotten]."]
    assert await recalled("Are the hens laying?") == ["The hens are laying well."]


async def test_forgetting_somebody_takes_the_clauses_about_them(chat, facts, everything):
    await chat("My sister Priya lives in Bristol and my brother Tom lives in Derby.")
    await chat("Scratch that, forget about Priya.")
    assert await facts() == ["My brother Tom lives in Derby.", "My brother is Tom."]
    assert [name in await everything() for name in (b"priya", b"bristol")] == [False, False]


@ON_BOTH
async def test_what_a_fact_corrected_is_forgotten_with_it(chat, everything):
    for text in ("I live in Zennor.", "I've moved to Quorn.", "Forget where I live."):
        await chat(text)
    assert [name in await everything() for name in (b"zennor", b"quorn")] == [False, False]


@pytest.mark.parametrize(
    ("text", "line"), [("Forget about the zebra.", "nothing_to_forget"), ("Forget everything.", "too_much_to_forget")]
)
async def test_it_never_says_that_it_forgot_what_it_did_not(alice, chat, facts, text, line):
    await chat("My mom is named Cara.")
    assert (await chat(text))[-1].reply == getattr(alice.soul.lines, line)
    assert await facts() == ["My mom is named Cara."]


async def test_a_call_under_way_loses_what_is_forgotten_elsewhere(model, memory, say):
    model.will_say("Zelphine is a fine name.", "All right then.")
    await say("My mom is named Zelphine.")
    await memory.forget(await memory.traces.facts())
    assert "Zelphine" not in repr([await say("Say that again."), await say("Nice day."), model.requests[-1]])


@ON_BOTH
async def test_a_shared_fact_is_forgotten_by_every_companion(bob, model, chat, everything):
    await chat("Share my memories with my other companions.")
    await chat("My mom is named Zelphine.")
    model.will_say("She is Zelphine.")
    for text in ("Who is my mom?", "Forget that."):
        [_ async for _ in bob.chat("me", text)]
    assert b"zelphine" not in await everything()


@ON_BOTH
async def test_forgetting_a_passage_takes_the_file_and_leaves_the_other_passages(memory, everything):
    secret, other = await attach(memory, "notes.txt", b"The safe opens with zq7741.\n\nBins go out on Mondays.")
    await memory.forget([secret])
    assert b"zq7741" not in await everything()
    assert await memory.traces.ids() == [other.id]


@ON_BOTH
async def test_erasing_a_person_leaves_none_of_their_text(home, database, bob, memory, chat, later, everything):
    await chat("My mom is named Zelphine.")
    await attach(memory, "zelphine.txt", b"Zelphine keeps bees.")
    [_ async for _ in bob.chat("me", "My dog is called Zelphine.")]
    await chat("My mom is named Odalys.", person="other")
    await later(days=1)
    assert await erase(database, home.wiki, "Me")
    assert [name in await everything() for name in (b"zelphine", b"odalys")] == [False, True]


@pytest.mark.parametrize(
    "said",
    [
        ["Remember that I smoke.", "No wait, forget that."],
        ["I smoke a pipe.", "Delete that from your memory."],
        ["I smoke a pipe.", "Oops. Could you forget I said that?"],
        ["I smoke a pipe. No, forget that."],
    ],
)
async def test_it_can_be_asked_in_many_ways(alice, chat, everything, said):
    for text in said:
        events = await chat(text)
    assert events[-1].reply == alice.soul.lines.forgotten
    assert b"smoke" not in await everything()
