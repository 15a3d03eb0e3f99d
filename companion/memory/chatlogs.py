"""Chats from elsewhere: a list of messages, a SillyTavern log or a ChatGPT export. All of it blocks."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal

from dateutil import parser
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from companion.errors import KithError
from companion.store.column_types import storable
from companion.store.records import StoredMessage

_NEW_CONVERSATION_AFTER = timedelta(hours=3)
_TAVERN_TIME = re.compile(r"\s*@\s*(\d+)h\s*(\d+)m\s*(\d+)s(?:\s*\d+ms)?")
_NUMERIC_DATE = re.compile(r"\s*(\d{1,2})[/.-](\d{1,2})[/.-]\d{2,4}\b")
_MILLISECONDS_FROM = 1e11
_YEARS = range(1970, 2200)

Conversations = list[list[StoredMessage]]


class _Record(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)
    role: Annotated[Literal["user", "assistant"], BeforeValidator(lambda role: str(role).strip().lower())]
    text: str = Field(max_length=100_000)
    id: str | None = Field(default=None, max_length=200)
    speaker: str | None = Field(default=None, max_length=200)
    at: Any = None


def from_messages(records: Iterable[Any], now: datetime) -> Conversations:
    return _at_lapses(_messages(((f"Message {number}", each) for number, each in enumerate(records, 1)), now))


def from_tavern(lines: Iterable[tuple[int, Any]], now: datetime) -> Conversations:
    """Each line comes with its number."""

    def records() -> Iterator[tuple[str, Any]]:
        for number, line in lines:
            if not isinstance(line, dict) or not ({"mes", "chat_metadata", "user_name"} & line.keys()):
                raise KithError(f"Line {number} is no SillyTavern message: it has no 'mes'.")
            if "mes" in line and not line.get("is_system"):
                role = "user" if line.get("is_user") in (True, "true") else "assistant"
                yield (
                    f"Line {number}",
                    {"role": role, "text": line["mes"], "speaker": line.get("name"), "at": line.get("send_date")},
                )

    return _at_lapses(_messages(records(), now))


def from_chatgpt(chats: Iterable[Any], now: datetime) -> Conversations:
    found = []
    for number, chat in enumerate(chats, 1):
        try:
            records = list(_chatgpt_branch(chat))
        except (KeyError, TypeError, AttributeError) as error:
            raise KithError(
                f"Conversation {number} is not as ChatGPT exports them: a part of it is missing or changed."
            ) from error
        found.append(
            _messages(((f"Conversation {number}, message {place}", each) for place, each in enumerate(records, 1)), now)
        )
    # A chat that was branched from another repeats its messages.
    seen: set[str] = set()
    for conversation in (found := sorted(filter(None, found), key=lambda conversation: conversation[0].at)):
        conversation[:] = [message for message in conversation if message.id not in seen]
        seen.update(message.id for message in conversation)
    return found


def _chatgpt_branch(chat: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The branch that was last shown, without its drafts, tool calls and hidden messages."""
    nodes, branch = dict(chat["mapping"]), []
    node = chat.get("current_node") or next(reversed(nodes), None)
    while node in nodes:
        branch.append(nodes[node].get("message"))
        node = nodes.pop(node).get("parent")
    at = chat.get("create_time")
    for message in filter(None, reversed(branch)):
        role, at = message["author"]["role"], message.get("create_time") or at
        hidden = (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
        if role in ("user", "assistant") and not hidden and message.get("recipient", "all") == "all":
            parts = [
                part if isinstance(part, str) else part.get("text", "")
                for part in message["content"].get("parts") or ()
                if part
            ]
            yield {"id": message.get("id"), "role": role, "text": "\n".join(parts), "at": at}


def _messages(records: Iterable[tuple[str, Any]], now: datetime) -> list[StoredMessage]:
    found: list[StoredMessage] = []
    alike: Counter[tuple[object, ...]] = Counter()
    for name, written in records:
        try:
            record = _Record.model_validate(written)
            at = _time(record.at, now) if record.at not in (None, "") else found[-1].at if found else now
        except ValidationError as error:
            fault = error.errors()[0]
            raise KithError(f"{name}: {'.'.join(map(str, fault['loc'])) or 'it'}: {fault['msg']}.") from None
        except (ValueError, OverflowError, OSError) as error:
            raise KithError(f"{name}: {error}. Write its time as 2025-03-04T09:30:00Z.") from None
        if text := storable(record.text):
            # The same file gives the same ids, so importing it twice adds nothing.
            alike[key := (record.role, text, record.at and at.timestamp())] += 1
            own_id = hashlib.sha256(repr((key, alike[key])).encode()).hexdigest()[:32]
            details: dict[str, Any] = {
                "id": storable(record.id or own_id),
                "speaker": record.speaker or "",
                "reflected": True,
            }
            found.append(StoredMessage(record.role, text, at, "import", **details))
    return found


def _time(written: Any, now: datetime) -> datetime:
    """One with no zone is in the person's."""
    text = str(written).strip()
    if re.fullmatch(r"\d{9,}(\.\d+)?", text):
        at = datetime.fromtimestamp(float(text) / (1000 if float(text) > _MILLISECONDS_FROM else 1), UTC)
    else:
        date = _NUMERIC_DATE.match(text)
        if date and int(date[1]) != int(date[2]) and max(int(date[1]), int(date[2])) <= 12:
            raise ValueError(f"'{date[0]}' could be day first or month first")
        at = parser.parse(_TAVERN_TIME.sub(r" \1:\2:\3", text[:100]), default=datetime(1, 1, 1, tzinfo=now.tzinfo))
    if at.year not in _YEARS:
        raise ValueError(f"'{text[:40]}' has no likely year")
    return at


def _at_lapses(messages: list[StoredMessage]) -> Conversations:
    conversations: Conversations = []
    for message in messages:
        if not conversations or abs(message.at - conversations[-1][-1].at) > _NEW_CONVERSATION_AFTER:
            conversations.append([])
        conversations[-1].append(message)
    return conversations
