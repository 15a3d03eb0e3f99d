"""Pipecat's smart-turn model, which hears in the intonation whether a speaker has finished."""

import numpy as np
from pipecat.audio.turn.smart_turn._whisper_features import compute_whisper_log_mel_features

from voice.audio import NARROWBAND, WIDEBAND, Sound
from voice.engines.onnx import bundled_with_pipecat
from voice.scheduler import Priority, Scheduler

_WINDOW_SECONDS = 8


class SmartTurn:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._session = bundled_with_pipecat("pipecat.audio.turn.smart_turn.data", "smart-turn-v3.2-cpu.onnx")

    async def finished(self, sound: Sound) -> float:
        return await self._scheduler.run(lambda: self._judge(sound), lambda: Priority.TRANSCRIPT)

    def _judge(self, sound: Sound) -> float:
        # Its verdict shifts with the bandwidth, so every line is judged as a telephone.
        ending = Sound(sound.samples[-_WINDOW_SECONDS * sound.rate :], sound.rate)
        samples = Sound(ending.at(NARROWBAND), NARROWBAND).at(WIDEBAND)[-_WINDOW_SECONDS * WIDEBAND :]
        padded = np.pad(samples, (_WINDOW_SECONDS * WIDEBAND - len(samples), 0))
        features = compute_whisper_log_mel_features(padded, do_normalize=True)
        return float(self._session.run(None, {"input_features": features[None]})[0].item())
