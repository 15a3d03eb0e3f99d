"""Sending a text, and what follows from whether it arrived."""

import logging
import textwrap
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import datetime, timedelta

from companion.errors import KithError
from companion.memory import pictures
from companion.outreach import firing, lines
from companion.store.counters import count
from companion.store.outbox import CAN_BE_SAID, FOR_THE_CONTACT
from companion.store.profiles import change_profile
from companion.store.relationship import Relationship
from telephony.carrier import OPTED_OUT, NotNowError, RefusedError, UnsureError
from telephony.exchange import MEDIA_PATH, STATUS_PATH, Delivery, Exchange

log = logging.getLogger(__name__)

NoteText = Callable[[Relationship, str, bool], Awaitable[None]]

# Twilio takes 1,600 UTF-16 units, and an emoji is two.
_MOST_UNITS = 1600
_RECEIPT, _RECEIPT_OF_AN_ALERT, _LINK_LASTS = timedelta(minutes=15), timedelta(minutes=2), timedelta(days=1)
_AGAIN, _TIME_TO_ANSWER = timedelta(seconds=15), timedelta(minutes=15)


def in_parts(text: str) -> list[str]:
    """Each short enough for a message, and with nothing that XML cannot hold."""
    text = "".join(
        each for each in text if each.isprintable() or each in "\n\u200d\ufe0f" or (each.isspace() and each > "\x1f")
    )
    fits = len(text.encode("utf-16-le")) <= 2 * _MOST_UNITS
    return textwrap.wrap(text, _MOST_UNITS if fits else _MOST_UNITS // 2, replace_whitespace=False)


async def is_within_the_cap(exchange: Exchange, person_id: int) -> bool:
    sent = await count(exchange.database, f"texts {person_id}", timedelta(days=1), exchange.now())
    if sent == exchange.rules.daily_texts + 1:
        log.warning("Somebody has reached telephony.daily_texts, and gets no more texts for up to a day.")
    return sent <= exchange.rules.daily_texts


async def send(delivery: Delivery, note_text: NoteText) -> None:
    """The step "text". It is marked as sent first, so a crash or a doubt never leads to a second text."""
    item, exchange, is_theirs = delivery.item, delivery.exchange, delivery.item.kind not in FOR_THE_CONTACT
    if await delivery.is_answered():
        await delivery.finish()
    elif not (number := _number(delivery)) or (item.kind == "check_in" and delivery.quiet_until):
        await _failed(delivery)
    elif is_theirs and (until := delivery.quiet_until or await _held_up_until(delivery)):
        await delivery.move(next_at=until)
    elif is_theirs and not await is_within_the_cap(exchange, delivery.profile.id):
        await _failed(delivery)
    elif sent := await delivery.move(_receipt_within(delivery), step="texted", accepted=False):
        await _send(replace(delivery, item=sent), number, note_text)


async def settle(delivery: Delivery) -> None:
    """The step "texted": the last word on it has come, or none will."""
    if not delivery.item.accepted:
        await _failed(delivery)
    elif delivery.item.kind == "check_in":
        await delivery.move(_TIME_TO_ANSWER, step="answer")
    else:
        await delivery.finish()


async def _send(delivery: Delivery, number: str, note_text: NoteText) -> None:
    item, exchange = delivery.item, delivery.exchange
    body, media_url = _content(delivery)
    try:
        status_url = f"{exchange.public_url}{STATUS_PATH}?text={item.id}"
        await exchange.carrier.text(number, delivery.sender, "".join(in_parts(body)[:1]), media_url, status_url)
    except KithError as error:
        log.warning("A text to %s met trouble. %s", number, error)
        if isinstance(error, RefusedError) and error.code == OPTED_OUT and item.kind not in FOR_THE_CONTACT:
            await change_profile(exchange.database, delivery.profile.id, texts_stopped=True)
        if isinstance(error, NotNowError) and item.kind != "alert" and not delivery.is_late:
            await delivery.move(_AGAIN, step="text")
        elif not isinstance(error, UnsureError):  # that is settled by its receipt, or by the lack of one
            await _failed(delivery)
        return
    if item.kind == "check_in":
        await delivery.move(_TIME_TO_ANSWER, step="answer")
    else:
        await delivery.outbox.move(item, accepted=True)
    if item.kind in (*CAN_BE_SAID, "check_in"):
        await note_text(delivery.outbox.relationship, firing.message_of(item, delivery.now) or body, item.is_news)


async def _held_up_until(delivery: Delivery) -> datetime | None:
    """The bubbles of a reply keep their order, when one of them has to be tried again."""
    ahead = await delivery.outbox.items(kind="text", step="text") if delivery.item.kind == "text" else []
    later = [each.next_at for each in ahead if each.id < delivery.item.id and each.next_at]
    return max((at for at in later if at > delivery.now), default=None)


def _number(delivery: Delivery) -> str | None:
    rules, profile = delivery.exchange.rules, delivery.profile
    if delivery.item.kind in FOR_THE_CONTACT:
        return profile.contact.number if profile.contact and not rules.objection_to(profile.contact.number) else None
    if delivery.item.to:  # an answer goes to the number that wrote
        return None if profile.texts_stopped or rules.lacking else delivery.item.to
    return next(iter(rules.reachable(profile, "text")), None)


def _content(delivery: Delivery) -> tuple[str, str]:
    """The body, and the address of its picture."""
    item = delivery.item
    if item.kind in FOR_THE_CONTACT:
        return delivery.for_the_contact, ""
    if item.kind != "text":
        message = firing.message_of(item, delivery.now)
        return (lines.TEXTED if message else lines.MISSED_YOU).format(companion=delivery.companion, message=message), ""
    if item.media_url or not item.file_name:
        return item.text, item.media_url
    url = f"{delivery.exchange.public_url}{MEDIA_PATH}/{item.key}"
    return (lines.FILE_LINK.format(caption=item.text, url=url), "") if _is_a_link(delivery) else (item.text, url)


def _is_a_link(delivery: Delivery) -> bool:
    """Twilio takes only 500 KB of what is no picture."""
    item = delivery.item
    return bool(item.file_name) and not (item.media_url or pictures.is_one(item.file_name))


def _receipt_within(delivery: Delivery) -> timedelta:
    return _RECEIPT_OF_AN_ALERT if delivery.item.kind == "alert" else _LINK_LASTS if _is_a_link(delivery) else _RECEIPT


async def _failed(delivery: Delivery) -> None:
    item = delivery.item
    if item.kind == "alert":
        await delivery.move(step="call")
    elif item.kind == "check_in":
        await delivery.move(_TIME_TO_ANSWER, step="answer")
    elif item.kind in CAN_BE_SAID and item.text:
        await delivery.move(step="talk", next_at=None)
    else:
        cause = "they have sent STOP" if delivery.profile.texts_stopped else "it could not be delivered"
        log.warning("A text about or to %s is dropped, since %s.", delivery.profile.handle, cause)
        await delivery.finish()
