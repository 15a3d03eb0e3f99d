import json
from pathlib import Path

import numpy as np
from piper import PiperConfig, PiperVoice, SynthesisConfig

from companion.errors import KithError, first_line
from voice.audio import Sound, silence
from voice.engines.piper_network import load_voice
from voice.scheduler import Scheduler, Urgency


class Piper:
    """`steady`: with none of its random variation, so that a text sounds the same each time, flatter and clearer."""

    def __init__(self, model: Path, scheduler: Scheduler, *, gpu: bool = False, steady: bool = False) -> None:
        self._scheduler = scheduler
        try:
            config = PiperConfig.from_dict(json.loads(Path(f"{model}.json").read_bytes()))
        except (OSError, ValueError, KeyError) as error:
            raise KithError(f"Could not read {model}.json ({first_line(error)}). A voice needs both files.") from error
        if steady:
            config.noise_scale = config.noise_w_scale = 0
        self._voice = PiperVoice(session=load_voice(model, gpu), config=config)

    async def synthesize(self, text: str, speed: float, urgency: Urgency, liveliness: float = 1.0) -> Sound:
        return await self._scheduler.run(lambda: self.render(text, speed, liveliness), urgency)

    def render(self, text: str, speed: float = 1.0, liveliness: float = 1.0) -> Sound:
        """Blocks."""
        config, rate = self._voice.config, self._voice.config.sample_rate
        manner = SynthesisConfig(
            length_scale=config.length_scale / speed,
            noise_scale=config.noise_scale * liveliness,
            noise_w_scale=config.noise_w_scale * liveliness,
            normalize_audio=False,
        )
        # With no mark at its end, a text can run on into a syllable that is not there.
        text = f"{text.rstrip()}." if text.rstrip()[-1:].isalnum() else text
        # Piper would read what stands in double brackets as phonemes.
        sentences = self._voice.synthesize(text.replace("[[", "").replace("]]", ""), manner)
        return Sound(np.concatenate([silence(0, rate), *(each.audio_float_array for each in sentences)]), rate)
