"""Every memory that is about a subject, and no other, where a recall would always have a best guess."""

from math import log

import numpy as np

from tactful.engine.core import Engine
from tactful.engine.reader import Reader
from tactful.index import selection
from tactful.index.arrays import Array, largest
from tactful.index.layout import layout_of
from tactful.index.selection import Sort
from tactful.index.snapshot import Snapshot
from tactful.inputs import Filters
from tactful.ranking.query import Query
from tactful.ranking.scoring import rank
from tactful.records import Hit, Matches, made
from tactful.storage.scans import Depth
from tactful.text.terms import terms

# On the calibrated scale. The more memories, the closer the nearest comes by chance.
_CLOSE, _CLOSER_WITH_SIZE, _FEW = 0.55, 0.03, 3_000
_MOST_TERMS = 200
_RANKED = 100


def embed(engine: Engine, text: str) -> Array | None:
    """The query's vector, if the embedder works. Call it before the read begins."""
    vector = engine.embedder.query(text)
    engine.embedder.calibration()
    return vector


def find(
    reader: Reader, text: str, vector: Array | None, filters: Filters, sort: Sort | None, window: slice
) -> Matches:
    """With no `sort`, the best come first as in a recall, and those beyond its depth by time."""
    engine, snapshot = reader.engine, reader.snapshot(Depth.FULL)
    if not len(snapshot):
        return Matches()
    claims = selection.claims_for(snapshot, filters)
    mask = selection.allowed(snapshot, filters, claims)
    if filters.get("archived") is None:
        mask |= selection.allowed(snapshot, {**filters, "archived": True}, claims)
    matching, cosines = _having_every_word(snapshot, text), np.zeros(len(snapshot), np.float32)
    partial = False
    if vector is not None:
        engine.embedder.require_match(reader.tx.state)
        cosines, partial = snapshot.cosines(vector), layout_of(snapshot).unembedded > 0
        close = _CLOSE + _CLOSER_WITH_SIZE * log(max(len(snapshot) / _FEW, 1))
        least = engine.embedder.calibration().cosine(close, vector)
        # "Got it." is a little close to everything.
        matching |= (cosines >= least) & (snapshot.column("length") >= 2)
    mask &= matching
    positions = np.flatnonzero(mask)
    order = positions[largest(selection.sort_keys(snapshot, positions, sort or "time"), len(positions))]
    best = {}
    if sort is None and len(positions):
        query = Query(text, vector, engine.now(), "keyword" if vector is None else "hybrid", explain=True)
        best = {
            one.position: one
            for one in rank(snapshot, query, mask.copy(), claims, _RANKED)
            if mask[one.position]
        }
    shown = list(dict.fromkeys([*best, *order.tolist()]))[window]
    hits = []
    for position, fields in zip(shown, reader.fields(reader.rows_at(snapshot, shown), claims), strict=True):
        ranked = best.get(position)
        fields["score"], fields["explanation"] = (ranked.score, ranked.explanation) if ranked else (0.0, None)
        hits.append(made(Hit, fields | {"similarity": round(float(cosines[position]), 6)}))
    return Matches(hits, len(positions), partial)


def _having_every_word(snapshot: Snapshot, text: str) -> Array:
    if not (wanted := list(dict.fromkeys(terms(text)))[:_MOST_TERMS]):
        return np.zeros(len(snapshot), bool)
    found: Array = np.bincount(snapshot.postings(wanted).rows, minlength=len(snapshot)) >= len(wanted)
    # A sentence whose fact was forgotten has left the index, but is still in its stored turn.
    for position in np.flatnonzero(snapshot.where_details(_was_cut)).tolist():
        found[position] |= set(wanted) <= set(terms(snapshot.details(position).get("whole", "")))
    return found


def _was_cut(details: bytes) -> bool:
    return b'"whole"' in details
