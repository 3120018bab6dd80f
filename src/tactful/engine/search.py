"""A recall, from the query to its hits."""

from datetime import datetime
from typing import Literal, NamedTuple

import numpy as np

from tactful.embedding.calibration import Calibration
from tactful.engine.core import Engine
from tactful.engine.reader import Reader
from tactful.errors import InvalidInput, Unavailable
from tactful.index import selection
from tactful.index.arrays import Array, largest
from tactful.index.layout import layout_of
from tactful.inputs import Filters, Weights
from tactful.ranking import rerank
from tactful.ranking.query import Query
from tactful.ranking.scoring import rank
from tactful.records import Hit, Hits, Method, made
from tactful.storage.rows import Row
from tactful.storage.scans import Depth

Order = Literal["relevance", "time", "importance", "use"]
_UNSCALED = Calibration()


class Search(NamedTuple):
    text: str
    limit: int = 10
    offset: int = 0
    now: datetime | None = None
    method: Method = "hybrid"
    sort: Order = "relevance"
    weights: Weights | None = None
    threshold: float | None = None
    explain: bool = False
    rerank: bool = False
    filters: Filters = Filters()


def _needs_scale(search: Search) -> bool:
    return search.method == "graph"


def embed(engine: Engine, search: Search) -> Array | None:
    """The query's vector, if it needs one and the embedder works. Call it before the read begins."""
    if search.method == "keyword":
        if search.threshold is not None:
            raise InvalidInput("threshold: a keyword search has no similarity to apply it to.")
        return None
    vector = engine.embedder.query(search.text)
    if vector is None and search.method == "semantic":
        raise Unavailable(f"{engine.embedder.failure} Try a keyword search.", code="embedder_unavailable")
    if vector is not None and _needs_scale(search):
        engine.embedder.calibration()
    return vector


def find(reader: Reader, search: Search, vector: Array | None) -> tuple[Hits, list[Row]]:
    """The hits, and the row of each."""
    engine = reader.engine
    if vector is not None:
        engine.embedder.require_match(reader.tx.state)
    snapshot = reader.snapshot(Depth.FULL)
    partial = search.method != "keyword" and (vector is None or layout_of(snapshot).unembedded > 0)
    claims = selection.claims_for(snapshot, search.filters)
    if search.filters or search.threshold is not None:
        allowed = selection.allowed(snapshot, search.filters, claims)
    else:
        allowed = snapshot.shared(selection.searchable)
    if not len(snapshot):
        return Hits(partial=partial), []
    query = Query(
        search.text,
        vector,
        search.now or engine.now(),
        search.method,
        search.weights or {},
        search.threshold,
        search.explain,
        engine.embedder.calibration() if vector is not None and _needs_scale(search) else _UNSCALED,
        engine.settings.half_life,
    )
    end = search.offset + search.limit
    ranked = rank(snapshot, query, allowed, claims, max(end, rerank.DEPTH) if search.rerank else end)
    if search.rerank:
        head = [one.position for one in ranked[: rerank.DEPTH]]
        ranked = rerank.rerank(
            search.text, ranked, dict(zip(head, reader.rows_at(snapshot, head), strict=True))
        )
    ranked = ranked[search.offset : end]
    if search.sort != "relevance" and ranked:
        keys = selection.sort_keys(snapshot, np.array([one.position for one in ranked]), search.sort)
        ranked = [ranked[n] for n in largest(keys, len(ranked))]
    rows = reader.rows_at(snapshot, [one.position for one in ranked])
    hits = []
    for one, fields in zip(ranked, reader.fields(rows, claims), strict=True):
        _, fields["score"], fields["similarity"], fields["explanation"] = one
        hits.append(made(Hit, fields))
    engine.journal.count_uses(rows, reader.now)
    return Hits(hits, partial), rows
