"""Later words that may take back a fact or a plan, in a way that no rule reads as a new one.

"The Rome trip is cancelled" states nothing, so the flight stays upcoming. A prompt should hold both.
"""

from collections.abc import Sequence

import numpy as np

from tactful.facts.reconcile import NAMED_KEYS, Claims
from tactful.index import selection
from tactful.index.arrays import Array, largest
from tactful.index.layout import TURN
from tactful.index.snapshot import Snapshot
from tactful.index.speakers import spoken_by
from tactful.inputs import Filters
from tactful.ranking import bm25
from tactful.storage.rows import Row
from tactful.text.terms import terms
from tactful.text.wording import change_terms

_MOST = 3
# The share of a claim's words, by rarity, that a turn must hold beside a word of change.
_ENOUGH = 0.3


def afterthoughts(snapshot: Snapshot, filters: Filters, claims: Claims, told: Sequence[Row]) -> Array:
    """For the asker's facts and plans, the positions of their latest turns that seem to change one."""
    topics = [(row, topic) for row in told if (topic := _topic(row))]
    if not topics:
        return np.empty(0, np.intp)
    wanted = {term: nth for nth, term in enumerate(dict.fromkeys(t for _, topic in topics for t in topic))}
    matches, at, written = snapshot.postings(list(wanted)), snapshot.column("at"), snapshot.column("written")
    rarity = bm25.idf(np.bincount(matches.which, minlength=len(wanted)), len(snapshot) + bm25.UNSEEN)
    changing, of_plan = np.zeros(len(snapshot), bool), np.zeros(len(wanted), bool)
    changing[snapshot.postings(change_terms()).rows] = True
    of_plan[[wanted[term] for row, topic in topics if row.label.kind == "intention" for term in topic]] = True
    matches = matches.only(changing[matches.rows] | of_plan[matches.which])
    own = spoken_by(snapshot.column("owner")[matches.rows], snapshot.asker)
    own &= (snapshot.column("kind")[matches.rows] == TURN) & ~snapshot.column("assistant")[matches.rows]
    matches = matches.only(own & selection.allowed(snapshot, filters, claims)[matches.rows])
    if not len(matches.rows):
        return np.empty(0, np.intp)
    rows, places = np.unique(matches.rows, return_inverse=True)
    changes, found = changing[rows], set[int]()
    for row, topic in topics:
        weights, which = np.zeros(len(wanted)), [wanted[term] for term in topic]
        weights[which] = rarity[which] / rarity[which].sum()
        share = np.bincount(places, weights[matches.which])
        # A plan that is named in full again has probably moved, whatever the wording.
        fits = (changes & (share >= _ENOUGH)) | ((share > 0.999) & (row.label.kind == "intention"))
        later = rows[fits]
        if len(later := later[at[later] >= row.at]):
            later = later[~np.isin(snapshot.column("id")[later], row.details.get("sources", []))]
            found.update(later[largest([at[later], written[later]], 1)].tolist())
    chosen = np.array(sorted(found), np.intp)
    latest: Array = chosen[largest([at[chosen], written[chosen]], _MOST)]
    return latest


def _topic(row: Row) -> list[int]:
    """The terms of what a learned claim is about: "acme" of `employer`, "flying to rome" of a plan."""
    slot, _, rest = row.details.get("key", "").partition(":")
    # Tastes are left out: their words are common, and turn up beside a word of change by chance.
    if "sources" not in row.details or (slot not in NAMED_KEYS and row.label.kind != "intention"):
        return []
    words = row.text if slot == "said" else rest or row.details.get("value", "")
    return list(dict.fromkeys(terms(words)))
