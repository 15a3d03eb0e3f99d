"""The settings for a GPU, as far as a machine without one can follow them."""

import pytest
from faster_whisper import WhisperModel

from companion import KithError
from kith.settings import Settings
from kith.speech import open_engines
from tests.fakes.speech import Roughly
from voice.scheduler import Priority


async def test_hearing_asks_for_the_gpu_and_transcribes_with_what_it_gets(speech, monkeypatch):
    asked = []

    def on_the_processor(folder, device, **options):
        asked.append(device)
        return WhisperModel(folder, "cpu", **options)

    monkeypatch.setattr("voice.engines.whisper.WhisperModel", on_the_processor)
    async with open_engines(Settings(stt={"device": "cuda"})) as engines:
        heard = await engines.recognizer().transcribe(speech.of("It was raining."), "", lambda: Priority.TRANSCRIPT)
    assert (asked, heard.text) == (["cuda"], Roughly("It was raining."))


async def test_a_voice_with_no_gpu_to_run_on_says_what_to_do(monkeypatch):
    monkeypatch.setattr("onnxruntime.get_available_providers", lambda: ["CPUExecutionProvider"])
    settings = Settings(tts={"device": "cuda"})
    async with open_engines(settings) as engines:
        with pytest.raises(KithError, match="Install onnxruntime-gpu"):
            engines.synthesizer(settings.tts.voice)
