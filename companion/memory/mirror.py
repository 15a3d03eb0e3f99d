"""The wiki's pages as files, and the edits that somebody has made to them. All of it blocks."""

import hashlib
import json
import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from companion.memory import wiki

log = logging.getLogger(__name__)

_MAX_BYTES = 1_000_000
# For each file, its hash as it was written, and that of each line with the line's trace. It holds no words.
_WRITTEN = ".written.json"


@dataclass
class Edits:
    """`added` are a page and a line. `seen` has the hash of each file that these were read from."""

    reworded: dict[int, str] = field(default_factory=dict)
    deleted: set[int] = field(default_factory=set)
    added: list[tuple[str, str]] = field(default_factory=list)
    seen: dict[str, str] = field(default_factory=dict)


class Mirror:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._checked: dict[str, tuple[int, int]] = {}

    def edits(self) -> Edits:
        """A file that is missing or empty is no edit: it is written again."""
        edits, written, standing = Edits(), None, set()
        for path, status in self._files().items():
            if self._checked.get(path) == (stamp := (status.st_mtime_ns, status.st_size)):
                continue
            written = self._written() if written is None else written
            digest, lines = written.get(path, ("", {}))
            text = self._read(self.folder / path)
            if not (text and text.strip()) or _hash(text) == digest:
                self._checked[path] = stamp
                continue
            edits.seen[path] = _hash(text)
            for words, trace in map(wiki.read_line, text.splitlines()):
                trace = trace or lines.get(_hash(words))
                standing |= {trace} if words else set()
                if words and not trace:
                    edits.added.append((path.lower(), words))
                elif words and trace and lines.get(_hash(words)) != trace:
                    edits.reworded[trace] = words
            edits.deleted |= set(lines.values())
        edits.deleted -= standing
        return edits

    def write(self, pages: Mapping[str, str], taken_in: Mapping[str, str]) -> None:
        """A file with an edit that has not been taken in is left for the next time."""
        written = self._written()
        before = dict(written)
        on_disk = self._files()
        for path in [*(each for each in on_disk if each not in pages), *pages]:
            file, text = self.folder / path, self._read(self.folder / path) if path in on_disk else ""
            if text is None or (text.strip() and _hash(text) not in (written.get(path, ("",))[0], taken_in.get(path))):
                continue
            if path not in pages:
                if written.pop(path, None) or path in taken_in:
                    file.unlink()
                continue
            lines = {_hash(words): trace for words, trace in map(wiki.read_line, pages[path].splitlines()) if trace}
            written[path] = _hash(pages[path]), lines
            if text != pages[path]:
                self._replace(file, pages[path])
        written = {path: entry for path, entry in written.items() if path in pages or path in on_disk}
        if written != before:
            self._replace(self.folder / _WRITTEN, json.dumps(written))

    def _files(self, within: str = "") -> dict[str, os.stat_result]:
        """By path. Every turn pays for this, and pathlib takes several times as long."""
        found: dict[str, os.stat_result] = {}
        for entry in list(os.scandir(self.folder / within)) if self.folder.is_dir() else ():
            if entry.name.startswith("."):
                continue
            if entry.is_dir() and not within:
                found |= self._files(f"{entry.name}/")
            elif entry.name.lower().endswith(".md") and entry.is_file():
                found[within + entry.name] = entry.stat()
        return found

    def _read(self, file: Path) -> str | None:
        try:
            if file.stat().st_size <= _MAX_BYTES:
                return file.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            pass
        log.warning("A page in %s is not read. Save it as UTF-8, of at most 1 MB.", file.parent)
        return None

    def _written(self) -> dict[str, tuple[str, dict[str, int]]]:
        file = self.folder / _WRITTEN
        return {path: tuple(entry) for path, entry in json.loads(file.read_bytes()).items()} if file.exists() else {}

    def _replace(self, file: Path, text: str) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_name(f".{file.name}.partial")
        partial.touch(0o600)
        partial.write_text(text, encoding="utf-8")
        partial.replace(file)


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
