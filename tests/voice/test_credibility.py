import pytest

from voice.credibility import believed
from voice.engines.speech import Recognized
from voice.scheduler import Priority


@pytest.mark.parametrize(
    ("recognized", "voiced_seconds", "text"),
    [
        (Recognized("Thank you.", 0.8, 0.1), 0.5, "Thank you."),
        (Recognized("Thank you.", 0.3, 0.7), 0.5, ""),
        (Recognized("Thank you very much.", 0.4, 0.6), 1.2, ""),
        (Recognized("I fell over.", 0.4, 0.6), 1.2, "I fell over."),
        (Recognized("At the beach.", 0.35, 0.3), 0.4, ""),
        (Recognized("At the beach.", 0.35, 0.1), 0.4, "At the beach."),
        (Recognized("Woo!", 0.28, 0.3), 0.9, ""),
        (Recognized("Wooden spoon.", 0.28, 0.3), 0.9, "Wooden spoon."),
        (Recognized("Thanks for watching!", 0.9, 0.1), 1, ""),
        (Recognized("[door slams]", 0.9, 0.1), 0.5, ""),
        (Recognized("I do not know what it is.", 0.9, 0.1), 0.6, "I do not know what it is."),
        (Recognized("I do not know what it is.", 0.45, 0.1), 0.3, ""),
    ],
)
def test_only_words_that_somebody_said_are_believed(recognized, voiced_seconds, text):
    assert believed(recognized, voiced_seconds) == text


async def test_a_broken_off_sentence_is_transcribed_to_its_end(whisper, speech):
    recognized = await whisper.transcribe(speech.of("I was thinking that"), "Alice.", lambda: Priority.TRANSCRIPT)
    assert believed(recognized, 1).startswith("I was thinking that")
