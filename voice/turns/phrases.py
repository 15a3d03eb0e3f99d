"""What a transcript's wording says about the turn. The word lists are English; punctuation serves any language."""

import re
from difflib import SequenceMatcher

_WORD = re.compile(r"[\w']+")


def _any_run_of(phrases: str) -> re.Pattern[str]:
    return re.compile(rf"(?:(?:{phrases})(?: |$))++")


_HUM = r"m+h*m*|h+m+|u+h+|u+m+|a+h+|e+r+m*|o+w+|(?:ha)+|huh|hum|mhm+|aha|ugh|ahem|achoo"
_HESITATION = _any_run_of(r"u+h+|u+m+|a+h+|e+r+m*|o+w+|ahem|achoo")
_BACKCHANNEL = _any_run_of(
    rf"{_HUM}|o+h+|yeah|yea|yay|ya|yes|yep|yup|okay|ok|kay|all right|alright|right|sure|i see|i know|got it|gotcha"
    r"|go on|wow|whoa|nice|cool|good|great|really|true|of course|indeed|interesting|lovely|dear|hello|hi"
)
_INTERRUPTS = frozenset(
    _WORD.findall("stop wait no nope help what sorry pardon hey quiet enough repeat slower louder huh")
)
_WHOLE_BY_ITSELF = _any_run_of(
    r"yes|yeah|yep|no|nope|stop|help|hello|hi|please|thanks|thank you|bye|goodbye|good night|repeat|go|go on|sure"
)
_OPENER = _any_run_of(r"okay|ok|o+h+|right|all right|alright|now|actually|anyway|sorry|listen|look|hey")
_DANGLES = re.compile(
    r"(?:^| )(?:a|an|the|my|your|our|their|and|but|or|because|if|unless|although|whether|than|um+|uh+|er+m*|i|i'm|i'd"
    r"|i'll|i've|we'll|we're|very|gonna|wanna|(?:thinking|thought|think|said|hope|hoping|feel|is|was) that"
    r"|(?:name|number|address|thing|problem) (?:is|was)|i (?:was thinking|mean|want|need|would like)|^(?:so|well))$"
)
# These may end a question ("what is it for?"), and seldom a statement.
_DANGLES_IN_STATEMENT = re.compile(
    r"(?:^| )(?:to|of|for|with|from|at|about|into|between|is|are|was|were|we|they|he|she|when|which|like|called|named)$"
)
_TRAILS_OFF = re.compile(r"(?:\.\.\.|…|[,;:—–-])$")
_DIGIT_WORDS = r"\b(?:zero|oh|one|two|three|four|five|six|seven|eight|nine)\b"
_DIGITS_AT_END = re.compile(rf"(?<![$£€\d.,:])(?:(?:\d|{_DIGIT_WORDS})[\s,.()-]{{0,3}})+$", re.IGNORECASE)
_WHOLE_PHONE_NUMBER = 10
_SURE_OF_ONE_WORD, _SURE_OF_A_FEW, _A_FEW_WORDS = 0.5, 0.45, 3
_ECHOED_SHARE, _ECHOED_LETTER_SHARE = 0.7, 0.65
# Fewer letters than this resemble some part of any sentence.
_MISHEARD_ECHO_LETTERS = range(10, 40)
_ENDING_CHARACTERS = 120


def _plain(text: str) -> str:
    return " ".join(_WORD.findall(text.lower().replace("’", "'")))


def is_hesitation(text: str) -> bool:
    """ "Um" and the like. "Uh-huh" and "mm-hm" are answers."""
    return bool(_HESITATION.fullmatch(_plain(text)))


def is_backchannel(text: str) -> bool:
    return bool(_BACKCHANNEL.fullmatch(_plain(text))) and not re.fullmatch(r"(?i)huh\?", text)


def interrupts(text: str) -> bool:
    return not _INTERRUPTS.isdisjoint(_plain(text).split())


def is_stray_word(text: str, confidence: float) -> bool:
    """An uncertain word or few that ask for nothing, which is what a sneeze or a bark gets transcribed as."""
    count = len(set(_plain(text).split()))
    is_uncertain = count <= _A_FEW_WORDS and confidence < (_SURE_OF_ONE_WORD if count == 1 else _SURE_OF_A_FEW)
    return is_uncertain and not interrupts(text) and not is_backchannel(text)


def is_echo_of(text: str, own_words: str, asked: bool) -> bool:
    heard, own = _plain(text).split(), _plain(own_words).split()
    # "Coffee", after "tea or coffee?", is an answer.
    if not heard or (asked and len(heard) <= 2) or (len(heard) == 1 and heard[0] in _INTERRUPTS):
        return False
    run = SequenceMatcher(None, heard, own, autojunk=False).find_longest_match().size
    alike = run / len(heard) >= _ECHOED_SHARE or (not asked and _sounds_like_part_of("".join(heard), "".join(own)))
    return alike and not _INTERRUPTS & (set(heard) - set(own))


def _sounds_like_part_of(heard: str, own: str) -> bool:
    """A faint echo is heard as other words with much the same letters: "once lived on" as "one sleeve down"."""
    parts = (own[start : start + len(heard)] for start in range(len(own)))
    return len(heard) in _MISHEARD_ECHO_LETTERS and any(
        SequenceMatcher(None, heard, part).ratio() >= _ECHOED_LETTER_SHARE for part in parts
    )


def is_unfinished(text: str) -> bool:
    ending = text[-_ENDING_CHARACTERS:].rstrip()
    plain = _plain(ending)
    if ending.endswith("?"):
        return bool(re.search(r"(?:^| )(?:a|an|the|my|your|and|but)$", plain))
    return bool(_TRAILS_OFF.search(ending) or _DANGLES.search(plain) or _DANGLES_IN_STATEMENT.search(plain))


def ends_in_digit_group(text: str) -> bool:
    """Part of a number that is being read out."""
    found = _DIGITS_AT_END.search(text[-_ENDING_CHARACTERS:])
    count = len(re.findall(rf"\d|{_DIGIT_WORDS}", found[0], re.IGNORECASE)) if found else 0
    return 3 <= count != _WHOLE_PHONE_NUMBER


def is_whole_by_itself(text: str, confidence: float) -> bool:
    return confidence >= _SURE_OF_ONE_WORD and bool(_WHOLE_BY_ITSELF.fullmatch(_plain(text)))


def is_question(text: str) -> bool:
    return text.endswith(("?", "？"))


def completeness(text: str, confidence: float) -> float:
    """From 0 to 1. Whisper punctuates what it takes for whole sentences, and is unsure of broken ones."""
    if is_question(text):
        return confidence
    if _OPENER.fullmatch(_plain(text)):
        return 0.0
    return confidence * (0.85 if text.endswith((".", "!", "。", "！")) else 0.3)
