"""A model behind an OpenAI-compatible URL: the client, its errors, and embeddings."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

import numpy as np
from numpy.typing import NDArray

from tactful.errors import InvalidInput, Unavailable

if TYPE_CHECKING:
    from openai import OpenAI

_MAX_INPUTS = 2048
# The limits are in tokens of a tokenizer that we do not have, but no token is smaller than a byte.
_MAX_INPUT_BYTES = 8190
_MAX_REQUEST_BYTES = 300_000
# A recall waits for its query's vector, and can answer by keyword without it.
_QUERY_TIMEOUT = 10.0


class Endpoint:
    """`role`, "embedder" or "llm", starts the code of each error."""

    def __init__(self, role: str, url: str, model: str, api_key: str | None, timeout: float = 60) -> None:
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
        self._role, self._timeout = role, timeout
        self._is_openai = (self._url.scheme, self._url.hostname) == ("https", "api.openai.com")
        self._key = (api_key or (os.environ.get("OPENAI_API_KEY", "") if self._is_openai else "")).strip()

    @cached_property
    def client(self) -> "OpenAI":
        from openai import OpenAI

        return OpenAI(
            base_url=self._url._replace(query="", fragment="").geturl(),
            default_query=dict(parse_qsl(self._url.query)),
            # The client insists on a key and would look in the environment; `headers` drops this one.
            api_key=self._key or "none",
            timeout=self._timeout,
            max_retries=0,
        )

    @cached_property
    def headers(self) -> dict[str, Any]:
        """For each request: keeps what the environment holds for OpenAI away from any other host."""
        from openai import omit

        custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
        ambient = ["OpenAI-Organization", "OpenAI-Project", *(line.split(":")[0].strip() for line in custom)]
        withheld = [] if self._is_openai else [name for name in ambient if name.lower() != "authorization"]
        return {
            **dict.fromkeys(withheld, omit),
            "Authorization": f"Bearer {self._key}" if self._key else omit,
        }

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Turn a failed exchange into `Unavailable`, without its cause: servers quote what they were sent."""
        import openai

        try:
            yield
        except Unavailable:
            raise
        except openai.APIStatusError as error:
            raise self._refusal(error.status_code) from None
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
            # The client does not validate replies, so a malformed one fails where it is read.
            raise self.failure("bad_output", "sent a reply that is not in the OpenAI format") from None
        except Exception as error:  # In a stream, the HTTP library's own errors come through unconverted.
            if "Timeout" in type(error).__name__:
                raise self.failure("timeout", "did not answer in time") from None
            raise self.failure(
                "unavailable", "could not be reached, or broke off. Check that it runs"
            ) from None

    def failure(self, kind: str, what: str) -> Unavailable:
        host = self._url.netloc.rpartition("@")[2]
        return Unavailable(f"The model {self.model} at {host} {what}.", code=f"{self._role}_{kind}")

    def _refusal(self, status: int) -> Unavailable:
        if status == 429:
            return self.failure("rate_limited", "is rate limited (HTTP 429). Try again later")
        advice = {
            401: "Check the API key",
            403: "Check the API key",
            404: "Check the URL and the model's name",
        }
        return self.failure("unavailable", f"answered HTTP {status}. {advice.get(status, 'See its log')}")

    def embed(self, texts: list[str], query: bool) -> NDArray[np.float32]:
        """A vector for each text; all zero for a blank one, which the API would refuse."""
        cut = [
            text.strip()[:_MAX_INPUT_BYTES]
            .encode(errors="replace")[:_MAX_INPUT_BYTES]
            .decode(errors="ignore")
            for text in texts
        ]
        # With nothing but blanks, one word is sent to learn the vectors' width.
        distinct = list(dict.fromkeys(filter(None, cut))) or ["blank"]
        timeout = min(self._timeout, _QUERY_TIMEOUT) if query else self._timeout
        vectors: dict[str, NDArray[np.float32]] = {}
        with self.errors():
            for batch in _batches(distinct):
                reply = self.client.embeddings.create(
                    model=self.model, input=batch, extra_headers=self.headers, timeout=timeout
                )
                # Some servers leave out an index of zero.
                rows = {row.index or 0: np.array(row.embedding, np.float32) for row in reply.data}
                if len(reply.data) != len(batch):
                    raise self.failure("bad_output", f"sent {len(reply.data)} vectors for {len(batch)} texts")
                vectors |= {text: rows[n] for n, text in enumerate(batch)}
            vectors[""] = np.zeros_like(vectors[distinct[0]])
            return np.stack([vectors[text] for text in cut])


def _fits_a_header(text: str) -> bool:
    return text.isascii() and text.isprintable()


def _batches(texts: list[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    total = 0
    for text in texts:
        size = len(text.encode()) + 2  # A server may add a token at each end.
        if len(batch) == _MAX_INPUTS or total + size > _MAX_REQUEST_BYTES:
            yield batch
            batch, total = [], 0
        batch.append(text)
        total += size
    yield batch
