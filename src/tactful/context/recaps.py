"""The substance of a period: "what did I miss yesterday?", "where did we leave off?"."""

import numpy as np

from tactful import units
from tactful.context.features import Candidates
from tactful.context.need import Need
from tactful.engine.reader import Reader
from tactful.facts.classifier import by_words
from tactful.facts.reconcile import Claims
from tactful.index.arrays import Array, largest
from tactful.index.columns import TURN
from tactful.index.layout import layout_of
from tactful.index.snapshot import Snapshot
from tactful.index.speakers import spoken_by
from tactful.ranking import periods
from tactful.text import wording
from tactful.text.blocks import count_tokens

_READ = 120
_THIS_SITTING = 30 * 60 * 10**6
_FEW_TERMS, _SHORT_CHARS = 2, 12
_OF_SUBJECT, _LIKELY = 3, 0.1


def is_wanted(need: Need, candidates: Candidates) -> bool:
    """A question that names a period and little else is one too: "what did I do last weekend?"."""
    found, shares = candidates.found, need.shares
    bare = len(wording.subject_terms(found.terms)) <= _FEW_TERMS
    now, of_plans = units.micros(need.now), need.labels.matters["plans"] >= 0.5
    past = any((end if of_plans and shares["recap"] < 0.5 else start) <= now for start, end in found.periods)
    asks = bare and shares["recap"] + shares["answer"] >= 0.5
    is_short = len(need.text) <= _SHORT_CHARS
    return shares["recap"] >= 0.5 or (past and (asks or (is_short and wording.asks_what_happened(need.text))))


def on_its_subject(candidates: Candidates, chances: Array) -> list[int]:
    """The likeliest of any time, if the message has a subject: "where did we leave off with the speech?"."""
    if not wording.subject_terms(candidates.found.terms):
        return []
    best = largest([chances, candidates.found.snapshot.column("written")[candidates.rows]], _OF_SUBJECT)
    found: list[int] = candidates.rows[best[chances[best] >= _LIKELY]].tolist()
    return found


def substance(
    reader: Reader,
    snapshot: Snapshot,
    claims: Claims,
    allowed: Array,
    need: Need,
    candidates: Candidates,
) -> list[int]:
    """The turns of the period, the weightiest first."""
    column, found = snapshot.column, candidates.found
    turns = allowed & (column("kind") == TURN) & (column("at") <= units.micros(need.now)) & ~column("silent")
    rows = (
        _of_periods(snapshot, turns, found.periods) if found.periods else _last_sitting(snapshot, turns, need)
    )
    if not len(rows):
        return []
    weights = np.log1p(np.minimum(column("length")[rows], 20)) - 2.0 * column("assistant")[rows]
    if wording.asks_of_own_doings(need.text):
        weights += 2 * spoken_by(column("owner")[rows], snapshot.asker) * ~column("assistant")[rows]
    if wording.subject_terms(found.terms):
        weights += 2 * found.words.scores[rows]
    chosen = largest([weights, column("written")[rows]], _READ)
    rows, worth = rows[chosen], {}
    for position, weight, row in zip(
        rows.tolist(), weights[chosen].tolist(), reader.rows_at(snapshot, rows), strict=True
    ):
        labels = by_words(row.text)
        told = max(labels.states + labels.acts["remark"], float(row.id in claims.by_source))
        if labels.acts["idle"] < 0.5 or count_tokens(row.text[:100]) > 12:
            worth[position] = weight + 2 * told
    return sorted(worth, key=worth.__getitem__, reverse=True)


def _of_periods(snapshot: Snapshot, turns: Array, spans: list[periods.Span]) -> Array:
    """Those said in them, and those said soon after that tell of them."""
    at = snapshot.column("at")
    rows = np.flatnonzero(turns & periods.around(spans, at))
    during, _ = periods.fit(spans, at[rows], snapshot.column("traits")[rows])
    found: Array = rows[during > 0]
    return found


def _last_sitting(snapshot: Snapshot, turns: Array, need: Need) -> Array:
    """All that others said since the asker last spoke, if it is much; otherwise the last conversation."""
    column = snapshot.column
    at = column("at")
    earlier = turns & (at < units.micros(need.now) - _THIS_SITTING)
    rows = np.flatnonzero(earlier if earlier.any() else turns)
    if not len(rows):
        return rows
    own = rows[spoken_by(column("owner")[rows], snapshot.asker) & ~column("assistant")[rows]]
    missed = np.flatnonzero(
        turns & (at > at[own].max(initial=0)) & ~spoken_by(column("owner"), snapshot.asker)
    )
    if len(missed) > 3 and not column("assistant")[missed].all():
        return missed
    last = rows[largest([at[rows], column("written")[rows]], 1)]
    talks = layout_of(snapshot).places(np.concatenate([last, rows])) >> 32
    found: Array = rows[talks[1:] == talks[0]]
    return found[largest([at[found], column("written")[found]], _READ)]
