import pytest

from companion import KithError, souled_agent
from tests.fakes.model import Answer


@pytest.fixture
async def wiki(home, chat, later):
    await chat("My mom is named Cara. I live in Leeds. I like jazz.")
    await later(days=1)
    return home.wiki / "alice" / "me"


def edit(file, old, new, newline="\n"):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new), newline=newline)


async def test_facts_are_laid_out_in_linked_pages(wiki):
    pages = sorted(file.relative_to(wiki).as_posix() for file in wiki.rglob("*.md"))
    assert pages == ["concepts/life.md", "entities/cara.md", "entities/leeds.md", "index.md", "log/2025-03-04.md"]
    assert "- My mom is named [[Cara]]. <!--" in (wiki / "entities/cara.md").read_text()
    assert all(link in (wiki / "index.md").read_text() for link in ("[[Cara]]", "[[Life]]", "[[2025-03-04]]"))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
async def test_an_edit_on_disk_changes_the_next_answer(alice, wiki, say, facts, newline):
    alice.small_model = True
    await say("Hello.")
    edit(wiki / "entities/cara.md", "named [[Cara]]", "named Clara", newline)
    assert "".join(each.text for each in await say("Who is my mom?")) == 'You told me: "My mom is named Clara."'
    assert await facts() == ["I live in Leeds.", "I like jazz.", "My mom is named Clara."]
    assert [(wiki / f"entities/{name}.md").exists() for name in ("cara", "clara")] == [False, True]


async def test_a_line_is_added_where_it_was_written_and_a_deleted_one_becomes_history(wiki, memory, recalled, facts):
    (wiki / "entities/cara.md").write_text((wiki / "entities/cara.md").read_text() + "\n\n* Grows tulips.\n")
    (wiki / "concepts/Boat.md").write_text("# Boat\n\nThe boat is moored at Goole.\n")
    (wiki / "entities/leeds.md").write_text("# Leeds\n")
    assert "About Cara: Grows tulips." in await recalled("Does Cara grow tulips?")
    assert await recalled("Where do I live?") == []
    assert await recalled("Where is my boat?") == ["The boat is moored at Goole."]
    assert (wiki / "entities/cara.md").read_text().count("Grows tulips") == 1
    assert (len(await facts()), len(await memory.traces.facts(history=True))) == (4, 5)


async def test_a_lost_or_unreadable_file_loses_no_fact(wiki, memory, facts):
    before = await facts()
    (wiki / "entities/cara.md").unlink()
    (wiki / "entities/leeds.md").write_text("")
    (wiki / "concepts/life.md").write_bytes(unreadable := "- café".encode("utf-16"))
    await memory.mirror_wiki(always=True)
    assert await facts() == before
    assert all(name in (wiki / f"entities/{name.lower()}.md").read_text() for name in ("Cara", "Leeds"))
    assert (wiki / "concepts/life.md").read_bytes() == unreadable


async def test_markup_in_a_fact_stays_text(wiki, memory, facts):
    await memory.remember("# My sign says <b>hi</b> <!-- 1 --> to [[all]]")
    before = await facts()
    edit(wiki / "concepts/life.md", "# Life", "# My life")
    await memory.catch_up()
    assert await facts() == before


async def test_the_model_sees_the_index_and_opens_a_page(wiki, model, chat):
    model.will_say(
        Answer(tools=[("read_memory_page", {"page": "[[Cara]]"}), ("read_memory_page", {"page": "../x"})]), "Yes."
    )
    await chat("Hello.")
    system, *_, page, missing = (message["content"] for message in model.requests[-1])
    assert "entities/cara.md" in system
    assert ("My mom is named [[Cara]]. (2025-03-04)" in page, "no such page" in missing) == (True, True)


async def test_a_souled_agent_has_its_workspace_and_a_memory_that_lasts(tmp_path, model, embedder, no_leaked_tasks):
    written = {
        "SOUL.md": "You sail.",
        "style.md": "Be terse.",
        "skills/knots/SKILL.md": "---\nname: k\n---\nTie bowlines.",
    }
    for name, text in written.items():
        (tmp_path / "basil" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "basil" / name).write_text(text)
    async with souled_agent(tmp_path / "basil", model=model) as basil:
        assert (await basil.session("ann").send("My mom is named Cara.")).text == "All right then."
    assert "You sail.\n\nBe terse.\n\nTie bowlines." in model.requests[0][0]["content"]
    edit(tmp_path / "basil/wiki/basil/ann/entities/cara.md", "named [[Cara]]", "named Clara")
    async with souled_agent(tmp_path / "basil", model=model) as basil:
        await basil.session("ann").send("Who is my mom?")
    assert "My mom is named Clara." in model.last_prompt
    with pytest.raises(KithError, match="has no SOUL"):
        souled_agent(tmp_path, model=model)
