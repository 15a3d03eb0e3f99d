from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from companion.chunker import MAX_BUBBLES, Chunker
from companion.events import Text

CUTS = [
    ["Hi. ", "How are you? ", "Fine!"],
    ["Oh dear, ", "that is a shame."],
    ["Well, yes."],
    ["I went out walking ", "with my dog."],
    ["Ask Dr. Smith. ", "He knows."],
    ["It costs 3.50 today. ", "Cheap."],
    ["Ring 555, 0100. ", "Soon."],
    ['She said "no." ', "Then left."],
    ["*laughs. a lot* Yes. ", "Quite."],
    ["1. Eggs\n", "2. Milk"],
    ["你好。", "今天好吗？"],
]
BUBBLES = [
    ("<think>Hm. Let me see.</think>Hello.", ["Hello."]),
    ("A <THINKING>b[msg_break]c</THINKING>d.", ["A d."]),
    ("Hello.<reasoning>never closed", ["Hello."]),
    ("</think>Hello.", ["Hello."]),
    ("One.[msg_break]Two. [MSG_BREAK] Three.", ["One.", "Two.", "Three."]),
    ("[msg_break]One.[msg_break] [msg_break]Two.[msg_break]", ["One.", "Two."]),
    ("One.[msg_br", ["One."]),
    ("If a <b then [c] holds <", ["If a <b then [c] holds <"]),
    (" \n", []),
]


def chunks_of(pieces):
    chunker = Chunker()
    return [chunk for piece in pieces for chunk in chunker.feed(piece)] + chunker.flush()


def bubbles_of(pieces):
    bubbles = {}
    for chunk in chunks_of(pieces):
        bubbles[chunk.bubble] = bubbles.get(chunk.bubble, "") + chunk.text
    assert list(bubbles) == list(range(len(bubbles)))
    return [bubble.strip() for bubble in bubbles.values()]


def splits(text):
    return [list(text), *([text[:at], text[at:]] for at in range(len(text)))]


@pytest.mark.parametrize("chunks", CUTS, ids="|".join)
def test_a_reply_is_cut_in_the_same_places_however_its_tokens_fall(chunks):
    for pieces in splits("".join(chunks)):
        assert [chunk.text for chunk in chunks_of(pieces)] == chunks, pieces


@pytest.mark.parametrize(("text", "bubbles"), BUBBLES)
def test_thinking_is_hidden_and_breaks_make_bubbles_however_the_tokens_fall(text, bubbles):
    for pieces in splits(text):
        assert bubbles_of(pieces) == bubbles, pieces


def test_a_sentence_is_released_as_soon_as_the_next_one_starts():
    chunker = Chunker()
    assert chunker.feed("Hello there.") == []
    assert chunker.feed(" H") == [Text("Hello there. ")]


def test_chunks_start_short_and_grow_when_there_is_no_punctuation():
    assert [len(chunk.text.split()) for chunk in Chunker.whole("word " * 80)] == [5, 16, 50, 9]


def test_breaks_beyond_the_last_bubble_lose_no_words():
    bubbles = bubbles_of(["[msg_break]".join("abcdefg")])
    assert len(bubbles) == MAX_BUBBLES
    assert " ".join(bubbles) == "a b c d e f g"


@settings(derandomize=True, database=None, deadline=None)
@given(st.text("ab I1.,!?*_()[]<>`\n。", max_size=80), st.sets(st.integers(0, 80)))
def test_no_word_is_lost_or_joined_to_another(text, cuts):
    pieces = [text[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    assert "".join(chunk.text for chunk in chunks_of(pieces)).split() == text.split()


@pytest.mark.parametrize("ending", ["</reasoning>", "<thought", "<reasoning", "</thin"])
def test_a_stray_or_unfinished_thinking_tag_is_hidden(ending):
    assert [chunk.text for chunk in Chunker.whole(f"Hello.{ending}")] == ["Hello."]


def test_a_sad_face_does_not_hold_a_sentence_back():
    assert Chunker().feed("Oh no :( that is sad. What")[-1].text.endswith("sad. ")


def test_a_long_run_without_spaces_is_kept_whole():
    assert chunks_of(["ab"] * 2000) == [Text("ab" * 2000)]


def test_chinese_is_cut_at_its_full_stops_however_the_tokens_fall():
    text = "你好。今天很好。 Yes it is."
    assert chunks_of([text]) == chunks_of(list(text)) == [Text("你好。"), Text("今天很好。 "), Text("Yes it is.")]
