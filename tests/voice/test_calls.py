import pytest

pytestmark = pytest.mark.virtual_time


async def test_speech_goes_in_and_speech_comes_back(ring, model, speech, way_in):
    model.will_say("The weather is lovely today.")
    async with ring() as call:
        greeting = await speech.words_in(call.heard())
        reply = await call.ask("What is the weather like today?")
    assert "an ai" in greeting
    assert "transcribed" in greeting
    assert await call.turns() == ["what is the weather like today"]
    assert await speech.words_in(reply) == "the weather is lovely today"
    [stored] = await call.messages("assistant")
    assert (stored.text, stored.channel, stored.interrupted) == ("The weather is lovely today.", way_in, False)
