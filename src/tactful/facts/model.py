"""The language model that the settings name, and what is said to it."""

from functools import cache, lru_cache
from pathlib import Path

from tactful.errors import Unavailable
from tactful.llm import LLM
from tactful.settings import Settings


def configured(settings: Settings) -> LLM:
    if not (settings.llm_url and settings.llm_model):
        raise Unavailable(
            "This needs a language model. Set `llm_url` and `llm_model` (TACTFUL_LLM_URL, TACTFUL_LLM_MODEL) "
            "to an OpenAI-compatible endpoint, and `llm_api_key` if it wants one. `recall` and `context` "
            "need no model.",
            code="llm_not_configured",
        )
    key = settings.llm_api_key.get_secret_value() if settings.llm_api_key else None
    return _client(settings.llm_url, settings.llm_model, key, settings.llm_timeout)


_client = lru_cache(maxsize=8)(LLM)


@cache
def prompt(name: str) -> str:
    return (Path(__file__).with_name("prompts") / f"{name}.txt").read_text(encoding="utf-8").strip()
