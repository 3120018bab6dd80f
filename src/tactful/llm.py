"""A chat model behind an OpenAI-compatible endpoint.

Failures are `Unavailable`, with the code llm_timeout, llm_rate_limited, llm_bad_output, llm_filtered or
llm_unavailable, and never quote a prompt or a reply. Nothing is retried here.
"""

import json
import re
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from functools import lru_cache
from typing import Any, TypeVar

from pydantic import BaseModel, RootModel, ValidationError

from tactful.embedding.endpoint import Endpoint, is_filtered
from tactful.settings import Settings

T = TypeVar("T", bound=BaseModel)

# How a server says that it does not know an option.
_REJECTED = (400, 422, 501)
_REASONING = re.compile(r"<(think|thinking|thought)>.*?(?:(</\1>)\s*|\Z)", re.DOTALL)
_OPENING = re.compile(r"[{\[]")


class LLM:
    def __init__(
        self,
        url: str,
        model: str,
        api_key: str | None = None,
        timeout: float = 60,
        extra_body: Mapping[str, Any] | None = None,
    ) -> None:
        self.model = model
        self._endpoint = Endpoint("llm", url, model, api_key, timeout, extra_body)
        self._accepted: dict[type[BaseModel], int] = {}

    @staticmethod
    def of(settings: Settings) -> "LLM":
        """One for the same settings, so that connections and what the server accepts are kept."""
        key = settings.llm_api_key.get_secret_value() if settings.llm_api_key else None
        url, model = settings.llm_url or "", settings.llm_model or ""
        return _shared(url, model, key or None, settings.llm_timeout, json.dumps(settings.llm_extra_body))

    def json(self, system: str, user: str, shape: type[T]) -> T:
        """The model's answer, validated as `shape`."""
        # Servers that enforce a schema do not all show it to the model.
        schema = json.dumps(shape.model_json_schema(), ensure_ascii=False)
        system = f"{system}\n\nReply with JSON only, following this JSON Schema:\n{schema}"
        with self._endpoint.errors():
            choice = self._negotiate(system, user, shape).choices[0]
            self._require_whole(choice.finish_reason)
            answer = _find(choice.message.content or "", shape)
        if answer is None:
            raise self._endpoint.failure("bad_output", f"did not reply with a valid {shape.__name__} in JSON")
        return answer

    def stream(self, system: str, user: str) -> Iterator[str]:
        """The answer, piece by piece, without the model's reasoning. Closing this ends the request."""
        with closing(self._pieces(system, user)) as pieces:
            yield from _without_reasoning(pieces)

    def _pieces(self, system: str, user: str) -> Generator[str, None, None]:
        reason = None
        with self._endpoint.errors(), self._complete(system, user, stream=True) as chunks:
            for chunk in chunks:
                for choice in chunk.choices or ():
                    reason = choice.finish_reason or reason
                    if choice.delta and choice.delta.content:
                        yield choice.delta.content
        if not reason:
            raise self._endpoint.failure("bad_output", "stopped before the end of its answer")
        self._require_whole(reason)

    def _require_whole(self, finish_reason: str | None) -> None:
        if finish_reason == "length":
            raise self._endpoint.failure("bad_output", "ran out of tokens. Give it a longer context")
        if finish_reason in ("content_filter", "sensitive"):
            raise self._endpoint.filtered()

    def _negotiate(self, system: str, user: str, shape: type[BaseModel]) -> Any:
        """Ask with the strictest options that the server accepts, and remember which those were."""
        from openai import APIStatusError, pydantic_function_tool

        strict = pydantic_function_tool(shape)["function"]["parameters"]
        schema = {"type": "json_schema", "json_schema": {"name": "reply", "schema": strict, "strict": True}}
        offers: list[dict[str, Any]] = [
            {"response_format": schema, "temperature": 0},
            {"response_format": schema},  # Reasoning models refuse a temperature.
            {"response_format": {"type": "json_object"}, "temperature": 0},
            {},
        ]
        offer = self._accepted.get(shape, 0)
        while True:
            try:
                reply = self._complete(system, user, **offers[offer])
            except APIStatusError as error:
                offer += 1
                if error.status_code not in _REJECTED or is_filtered(error) or offer == len(offers):
                    raise
            else:
                self._accepted[shape] = offer
                return reply

    def _complete(self, system: str, user: str, **options: Any) -> Any:
        messages: Any = [
            {"role": role, "content": text.encode(errors="replace").decode()}
            for role, text in (("system", system), ("user", user))
        ]
        return self._endpoint.client.chat.completions.create(
            messages=messages, **self._endpoint.options, **options
        )


@lru_cache(maxsize=8)
def _shared(url: str, model: str, api_key: str | None, timeout: float, extra_body: str) -> LLM:
    return LLM(url, model, api_key, timeout, json.loads(extra_body))


def _without_reasoning(pieces: Iterable[str]) -> Iterator[str]:
    """Drop the reasoning that an answer opens with. Its tags may come in several pieces."""
    held, rest = "", iter(pieces)
    for piece in rest:
        held = (held + piece).lstrip()
        while (thought := _REASONING.match(held)) and thought[2]:
            held = held[thought.end() :]
        if held and not thought and not re.fullmatch("<[a-z]{0,8}", held):
            yield held
            yield from rest
            return
    if held and not _REASONING.match(held):
        yield held


def _find(reply: str, shape: type[T]) -> T | None:
    """The longest JSON value in the reply that fits `shape`, whatever prose or fences surround it."""
    if not reply.lstrip().startswith(("{", "[")):
        reply = reply.split("</think>", 1)[-1]
    for value in sorted(_json_values(reply), key=len, reverse=True):
        with suppress(ValidationError):
            answer = shape.model_validate_json(value)
            # Any stray object fits a shape whose fields all have defaults, and would pass for "nothing".
            if answer.model_fields_set or isinstance(answer, RootModel) or reply.strip() == "{}":
                return answer
    return None


def _json_values(text: str) -> Iterator[str]:
    """The outermost JSON objects and arrays in a text."""
    decoder, position = json.JSONDecoder(), 0
    while opening := _OPENING.search(text, position):
        try:
            _, position = decoder.raw_decode(text, opening.start())
        except json.JSONDecodeError as error:
            position = max(error.pos, opening.end())
        else:
            yield text[opening.start() : position]
