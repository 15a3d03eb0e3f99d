"""Who may ring, and who they are."""

import hashlib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal

from companion.errors import KithError
from companion.store.people import OWNER, person_handle
from companion.store.stream_tokens import Admission

# How `kith dial` names a person. Only a holder of the signing secret can send it.
DIALLED_BY = "client:kith-dial:"

_E164 = re.compile(r"\+[1-9][0-9]{6,14}")
# ANONYMOUS, RESTRICTED, BLOCKED, UNKNOWN and UNAVAILABLE on a keypad. Taken for numbers, they would merge strangers.
_WITHHELD = frozenset({"+266696687", "+7378742833", "+2562533", "+8656696", "+86282452253"})


def phone_number(text: str) -> str:
    """E.164, from a number as people write it."""
    number = re.sub(r"[\s().\-‐‑–]", "", text.replace("(0)", ""))
    if not _E164.fullmatch(number):
        raise KithError(f"'{text}' is no full phone number. Start with + and the country code, as in +15555550100.")
    return number


@dataclass(frozen=True)
class Doorkeeper:
    """`companions` maps a called number to the slug that answers it."""

    default_companion: str
    inbound: Literal["allowlist", "open"] = "allowlist"
    allowlist: Collection[str] = ()
    owner_numbers: Collection[str] = ()
    companions: Mapping[str, str] = field(default_factory=dict)

    def admit(self, caller: str, called: str, call_id: str) -> Admission | None:
        person = self._person(caller, call_id)
        return Admission(self.companions.get(called, self.default_companion), person) if person else None

    def _person(self, caller: str, call_id: str) -> str | None:
        if caller.startswith(DIALLED_BY):
            return person_handle(caller.removeprefix(DIALLED_BY))
        if caller in _WITHHELD or not _E164.fullmatch(caller):
            return f"guest-{hashlib.sha256(call_id.encode()).hexdigest()[:16]}" if self.inbound == "open" else None
        if caller in self.owner_numbers:
            return OWNER
        return caller if self.inbound == "open" or caller in self.allowlist else None
