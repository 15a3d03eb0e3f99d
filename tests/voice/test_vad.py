import numpy as np
import pytest

from voice.audio import NARROWBAND, WIDEBAND, silence


@pytest.mark.parametrize("rate", [NARROWBAND, WIDEBAND])
def test_silero_is_as_quick_after_a_long_silence_as_after_a_short_one(silero, speech, rate):
    def windows_to_notice(quiet_seconds):
        detector = silero(rate)
        size = detector.window

        def hear(samples):
            return [detector.probability(samples[at : at + size]) for at in range(0, len(samples) - size, size)]

        hear(np.concatenate([speech.of("Please tell me a story.").at(rate), silence(quiet_seconds, rate)]))
        softly = speech.of("No, hold on a moment.").at(rate) / 8
        return np.flatnonzero(np.array(hear(softly)) > 0.45)[0]

    assert windows_to_notice(20) <= windows_to_notice(1) + 1
