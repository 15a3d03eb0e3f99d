"""Which models the settings call for, and their files. The first use of each downloads it, which blocks."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_cache_path

from companion.errors import KithError
from companion.hub import ModelCache
from companion.llm.providers import default_model, provider_with_key
from companion.persona.soul import Soul
from kith.settings import Settings


@dataclass(frozen=True)
class Models:
    """A file is None where that work is done on another machine. Imports are late, to load only what is used."""

    settings: Settings
    cache: ModelCache = field(default_factory=lambda: ModelCache(user_cache_path("kith") / "models"))

    @property
    def hosted_model(self) -> str | None:
        llm = self.settings.llm
        if llm.model:
            return llm.model
        if llm.api_base or llm.api_key:
            raise KithError("llm.api_base or llm.api_key is set, and no model. Set KITH_LLM__MODEL, as in openai/NAME.")
        return default_model(provider) if (provider := provider_with_key()) else None

    def llm(self) -> Path | None:
        if self.hosted_model:
            return None
        from companion.llm.gguf_files import gguf_file

        return gguf_file(self.settings.llm.embedded, self.cache)

    def embedder(self) -> Path:
        from companion.memory.embedder import embedder_folder

        return embedder_folder(self.cache)

    def stt(self) -> Path | None:
        from voice.engines.whisper_files import whisper_folder

        return None if self.settings.stt.api_base else whisper_folder(self.settings.stt.model, self.cache)

    def tts(self, voice: str | None = None) -> Path | None:
        from voice.engines.piper_files import voice_file

        return None if self.settings.tts.api_base else voice_file(voice or self.settings.tts.voice, self.cache)

    def pull(self, souls: Iterable[Soul]) -> list[Path]:
        found = [self.stt(), *(self.tts(soul.voice) for soul in souls), self.embedder(), self.llm()]
        return [path for path in dict.fromkeys(found) if path]
