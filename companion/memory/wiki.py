"""A relationship's facts as Markdown pages. They are drawn from the traces, so the database holds all of them."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime

from companion.memory import wording
from companion.store.records import Trace

INDEX = "index.md"

_CONCEPTS = {"semantic": "Life", "procedural": "Ways", "prospective": "Plans", "relational": "Us"}
_LINE = re.compile(r"\s*(?:[-*+•]\s+|\d+[.)]\s+)?(?P<text>.*?)\s*(?:<!--\s*(?P<id>\d{1,9})\b[^>]*-->)?\s*")
_LINK = re.compile(r"\[\[(?:[^\]|]*\|)?([^\]]*)\]\]")
_HEADER = "<!-- Edit, add or delete lines, and the companion knows it from its next answer. Keep each line's tag. -->"


def pages(facts: Sequence[Trace], moments: Sequence[Trace], local: Callable[[datetime], datetime]) -> dict[str, str]:
    """By path. A fact stands on one page, and is linked from those of the others that it names."""
    titles: dict[str, str] = {}
    lines: defaultdict[str, list[str]] = defaultdict(list)
    mentions: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for fact in facts:
        named = {_path("entities", name): name for name in _names(fact)}
        concept = _CONCEPTS[fact.type]
        path = fact.page or next(iter(named), _path("concepts", concept))
        titles = {**named, **titles}
        titles.setdefault(path, _stem(path).replace("-", " ").title())
        lines[path].append(f"- {_linked(fact.said, named)} <!-- {fact.id}, {local(fact.at):%Y-%m-%d} -->")
        for other in [*named, f"log/{local(fact.at):%Y-%m-%d}.md"]:
            if other != path:
                mentions[other][path] = None
    for moment in moments:
        named = {path: name for name in _names(moment) if (path := _path("entities", name)) in titles}
        said = _linked(wording.excerpt(moment.said, "", 400), named)
        lines[f"log/{local(moment.at):%Y-%m-%d}.md"].append(f"- {said} <!-- {moment.id} -->")
    paths = sorted({*lines, *mentions} - {INDEX})
    drawn = {INDEX: _page("Memory", [_HEADER, "", *lines[INDEX], *_contents(paths, titles)])}
    for path in paths:
        links = ", ".join(_link(other, titles) for other in mentions[path])
        drawn[path] = _page(titles.get(path, _stem(path)), [*lines[path], *(["", f"See {links}"] if links else [])])
    return drawn


def read_line(line: str) -> tuple[str, int | None]:
    """Its words, and the id of the trace that it stands for. Headings and lines of links have no words."""
    found = _LINE.fullmatch(line)
    assert found
    text = found["text"]
    is_layout = text.startswith(("#", "<!--")) or not re.search(r"\w", _LINK.sub("", text.removeprefix("See ")))
    return "" if is_layout and not found["id"] else _LINK.sub(r"\1", text).replace("\\<", "<"), int(
        found["id"]
    ) if found["id"] else None


def subject_of(path: str) -> str:
    """Whom a line on that page is about, where it does not say."""
    return _stem(path).replace("-", " ").title() if path.startswith("entities/") else ""


def page_named(name: str, paths: Sequence[str]) -> str | None:
    """It may be named by its path, its title or a link."""
    wanted = _slug(_stem(name.strip("[] ").split("|")[0].lower()))
    return next((path for path in paths if _stem(path) == wanted), None)


def _names(trace: Trace) -> list[str]:
    return [name for name in wording.names_in([trace.said], 8) if not wording.is_calendar_word(name)]


def _contents(paths: Sequence[str], titles: dict[str, str]) -> list[str]:
    contents = []
    for folder in ("entities", "concepts", "log"):
        if listed := [f"- {_link(path, titles)}" for path in paths if path.startswith(f"{folder}/")]:
            contents += ["", f"## {folder.title()}", "", *listed]
    return contents


def _linked(text: str, named: dict[str, str]) -> str:
    text = " ".join(text.split()).replace("<", "\\<")
    links = {name: _link(path, named) for path, name in named.items()}
    either = "|".join(map(re.escape, sorted(links, key=len, reverse=True)))
    return re.sub(rf"\b(?:{either})\b", lambda found: links[found[0]], text) if links else text


def _link(path: str, titles: dict[str, str]) -> str:
    stem, title = _stem(path), titles.get(path, _stem(path))
    return f"[[{title}]]" if title.lower() == stem else f"[[{stem}|{title}]]"


def _page(title: str, lines: Sequence[str]) -> str:
    return re.sub(r"\n{3,}", "\n\n", "\n".join([f"# {title}", "", *lines]).strip()) + "\n"


def _path(folder: str, title: str) -> str:
    return f"{folder}/{_slug(title)}.md"


def _slug(title: str) -> str:
    return re.sub(r"\W+", "-", title.lower()).strip("-")[:60]


def _stem(path: str) -> str:
    return path.rpartition("/")[2].removesuffix(".md")
