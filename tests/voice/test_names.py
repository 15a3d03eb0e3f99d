import pytest

from voice.names import nearly_heard, nearly_requested


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("I rang Kara today.", ["Cara"]),
        ("I rang Sarah in leads.", ["Cara", "Leeds"]),
        ("I rang car a today.", ["Cara"]),
        ("I met Mary Jayne.", ["Mary Jane"]),
        ("I rang Cara in Leeds.", []),
        ("Can I have my card?", []),
    ],
)
def test_only_names_that_were_nearly_heard_are_worth_a_second_pass(text, names):
    assert nearly_heard(["Alice", "Cara", "Leeds", "Mary Jane"], text) == names


@pytest.mark.parametrize(("text", "requests"), [("Slow, eh?", ["Slower"]), ("Go slower.", []), ("Slow day.", [])])
def test_a_request_may_be_heard_as_two_words(text, requests):
    assert nearly_requested(text) == requests
