"""This machine's microphone and speaker."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from typing import Any

from companion.errors import KithError, first_line
from voice.audio import FRAME_SECONDS, WIDEBAND, Samples
from voice.lines.buffered import BufferedLine

_SPEAKER_RATE = 24000
_USE_FILES = "use WAV files with --input and --output"


class DeviceLine(BufferedLine):
    def __init__(self, in_rate: int = WIDEBAND, out_rate: int = _SPEAKER_RATE, has_loudspeaker: bool = True) -> None:
        super().__init__(in_rate, out_rate)
        self.has_loudspeaker = has_loudspeaker


def check_devices(*, microphone: bool, speaker: bool, otherwise: str = _USE_FILES) -> None:
    if not (microphone or speaker):
        return
    sounddevice = _sounddevice(otherwise)
    for wanted, kind, name in ((microphone, "input", "microphone"), (speaker, "output", "speaker")):
        try:
            if wanted:
                sounddevice.query_devices(kind=kind)
        except (sounddevice.PortAudioError, ValueError) as error:
            raise KithError(f"No {name} was found. Connect one, or {otherwise}.") from error


@asynccontextmanager
async def open_microphone(rate: int, receive: Callable[[Samples], None]) -> AsyncIterator[None]:
    loop = asyncio.get_running_loop()

    def recorded(block: Samples, *_: object) -> None:
        loop.call_soon_threadsafe(receive, block[:, 0].copy())

    async with _running(_sounddevice().InputStream, "microphone", rate, recorded):
        yield


@asynccontextmanager
async def open_speaker(rate: int, pull: Callable[[int], Samples]) -> AsyncIterator[None]:
    def wanted(block: Samples, count: int, *_: object) -> None:
        block[:, 0] = pull(count)

    async with _running(_sounddevice().OutputStream, "speaker", rate, wanted):
        yield


@asynccontextmanager
async def _running(stream: Any, name: str, rate: int, callback: Callable[..., None]) -> AsyncIterator[None]:
    options = {"blocksize": round(rate * FRAME_SECONDS), "channels": 1, "dtype": "float32", "latency": "low"}
    opened = ExitStack()
    try:
        await asyncio.to_thread(lambda: opened.enter_context(stream(rate, callback=callback, **options)))
    except _sounddevice().PortAudioError as error:
        raise KithError(f"Could not open the {name} ({first_line(error)}). Close what else uses it.") from error
    try:
        yield
    finally:
        await asyncio.to_thread(opened.close)


def _sounddevice(otherwise: str = _USE_FILES) -> Any:
    """Imported late, since a server needs no PortAudio."""
    try:
        import sounddevice
    except OSError as error:
        raise KithError(
            "No microphone or speaker can be used without PortAudio. Install it (apt install libportaudio2), "
            f"or {otherwise}."
        ) from error
    return sounddevice
