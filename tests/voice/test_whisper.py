import pytest

from voice.engines.whisper import repeats_itself


@pytest.mark.parametrize(
    "text",
    ["My mom is named Kara My mom is named Kara", "Well. I'm at home. I'm at home.", "so so so so so so tired"],
)
def test_a_repeat_is_sent_to_the_full_window(text):
    assert repeats_itself(text)


@pytest.mark.parametrize(
    "text",
    ["Thank you, thank you.", "I would like, I would like a soup.", "It is 1 2 3 1 2 3", "No, no, no.", ""],
)
def test_what_people_do_say_twice_is_kept(text):
    assert not repeats_itself(text)
