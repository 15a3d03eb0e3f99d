import pytest

from companion.memory import wording


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("I flew to New York with Mary Jane.", ["New York", "Mary Jane"]),
        ("I saw Cara, Tom and Ann.", ["Cara", "Tom", "Ann"]),
        ("In New York I met Cara's friend.", ["New York", "Cara"]),
        ("We met Seán O'Brien, Élodie and Jean-Luc.", ["Seán O'Brien", "Élodie", "Jean-Luc"]),
        ("I rang Cara. Then Tom rang.", ["Cara", "Tom"]),
        ("Today was fine. Gardens are lovely, Thank You.", []),
    ],
)
def test_names_are_found_whole(text, names):
    assert wording.names_in([text], 8) == names


def test_the_most_used_names_come_first():
    assert wording.names_in(["I saw Ann and Tom.", "I saw Cara and Tom.", "Hi, Cara and Tom."], 2) == ["Tom", "Cara"]


@pytest.mark.parametrize(
    ("text", "subject"),
    [
        ("What's my older sister's name?", ["sister"]),
        ("what’s my mom called", ["mother"]),
        ("What are my brothers' names?", ["brother"]),
        ("Remind me of my locker code.", ["locker", "code"]),
        ("What is my name?", []),
        ("What is your name?", None),
        ("My sister is visiting.", None),
        ("What should I buy my sister?", None),
    ],
)
def test_a_question_about_their_own_life_has_a_subject(text, subject):
    assert wording.asked_about(text) == subject


@pytest.mark.parametrize(
    ("text", "stated"),
    [
        ("My mom is Cara. What is yours called?", "My mom is Cara."),
        ("Is it raining? I hope not!", "I hope not!"),
        ("so what is my sister called", ""),
        ("Did I tell you my sister is Jo?", "Did I tell you my sister is Jo?"),
        ("I take 2.5 mg at 8 a.m. daily...", "I take 2.5 mg at 8 a.m. daily..."),
        ("I like soup\nWho are you", "I like soup"),
    ],
)
def test_statements_are_kept_as_they_were_said_and_questions_are_dropped(text, stated):
    assert wording.statements(text) == stated


def test_a_long_text_is_cut_to_the_part_that_was_asked_about():
    text = "It rained all day. " * 20 + "My mom is Cara. " + "Then it cleared. " * 20
    cut = wording.excerpt(text, "Who is my mother?", 60)
    assert cut.startswith("My mom is Cara.")
    assert len(cut) <= 60


def test_a_long_text_with_no_spaces_keeps_its_start():
    assert wording.excerpt("我妈妈叫卡拉" * 50, "妈妈", 13) == "我妈妈叫卡拉我妈妈叫卡拉…"
