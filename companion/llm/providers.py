import os

from companion.errors import KithError

# Quick models, since a voice waits for the first word. The order is the order of choice among several keys.
_DEFAULT_MODELS = {
    "openai": "openai/gpt-4.1-mini",
    "anthropic": "anthropic/claude-haiku-4-5",
    "gemini": "gemini/gemini-2.5-flash",
    "groq": "groq/llama-3.3-70b-versatile",
    "mistral": "mistral/mistral-small-latest",
    "openrouter": "openrouter/openai/gpt-4.1-mini",
}


def default_model(provider: str) -> str:
    if provider.lower() not in _DEFAULT_MODELS:
        raise KithError(f"'{provider}' has no default model. Name a model, or one of: {', '.join(_DEFAULT_MODELS)}.")
    return _DEFAULT_MODELS[provider.lower()]


def provider_with_key() -> str | None:
    return next((name for name in _DEFAULT_MODELS if os.environ.get(f"{name.upper()}_API_KEY", "").strip()), None)
