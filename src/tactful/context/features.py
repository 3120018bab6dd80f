"""What is known of each candidate for a prompt, beyond how `recall` would rank it."""

from dataclasses import dataclass
from math import log, log1p

import numpy as np

from tactful import units
from tactful.context.contrast import Contrast
from tactful.context.need import Need
from tactful.embedding.calibration import Calibration, unit_vectors
from tactful.engine.reader import Reader
from tactful.facts.reconcile import Claims
from tactful.index.arrays import Array
from tactful.index.columns import TURN, wordings
from tactful.index.layout import REACH, layout_of
from tactful.index.snapshot import Snapshot
from tactful.index.speakers import spoken_by
from tactful.ranking import features as ranked
from tactful.ranking import first_stage, hybrid
from tactful.ranking.first_stage import Matched
from tactful.ranking.periods import DAY
from tactful.ranking.query import Query
from tactful.text.blocks import count_tokens
from tactful.text.wording import ASKS, manner

NAMES = (
    *ranked.NAMES,
    *(
        "closeness.plain",
        "closeness.centred",
        "closeness.fact",
        "closeness.before",
        "closeness.after",
        "closeness.conversation",
    ),
    *("earlier.closeness", "earlier.words", "earlier.conversation"),
    *(
        "said.own",
        "said.of_self",
        "said.fact",
        "said.bears",
        "said.limit",
        "said.change",
        "said.outdated",
        "said.note",
    ),
    *("age.days", "age.order"),
)
GATE_NAMES = (
    *("recall", "advice", "experience", "recap", "idle", "general"),
    *("closest", "covered", "matched", "closest_earlier", "named", "dated", "size", "bears"),
)

LIMITS = ("health", "allergy", "diet", "money")
"""The matters in which people have limits that advice must keep to."""

_POOL, _FEW = 56, 100
_SHORT_TERMS, _LONG_TOKENS = 4, 36
_A_SITTING = DAY // 6


@dataclass(frozen=True, slots=True)
class Candidates:
    found: Matched
    rows: Array
    """Their positions."""
    matrix: Array
    """A row for each of `NAMES`, and a column for each candidate."""
    mix: Array
    """How far it is any message, a request for advice, news with a question, a remark, a follow-up, long."""
    gate: Array
    """A value for each of `GATE_NAMES`."""
    closeness: Array
    """With the message, from 0 for unrelated to about 1 for a paraphrase."""
    vectors: Array
    """Centred, and of length 1."""

    @property
    def few(self) -> float:
        """From 0 to 1, as the view has fewer memories."""
        return max(1 - self.found.layout.counted / _FEW, 0)

    def feature(self, name: str) -> Array:
        values: Array = self.matrix[NAMES.index(name)]
        return values


def measure(
    reader: Reader, snapshot: Snapshot, claims: Claims, allowed: Array, need: Need
) -> Candidates | None:
    shares, calibration = need.shares, reader.engine.embedder.calibration()
    allowed, contrast = allowed & ~_just_said(snapshot, need), Contrast(snapshot, calibration)
    found = first_stage.match(snapshot, Query(need.text, contrast.of(need.vector), need.now))
    first, earlier = first_stage.scores(found, allowed), None
    personal = shares["advice"] + shares["experience"]
    remark = 0 if manner(need.text[:2000]) & ASKS else shares["experience"]
    follows = _SHORT_TERMS / (_SHORT_TERMS + len(found.terms)) if need.earlier else 0.0
    if need.earlier:
        vector = contrast.of(need.earlier_vector)
        earlier = first_stage.match(snapshot, Query(need.earlier, vector, need.now))
        first += (earlier.cosines.rough * earlier.closeness_weight + earlier.words.scores) * (0.2 + follows)
    if personal > 0.1:
        first += snapshot.derived(_of_own_life) * np.float32(personal + remark)
        first -= found.words.scores * np.float32(shares["experience"] + 2 * remark)
    if earlier:
        earlier.cosines.correct(first, earlier.closeness_weight * (0.2 + follows))
    if (scored := hybrid.score(found, first, claims, _POOL)) is None:
        return None
    rows, talks = scored.rows, np.unique(found.layout.places(scored.rows) >> 32, return_inverse=True)[1]
    values = _closeness(found, rows, talks) | _said(snapshot, claims, rows, need)
    vectors = snapshot.vectors(rows)
    closeness, closeness_earlier = (
        _scaled(calibration, vectors, one) for one in (need.vector, need.earlier_vector)
    )
    values["closeness.plain"] = 5 * (closeness - closeness.mean())
    values["closeness.centred"] = 8 * contrast.cosines(vectors, found.query.vector)
    if earlier:
        close = (earlier.cosines[rows] - earlier.meaning.mean) / earlier.meaning.spread
        values |= {
            "earlier.closeness": close,
            "earlier.words": earlier.words.scores[rows],
            "earlier.conversation": _pooled(close, talks),
        }
    matrix = np.zeros((len(NAMES), len(rows)))
    matrix[: len(ranked.NAMES)] = scored.matrix
    for nth in range(len(ranked.NAMES), len(NAMES)):
        matrix[nth] = values.get(NAMES[nth], 0)
    lengthy = min(max(count_tokens(need.text[:1000]) / _LONG_TOKENS - 1, 0), 1)
    mix = np.array([1, shares["advice"], shares["experience"] - remark, remark, follows, lengthy])
    gate = _gate(scored, need, closeness, values["said.bears"], closeness_earlier * follows)
    return Candidates(found, rows, matrix, mix, gate, closeness, calibration.centred(vectors))


def _scaled(calibration: Calibration, vectors: Array, query: Array | None) -> Array:
    if query is None or not vectors.size:
        return np.zeros(len(vectors))
    cosines = unit_vectors(vectors.astype(np.float32)) @ unit_vectors(query.astype(np.float32))
    return calibration.scale(cosines.round(5), query)


def _just_said(snapshot: Snapshot, need: Need) -> Array:
    """A mask of the prompt's own messages, if they are stored already. They would match it best of all."""
    column, found = snapshot.column, np.zeros(len(snapshot), bool)
    recent = np.flatnonzero(column("at") >= units.micros(need.now) - _A_SITTING)
    if len(recent):
        said = wordings(text.encode(errors="replace") for text in need.in_prompt)
        held, speakers, by_assistant = (column(name)[recent] for name in ("wording", "speaker", "assistant"))
        found[recent] = np.isin(held ^ by_assistant, said) | np.isin(held ^ (speakers + by_assistant), said)
    return found


def _of_own_life(snapshot: Snapshot) -> Array:
    """What advice and remarks draw on: the asker's own words, above all those that taught a fact."""
    column = snapshot.column
    own = spoken_by(column("owner"), snapshot.asker) & ~column("assistant")
    found: Array = own * (1 + np.float32(0.5) * (column("personal") > 0))
    found[layout_of(snapshot).sources] += 0.5
    return found


def _pooled(values: Array, groups: Array) -> Array:
    """For each candidate, a soft maximum over those of its conversation."""
    pooled: Array = np.log(np.bincount(groups, np.exp(values)))[groups]
    return pooled


def _closeness(found: Matched, rows: Array, talks: Array) -> dict[str, Array]:
    meaning, window = found.meaning, found.layout.around(rows)[REACH - 1 : REACH + 2]
    before, own, after = (meaning.cosines[window] - meaning.mean) / meaning.spread * (window >= 0)
    return {
        "closeness.fact": (meaning.cosines[rows] - found.cosines[rows]) / meaning.spread,
        "closeness.before": before,
        "closeness.after": after,
        "closeness.conversation": _pooled(own, talks),
    }


def _said(snapshot: Snapshot, claims: Claims, rows: Array, need: Need) -> dict[str, Array]:
    column, matters = snapshot.column, need.labels.matters
    marks = np.zeros((5, len(rows)))
    for nth, id in enumerate(column("id")[rows].tolist()):
        if (id in claims.by_source or id in claims.by_id) and (
            held := [one.fact for one in claims.within(id) if one.fact.matter]
        ):
            bears = max(_bearing(matters, fact.matter or "") for fact in held)
            limit, change = any(fact.matter in LIMITS for fact in held), any(fact.change for fact in held)
            marks[:, nth] = 1, bears, limit, change, id in claims.successors
    at, turns = column("at")[rows], column("kind")[rows] == TURN
    ages = np.log1p(np.abs(units.micros(need.now) - at) / DAY)
    later = len(rows) - np.sort(at).searchsorted(at, "right")
    own = spoken_by(column("owner")[rows], snapshot.asker) & ~column("assistant")[rows] & turns
    return {
        "said.own": own,
        "said.of_self": own & (column("personal")[rows] > 0),
        **dict(
            zip(("said.fact", "said.bears", "said.limit", "said.change", "said.outdated"), marks, strict=True)
        ),
        "said.note": ~turns,
        "age.days": ages - ages.mean(),
        "age.order": -later / len(rows),
    }


def _bearing(asked: dict[str, float], matter: str) -> float:
    """How likely the message is on a fact's matter. An allergy bears on whatever a diet does."""
    return asked[matter] + (asked["diet"] if matter == "allergy" else 0)


def _gate(
    scored: hybrid.Scored,
    need: Need,
    closeness: Array,
    bears: Array,
    earlier: Array,
) -> Array:
    """Evidence on absolute scales, unlike scores, which only compare."""
    found, acts, shares = scored.found, need.labels.acts, need.shares
    # "Got it." is a little close to everything, and an earlier asking of a question does not answer it.
    worth = (found.layout.lengths[scored.rows] > 1) * np.where(scored.feature("form.asks"), 0.85, 1)
    covered = np.sqrt(scored.feature("keyword.covered")) * worth
    return np.array(
        [
            *(shares[kind] for kind in ("answer", "advice", "experience", "recap")),
            acts["idle"],
            acts["general"],
            min(max((closeness * worth).max(), 0), 1),
            covered.max(),
            log1p(covered.max() * found.words.total),
            np.sort(earlier)[-3:][0],  # The very closest may be the earlier message itself.
            bool(found.speakers),
            bool(found.periods),
            log(found.layout.size) - 6,
            (bears * np.maximum(closeness, 0)).max(),
        ]
    )
