"""A model behind an OpenAI-compatible URL: the client and its errors."""

import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

from tactful import forks
from tactful.errors import InvalidInput, Unavailable

if TYPE_CHECKING:
    from openai import APIError, APIStatusError, OpenAI

# The codes with which Azure, OpenAI, DashScope and Zhipu refuse a text, and those for an empty account.
_FILTERS = {"content_filter", "content_policy_violation", "data_inspection_failed", "1301"}
_UNPAID = {"insufficient_quota", "Arrearage"}


class Endpoint:
    """`role`, "embedder" or "llm", starts the code of each error."""

    def __init__(
        self,
        role: str,
        url: str,
        model: str,
        api_key: str | None,
        timeout: float = 60,
        extra_body: Mapping[str, Any] | None = None,
    ) -> None:
        try:
            self._url = urlsplit(url)
            valid = self._url.scheme in ("http", "https") and self._url.hostname and self._url.port != 0
        except (AttributeError, ValueError):
            valid = False
        if not valid:
            raise InvalidInput(f"The {role} URL must look like http://localhost:8080/v1 or https://host/v1.")
        if not isinstance(model, str) or not model.strip():
            raise InvalidInput(f"The {role} endpoint needs the name of a model as well as its URL.")
        if api_key is not None and not (isinstance(api_key, str) and _fits_a_header(api_key.strip())):
            raise InvalidInput(f"The {role} API key must be one line of ASCII text.")
        if not isinstance(timeout, int | float) or not 0 < timeout < float("inf"):
            raise InvalidInput(f"The {role} timeout must be a positive number of seconds.")
        self.model = model
        self._role, self.timeout = role, timeout
        self._is_openai = (self._url.scheme, self._url.hostname) == ("https", "api.openai.com")
        self._key = (api_key or (os.environ.get("OPENAI_API_KEY", "") if self._is_openai else "")).strip()
        self._extra_body = extra_body or None
        self._inherited: list[object] = []
        forks.watch(self)

    def after_fork(self) -> None:
        """The parent's connections are left alone: to use or close one would disturb the parent."""
        self._inherited.append(vars(self).pop("client", None))

    @cached_property
    def client(self) -> "OpenAI":
        from openai import OpenAI

        return OpenAI(
            base_url=self._url._replace(query="", fragment="").geturl(),
            default_query=dict(parse_qsl(self._url.query)),
            # The client insists on a key and would look in the environment; `options` drops this one.
            api_key=self._key or "none",
            timeout=self.timeout,
            max_retries=0,
        )

    @cached_property
    def options(self) -> dict[str, Any]:
        """For each request. Its headers keep what the environment holds for OpenAI from any other host."""
        from openai import omit

        custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
        ambient = ["OpenAI-Organization", "OpenAI-Project", *(line.split(":")[0].strip() for line in custom)]
        withheld = [] if self._is_openai else [name for name in ambient if name.lower() != "authorization"]
        headers = {
            **dict.fromkeys(withheld, omit),
            "Authorization": f"Bearer {self._key}" if self._key else omit,
        }
        return {"model": self.model, "extra_headers": headers, "extra_body": self._extra_body}

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Turn a failed exchange into `Unavailable`, without its cause: servers quote what they were sent."""
        import openai

        try:
            yield
        except Unavailable:
            raise
        except openai.APIStatusError as error:
            raise self._refusal(error) from None
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
            # The client does not validate replies, so a malformed one fails where it is read.
            raise self.failure("bad_output", "sent a reply that is not in the OpenAI format") from None
        except Exception as error:  # In a stream, the HTTP library's own errors come through unconverted.
            if isinstance(error, openai.APIError) and is_filtered(error):
                raise self.filtered() from None
            if "Timeout" in type(error).__name__:
                raise self.failure("timeout", "did not answer in time") from None
            raise self.failure(
                "unavailable", "could not be reached, or broke off. Check that it runs"
            ) from None

    def failure(self, kind: str, what: str) -> Unavailable:
        host = self._url.netloc.rpartition("@")[2]
        return Unavailable(f"The model {self.model} at {host} {what}.", code=f"{self._role}_{kind}")

    def filtered(self) -> Unavailable:
        return self.failure("filtered", "refused the text: its provider's content filter stopped it")

    def _refusal(self, error: "APIStatusError") -> Unavailable:
        if is_filtered(error):
            return self.filtered()
        status, code = error.status_code, _code(error)
        answer = f"HTTP {status}, {code}" if code and code != self._key else f"HTTP {status}"
        if status == 402 or code in _UNPAID:
            return self.failure("unavailable", f"answered {answer}. Check the account's balance and quota")
        if status == 429:
            return self.failure("rate_limited", f"is rate limited ({answer}). Try again later")
        advice = {
            400: f"If it needs more fields in a request, set `{self._role}_extra_body`",
            401: "Check the API key",
            403: "Check the API key",
            404: "Check the URL and the model's name",
        }
        return self.failure("unavailable", f"answered {answer}. {advice.get(status, 'See its log')}")


def is_filtered(error: "APIError") -> bool:
    return _code(error) in _FILTERS


def retry_after(error: "APIStatusError") -> float | None:
    """The seconds that the server asks for, as a number or a date, unless waiting would not help."""
    from email.utils import parsedate_to_datetime

    value = error.response.headers.get("retry-after", "")
    if _code(error) in _UNPAID:
        return None
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    with suppress(ValueError):
        return parsedate_to_datetime(value).timestamp() - time.time()
    return None


def _code(error: "APIError") -> str | None:
    """The provider's name for the error. Its message is never shown, since that may quote the request."""
    names = (str(name) for name in (error.code, error.type) if name)
    return next((name for name in names if re.fullmatch(r"[\w.-]{1,48}", name, re.ASCII)), None)


def _fits_a_header(text: str) -> bool:
    return text.isascii() and text.isprintable()
