"""Keeps payment card numbers out of the transcript, the memory and the model provider's logs."""

import regex

_CARD_SHAPED = regex.compile(
    r"(?<![\d+]|\d\.)(?:[2-6]\d{3}(?:[ ,-]{0,2}\d{4}){3}|3[47]\d\d[ ,-]{0,2}\d{6}[ ,-]{0,2}\d{5})(?!\d)"
)


def hide_card_numbers(text: str) -> str:
    # Overlapped, or a year just before a card would use up the card's first digits.
    for number in filter(_passes_luhn, _CARD_SHAPED.findall(text, overlapped=True)):
        text = text.replace(number, "(a card number)")
    return text


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdecimal()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
