"""Embeddings from an OpenAI-compatible endpoint, within limits that it reveals only by refusing."""

import time
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from tactful.embedding.endpoint import Endpoint, is_filtered, retry_after

Floats = NDArray[np.float32]
Wait = Callable[[float], bool]
"""Waits for this many seconds, or declines to."""

_MAX_INPUTS = 2048
# The limits are in tokens of a tokenizer that we do not have, but no token is smaller than a byte.
_MAX_INPUT_BYTES = 8190
_MAX_REQUEST_BYTES = 300_000
_TOO_MANY = (400, 413, 422)
# A recall waits for its query's vector, and can answer by keyword without it. A write is stored already.
_QUERY_TIMEOUT = 10.0
_QUERY_WAIT, _WRITE_WAIT = 1.0, 5.0
_RETRIES = 5
_LONGEST_PAUSE = 300.0


class EndpointEmbeddings:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._most_inputs = _MAX_INPUTS
        self._resume_at = 0.0

    def embed(self, texts: list[str], query: bool, wait: Wait | None) -> Floats:
        """A vector for each text. It is all zero for a blank one, and for one that a filter refuses."""
        cut = [
            text.strip()[:_MAX_INPUT_BYTES]
            .encode(errors="replace")[:_MAX_INPUT_BYTES]
            .decode(errors="ignore")
            for text in texts
        ]
        timeout = min(self._endpoint.timeout, _QUERY_TIMEOUT) if query else self._endpoint.timeout
        wait = wait or _patience(_QUERY_WAIT if query else _WRITE_WAIT)
        with self._endpoint.errors():
            vectors = self._all(list(dict.fromkeys(filter(None, cut))), timeout, wait)
            # With no vector at all, one word is sent to learn their width.
            sample = next(iter((vectors or self._request(["blank"], timeout, wait)).values()))
            return np.stack([vectors.get(text, np.zeros_like(sample)) for text in cut])

    def _all(self, texts: list[str], timeout: float, wait: Wait) -> dict[str, Floats]:
        """A refused batch is sent again in halves, and their size is remembered if that was the cure."""
        from openai import APIStatusError

        vectors: dict[str, Floats] = {}
        most, waiting = self._most_inputs, [texts]
        while waiting:
            batch, *rest = _batches(waiting.pop(), most)
            waiting += reversed(rest)
            try:
                vectors |= self._request(batch, timeout, wait) if batch else {}
            except APIStatusError as error:
                if len(batch) == 1 and is_filtered(error):
                    continue
                if len(batch) == 1 or error.status_code not in _TOO_MANY:
                    raise
                half = (len(batch) + 1) // 2
                most = most if is_filtered(error) else half
                waiting += batch[half:], batch[:half]
        self._most_inputs = min(self._most_inputs, most)
        return vectors

    def _request(self, batch: list[str], timeout: float, wait: Wait) -> dict[str, Floats]:
        from openai import RateLimitError

        endpoint = self._endpoint
        for _ in range(_RETRIES):
            if (pause := self._resume_at - time.monotonic()) > 0 and not wait(pause):
                break
            try:
                reply = endpoint.client.embeddings.create(input=batch, timeout=timeout, **endpoint.options)
            except RateLimitError as error:
                if (seconds := retry_after(error)) is None:
                    raise
                self._resume_at = time.monotonic() + min(seconds, _LONGEST_PAUSE)
                continue
            if len(reply.data) != len(batch):
                raise endpoint.failure("bad_output", f"sent {len(reply.data)} vectors for {len(batch)} texts")
            # Some servers leave out an index of zero.
            rows = {row.index or 0: np.array(row.embedding, np.float32) for row in reply.data}
            return {text: rows[n] for n, text in enumerate(batch)}
        raise endpoint.failure("rate_limited", "is rate limited (HTTP 429). Try again later")


def _patience(seconds: float) -> Wait:
    """A `Wait` that gives this long in all."""

    def wait(pause: float) -> bool:
        nonlocal seconds
        seconds -= pause
        if seconds >= 0:
            time.sleep(pause)
        return seconds >= 0

    return wait


def _batches(texts: list[str], most: int) -> Iterator[list[str]]:
    batch: list[str] = []
    total = 0
    for text in texts:
        size = len(text.encode()) + 2  # A server may add a token at each end.
        if len(batch) == most or total + size > _MAX_REQUEST_BYTES:
            yield batch
            batch, total = [], 0
        batch.append(text)
        total += size
    yield batch
