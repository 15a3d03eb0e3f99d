"""Cuts a streamed reply into speakable chunks, the first of them as early as it will bear."""

import re

from companion.events import Text

MAX_BUBBLES = 5

_THINKING = "think|thinking|thought|reasoning"
_HIDDEN = re.compile(rf"<(?P<tag>{_THINKING})>|\[msg_break\]|</(?:{_THINKING})>", re.IGNORECASE)
_CUT_SHORT = re.compile(r"\[msg|</?(?:thi|tho|rea)", re.IGNORECASE)
_MAY_BECOME_HIDDEN = re.compile(r"(?:</?[a-z]{0,9}|\[[a-z_]{0,9})\Z", re.IGNORECASE)
# Markup is read or dropped whole, so no cut falls inside it, nor inside what may yet turn out to be markup.
_MARKUP = re.compile(
    r"```.*?(?:```|\Z)"
    r"|(?<![\w*])(\*{1,3})(?=[^\s*])[^*\n]{0,200}(?:\1|\Z)"
    r"|(?<!\w)_(?=\S)[^_\n]{0,200}(?:_|\Z)"
    r"|\[[^\]\n]{0,200}(?:\](?:\([^)\s]*\)?)?|\Z)"
    r"|(?<![:;-])\([^)\n]{0,80}(?:\)|\Z)",
    re.DOTALL,
)
_GAP = re.compile(
    r"(?<!\S)(?P<word>[^\s。！？]++)(?P<space>\s+)(?=(?P<next>\S+)(?P<whole>\s)?)|(?<=[。！？])\s*+(?=\S)"
)
_SENTENCE_END = re.compile(r"[.!?…][\"'”’)*_]*$")
_CLAUSE_END = re.compile(r"[,;:—–][\"'”’)*_]*$")
_ABBREVIATION = re.compile(r"\W*(?:(?i:mrs?|ms|dr|prof|st|mt|jr|sr|vs|approx|(?:[a-z]\.)+[a-z])|[A-HJ-Z])\.")
_OPENS_PHRASE = frozenset(
    re.findall(
        r"\w+",
        "about after and at because before but for from if in or since so that to until when where which while with",
    )
)
# A voice that stops after one of these sounds broken off.
_LEANS_ON_NEXT = _OPENS_PHRASE | {
    "a",
    "an",
    "the",
    "my",
    "your",
    "his",
    "our",
    "their",
    "this",
    "of",
    "on",
    "i",
    "very",
}

# Words that a chunk must hold before it may end at a comma, before a phrase, or anywhere. Each chunk has to play for
# as long as the next takes to write and synthesize, and longer ones sound better.
_RAMP = [(2, 3, 5), (4, 7, 16), (9, 25, 50)]


class Chunker:
    def __init__(self) -> None:
        self._raw = ""
        self._visible = ""
        self._hidden_until: re.Pattern[str] | None = None
        self._chunks = 0
        self._bubble = 0
        self._bubble_started = False

    @classmethod
    def whole(cls, text: str) -> list[Text]:
        chunker = cls()
        return chunker.feed(text) + chunker.flush()

    def feed(self, text: str) -> list[Text]:
        self._raw += text
        chunks: list[Text] = []
        while found := (self._hidden_until or _HIDDEN).search(self._raw):
            before, self._raw = self._raw[: found.start()], self._raw[found.end() :]
            if self._hidden_until:
                self._hidden_until = None
                continue
            self._visible += before
            if found["tag"]:
                self._hidden_until = re.compile(f"</{found['tag']}>", re.IGNORECASE)
            elif found[0].startswith("["):
                chunks += self._break()
        if not self._hidden_until:
            unsure = _MAY_BECOME_HIDDEN.search(self._raw)
            sure = unsure.start() if unsure else len(self._raw)
            self._visible, self._raw = self._visible + self._raw[:sure], self._raw[sure:]
        return chunks + self._cut()

    def flush(self) -> list[Text]:
        if not self._hidden_until and not _CUT_SHORT.match(self._raw):
            self._visible += self._raw
        self._raw = ""
        return self._cut() + self._take(len(self._visible))

    def _break(self) -> list[Text]:
        if self._bubble == MAX_BUBBLES - 1:
            self._visible += " "
            return []
        chunks = self._cut() + self._take(len(self._visible))
        if self._bubble_started:
            self._bubble, self._bubble_started = self._bubble + 1, False
        return chunks

    def _cut(self) -> list[Text]:
        chunks: list[Text] = []
        while end := self._first_cut():
            chunks += self._take(end)
        return chunks

    def _take(self, end: int) -> list[Text]:
        text, self._visible = self._visible[:end], self._visible[end:]
        if not text.strip():
            return []
        text = text if self._bubble_started else text.lstrip()
        self._chunks, self._bubble_started = self._chunks + 1, True
        return [Text(text, self._bubble)]

    def _first_cut(self) -> int:
        at_comma, at_phrase, anywhere = _RAMP[min(self._chunks, len(_RAMP) - 1)]
        markup = [found.span() for found in _MARKUP.finditer(self._visible)]
        for count, gap in enumerate(_GAP.finditer(self._visible), start=1):
            word, following = gap["word"], gap["next"]
            if any(start < gap.end() < end for start, end in markup):
                continue
            if word is None or "\n" in gap["space"]:
                return gap.end()
            is_list_number = count == 1 and word.rstrip(".").isdigit()
            is_inside_number = any(map(str.isdigit, word[-2:])) and following.lstrip("(")[:1].isdigit()
            if is_list_number or is_inside_number or _ABBREVIATION.fullmatch(word):
                continue
            if _SENTENCE_END.search(word) or (count >= at_comma and _CLAUSE_END.search(word)):
                return gap.end()
            if word.isalpha() and following[0].isalpha() and word.lower() not in _LEANS_ON_NEXT:
                opens_phrase = gap["whole"] and following in _OPENS_PHRASE
                if count >= anywhere or (count >= at_phrase and opens_phrase):
                    return gap.end()
        return 0
