"""Whisper finds words in any sound. This tells those from words that somebody said."""

import re

from voice.engines.speech import Recognized

MIN_VOICED_SECONDS = 0.06
# A syllable's worth. Knocks and barks fool the voice detector for less.
_CLEARLY_VOICED_SECONDS = 0.2
# After this much voice, the detector knows better than Whisper whether somebody spoke.
_PHRASE_SECONDS = 0.6
_FASTEST_WORDS_PER_SECOND = 8
# It doubts a sound where no speech at all seems likely, or nearly as likely as the words.
_DOUBTED, _NEARLY_AS_LIKELY = 0.5, 0.1
_CERTAIN, _SURE, _GUESSED_WORD, _GUESSED = 0.6, 0.45, 0.32, 0.18
_SOUND_EFFECT = re.compile(r"\[[^\]]*\]|\([^)]*\)|\*[^*]*\*|♪")
# From the subtitles that it was trained on.
_SUBTITLE = re.compile(r"(?i)\W*(?:you|thanks? (?:you )?for watching|(?:please )?subscribe.*|subtitles by .*)\W*")
# What it most often makes of a noise.
_THANKS = re.compile(r"(?i)thank you(?: (?:very|so) much)?\W*")


def believed(recognized: Recognized, voiced_seconds: float) -> str:
    """The transcript, or nothing."""
    text = " ".join(_SOUND_EFFECT.sub("", recognized.text).split())
    doubted = recognized.no_speech > min(_DOUBTED, recognized.confidence - _NEARLY_AS_LIKELY)
    unsure = recognized.confidence < _SURE
    invented = (
        not any(map(str.isalnum, text))
        or _SUBTITLE.fullmatch(text)
        or recognized.confidence < (_GUESSED if " " in text else _GUESSED_WORD)
        or (doubted and unsure and (voiced_seconds < _PHRASE_SECONDS or _THANKS.fullmatch(text)))
        or (voiced_seconds < _CLEARLY_VOICED_SECONDS and (doubted or unsure))
        or (recognized.confidence < _CERTAIN and len(text.split()) > 1 + voiced_seconds * _FASTEST_WORDS_PER_SECOND)
    )
    return "" if invented else text
