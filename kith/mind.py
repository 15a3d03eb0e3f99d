"""Joins the store, the language model and the souls into companions."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime

import psutil

from companion.companion import Companion
from companion.errors import ModelError
from companion.llm.model import LiteLLM, load_litellm
from companion.memory.embedder import Embedder
from companion.store.database import Database
from kith.home import Home
from kith.models import Models
from kith.settings.schema import revealed

log = logging.getLogger(__name__)

_EMBEDDED_HISTORY_TOKENS = 1024


def now() -> datetime:
    return datetime.now().astimezone()


@dataclass(frozen=True)
class Mind:
    database: Database
    companions: dict[str, Companion]
    default: Companion
    server: object  # the embedded model's, which serves for as long as it is referred to

    async def check_model(self) -> None:
        """Finds a wrong key before the first caller does. The model may yet come up, so it is only reported."""
        try:
            await self.default.warm(spoken=True)
        except ModelError as error:
            log.error("%s", error)


@asynccontextmanager
async def open_mind(home: Home) -> AsyncIterator[Mind]:
    settings, models = home.settings, Models(home.settings)
    souls = await asyncio.to_thread(home.souls)
    database = await Database.open(home.database_url)
    try:
        model, server = await asyncio.to_thread(_language_model, models)
        embedder = await asyncio.to_thread(lambda: Embedder(models.embedder()))
        await load_litellm()
        companions = {slug: Companion(soul, model, database, embedder, now) for slug, soul in souls.items()}
        for companion in companions.values() if server else ():
            companion.small_model = companion.warm_prompts = True
            companion.history_tokens = _EMBEDDED_HISTORY_TOKENS
        yield Mind(database, companions, companions[settings.companion], server)
    finally:
        await database.close()


def _language_model(models: Models) -> tuple[LiteLLM, object]:
    llm = models.settings.llm
    if weights := models.llm():
        from companion.llm.embedded import EmbeddedServer

        log.info("Language model: %s, embedded. KITH_LLM__MODEL chooses another.", llm.embedded)
        server = EmbeddedServer(
            weights, threads=max(psutil.cpu_count(logical=False) or 1, models.settings.calls.workers)
        )
        return server.model, server
    log.info("Language model: %s%s", models.hosted_model, "" if llm.model else ", since its provider's key is set")
    return LiteLLM(str(models.hosted_model), llm.api_base, revealed(llm.api_key), llm.timeout_seconds), None
