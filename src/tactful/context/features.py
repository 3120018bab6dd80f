"""What is known of each candidate for a prompt, beyond how `recall` would rank it."""

from dataclasses import dataclass
from math import log, log1p

import numpy as np

from tactful import units
from tactful.context import related_words
from tactful.context.association import TRAITS, Associations, Cue
from tactful.context.need import Need
from tactful.embedding.calibration import Calibration, unit_vectors
from tactful.facts.claim_table import BEARS, FILED_MATTERS, UNLISTED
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

_AROUND = ("before", "after", "earlier", "later", "around", "conversation")
NAMES = (
    *ranked.NAMES,
    *(f"closeness.{name}" for name in ("plain", "centred", "associated", "fact", *_AROUND)),
    *(f"earlier.{name}" for name in ("centred", "associated", "words", "words_around", *_AROUND)),
    *(f"said.{name}" for name in ("own", "of_self", "fact", "bears", "limit", "change", "note")),
    *(f"reads.{name}" for name in TRAITS),
    *("age.days", "age.order"),
    *related_words.NAMES,
)
GATE_NAMES = (
    *("recall", "advice", "tells", "remark", "recap", "idle", "general", "frame", "personal"),
    *("closest", "covered", "matched", "closest_earlier", "named", "dated", "size", "bears", "follows"),
    *("closest_to_remark", "closest_to_general", "long_remark", "personal_odds", "tells_and_asks"),
)

LIMITS = ("health", "allergy", "diet", "money")
"""The matters in which people have limits that advice must keep to."""

_IS_LIMIT = np.isin(np.array(FILED_MATTERS), LIMITS)
_POOL, _FEW = 56, 100
_SHORT_TERMS, _LONG_TOKENS, _WORDY_TERMS = 4, 36, 30
_A_SITTING = DAY // 6


@dataclass(frozen=True, slots=True)
class Candidates:
    found: Matched
    rows: Array
    """Their positions."""
    matrix: Array
    """A row for each of `NAMES`, and a column for each candidate."""
    mix: Array
    """How far it is any message, a request for advice, news with a question, a remark, a follow-up, long,
    in a view of long turns, and news or a remark in one."""
    gate: Array
    """A value for each of `GATE_NAMES`."""
    closeness: Array
    """With the message, from 0 for unrelated to about 1 for a paraphrase."""
    centred: Array
    """Their vectors, with the view's average taken out."""
    are_associated: bool
    """Whether the embedder is one for which associations and traits are known."""

    @property
    def few(self) -> float:
        """From 0 to 1, as the view has fewer memories."""
        return max(1 - self.found.layout.counted / _FEW, 0)

    @property
    def changes(self) -> list[int]:
        """The ids of those from which one was learned."""
        rows = self.rows[self.feature("said.change") > 0]
        ids: list[int] = self.found.snapshot.column("id")[rows].tolist()
        return ids

    def feature(self, name: str) -> Array:
        values: Array = self.matrix[NAMES.index(name)]
        return values


def measure(
    snapshot: Snapshot, claims: Claims, allowed: Array, need: Need, associations: Associations
) -> Candidates | None:
    shares, calibration = need.shares, associations.calibration
    allowed = allowed & ~_just_said(snapshot, need)
    cue, earlier_cue = associations.cue(need.vector), associations.cue(need.earlier_vector)
    found = first_stage.match(snapshot, Query(need.text, cue and cue.query, need.now))
    first, earlier = first_stage.scores(found, allowed), None
    personal = shares["advice"] + shares["experience"]
    asks = bool(manner(need.text[:2000]) & ASKS)
    remark = 0 if asks else shares["experience"]
    follows = _SHORT_TERMS / (_SHORT_TERMS + len(found.terms)) if need.earlier else 0.0
    if need.earlier:
        earlier = first_stage.match(
            snapshot, Query(need.earlier, earlier_cue and earlier_cue.query, need.now)
        )
        first += (earlier.cosines.rough * earlier.closeness_weight + earlier.words.scores) * (0.2 + follows)
    first += snapshot.shared(_worth_telling)
    first -= found.words.scores * np.float32(max(1, shares["experience"] + 2 * remark))
    if personal > 0.1:
        first += snapshot.derived(_of_own_life) * np.float32(personal + remark)
    if earlier:
        earlier.cosines.correct(first, earlier.closeness_weight * (0.2 + follows))
    if (scored := hybrid.score(found, first, claims, _POOL)) is None:
        return None
    rows, talks = scored.rows, np.unique(found.layout.places(scored.rows) >> 32, return_inverse=True)[1]
    vectors, window = unit_vectors(snapshot.vectors(rows).astype(np.float32)), found.layout.around(rows)
    centred = associations.centred(vectors)
    closeness, closeness_earlier = (
        _scaled(calibration, vectors, one) for one in (need.vector, need.earlier_vector)
    )
    values = _said(snapshot, rows, need) | related_words.measure(snapshot, found.terms, rows)
    values |= {f"reads.{name}": one for name, one in associations.traits(vectors).items()}
    values["closeness.plain"] = 5 * (closeness - closeness.mean())
    values["closeness.fact"] = (found.meaning.cosines[rows] - found.cosines[rows]) / found.meaning.spread
    for group, matched, one in (("closeness", found, cue), ("earlier", earlier, earlier_cue)):
        if matched and one and vectors.size:
            measured = _called_up(one, centred) | _nearby(matched, window, talks)
            values |= {f"{group}.{name}": value for name, value in measured.items()}
    if earlier:
        words = earlier.words.scores[window] * (window >= 0)
        values |= {"earlier.words": words[REACH], "earlier.words_around": words.max(axis=0)}
    matrix = np.zeros((len(NAMES), len(rows)))
    matrix[: len(ranked.NAMES)] = scored.matrix
    for nth in range(len(ranked.NAMES), len(NAMES)):
        matrix[nth] = values.get(NAMES[nth], 0)
    lengthy = min(max(count_tokens(need.text[:1000]) / _LONG_TOKENS - 1, 0), 1)
    wordy = min(max(found.layout.mean_length / _WORDY_TERMS - 1, 0), 1)
    kinds = shares["advice"], shares["experience"] - remark, remark
    mix = np.array([1, *kinds, follows, lengthy, wordy, wordy * shares["experience"]])
    gate = _gate(scored, need, closeness, values["said.bears"], closeness_earlier, follows, asks)
    return Candidates(found, rows, matrix, mix, gate, closeness, centred, associations.are_fitted)


def _scaled(calibration: Calibration, units: Array, query: Array | None) -> Array:
    if query is None or not units.size:
        return np.zeros(len(units))
    cosines = units @ unit_vectors(query.astype(np.float32))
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


def _worth_telling(snapshot: Snapshot) -> Array:
    """A prompt wants what people told, more than their short questions or the assistant's replies."""
    column = snapshot.column
    asks = (column("traits")["flags"] & ASKS > 0) & (column("length") < 2 * _SHORT_TERMS)
    found: Array = (asks | column("assistant")) * np.float32(-1)
    found[layout_of(snapshot).sources] += 0.7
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


def _called_up(cue: Cue, centred: Array) -> dict[str, Array]:
    return {
        "centred": 8 * (centred @ cue.subject).round(5),
        "associated": 8 * (centred @ cue.associated).round(5),
    }


def _nearby(found: Matched, window: Array, talks: Array) -> dict[str, Array]:
    """How close the turns around each are. "Clamshells, every other day" takes its subject from them."""
    meaning, present = found.meaning, window >= 0
    close = (meaning.cosines[window] - meaning.mean) / meaning.spread * present
    return {
        "before": close[REACH - 1],
        "after": close[REACH + 1],
        "earlier": close[:REACH].max(axis=0),
        "later": close[REACH + 1 :].max(axis=0),
        "around": close.sum(axis=0) / present.sum(axis=0),
        "conversation": _pooled(close[REACH], talks),
    }


def _said(snapshot: Snapshot, rows: Array, need: Need) -> dict[str, Array]:
    column, asked = snapshot.column, need.labels.matters
    learned, sources = layout_of(snapshot).learned_from(rows)
    filed = column("filing")[np.concatenate([rows, learned])]
    holders = np.concatenate([np.arange(len(rows)), (sources[:, None] == rows).argmax(axis=1)])
    matters, marks = filed["matter"], filed["marks"] * (filed["matter"] > 0)
    # How likely the message is on each matter. An allergy bears on whatever a diet does.
    bearings = [asked.get(one or "", 0) + asked["diet"] * (one == "allergy") for one in FILED_MATTERS]
    of_facts = {
        "said.fact": (matters > 0) & ((marks & UNLISTED == 0) | (column("kind")[rows][holders] != TURN)),
        "said.bears": np.array(bearings)[matters],
        "said.limit": _IS_LIMIT[matters],
        "said.change": marks & BEARS > 0,
    }
    highest = np.zeros((len(rows), len(of_facts)))
    np.maximum.at(highest, holders, np.array([*of_facts.values()]).T)
    at, turns = column("at")[rows], column("kind")[rows] == TURN
    ages = np.log1p(np.abs(units.micros(need.now) - at) / DAY)
    later = len(rows) - np.sort(at).searchsorted(at, "right")
    own = spoken_by(column("owner")[rows], snapshot.asker) & ~column("assistant")[rows] & turns
    return {
        "said.own": own,
        "said.of_self": own & (column("personal")[rows] > 0),
        **dict(zip(of_facts, highest.T, strict=True)),
        "said.note": ~turns,
        "age.days": ages - ages.mean(),
        "age.order": -later / len(rows),
    }


def _gate(
    scored: hybrid.Scored,
    need: Need,
    closeness: Array,
    bears: Array,
    earlier: Array,
    follows: float,
    asks: bool,
) -> Array:
    """Evidence on absolute scales, unlike scores, which only compare."""
    found, acts, draws = scored.found, need.labels.acts, need.labels.flags["draws"]
    # "Got it." is a little close to everything, and an earlier asking of a question does not answer it.
    worth = (found.layout.lengths[scored.rows] > 1) * np.where(scored.feature("form.asks"), 0.85, 1)
    covered = (np.sqrt(scored.feature("keyword.covered")) * worth).max()
    closest, long = (
        min(max((closeness * worth).max(), 0), 1),
        log(min(count_tokens(need.text[:300]), 40) / 12 + 0.1),
    )
    known: dict[str, float] = dict(acts.items())
    known |= {
        "tells": need.labels.states,
        "personal": draws,
        "personal_odds": log((draws + 0.003) / (1.003 - draws)) / 3,
        # A long general question can read like a statement.
        "tells_and_asks": need.labels.states * asks,
        "closest": closest,
        "covered": covered,
        "matched": log1p(covered * found.words.total),
        "closest_earlier": np.sort(earlier)[-3:][0] * follows,  # The very closest may be that message itself.
        "named": bool(found.speakers),
        "dated": bool(found.periods),
        "size": log(found.layout.size) - 6,
        "bears": (bears * np.maximum(closeness, 0)).max(),
        "follows": follows,
        "closest_to_remark": closest * need.shares["experience"],
        "closest_to_general": closest * acts["general"],
        # A passing remark is mostly short.
        "long_remark": long * need.shares["experience"],
    }
    return np.array([known[name] for name in GATE_NAMES])
