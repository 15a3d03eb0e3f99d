"""The step that every message and every piece of a reply passes through."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Literal

log = logging.getLogger(__name__)

Action = Literal["allow", "flag", "sanitize", "block"]
Sanitizer = Callable[[str], str]
Check = Callable[[str], Awaitable[Action]]

_SEVERITY: list[Action] = ["allow", "flag", "sanitize", "block"]
_CHECK_SECONDS = 2


@dataclass(frozen=True)
class Verdict:
    action: Action
    text: str


@dataclass(frozen=True)
class Guardrails:
    sanitizers: Sequence[Sanitizer] = ()
    checks: Sequence[Check] = ()

    async def check(self, text: str) -> Verdict:
        """Sanitizers run first and in order, then the most severe check wins. One that fails or stalls blocks."""
        clean = text
        try:
            for sanitize in self.sanitizers:
                clean = sanitize(clean)
            async with asyncio.timeout(_CHECK_SECONDS):
                actions: list[Action] = [await check(clean) for check in self.checks]
        except Exception as error:
            log.error("A guardrail failed with %s, so the text was blocked", type(error).__name__)
            return Verdict("block", clean)
        actions.append("allow" if clean == text else "sanitize")
        return Verdict(max(actions, key=_SEVERITY.index), clean)
