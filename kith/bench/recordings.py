"""The recordings that the benchmarks play: folders of audio files, each with a `manifest.jsonl`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from companion.errors import KithError
from voice.audio import NARROWBAND, Sound, read_sound

T = TypeVar("T")


class _Row(BaseModel):
    file: str
    text: str = ""
    kind: str = ""


@dataclass(frozen=True)
class Recording:
    sound: Sound
    text: str = ""
    name: str = ""


@dataclass(frozen=True)
class Recordings:
    """`limit` thins each kind out evenly, for a quicker run."""

    folder: Path
    limit: int | None = None

    def sentences(self) -> list[Recording]:
        return self._of("sentence")

    def words(self) -> list[Recording]:
        return self._of("word")

    def backchannels(self) -> list[Recording]:
        return self._of("ack")

    def noises(self) -> list[Recording]:
        return self._of("noise")

    def _of(self, kind: str) -> list[Recording]:
        found = [(file, row) for file, row in self._rows() if _kind(row) == kind]
        # Where some rows name their kind, they were cut for the purpose, and stand for it alone.
        if kind == "sentence":
            found = [(file, row) for file, row in found if row.kind] or found
        if not found:
            raise KithError(f"No manifest.jsonl under {self.folder} lists a recording of the kind '{kind}'.")
        return [
            Recording(Sound(read_sound(file).at(NARROWBAND), NARROWBAND), row.text, row.file)
            for file, row in spread(found, self.limit)
        ]

    def _rows(self) -> Iterator[tuple[Path, _Row]]:
        for manifest in sorted(self.folder.rglob("manifest.jsonl")):
            for number, line in enumerate(manifest.read_text("utf-8-sig", errors="replace").splitlines(), start=1):
                try:
                    if line.strip():
                        row = _Row.model_validate_json(line)
                        yield manifest.parent / row.file, row
                except ValidationError as error:
                    raise KithError(f"{manifest}, line {number}, is no JSON object with a 'file'.") from error


def _kind(row: _Row) -> str:
    return row.kind.lower() or {0: "noise", 1: "word"}.get(len(row.text.split()), "sentence")


def spread(items: Sequence[T], count: int | None) -> list[T]:
    count = min(count or len(items), len(items))
    return [items[index * len(items) // count] for index in range(count)]
