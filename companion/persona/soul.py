"""A companion's character, read from its workspace: SOUL.md and the optional files beside it."""

import difflib
import re
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import yaml
from frontmatter.default_handlers import YAMLHandler

from companion.errors import KithError
from companion.persona.hexaco import Hexaco
from companion.persona.lines import Lines

T = TypeVar("T")

_MAX_BYTES = 200_000


@dataclass(frozen=True)
class Soul:
    slug: str
    name: str
    character: str = ""
    role: str = ""
    traits: Hexaco = field(default_factory=Hexaco)
    voice: str | None = None
    hard_limits: tuple[str, ...] = ()
    lines: Lines = field(default_factory=Lines)
    lore: tuple[str, ...] = ()


def read_soul(file: Path) -> Soul:
    """The folder's name is the companion's slug."""
    soul = _read(file, lambda text: _parse(file.parent.name.lower(), text))
    beside = sorted(each for pattern in ("*", "*/*", "*/*/*") for each in file.parent.glob(pattern) if each.is_file())

    def bodies(pattern: str) -> list[str]:
        named = (each for each in beside if re.fullmatch(pattern, each.relative_to(file.parent).as_posix().lower()))
        return [_read(each, lambda text: _split(text.strip())[1].strip() if text.strip() else "") for each in named]

    parts = [soul.character, *bodies(r"identity\.md"), *bodies(r"style\.md"), *bodies(r"skills/[^/]+/skill\.md")]
    return replace(soul, character="\n\n".join(filter(None, parts)), lore=tuple(bodies(r"lore/[^/]+\.md")))


def _read(file: Path, parse: Callable[[str], T]) -> T:
    try:
        if file.stat().st_size > _MAX_BYTES:
            raise KithError(f"It is larger than {_MAX_BYTES // 1000} kB. Shorten it.")
        return parse(file.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise KithError(f"{file}: It is not UTF-8 text. Save it as UTF-8.") from error
    except (yaml.YAMLError, ValueError) as error:  # an impossible date is a ValueError
        raise KithError(f"{file}: Its front matter is not valid YAML: {' '.join(str(error).split())}") from error
    except (KithError, OSError) as error:
        raise KithError(f"{file}: {error}") from error


def _parse(slug: str, text: str) -> Soul:
    metadata, body = _split(text.strip())
    fields = {_key(key): value for key, value in metadata.items() if value is not None}
    _refuse_misspelt(metadata)
    name = str(fields.get("name") or slug.replace("-", " ").title()).strip()
    return Soul(
        slug=slug,
        name=name,
        character=body.strip(),
        role=str(fields.get("role", "")).strip(),
        traits=Hexaco.of(_table(fields, "hexaco")),
        voice=_voice(fields.get("voice")),
        hard_limits=_limits(fields.get("hardlimits")),
        lines=_lines(_table(fields, "lines"), name),
    )


def _split(text: str) -> tuple[dict[object, Any], str]:
    """Front matter that cannot be read is an error: passed over, it would take the hard limits with it."""
    if not text:
        raise KithError("It is empty. Describe the companion in it.")
    handler = YAMLHandler()
    if not handler.detect(text):
        return {}, text
    try:
        front, body = handler.split(text)
    except ValueError:
        raise KithError("Its front matter has no closing '---' line.") from None
    metadata = handler.load(front) or {}
    if not isinstance(metadata, dict):
        raise KithError("Its front matter must hold 'name: value' lines, with a space after each colon.")
    return metadata, body


def _refuse_misspelt(keys: Iterable[object]) -> None:
    """Other programs' keys are let through, but a slip in one of these would silently cost the limits or traits."""
    for key in keys:
        for meant in ("hardLimits", "hexaco"):
            if 0.8 <= difflib.SequenceMatcher(None, _key(key), _key(meant)).ratio() < 1:
                raise KithError(f"'{key}' is not known. Did you mean '{meant}'?")


def _key(key: object) -> str:
    return re.sub(r"[\W_]", "", str(key).lower())


def _table(fields: dict[str, Any], key: str) -> dict[str, Any]:
    table = fields.get(key, {})
    if not isinstance(table, dict):
        raise KithError(f"'{key}' must hold indented 'name: value' lines.")
    return table


def _limits(written: Any) -> tuple[str, ...]:
    limits = [limit for limit in (written if isinstance(written, list) else [written]) if limit is not None]
    if not all(isinstance(limit, str) for limit in limits):
        raise KithError("Each of 'hardLimits' must be a sentence. Put one that has a colon in quotes.")
    return tuple(limits)


def _voice(voice: object) -> str | None:
    """A voice from a provider that Kith does not speak through leaves the default in place."""
    if isinstance(voice, dict):
        parts = {_key(key): value for key, value in voice.items()}
        voice = parts.get("voiceid") if _key(parts.get("provider", "piper")) == "piper" else None
    return str(voice).strip() if voice else None


def _lines(reworded: dict[str, Any], name: str) -> Lines:
    lines = asdict(Lines())
    known = {_key(line): line for line in lines}
    for key, text in reworded.items():
        if _key(key) not in known:
            raise KithError(f"'{key}' is no spoken line. The lines are: {', '.join(lines)}.")
        if not isinstance(text, str) or not text.strip():
            raise KithError(f"The line '{key}' needs some words, in quotes.")
        lines[known[_key(key)]] = text
    return Lines(**{line: text.replace("{name}", name) for line, text in lines.items()})
