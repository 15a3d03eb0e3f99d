from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from companion.errors import KithError
from companion.llm.model import LanguageModel, LiteLLM
from companion.llm.providers import default_model, provider_with_key
from companion.persona.hexaco import Hexaco
from companion.session import Session
from companion.tools.tool import Tool, tool


@dataclass(frozen=True)
class Agent:
    """Made by `agent()`."""

    model: LanguageModel
    system_prompt: str
    tools: Mapping[str, Tool]
    max_steps: int
    history: bool
    history_tokens: int
    _sessions: dict[str, Session] = field(default_factory=dict, repr=False)

    def session(self, name: str | None = None) -> Session:
        """The same name gives the same session. With no name, a new one that the agent does not keep."""
        if name is None:
            return Session(self)
        return self._sessions.setdefault(name, Session(self))


def agent(
    *,
    name: str | None = None,
    instructions: str = "",
    personality: Mapping[str, float] | None = None,
    tools: Iterable[Tool | Callable[..., Any]] = (),
    model: str | LanguageModel | None = None,
    provider: str | None = None,
    api_base: str | None = None,
    api_key: str | None = None,
    max_steps: int = 5,
    history: bool = True,
    history_tokens: int = 120_000,
) -> Agent:
    """`model` is any litellm model. Without one, the default of `provider`, or of a provider whose key is set."""
    if max_steps < 1:
        raise KithError("max_steps must be at least 1.")
    if model is None or isinstance(model, str):
        model = LiteLLM(_model_name(model, provider), api_base, api_key)
    parts = [f"You are {name}." if name else "", instructions, " ".join(Hexaco.of(personality or {}).directives())]
    described = [each if isinstance(each, Tool) else tool(each) for each in tools]
    if len({each.name for each in described}) < len(described):
        raise KithError("Two tools have the same name. Rename one.")
    return Agent(
        model=model,
        system_prompt="\n\n".join(part.strip() for part in parts if part.strip()),
        tools={each.name: each for each in described},
        max_steps=max_steps,
        history=history,
        history_tokens=history_tokens,
    )


def _model_name(model: str | None, provider: str | None) -> str:
    if model:
        return f"{provider}/{model}" if provider and not model.startswith(f"{provider}/") else model
    if chosen := provider or provider_with_key():
        return default_model(chosen)
    raise KithError("An agent needs a model. Pass model='provider/name', or set a provider's API key.")
