"""Keeps payment card numbers out of the transcript, the memory and the model provider's logs."""

import re

_CARD_SHAPED = re.compile(
    r"(?<![\d+.])(?:[2-6]\d{3}(?:[ ,-]{0,2}\d{4}){3}|3[47]\d\d[ ,-]{0,2}\d{6}[ ,-]{0,2}\d{5})(?!\d)"
)


def hide_card_numbers(text: str) -> str:
    return _CARD_SHAPED.sub(lambda found: "(a card number)" if _passes_luhn(found[0]) else found[0], text)


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdecimal()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
