"""Mono audio as float32 samples from -1 to 1, and its conversions."""

import audioop
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from companion.errors import KithError

Samples = NDArray[np.float32]

NARROWBAND, WIDEBAND = 8000, 16000
FRAME_SECONDS = 0.02
AUDIBLE_DB = -50

_MAX_FILE_SECONDS = 3600


@dataclass(frozen=True)
class Sound:
    samples: Samples
    rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    def at(self, rate: int) -> Samples:
        if rate == self.rate:
            return self.samples
        return np.asarray(soxr.resample(self.samples, self.rate, rate), np.float32)


def silence(seconds: float, rate: int) -> Samples:
    return np.zeros(round(seconds * rate), np.float32)


def from_pcm(data: bytes) -> Samples:
    return np.frombuffer(data, "<i2").astype(np.float32) / np.float32(32768)


def to_pcm(samples: Samples) -> bytes:
    return np.clip(samples * 32768, -32768, 32767).astype("<i2").tobytes()


def from_mulaw(data: bytes) -> Samples:
    return from_pcm(audioop.ulaw2lin(data, 2))


def to_mulaw(samples: Samples) -> bytes:
    return audioop.lin2ulaw(to_pcm(samples), 2)


def level(samples: Samples) -> float:
    """RMS in dB below full scale, and -100 for silence."""
    return float(10 * np.log10(np.dot(samples, samples) / max(len(samples), 1) + 1e-10))


def frame_levels(samples: Samples, rate: int) -> Samples:
    """The level of each whole 20 ms."""
    size = round(rate * FRAME_SECONDS)
    frames = samples[: len(samples) // size * size].reshape(-1, size)
    return np.asarray(10 * np.log10(np.square(frames).mean(axis=1) + 1e-10), np.float32)


def read_sound(file: Path | BinaryIO) -> Sound:
    if isinstance(file, Path) and not file.is_file():
        raise KithError(f"{file} does not exist, or is no file. Name a WAV file.")
    try:
        with soundfile.SoundFile(file) as opened:
            if opened.frames > _MAX_FILE_SECONDS * opened.samplerate:
                raise KithError(f"{file} is longer than an hour. Split it.")
            return Sound(opened.read(dtype="float32", always_2d=True).mean(axis=1), opened.samplerate)
    except soundfile.LibsndfileError as error:
        raise KithError(f"Could not read {file} as audio ({error.error_string}) Use WAV, FLAC or Ogg.") from error


def check_writable(file: Path, inputs: Iterable[Path]) -> None:
    """For before a call, since a recording is written only at its end."""
    if file.is_dir() or not os.access(file if file.exists() else file.parent, os.W_OK):
        raise KithError(f"Could not write {file}. Name a file in a folder that exists and can be written to.")
    if file.exists() and any(map(file.samefile, inputs)):
        raise KithError(f"{file} is an input too, and would be overwritten. Choose another name.")


def split_at_pauses(sound: Sound, longest_seconds: float = 20) -> list[Sound]:
    """Its audible stretches, each short enough to transcribe. For audio whose silences are clean."""
    levels, size = frame_levels(sound.samples, sound.rate), round(sound.rate * FRAME_SECONDS)
    longest, margin, parts, start = round(longest_seconds / FRAME_SECONDS), 10, [], 0
    while len(audible := start + np.flatnonzero(levels[start:] > AUDIBLE_DB)):
        first, end = max(audible[0] - margin, start), audible[-1] + margin
        if end - first > longest:
            end = first + longest // 2 + int(levels[first + longest // 2 : first + longest].argmin())
        parts.append(Sound(sound.samples[first * size : end * size], sound.rate))
        start = end
    return parts


def write_wav(file: Path | BinaryIO, samples: Samples, rate: int) -> None:
    try:
        soundfile.write(file, np.clip(samples, -1, 1), rate, format="WAV", subtype="PCM_16")
    except soundfile.LibsndfileError as error:
        raise KithError(f"Could not write {file}. Check that its folder exists and can be written to.") from error
