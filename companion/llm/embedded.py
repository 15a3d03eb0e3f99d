"""llama.cpp's server inside this process, so that the embedded model takes the same path as a hosted one."""

import secrets
from pathlib import Path

import xllamacpp

from companion.errors import KithError, first_line
from companion.llm.model import LiteLLM

_CONTEXT_TOKENS = 4096
_REPLY_TOKENS = 160
# A dropped draft is noticed only between batches, and a CPU reads about fifty tokens a second.
_BATCH_TOKENS = 32
# Other people's prompts wait here while one of them has the slot.
_PROMPT_CACHE_MIB = 1024
_TIMEOUT_SECONDS = 120


class EmbeddedServer:
    """Serves for as long as this object lives. Loading blocks, so make it in a thread."""

    def __init__(self, weights: Path, threads: int) -> None:
        key = secrets.token_urlsafe(24)
        params = xllamacpp.CommonParams()
        params.model.path = str(weights)
        params.hostnames, params.port, params.api_keys, params.ui = ["127.0.0.1"], 0, [key], False
        params.n_ctx, params.n_parallel = _CONTEXT_TOKENS, 1
        params.n_batch = params.n_ubatch = _BATCH_TOKENS
        params.n_cache_reuse = 16  # after old turns are evicted, the rest is shifted and not read again
        params.cache_ram_mib = _PROMPT_CACHE_MIB
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
        params.cpuparams.poll = params.cpuparams_batch.poll = 0  # spinning would starve speech
        params.verbosity = 0
        try:
            self._server = xllamacpp.Server(params)
        except Exception as error:
            raise KithError(f"Could not load {weights} ({first_line(error)}). Check llm.embedded.") from error
        self.model = LiteLLM(
            "openai/embedded",
            api_base=f"{self._server.listening_address}/v1",
            api_key=key,
            timeout_seconds=_TIMEOUT_SECONDS,
            options={"max_tokens": _REPLY_TOKENS, "temperature": 0.3},
        )
