import base64
import json

import pytest

from companion.errors import KithError
from telephony.simulator.playback import Playback


def frame(event, **fields):
    return json.dumps({"event": event, "streamSid": "MZ1", **fields})


def media(mulaw):
    return frame("media", media={"payload": base64.b64encode(mulaw).decode()})


def mark(name):
    return frame("mark", mark={"name": name})


def holding(*frames):
    playback = Playback("MZ1")
    for each in frames:
        assert playback.receive(each, now=0) == []
    return playback


def test_payloads_of_any_size_play_in_order_and_then_silence():
    playback = holding(media(b"abc"), mark("one"), media(b"d"), media(b"ef"))
    assert [playback.play(4, now=0) for _ in range(2)] == [b"abcd", b"ef\xff\xff"]


def test_audio_does_not_sound_before_it_came():
    playback = holding()
    playback.receive(media(b"a"), now=5)
    assert [playback.play(1, now) for now in (4, 5)] == [b"\xff", b"a"]


def test_a_mark_returns_once_the_audio_before_it_has_played():
    playback = holding(media(b"ab"), mark("one"), media(b"c"), mark("two"))
    returned = [playback.play(1, now=0) and playback.due_marks() for _ in range(4)]
    assert returned == [[], ["one"], ["two"], []]


def test_a_mark_returns_at_once_when_nothing_is_queued():
    assert holding().receive(mark("one"), now=0) == ["one"]


def test_a_clear_drops_the_audio_and_returns_every_pending_mark():
    playback = holding(media(b"ab"), mark("one"), media(b"c"), mark("two"))
    assert playback.receive(frame("clear"), now=0) == ["one", "two"]
    assert (playback.play(1, now=0), playback.due_marks()) == (b"\xff", [])


@pytest.mark.parametrize(
    ("sent", "code"),
    [
        (b"binary", "31950"),
        ("{not json", "31951"),
        ("[]", "31951"),
        (frame("dtmf", dtmf={"digit": "1"}), "31951"),
        (frame("clear", extra=1), "31951"),
        (frame("clear", streamSid="MZ2"), "31951"),
        (frame("media", media={"payload": "not base64"}), "31951"),
        (frame("mark", mark={"name": 1}), "31951"),
    ],
)
def test_what_twilio_would_refuse_is_refused_with_its_code(sent, code):
    with pytest.raises(KithError, match=code):
        holding(sent)


def test_no_more_than_ten_minutes_can_be_queued():
    playback = holding(media(bytes(600 * 8000)))
    with pytest.raises(KithError, match="31931"):
        playback.receive(media(b"a"), now=0)
