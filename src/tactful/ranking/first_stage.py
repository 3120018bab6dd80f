"""The first stage: how every visible memory matches a query, and a coarse score to pick candidates by."""

from typing import NamedTuple

import numpy as np

from tactful.index.arrays import Array, peak
from tactful.index.cosines import Cosines
from tactful.index.layout import Layout, layout_of
from tactful.index.postings import Matches
from tactful.index.snapshot import Snapshot
from tactful.index.speakers import spoken_by
from tactful.ranking import bm25, periods
from tactful.ranking.meaning import Meaning, meaning_of
from tactful.ranking.query import Query
from tactful.text.names import capitalised_names
from tactful.text.terms import SUBJECT, TITLE_WORD, in_field, term, terms
from tactful.text.wording import framing_terms, intents

# Cues are read from this much of a query, and only this many of its terms count, the rarest.
_READ_CHARS = 2000
_MOST_TERMS = 96
_FEWEST_MATCHES = 20_000
_FRAMING_WEIGHT, _NAME_WEIGHT = 0.35, 0.3


class Words(NamedTuple):
    matches: Matches
    weights: Array
    """Of each term in `matches`."""
    total: float
    """The weight of the whole query, with the terms that no memory holds."""
    scores: Array
    """BM25, as a share of the best. A source has the best of its own and of what was learned from it."""
    own_scores: Array


class Matched(NamedTuple):
    query: Query
    snapshot: Snapshot
    layout: Layout
    intents: set[str]
    speakers: list[int]
    """The codes of the speakers that the query names."""
    first_speakers: list[int]
    """Those of the name that comes first, which is mostly who the question is about."""
    terms: list[int]
    """The query's, in order."""
    asker: list[int]
    """The codes of the asker's accounts, if the query is of them, and they and others have spoken."""
    periods: list[periods.Span]
    names: list[int]
    """The names in the query, as `SUBJECT` terms."""
    meaning: Meaning
    words: Words
    titles: Array | None
    """How surely the query names each memory's title or subject."""

    @property
    def cosines(self) -> Cosines:
        return self.meaning.own

    @property
    def closeness_weight(self) -> float:
        """That of `meaning.cosines` in the first-stage scores."""
        return 0.8 * self.query.weights.get("semantic", 1) / self.meaning.spread


def match(snapshot: Snapshot, query: Query) -> Matched:
    layout, opening = layout_of(snapshot), query.text[:_READ_CHARS]
    spans, undated = periods.periods(opening, query.now)
    said = terms(undated + query.text[_READ_CHARS:]) or terms(query.text)
    wanted = list(dict.fromkeys(said))
    named = layout.speakers.named(wanted)
    walks = layout.has_notes or query.method == "graph"
    names = [in_field(term(name), SUBJECT) for name in capitalised_names(opening)] if walks else []
    wishes = intents(opening)
    of_asker = "of_asker" in wishes and 0 < layout.speakers.turns_by(snapshot.asker) < layout.human_turns
    return Matched(
        query,
        snapshot,
        layout,
        wishes,
        list({speaker for some in named.values() for speaker in some}),
        next(iter(named.values()), []),
        said[: 4 * _MOST_TERMS],
        snapshot.asker if of_asker else [],
        spans,
        names,
        meaning_of(snapshot, layout, query),
        words_of(snapshot, layout, wanted, named),
        _titles(snapshot, layout, wanted, names) if layout.has_notes else None,
    )


def rule_out(layout: Layout, query: Query, scores: Array, cosines: Array, allowed: Array) -> None:
    """Set to minus infinity what is not allowed, and what competes through a source that is."""
    if query.threshold is not None:
        allowed = allowed & (cosines >= query.threshold - 5e-7)
    if len(layout.silent):
        allowed = allowed.copy()
        allowed[layout.silent] = False
    if np.count_nonzero(allowed) < len(allowed):
        scores[(~allowed).nonzero()[0]] = -np.inf
    if len(layout.learned):
        scores[layout.learned.compress(allowed[layout.sources])] = -np.inf


def words_of(snapshot: Snapshot, layout: Layout, wanted: list[int], named: dict[int, list[int]]) -> Words:
    """BM25 for distinct terms. `named` has the speakers that some of them name."""
    matches = snapshot.postings(wanted)
    counted = matches.which.compress(layout.own_words[matches.rows]) if len(layout.learned) else matches.which
    holders = np.bincount(counted, minlength=len(wanted))
    framing, each, total = framing_terms(), [], 0.0
    # A speaker's name is in effect a word of all their turns, which makes it a common one.
    spoken = [layout.speakers.turns_by(named[one]) if one in named else 0 for one in wanted]
    rarities = bm25.idf(np.minimum(holders + spoken, layout.counted), layout.counted + bm25.UNSEEN)
    for one, count, weight in zip(wanted, holders.tolist(), rarities.tolist(), strict=True):
        each.append(weight * (_FRAMING_WEIGHT if one in framing else _NAME_WEIGHT if one in named else 1))
        total += each[-1] if count else each[-1] / 2
    weights, budget = np.array(each), max(_FEWEST_MATCHES, layout.size // 3)
    if len(wanted) > _MOST_TERMS or len(matches.rows) > budget:
        rarest = np.argsort(np.where(holders, holders, layout.size + 1), kind="stable")[:_MOST_TERMS]
        earlier = holders[rarest].cumsum() - holders[rarest]
        kept = np.zeros(len(wanted), bool)
        kept[rarest[earlier < budget]] = True
        matches = matches.only(kept[matches.which])
        matches, weights = matches._replace(which=(kept.cumsum() - 1)[matches.which]), weights[kept]
    scores = bm25.scores(layout, matches, weights)
    if len(layout.learned):
        learned = scores[layout.learned]
        scores[layout.learned] = 0
        unit = peak(scores) or peak(learned) or 1
        scores[layout.learned] = np.minimum(learned, 1.5 * unit)
    else:
        unit = peak(scores) or 1
    scores *= 1 / unit
    return Words(matches, weights, max(total, 1e-9), layout.lend(scores), scores)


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


def scores(found: Matched, allowed: Array) -> Array:
    """Every memory's score in log-odds, from few passes over the snapshot; minus infinity if ruled out."""
    query, column = found.query, found.snapshot.column
    semantic, keyword = query.weights.get("semantic", 1), query.weights.get("keyword", 1)
    cues, handicaps = np.float32((semantic + keyword) / 2), column("handicap")
    total: Array = found.meaning.cosines.rough * found.closeness_weight
    total += found.words.scores * (keyword * (1.5 if "wants_advice" in found.intents else 3.5))
    total -= handicaps if cues == 1 else handicaps * cues
    if found.titles is not None:
        total += found.titles * np.float32(1.5 * keyword)
    if "of_asker" in found.intents:
        total += column("personal") * (1.3 * cues)
        if found.asker and not found.speakers:
            total += spoken_by(column("owner"), found.asker) * cues
    elif "of_assistant" in found.intents:
        total += column("assistant") * (1.5 * cues)
    for speaker in found.speakers:
        np.add.at(total, found.layout.speakers.positions(speaker), 1.2 * cues)
    if found.periods:
        total += periods.around(found.periods, column("at")) * (2.5 * cues)
    if query.vector is None:
        allowed = allowed & (found.words.scores > 0)
    rule_out(found.layout, query, total, found.cosines.rough, allowed)
    return total
