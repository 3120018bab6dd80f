"""Giving rows their terms and vectors, with the one embedder that the space records."""

import logging
import os
import time
from collections.abc import Sequence

from tactful import forks, units
from tactful.access.model import SECRET
from tactful.embedding.calibration import Calibration
from tactful.embedding.encoders import DEFAULT_MODEL, load_encoder, model_source
from tactful.embedding.endpoint_embeddings import Wait
from tactful.errors import Conflict, InvalidInput, Unavailable
from tactful.index.arrays import Array
from tactful.index.vectors import quantise
from tactful.settings import Settings
from tactful.storage import spaces
from tactful.storage.rows import FirstPassages, Row
from tactful.storage.spaces import Space, State
from tactful.text import credentials
from tactful.text.analysis import analyse, passages

log = logging.getLogger("tactful")

# While a caller waits, a text of more passages than this has only its opening embedded.
_LONGEST_WHOLE, _OPENING = 32, 4
# And the replies of one call share this many passages beyond the first of each, the newest first.
_SPARE_FOR_REPLIES = 8
_RECALIBRATE_AFTER = 60


def analyse_rows(rows: Sequence[Row]) -> None:
    for row in rows:
        at = units.moment(row.at, row.details.get("zone", 0))
        found = analyse(row.text, title=row.details.get("title"), at=at)
        row.analysis = found.traits + found.terms


class Embedder:
    def __init__(self, settings: Settings, space: Space, *, replacing: bool = False) -> None:
        self._space = space
        with space.read() as (tx, _):
            self._state = state = tx.state
        spec = settings.embedder or state.embedder_source or DEFAULT_MODEL
        key = settings.embedder_api_key
        try:
            self.encoder = load_encoder(
                spec,
                model=settings.embedder_model,
                api_key=key.get_secret_value() if key else None,
                extra_body=settings.embedder_extra_body,
            )
        except InvalidInput as error:
            if settings.embedder:
                raise
            raise InvalidInput(f"The store's embedder cannot be used. {error} Set `embedder`.") from error
        local = isinstance(spec, str | os.PathLike) and not self.encoder.remote
        self.source = str(model_source(spec)) if local else None
        self.dimension: int | None = None
        self.catch_up_at = 0.0
        """When a write may next embed what others left waiting."""
        self._calibration: Calibration | None = None
        self._calibrate_at = 0.0
        self.failure: str | None = None
        """Why the last attempt failed, if it did."""
        if settings.embedder and not replacing:
            if callable(spec) and state.dimension:
                self.query("dimension")  # Functions have no names to tell them apart by.
            self.require_match(state)

    def require_match(self, state: State) -> None:
        ours = (self.encoder.name, self.dimension or state.dimension)
        if state.embedder is not None and ours != (state.embedder, state.dimension):
            size = f" ({self.dimension} dimensions)" if self.dimension else ""
            raise Conflict(
                f"This store's vectors were made by {state.embedder} ({state.dimension} dimensions), but it "
                f"was opened with {self.encoder.name}{size}. Open it with the first, or switch with "
                "`tactful reembed --embedder NAME` (in Python, `tactful.reembed`).",
                code="embedder_mismatch",
            )

    def encode(self, texts: list[str], *, query: bool = False, wait: Wait | None = None) -> Array:
        """int8 vectors. Raises `Unavailable`."""
        if self._state.embedder not in (None, self.encoder.name):
            self.require_match(self._state)
        try:
            with forks.working():
                vectors = quantise(self.encoder.encode(texts, query=query, wait=wait))
        except Unavailable as error:
            if self.failure != str(error):
                log.warning("%s Until it works, new text is found by keyword only.", error)
            self.failure = str(error)
            raise
        self.dimension, self.failure = vectors.shape[1], None
        return vectors

    def query(self, text: str) -> Array | None:
        """The query's vector, or None if the embedder fails."""
        try:
            vector: Array = self.encode(
                [credentials.mask(text) if self.encoder.remote else text], query=True
            )[0]
        except Unavailable:
            return None
        return vector

    def calibration(self) -> Calibration:
        """The scale of this embedder's cosines. The first call may run it, so make that before a read."""
        if self._calibration is None and self.failure is None and time.monotonic() >= self._calibrate_at:
            try:
                self._calibration = self.encoder.calibration()
            except Unavailable:  # Without it more counts as relevant, which is no reason to fail a read.
                self._calibrate_at = time.monotonic() + _RECALIBRATE_AFTER
        return self._calibration or Calibration()

    def embed(self, rows: Sequence[Row]) -> None:
        """Give rows their vectors: all of them, unless the caller would be kept waiting.

        Their sensitivity must be settled if the embedder is remote.
        """
        texts = self._passages(rows)
        counts = [len(some) if len(some) <= _LONGEST_WHOLE else _OPENING for some in texts]
        spare = _SPARE_FOR_REPLIES
        for nth in reversed(range(len(rows))):
            if counts[nth] > 1 and rows[nth].by_assistant:
                counts[nth] = counts[nth] if counts[nth] - 1 <= spare else 1
                spare -= counts[nth] - 1
        self._fill(rows, texts, [(b"", 0, count) for count in counts], None)

    def extend(self, rows: Sequence[Row], most: int, dimension: int | None, wait: Wait | None) -> None:
        """Add up to `most` further passages to the vectors that each row has."""
        begun = [(row.vector or b"", len(row.vector or b"") // (dimension or 1)) for row in rows]
        self._fill(rows, self._passages(rows), [(held, start, start + most) for held, start in begun], wait)

    def _passages(self, rows: Sequence[Row]) -> list[list[str]]:
        window = self.encoder.window()
        return [
            []
            if self.encoder.remote and row.label.sensitivity == SECRET
            else passages(row.text, title=row.details.get("title"), speaker=_voice(row), window=window)
            for row in rows
        ]

    def _fill(
        self,
        rows: Sequence[Row],
        texts: list[list[str]],
        plan: list[tuple[bytes, int, int]],
        wait: Wait | None,
    ) -> None:
        """`plan` has, for each row, the vectors to keep and the range of its passages to add."""
        flat = [text for some, (_, start, end) in zip(texts, plan, strict=True) for text in some[start:end]]
        vectors = iter(self.encode(flat, wait=wait) if flat else ())
        for row, some, (held, start, end) in zip(rows, texts, plan, strict=True):
            packed = held + b"".join([next(vectors).tobytes() for _ in some[start:end]])
            row.vector = FirstPassages(packed) if end < len(some) else packed
        if flat and self._state.embedder is None:
            self._record()

    def prepare(self, rows: Sequence[Row]) -> None:
        """Before a write takes its locks: analyse, and embed unless that would send text elsewhere.

        A reply to a secret is a secret, which is known only inside the write. So a remote embedder is
        called afterwards, by `vectors.finish`, as is one that failed.
        """
        analyse_rows(rows)
        if not self.encoder.remote:
            try:
                self.embed(rows)
            except Unavailable:
                for row in rows:
                    row.vector = None

    def _record(self) -> None:
        assert self.dimension is not None
        with self._space.write(alone=True) as tx:
            state = tx.state
            if state.embedder is None:
                spaces.set_embedder(tx, self.encoder.name, self.source, self.dimension)
                state = state._replace(embedder=self.encoder.name, dimension=self.dimension)
        self._state = state


def _voice(row: Row) -> str | None:
    """The name that a turn's words are embedded with: the one given with the message, if any."""
    if row.label.kind != "turn":
        return None
    return row.details.get("display_name") or (row.speaker if row.label.room else row.details.get("speaker"))
