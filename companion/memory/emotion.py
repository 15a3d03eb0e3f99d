"""How much feeling a message holds, told from its English wording so that it costs a turn nothing."""

import re
from dataclasses import dataclass

_LIFE_EVENT, _STRONG, _MILD = 0.85, 0.6, 0.25
_SOMEONE = (
    r"(?:mom|mum|mother|dad|father|wife|husband|partner|son|daughter|sister|brother|friend|grand\w+|dog|cat|he|she)"
)
_FEELINGS = [
    (
        -_LIFE_EVENT,
        rf"{_SOMEONE}(?: \w+){{0,2}} (?:died|is dying|was killed|left me)|passed away|lost my (?:{_SOMEONE}|job|baby"
        rf"|home)"
        r"|diagnosed with|miscarriage|(?:getting|got) (?:a )?divorced?|(?:got|was|been) (?:fired|laid off|sacked)"
        r"|we broke up|broke up with|worst day of my life|heartbroken|devastated",
    ),
    (
        _LIFE_EVENT,
        r"(?:getting|got|i'm|we're) (?:married|engaged)|(?:i'm|i am|we're|she's) pregnant|(?:baby|grand\w+) was born"
        r"|had (?:a|our|her|the) baby|(?:best|happiest) day of my life|got the job|cancer.free|overjoyed",
    ),
    (
        -_STRONG,
        r"terrified|furious|miserable|depressed|panick\w+|crying|cried|in tears|ashamed|betrayed|griev\w+|funeral"
        r"|lonely|scared|frightened|hopeless|argued|argument|a fight|accident|hospital|awful|horrible",
    ),
    (_STRONG, r"thrilled|ecstatic|delighted|proud|in love|over the moon|promoted|graduated|relieved|grateful"),
    (-_MILD, r"sad|upset|angry|worried|nervous|anxious|stressed|annoyed|afraid|hurt|hate|terrible|disappointed"),
    (_MILD, r"happy|glad|excited|love|loved|wonderful|amazing|lovely|enjoyed|pleased|fantastic"),
]
_PATTERNS = [
    (
        weight,
        re.compile(rf"(?P<negated>(?:\bnot|n't|\bnever|\bif) (?:\w+ )?)?(?P<more>(?:so|very|really) )?\b(?:{words})\b"),
    )
    for weight, words in _FEELINGS
]
_ANY = re.compile(rf"\b(?:{'|'.join(words for _, words in _FEELINGS)})\b")


@dataclass(frozen=True)
class Emotion:
    intensity: float = 0.0  # from 0 to 1
    valence: float = 0.0  # from -1 to 1


def appraise(text: str) -> Emotion:
    plain = text.lower().replace("’", "'")
    if not _ANY.search(plain):
        return Emotion()
    felt = [
        min(abs(weight) + 0.1 * bool(found["more"]), 1) * (1 if weight > 0 else -1)
        for weight, pattern in _PATTERNS
        for found in pattern.finditer(plain)
        if not found["negated"]
    ]
    if not felt:
        return Emotion()
    # The strongest feeling leads, so that a run of mild words never adds up to a great day.
    strongest, *others = sorted(felt, key=abs, reverse=True)
    intensity = round(min(abs(strongest) + 0.25 * sum(map(abs, others[:2])), 1), 2)
    return Emotion(intensity, intensity if strongest > 0 else -intensity)
