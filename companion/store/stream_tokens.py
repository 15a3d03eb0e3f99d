"""Single-use passes that tie a media stream to the webhook that admitted its call."""

import hashlib
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from companion.store.database import Database
from companion.store.schema import stream_tokens

_LIFETIME = timedelta(seconds=60)


@dataclass(frozen=True)
class Admission:
    companion: str
    person: str


@dataclass(frozen=True)
class StreamTokens:
    database: Database
    now: Callable[[], datetime]

    async def issue(self, call_id: str, admission: Admission) -> str:
        token, now = secrets.token_urlsafe(32), self.now()
        await self.database.rows(stream_tokens.delete().where(stream_tokens.c.expires_at < now))
        new = stream_tokens.insert().values(digest=_digest(token), call_id=call_id, expires_at=now + _LIFETIME)
        await self.database.rows(new.values(companion=admission.companion, person=admission.person))
        return token

    async def redeem(self, token: str, call_id: str) -> Admission | None:
        used = stream_tokens.delete().where(stream_tokens.c.digest == _digest(token)).returning(stream_tokens)
        for row in await self.database.rows(used):
            if row.call_id == call_id and row.expires_at >= self.now():
                return Admission(row.companion, row.person)
        return None


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
