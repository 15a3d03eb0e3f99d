import pytest

from companion.events import Delivery
from companion.requests import delivery_request, is_farewell

REQUESTS = {
    "again": [
        "Say that again?",
        "Sorry, could you repeat that, Alice?",
        "What?",
        "I didn’t catch that.",
        "I'm sorry, I didn't hear you.",
        "I beg your pardon?",
    ],
    "slower": ["Slow down.", "Talk slow.", "Could you speak a bit more slowly, please?", "You're talking too fast."],
    "faster": ["Speed up.", "You're too slow."],
    "louder": ["Speak up!", "LOUDER", "I can't hear you.", "I can barely hear you, dear."],
    "quieter": ["That's too loud.", "A little softer, please."],
    "normal": ["Speak normally again.", "Back to normal speed."],
    "again slower": ["Say that again, but slower."],
}


@pytest.mark.parametrize(("text", "meanings"), [(text, key) for key, texts in REQUESTS.items() for text in texts])
def test_a_request_is_known_by_its_wording(text, meanings):
    assert delivery_request(text, "Alice").meanings == set(meanings.split())


@pytest.mark.parametrize(
    "text",
    [
        "My train was slower today.",
        "I talk too fast.",
        "I'm too slow.",
        "I will slow down.",
        "I can speak up.",
        "Don't say that again.",
        "What did you say about my mother?",
        "What was that film called?",
        "The neighbours are too loud.",
        "Back to normal.",
        "Sorry.",
        "What!",
        "Please.",
        "",
    ],
)
def test_a_near_miss_is_conversation(text):
    assert delivery_request(text, "Alice") is None


@pytest.mark.parametrize(
    ("text", "part", "limit"),
    [("slower", "speed", 0.6), ("faster", "speed", 1.5), ("louder", "volume", 2.8), ("quieter", "volume", 0.35)],
)
def test_repeated_requests_add_up_to_a_limit_and_normal_undoes_them(text, part, limit):
    delivery = Delivery()
    for _ in range(10):
        delivery = delivery_request(text, "Alice").applied_to(delivery)
    assert delivery == Delivery(**{part: limit})
    assert delivery_request("Talk normally.", "Alice").applied_to(delivery) == Delivery()


@pytest.mark.parametrize(
    "text",
    ["Bye.", "Bye-bye!", "Okay, thanks, goodbye Alice.", "I have to go, bye for now.", "Bye, see you tomorrow."],
)
def test_a_goodbye_is_a_farewell(text):
    assert is_farewell(text, "Alice")


@pytest.mark.parametrize(
    "text",
    [
        "I said goodbye to her.",
        "I had a good night.",
        "Goodbye is a hard word.",
        "Bye, oh wait.",
        "Thanks.",
        "Alice",
        "",
    ],
)
def test_talk_of_goodbyes_is_no_farewell(text):
    assert not is_farewell(text, "Alice")


@pytest.mark.parametrize("name", ["Mary Jane", "Jean-Luc", "Dr. O’Neil"])
def test_a_companion_may_be_addressed_by_a_name_of_several_words(name):
    assert is_farewell(f"Goodbye, {name}.", name)
    assert delivery_request(f"{name}, speak up.", name).meanings == {"louder"}
