"""Words as the index holds them: stemmed, with no accents, and hashed."""

import re
import unicodedata
import zlib
from functools import lru_cache

from Stemmer import Stemmer

from companion.memory import kin, wording

# A stemmer leaves these apart.
_IRREGULAR = dict(
    pair.split(":")
    for pair in re.findall(
        r"\S+",
        """went:go gone:go bought:buy made:make met:meet took:take taken:take gave:give given:give saw:see seen:see
        ran:run won:win lost:lose found:find wrote:write written:write taught:teach felt:feel began:begin ate:eat
        drank:drink drove:drive flew:fly sang:sing built:build broke:break broken:break chose:choose spent:spend
        sold:sell paid:pay left:leave got:get came:come grew:grow drew:draw kept:keep sent:send held:hold swam:swim
        favourite:favorite colour:color fave:favorite allergic:allergy
        movie:film movies:film pic:photo picture:photo pictures:photo""",
    )
)


@lru_cache(maxsize=65_536)
def term_of(word: str) -> int:
    """For a word in lower case."""
    bare = "".join(letter for letter in unicodedata.normalize("NFKD", word) if not unicodedata.combining(letter))
    stem: str = Stemmer("english", 0).stemWord(kin.kin_of(bare) or _IRREGULAR.get(bare, bare))
    return zlib.crc32(stem.encode()) or 1


def terms_in(text: str) -> set[int]:
    return set(map(term_of, wording.content_words(text)))


def entities_in(text: str) -> set[int]:
    """The names and relatives that it mentions."""
    relatives = filter(kin.kin_of, wording.content_words(text))
    return set(map(term_of, [*" ".join(wording.names_in([text], len(text))).lower().split(), *relatives]))
