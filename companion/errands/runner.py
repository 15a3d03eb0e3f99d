"""Runs errands in the background, between turns. Each finished step is stored, so a crash repeats none."""

import asyncio
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

from companion.errands.asking import told
from companion.errands.research import Finding, Research
from companion.errors import KithError
from companion.memory.strength import formed
from companion.outreach.firing import GRACE
from companion.policy.guardrails import FAILED, Case
from companion.store.errands import Errand, Errands, lease_errand
from companion.store.outbox import Item
from companion.store.relationship import Relationship
from companion.teams.steps import STEPS, Budget, Run, Step

if TYPE_CHECKING:
    from companion.companion import Companion

log = logging.getLogger(__name__)

_LEASE, _RENEW_SECONDS, _POLL_SECONDS = timedelta(seconds=20), 3, 1
_AT_ONCE, _ATTEMPTS, _RETRY = 2, 4, timedelta(seconds=20)
_BUDGET = Budget(max_steps=20, max_tokens=60_000, step_seconds=300)
# On a server that is never idle, a step goes ahead in the end.
_PATIENCE_SECONDS = 10


@dataclass(frozen=True)
class ErrandRunner:
    """`companions` are by slug. They share a database, a clock and their attention."""

    companions: Mapping[str, "Companion"]

    async def run(self) -> None:
        """Until it is cancelled."""
        async with asyncio.TaskGroup() as tasks:
            for _ in range(_AT_ONCE):
                tasks.create_task(self._keep_going())

    async def run_one(self) -> bool:
        """Returns whether there was one to take up."""
        first = next(iter(self.companions.values()))
        able = [slug for slug, each in self.companions.items() if each.kit.errands]
        if leased := able and await lease_errand(first.database, able, first.now(), first.now() + _LEASE):
            await _Attempt(self.companions[leased[0].companion], *leased).make()
        return bool(leased)

    async def _keep_going(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                await self.run_one()
            except Exception as error:  # the database may come back
                log.warning("Errands are held up by %s", type(error).__name__)
                await asyncio.sleep(_RETRY.seconds)


@dataclass
class _Attempt:
    """It is also the team's checkpoint."""

    companion: "Companion"
    relationship: Relationship
    errand: Errand
    _lost: asyncio.Event = field(default_factory=asyncio.Event)
    _writing: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def make(self) -> None:
        working = asyncio.create_task(self._work())
        tasks = [working, asyncio.create_task(self._renew()), asyncio.create_task(self._lost.wait())]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            if working.cancelled():
                await self._change(free_at=self.companion.now())
            elif error := working.exception():
                await self._fail(error)

    async def load(self) -> dict[str, Step]:
        return STEPS.validate_python(self.errand.steps)

    async def save(self, steps: Mapping[str, Step]) -> None:
        await self._change(steps=STEPS.dump_python(dict(steps), mode="json"))

    async def _work(self) -> None:
        companion, kit = self.companion, self.companion.kit
        tier, limits = (await companion.memory(self.relationship).person()).tier, companion.soul.hard_limits
        if not ((engine := kit.search) and kit.fetcher):
            raise KithError("There is no search engine.")

        async def search(query: str) -> list[str]:
            may_leave = await companion.guardrails.lets_out(Case(query, tier, limits=limits))
            return [each.url for each in await engine.search("web", query, tier)] if may_leave else []

        route = companion.route(tier, await self.relationship.own_model())
        give_way = partial(companion.attention.give_way, _PATIENCE_SECONDS)
        research = Research(self.errand.kind, self.errand.subject, route, search, kit.fetcher.fetch, give_way)
        finding = await research.carry_out(Run(_BUDGET, self, give_way, await self.load()))
        if finding.answer:
            case = Case(finding.answer, tier, limits=limits, is_reply=True, context=self.errand.subject)
            if FAILED in (verdict := await companion.guardrails.check(case)).findings:
                raise KithError("A guardrail is down.")
            finding = Finding() if verdict.stops else Finding(verdict.text, finding.pages)
        pages = [{"url": page.url, "title": page.title} for page in finding.pages]
        await self._finish(state="done", answer=finding.answer, pages=pages)

    async def _renew(self) -> None:
        while True:
            await asyncio.sleep(_RENEW_SECONDS)
            await self._change(free_at=self.companion.now() + _LEASE)

    async def _change(self, **changes: Any) -> None:
        async def change() -> None:
            async with self._writing:
                changed = await Errands(self.relationship).change(self.errand, **changes)
                self.errand = changed or self.errand
                if not changed:
                    self._lost.set()

        # The write goes through even if this is cancelled, and the lease in hand must be the one that is stored.
        await asyncio.shield(change())

    async def _fail(self, error: BaseException) -> None:
        cause = error.__cause__ or error
        log.warning("An errand met trouble: %s", cause if isinstance(cause, KithError) else type(cause).__name__)
        if (failures := self.errand.failures + 1) < _ATTEMPTS:
            await self._change(failures=failures, free_at=self.companion.now() + _RETRY * failures**2)
        else:
            await self._finish(state="failed")

    async def _finish(self, **changes: Any) -> None:
        async with self._writing:
            errand, now = self.errand, self.companion.now()
            words = told(Errand(**vars(errand) | changes))
            next_at = None if errand.way == "talk" else now + GRACE
            telling = Item("errand", errand.way, words, errand.at, next_at, errand.source, asked=errand.asked)
            sources = [errand.source] * bool(errand.source)
            memories = [formed("episodic", "", now, replied=words, origin="errand", sources=sources)]
            kept = await self.companion.embedder.embedded(memories) if changes.get("answer") else []
            await Errands(self.relationship).finish(errand, telling, list(kept), **changes)
