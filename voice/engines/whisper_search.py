"""The likeliest transcript, by beam search. The guesses share one row of tokens, and each sees only its own."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from faster_whisper.tokenizer import Tokenizer

from voice.engines.speech import Recognized
from voice.engines.whisper_network import Encoded, WhisperNetwork

_BEAMS = 4
# A guess that is this far behind the best, in log probability, does not catch up.
_HOPELESS = 4.0
_LOOPS = re.compile(r"(\b\D{2,40}?)\1{4}", re.IGNORECASE)
_ENDS_TWICE = re.compile(r"\b((?:[^\W\d]+ ){3,})\1$")


@dataclass(frozen=True)
class _Guess:
    tokens: tuple[int, ...]
    score: float
    parent: int = 0


class Search:
    def __init__(self, network: WhisperNetwork, tokenizer: Tokenizer) -> None:
        self._network, self._tokenizer = network, tokenizer
        self._never = list(tokenizer.non_speech_tokens)
        self._never_first = [*tokenizer.encode(" "), tokenizer.eot]

    def transcript(self, encoded: Encoded, hint: Sequence[int], token_limit: int) -> Recognized | None:
        """Blocks. None where the decoder ran away."""
        tokenizer, network = self._tokenizer, self._network
        prompt = [*([tokenizer.sot_prev, *hint] if hint else []), *tokenizer.sot_sequence, tokenizer.no_timestamps]
        sees, rows = np.tri(len(prompt), dtype=bool), [prompt.index(tokenizer.sot), len(prompt) - 1]
        logits, earlier = network.decode(encoded, network.no_tokens, prompt, sees, rows)
        no_speech = math.exp(_log_softmax(logits[:1])[0, tokenizer.no_speech])
        logits, sees = logits[1:], sees[-1:]
        logits[:, self._never_first] = -np.inf

        going, ended = [_Guess((), 0.0)], list[_Guess]()
        for _ in range(min(token_limit, network.most_tokens - len(prompt))):
            longer = self._extended(going, logits)
            ended += [guess for guess in longer if guess.tokens[-1] == tokenizer.eot]
            # By the token, or a guess that stops after the first sentence would beat the whole for being shorter.
            to_beat = max(map(_per_token, ended), default=-math.inf) * len(longer[0].tokens) - _HOPELESS
            going = [guess for guess in longer if guess.tokens[-1] != tokenizer.eot and guess.score > to_beat]
            if not going:
                break
            sees = np.hstack([sees[[guess.parent for guess in going]], np.eye(len(going), dtype=bool)])
            last = [guess.tokens[-1] for guess in going]
            logits, earlier = network.decode(encoded, earlier, last, sees, range(len(going)))
        best = max(ended + going, key=_per_token)
        if best in going or repeats_itself(self._text(best)):  # a loop is sure of every token
            best = max(ended + going, key=lambda guess: guess.score)
        return None if best in going else Recognized(self._text(best), math.exp(_per_token(best)), no_speech)

    def _text(self, guess: _Guess) -> str:
        return str(self._tokenizer.decode(list(guess.tokens)).strip())

    def _extended(self, guesses: Sequence[_Guess], logits: np.ndarray) -> list[_Guess]:
        logits[:, self._never] = -np.inf
        # What follows the end-of-text token are times and other marks.
        scores = _log_softmax(logits[:, : self._tokenizer.eot + 1])
        scores += np.array([[guess.score] for guess in guesses], np.float32)
        hopeful = np.flatnonzero(scores > scores.max() - _HOPELESS)
        best = (divmod(int(at), scores.shape[1]) for at in hopeful[np.argsort(-scores.flat[hopeful])[:_BEAMS]])
        return [_Guess((*guesses[row].tokens, token), float(scores[row, token]), row) for row, token in best]


def repeats_itself(text: str) -> bool:
    """As the decoder does when it misses the end of a short window. Digits repeat in real numbers."""
    words = "".join(f"{word} " for word in re.findall(r"\w+", text.lower()))
    return bool(_LOOPS.search(text) or _ENDS_TWICE.search(words))


def _per_token(guess: _Guess) -> float:
    return guess.score / len(guess.tokens)


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    lowered = logits - logits.max(axis=1, keepdims=True)
    return np.asarray(lowered - np.log(np.exp(lowered).sum(axis=1, keepdims=True)))
