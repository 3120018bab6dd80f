"""The first stage: how every visible memory matches a query, and a coarse score to pick candidates by."""

from dataclasses import dataclass
from math import sqrt

import numkong
import numpy as np

from tactful.index.arrays import Array
from tactful.index.layout import Layout, layout_of
from tactful.index.postings import Matches
from tactful.index.snapshot import Snapshot
from tactful.index.speakers import spoken_by
from tactful.ranking import bm25, periods
from tactful.ranking.query import Query
from tactful.text.names import capitalised_names
from tactful.text.terms import SUBJECT, TITLE_WORD, in_field, term, terms
from tactful.text.wording import framing_terms, intents

# Cues are read from this much of a query, and only this many of its terms count, the rarest.
_READ_CHARS = 2000
_MOST_TERMS = 96
_FEWEST_MATCHES = 20_000
_FRAMING_WEIGHT, _NAME_WEIGHT = 0.35, 0.3
# A few memories say little about how cosines spread, so the estimate leans on a typical spread.
_TYPICAL_SPREAD, _TYPICAL_WORTH = 0.12, 20
# That is a share of the room above their mean. Many that are close to the query would distort both.
_LEAST_ROOM, _WIDEST = 0.45, 1.5


@dataclass(frozen=True, slots=True)
class Meaning:
    cosines: Array
    """With the query. A source gains from what was learned from it."""
    mean: float
    spread: float


@dataclass(frozen=True, slots=True)
class Words:
    matches: Matches
    weights: Array
    """Of each term in `matches`."""
    total: float
    """The weight of the whole query, with the terms that no memory holds."""
    scores: Array
    """BM25, as a share of the best. A source has the best of its own and of what was learned from it."""
    own_scores: Array


@dataclass(frozen=True, slots=True)
class Matched:
    query: Query
    snapshot: Snapshot
    layout: Layout
    cosines: Array
    """With the query; 0 if it has no vector."""
    intents: set[str]
    speakers: list[int]
    """The codes of the speakers that the query names."""
    first_speakers: list[int]
    """Those of the name that comes first, which is mostly who the question is about."""
    terms: list[int]
    """The query's, in order."""
    asker: list[int]
    """The codes of the asker's accounts, if both they and other people have spoken."""
    periods: list[periods.Span]
    names: list[int]
    """The names in the query, as `SUBJECT` terms."""
    meaning: Meaning
    words: Words
    titles: Array | None
    """How surely the query names each memory's title or subject."""


def match(snapshot: Snapshot, query: Query) -> Matched:
    layout, opening = layout_of(snapshot), query.text[:_READ_CHARS]
    spans, undated = periods.periods(opening, query.now)
    said = terms(undated + query.text[_READ_CHARS:]) or terms(query.text)
    wanted = list(dict.fromkeys(said))
    named = layout.speakers.named(wanted)
    walks = layout.has_notes or query.method == "graph"
    names = [in_field(term(name), SUBJECT) for name in capitalised_names(opening)] if walks else []
    cosines = cosines_of(snapshot, query)
    return Matched(
        query,
        snapshot,
        layout,
        cosines,
        intents(opening),
        list({speaker for some in named.values() for speaker in some}),
        next(iter(named.values()), []),
        said[: 4 * _MOST_TERMS],
        snapshot.asker if 0 < layout.speakers.turns_by(snapshot.asker) < layout.human_turns else [],
        spans,
        names,
        _meaning(layout, cosines),
        words_of(snapshot, layout, wanted, named),
        _titles(snapshot, layout, wanted, names) if layout.has_notes else None,
    )


def cosines_of(snapshot: Snapshot, query: Query) -> Array:
    return np.zeros(len(snapshot), np.float32) if query.vector is None else snapshot.cosines(query.vector)


def rule_out(layout: Layout, query: Query, scores: Array, cosines: Array, allowed: Array) -> None:
    """Set to minus infinity what is not allowed, and what competes through a source that is."""
    if not allowed.all():
        scores[~allowed] = -np.inf
    if query.threshold is not None:
        scores[cosines < query.threshold - 5e-7] = -np.inf
    scores[layout.silent] = -np.inf
    if len(layout.learned):
        scores[layout.learned[scores.take(layout.sources) > -np.inf]] = -np.inf


def lend(layout: Layout, values: Array) -> Array:
    """Raise each source to the best of what was learned from it, so that the two compete as one."""
    if len(layout.learned):
        values = values.copy()
        np.maximum.at(values, layout.sources, values.take(layout.learned))
    return values


def _meaning(layout: Layout, cosines: Array) -> Meaning:
    count = max(layout.with_vector, 1)
    total, squares = numkong.moments(cosines)
    if len(layout.learned):
        left_out = numkong.moments(cosines.take(layout.learned))
        total, squares = total - left_out[0], squares - left_out[1]
    # Rounded, because the last digits of a sum depend on the order of arrival.
    mean = round(total / count, 7)
    typical = _TYPICAL_SPREAD * min(max(1 - mean, _LEAST_ROOM), 1)
    variance = (max(squares - total**2 / count, 0) + _TYPICAL_WORTH * typical**2) / (count + _TYPICAL_WORTH)
    # Only halfway: a learned sentence is short and names its speaker, so it is close to many queries.
    lent = (cosines + lend(layout, cosines)) / 2 if len(layout.learned) else cosines
    return Meaning(lent, mean, round(min(sqrt(variance), _WIDEST * typical), 7))


def words_of(snapshot: Snapshot, layout: Layout, wanted: list[int], named: dict[int, list[int]]) -> Words:
    """BM25 for distinct terms. `named` has the speakers that some of them name."""
    matches = snapshot.postings(wanted)
    counted = matches.which[layout.own_words.take(matches.rows)] if len(layout.learned) else matches.which
    holders = np.bincount(counted, minlength=len(wanted))
    # A speaker's name is in effect a word of all their turns, which makes it a common one.
    spoken = [layout.speakers.turns_by(named[one]) if one in named else 0 for one in wanted]
    weights = bm25.idf(np.minimum(holders + spoken, layout.counted), layout.counted + bm25.UNSEEN)
    framing = framing_terms()
    weights *= [
        _FRAMING_WEIGHT if one in framing else _NAME_WEIGHT if one in named else 1.0 for one in wanted
    ]
    held = holders > 0
    total = float(weights @ np.where(held, 1, 0.5))
    budget = max(_FEWEST_MATCHES, layout.size // 3)
    if len(wanted) > _MOST_TERMS or len(matches.rows) > budget:
        rarest = np.argsort(np.where(held, holders, layout.size + 1), kind="stable")[:_MOST_TERMS]
        earlier = holders[rarest].cumsum() - holders[rarest]
        kept = np.zeros(len(wanted), bool)
        kept[rarest[earlier < budget]] = True
        matches = matches.only(kept[matches.which])
        matches, weights = matches._replace(which=(kept.cumsum() - 1)[matches.which]), weights[kept]
    scores = bm25.scores(layout, matches, weights)
    learned = scores.take(layout.learned)
    scores[layout.learned] = 0
    unit = float(scores.max()) or float(learned.max(initial=0)) or 1
    scores[layout.learned] = np.minimum(learned, 1.5 * unit)
    scores *= 1 / unit
    return Words(matches, weights, max(total, 1e-9), lend(layout, scores), scores)


def _titles(snapshot: Snapshot, layout: Layout, wanted: list[int], names: list[int]) -> Array:
    words = [in_field(one, TITLE_WORD) for one in wanted[: 4 * _MOST_TERMS]] if layout.has_titles else []
    matches = snapshot.postings([*words, *names])
    idf = bm25.idf(np.bincount(matches.which, minlength=1), layout.size) / np.log(layout.size + 1)
    found = np.zeros(layout.size, np.float32)
    titled, about = matches.only(matches.which < len(words)), matches.only(matches.which >= len(words))
    if len(titled.rows):
        rows = titled.rows
        share = np.bincount(rows)[rows] / np.maximum(snapshot.column("traits")["title_length"][rows], 1)
        found[rows] = np.minimum(share, 1) ** 2 * np.minimum(np.bincount(rows, idf[titled.which])[rows], 1.5)
    found[about.rows] += 0.7 * idf[about.which]
    return found


def _handicaps(snapshot: Snapshot) -> Array:
    """Scraps answer nothing, and long texts match much by chance."""
    lengths = snapshot.column("length")
    found: Array = 7 / (2 + lengths) + 0.6 * np.log1p(lengths)
    return found


def scores(found: Matched, allowed: Array) -> Array:
    """Every memory's score in log-odds, from few passes over the snapshot; minus infinity if ruled out."""
    query, snapshot, column = found.query, found.snapshot, found.snapshot.column
    semantic, keyword = query.weights.get("semantic", 1), query.weights.get("keyword", 1)
    cues, handicaps = np.float32((semantic + keyword) / 2), snapshot.shared(_handicaps)
    total: Array = found.meaning.cosines * np.float32(0.8 * semantic / found.meaning.spread)
    total += found.words.scores * np.float32(keyword * (1.5 if "wants_advice" in found.intents else 3.5))
    total -= handicaps if cues == 1 else handicaps * cues
    if found.titles is not None:
        total += found.titles * np.float32(1.5 * keyword)
    if "of_asker" in found.intents:
        total += column("personal") * (1.3 * cues)
        if found.asker and not found.speakers:
            total += spoken_by(column("owner"), found.asker) * cues
    elif "of_assistant" in found.intents:
        total += column("assistant") * (1.5 * cues)
    if found.speakers:
        total += spoken_by(column("speaker"), found.speakers) * (1.2 * cues)
    if found.periods:
        total += periods.around(found.periods, column("at")) * (2.5 * cues)
    if query.vector is None:
        allowed = allowed & (found.words.scores > 0)
    rule_out(found.layout, query, total, found.cosines, allowed)
    return total
