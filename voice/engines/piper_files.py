import re
from pathlib import Path

from companion.errors import KithError
from companion.hub import ModelCache

_VOICE_NAME = re.compile(r"(?P<locale>(?P<language>[a-z]+)_[A-Z]+)-(?P<speaker>\w+)-(?P<quality>\w+)")


def voice_file(voice: str, cache: ModelCache) -> Path:
    """`voice` is a name from rhasspy/piper-voices, or an .onnx file with its .onnx.json beside it."""
    if voice.endswith(".onnx") and (file := Path(voice).expanduser()).is_file():
        return file
    name = _VOICE_NAME.fullmatch(voice)
    if not name:
        raise KithError(f"'{voice}' is no Piper voice. Use a name such as en_US-kristin-medium, or an .onnx file.")
    published = "{language}/{locale}/{speaker}/{quality}/".format(**name.groupdict()) + f"{voice}.onnx"
    return cache.fetch(f"piper/{voice}", "rhasspy/piper-voices", [published, f"{published}.json"]) / f"{voice}.onnx"
