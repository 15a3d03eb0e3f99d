"""A conversation's side of the outbox: what it has to say, and what it sends by text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from companion.events import Media
from companion.memory.memory import Memory
from companion.memory.strength import formed
from companion.outreach import firing, lines
from companion.store.outbox import Item, Outbox
from companion.store.records import StoredMessage
from companion.store.traces import Change

LOOK_EVERY_SECONDS = 4


@dataclass(frozen=True)
class Occasion:
    """A phone call's record, and the `reason` if the companion placed it. `is_unsure`: it may be a machine."""

    call: int
    reason: str = ""
    is_unsure: bool = False


@dataclass(frozen=True)
class Waiting:
    item: Item
    words: str


@dataclass(frozen=True)
class Courier:
    memory: Memory
    can_text: bool = False

    async def has_messages(self) -> bool:
        """It also keeps the phone from ringing with them."""
        now = self.memory.now()
        await firing.fire(self.memory.relationship, now)
        return await self._outbox.hold(now)

    async def take(self, spoken: bool = False) -> list[Waiting]:
        """Each is then the taker's, to `settle`."""
        if not await self.has_messages():
            return []
        now = await firing.in_their_zone(self.memory.relationship, self.memory.now())
        found = [(item, firing.message_of(item, now)) for item in await self._outbox.take(now)]
        for bare_call in (item for item, words in found if not words):  # they are talking, which is all that it was for
            await self._outbox.drop(bare_call)
        # An errand's later lines are the addresses of its sources.
        return [
            Waiting(item, words.partition("\n")[0] if spoken and item.kind == "errand" else words)
            for item, words in found
            if words
        ]

    async def settle(self, taken: Sequence[Waiting], told: Sequence[Waiting]) -> None:
        """What was not heard goes back."""
        for message in taken:
            item, now = message.item, self.memory.now()
            await (self._outbox.drop(item) if message in told else self._outbox.put_back(item, now))
        await remember_telling(self.memory, [message.words for message in told if message.item.is_news])

    async def text(self, words: str, source: str = "") -> None:
        await self._outbox.post(reply_by_text(words, self.memory.now(), source=source))

    async def show(self, media: Media, to: str = "", via: str = "") -> None:
        caption = " ".join(filter(None, [media.credit, media.link])) or media.caption
        item = replace(reply_by_text(caption, self.memory.now(), to, via), media_url=media.url, file_name=media.name)
        await self._outbox.post(item, None if media.url else media.content)

    @property
    def _outbox(self) -> Outbox:
        return Outbox(self.memory.relationship)


def reply_by_text(words: str, now: datetime, to: str = "", via: str = "", source: str = "") -> Item:
    return Item("text", "text", words, now, now, source, to, via, asked=True)


async def remember_telling(memory: Memory, told: Sequence[str]) -> None:
    if told:
        traces = [formed("episodic", "", memory.now(), replied=words, origin="reminder") for words in told]
        await memory.apply(Change(added=traces))


def unasked(words: str, now: datetime) -> StoredMessage:
    """A text that the companion sent of its own accord, so that an answer to it makes sense to the model."""
    block = [{"role": "user", "content": lines.TIME_CAME}, {"role": "assistant", "content": words}]
    return StoredMessage("assistant", words, now, "sms", block=block)
