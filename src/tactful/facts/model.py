"""The language model that the settings name, and what is said to it."""

from functools import cache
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
    return LLM.of(settings)


@cache
def prompt(name: str) -> str:
    return (Path(__file__).with_name("prompts") / f"{name}.txt").read_text(encoding="utf-8").strip()
