"""How long a silence must last, for this person and these words, to be the end of a turn."""

from collections import deque
from collections.abc import Iterable

from voice.turns import phrases
from voice.turns.events import Heard

# A question hands over the turn. A statement is often followed by a breath and another.
_SURE_SECONDS, _STATEMENT_SECONDS, _UNSURE_SECONDS = 0.5, 0.7, 1.15
_DIGITS_SECONDS, _UNFINISHED_SECONDS = 1.3, 2.0
# Where doubt begins and where it is full. The sound is a poor guide on a telephone, so only a clear "no" counts.
_DOUBTFUL_SOUND, _DOUBTFUL_WORDS = (0.3, 0.1), (0.6, 0.45)
_REMEMBERED_TURNS = 12
_MARGIN, _LONGEST_LEARNED_SECONDS = 1.3, 2.0
_PATIENT_EXTRA_SECONDS = 1.2


class Pausing:
    def __init__(self, longest_pauses: Iterable[float] = (), patient: bool = False) -> None:
        self.longest_pauses = deque(longest_pauses, maxlen=_REMEMBERED_TURNS)
        self._extra_seconds = _PATIENT_EXTRA_SECONDS if patient else 0.0

    def learn(self, longest_pause: float) -> None:
        """Takes the longest pause inside a turn, after which the person went on."""
        self.longest_pauses.append(round(longest_pause, 2))

    def unlearn(self) -> None:
        """The last turn was talked over, so it was only the start of one."""
        if self.longest_pauses:
            self.longest_pauses.pop()

    def wait_seconds(self, heard: Heard, sounds_finished: float) -> float:
        return max(_by_evidence(heard, sounds_finished), self._habit()) + self._extra_seconds

    def _habit(self) -> float:
        if not self.longest_pauses:
            return 0.0
        upper_quartile = sorted(self.longest_pauses)[len(self.longest_pauses) * 3 // 4]
        return min(upper_quartile * _MARGIN, _LONGEST_LEARNED_SECONDS)


def _by_evidence(heard: Heard, sounds_finished: float) -> float:
    if phrases.is_unfinished(heard.text):
        return _UNFINISHED_SECONDS
    if phrases.ends_in_digit_group(heard.text):
        return _DIGITS_SECONDS
    if phrases.is_whole_by_itself(heard.text, heard.confidence):
        return _SURE_SECONDS
    words = phrases.completeness(heard.text, heard.confidence)
    doubt = max(_doubt(sounds_finished, *_DOUBTFUL_SOUND), _doubt(words, *_DOUBTFUL_WORDS))
    least = _SURE_SECONDS if phrases.is_question(heard.text) else _STATEMENT_SECONDS
    return max(least, _SURE_SECONDS + doubt * (_UNSURE_SECONDS - _SURE_SECONDS))


def _doubt(evidence: float, begins: float, full: float) -> float:
    return min(max((begins - evidence) / (begins - full), 0), 1)
