import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voice.turns import events as e
from voice.turns.machine import TurnMachine
from voice.turns.pausing import Pausing


def play(*timeline, until=10):
    """Returns (time, command) pairs, less the greeting and the book-keeping."""
    machine, commands = TurnMachine(Pausing()), []
    for now, event in [(0, e.Connected()), (0, e.Finished()), *timeline, (until, None)]:
        while (due := machine.deadline) is not None and due < now:
            commands += [(round(due, 2), command) for command in machine.tick(due)]
        commands += [(now, command) for command in (machine.on(event, now) if event else ())]
    return [each for each in commands[1:] if not isinstance(each[1], e.Consume)]


def spoken(start, end, text, confidence=0.9):
    """A burst of voice, transcribed a moment later."""
    voice = [(start, e.VoiceStarted(start)), (end + 0.1, e.VoicePaused(end))]
    return [*voice, (end + 0.2, e.Heard(text, confidence)), (end + 0.2, e.Judged(0.9))]


def kinds(commands):
    return [type(command) for _, command in commands]


ASKED = [*spoken(1, 2, "How are you?"), (2.3, e.Ready())]


def test_it_drafts_as_soon_as_it_has_words_and_confirms_after_the_pause():
    assert play(*ASKED) == [(2.2, e.Draft("How are you?")), (2.5, e.Confirm())]


def test_nothing_is_confirmed_before_the_draft_has_audio():
    assert play(*spoken(1, 2, "How are you?"), (4, e.Ready()))[-1] == (4, e.Confirm())


def test_a_word_that_usually_opens_a_sentence_gets_a_longer_wait():
    assert play(*spoken(1, 2, "Okay."), (2.3, e.Ready()))[-1] == (3.15, e.Confirm())


@pytest.mark.parametrize(("text", "answered_at"), [("I lost my keys.", 2.7), ("Seen my keys?", 2.5), ("Yes.", 2.5)])
def test_a_statement_gets_time_for_a_breath(text, answered_at):
    assert play(*spoken(1, 2, text), (2.3, e.Ready()))[-1] == (answered_at, e.Confirm())


@pytest.mark.parametrize(("quick_turns", "seconds"), [(0, 1.3), (1, 1.3), (3, 1.3), (4, 0.5)])
def test_a_pause_is_a_habit_while_a_quarter_of_turns_held_it(quick_turns, seconds):
    assert Pausing([1.0] + [0.1] * quick_turns).wait_seconds(e.Heard("Is it raining?", 0.9), 0.9) == seconds


def test_going_on_drops_the_draft():
    commands = play(*ASKED, *spoken(2.4, 3.5, "How are you? I mean today."), (3.8, e.Ready()))
    assert kinds(commands) == [e.Draft, e.Drop, e.Draft, e.Confirm]


def test_typed_words_cut_in_and_are_answered_at_once_with_what_was_being_said():
    assert play(*ASKED, (5, e.Typed("Stop.")))[2:] == [(5, e.Yield()), (5, e.Draft("Stop.")), (5, e.Confirm())]
    commands = play(*spoken(1, 2, "It is spelt"), (2.25, e.Typed("Zoë")))
    assert commands[-2:] == [(2.25, e.Draft("It is spelt Zoë")), (2.25, e.Confirm())]


def test_a_breath_does_not_cost_the_draft():
    assert kinds(play(*ASKED, *spoken(2.4, 2.5, "How are you?"))) == [e.Draft, e.Confirm]


def test_it_pauses_at_the_first_sound_and_resumes_after_a_backchannel():
    assert play(*ASKED, *spoken(5, 5.3, "Mm-hm."))[2:] == [(5, e.Hold()), (5.75, e.Resume())]


@pytest.mark.parametrize("misheard", ["Sun.", "Some more."])
def test_a_scrap_of_a_word_does_not_take_the_floor_unless_it_asks_to(misheard):
    assert kinds(play(*ASKED, *spoken(5, 5.1, misheard)))[2:] == [e.Hold, e.Resume]
    assert kinds(play(*ASKED, *spoken(5, 5.1, "Stop.")))[2:] == [e.Hold, e.Yield, e.Draft]


@pytest.mark.parametrize(
    ("heard", "confidence", "outcome"),
    [
        ("You're home!", 0.35, e.Resume),
        ("Bye bye.", 0.45, e.Resume),
        ("Bye bye.", 0.7, e.Yield),
        ("Wait a bit.", 0.35, e.Yield),
        ("Where was the island?", 0.35, e.Yield),
    ],
)
def test_a_few_uncertain_words_neither_end_a_story_nor_the_call(heard, confidence, outcome):
    assert kinds(play(*ASKED, *spoken(5, 5.6, heard, confidence)))[2:4] == [e.Hold, outcome]


def test_one_unclear_word_after_its_question_is_an_answer():
    start, *rest = spoken(5, 5.4, "Tea.", confidence=0.4)
    assert e.Yield in kinds(play(*ASKED, start, (5, e.Overlap("What would you like? I have", asked=True)), *rest))


@pytest.mark.parametrize(
    ("heard", "outcome"),
    [
        ("on a small island", e.Resume),
        ("One sleeve down.", e.Resume),
        ("Which island was it?", e.Yield),
        ("I lived there once.", e.Yield),
        ("Wait, a small island?", e.Yield),
    ],
)
def test_its_own_words_do_not_take_the_floor_even_when_misheard(heard, outcome):
    start, *rest = spoken(5, 6, heard)
    commands = play(*ASKED, start, (5, e.Overlap("A sailor once lived on a small island", asked=False)), *rest)
    assert kinds(commands)[2:4] == [e.Hold, outcome]


def test_someone_who_was_talked_over_once_gets_the_time_that_they_need():
    went_on = [*spoken(3, 4, "Are you well today?"), (4.4, e.Ready()), (6, e.Finished())]
    commands = play(*ASKED, *went_on, *spoken(7, 8, "Is it raining?"), (8.5, e.Ready()))
    assert [at for at, command in commands if command == e.Confirm()] == [2.5, 4.5, 9.3]


def test_a_wordless_fragment_is_kept_a_moment_in_case_a_sentence_follows():
    machine = TurnMachine(Pausing())
    assert [command for now, event in spoken(1, 1.2, "") for command in machine.on(event, now)] == []
    assert machine.tick(2) == [e.Consume()]


def test_a_radio_that_never_pauses_does_not_keep_the_line_open():
    commands = play((1, e.VoiceStarted(1)), (31, e.Finished()), (62, e.Finished(closing=True)), until=100)
    assert [command for _, command in commands] == [e.Say("check_in"), e.Say("idle_goodbye"), e.Close()]


EVENTS = st.sampled_from(
    [
        e.VoiceStarted,
        e.VoicePaused,
        *(e.Heard(text, 0.9, partial) for text in ("", "Okay.", "Tell me more.", "And") for partial in (False, True)),
        *(e.NotHeard(), e.Judged(0.9), e.Ready(), e.Finished(), e.Finished(failed=True)),
        *(e.Typed("Hi."), e.Prompted("messages"), e.Prompted("leaving", at_once=True)),
    ]
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.tuples(st.sampled_from([0, 0.1, 0.6, 3]), EVENTS), max_size=30))
def test_in_any_order_of_events_each_draft_ends_once_and_a_hang_up_closes(steps):
    timeline, now = [], 0
    for wait, event in steps:
        now += wait
        timeline.append((now, event(now) if callable(event) else event))
    commands = kinds(play(*timeline, (now, e.HungUp()), until=now + 100))
    drafting = [kind is e.Draft for kind in commands if kind in (e.Draft, e.Drop, e.Confirm)]
    assert drafting == [True, False] * (len(drafting) // 2)
    assert commands.index(e.Close) == len(commands) - 1
