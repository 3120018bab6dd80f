"""Turning ranked candidates into exchanges: an answer with its question, a proposal with its outcome."""

from collections.abc import Iterable, Iterator
from itertools import islice, takewhile

import numpy as np

from tactful.access.model import SECRET
from tactful.context.packing import Choice, Section
from tactful.context.sequels import Sequels
from tactful.engine.reader import Reader
from tactful.facts.classifier import by_words
from tactful.facts.reconcile import Claims
from tactful.facts.record import ORIGIN
from tactful.index.arrays import Array
from tactful.index.columns import TURN
from tactful.index.layout import REACH, layout_of
from tactful.index.snapshot import Snapshot
from tactful.index.speakers import code
from tactful.ranking.periods import DAY
from tactful.storage.rows import Row
from tactful.text import wording
from tactful.text.blocks import FAILED, count_tokens

_EXPERIENCES = ("procedural", "learning", "episodic", "summary")
_SHORT_TOKENS, _LABEL_TERMS, _HEADING_TERMS, _TERMS = 14, 2, 5, 30
_BEST_TOKENS, _GOOD_TOKENS, _TOKENS, _BESIDE_TOKENS = 130, 90, 70, 45
_GOOD, _REPLIES, _IN_DOUBT = 3, 2, 2
_AT_FIRST, _AT_A_TIME = 20, 10


class Exchanges:
    """Fetches what one block may need, and knows what belongs with what."""

    def __init__(
        self,
        reader: Reader,
        snapshot: Snapshot,
        claims: Claims,
        allowed: Array,
        sequels: Sequels,
        *,
        working: bool,
    ) -> None:
        self._reader, self._snapshot, self._claims, self._allowed = reader, snapshot, claims, allowed
        self._sequels, self._working = sequels, working

    def row(self, position: int) -> Row | None:
        rows = self._reader.rows([self._snapshot.column("id").item(position)]) if position >= 0 else ()
        return rows[0] if rows else None

    def by_worth(self, ranked: Array, chances: Array) -> Array:
        """An order for the ranked: the best few, then those that give most for their room."""
        column = self._snapshot.column
        days = column("at")[ranked] // DAY
        # A line under a heading that is there anyway costs less.
        headings = _HEADING_TERMS * (days[:, None] != days[: _GOOD + 1]).all(axis=1)
        worth = chances / (_LABEL_TERMS + headings + np.minimum(column("length")[ranked], _TERMS))
        worth[: _GOOD + 1] = np.inf
        return np.argsort(-worth, kind="stable")

    def of(self, ranked: list[int], reason: str, asked_for: Iterable[int] = ()) -> Iterator[list[Choice]]:
        """For each position in turn, it and what it must not be shown without.

        A secret comes only if it is `asked_for`, or is the best.
        """
        around = layout_of(self._snapshot).around(np.array(ranked, np.intp))
        around[~self._allowed[around]] = -1
        beside_best = around[REACH - 1 : REACH + 2, : _GOOD + 1]
        at_first = [*ranked[:_AT_FIRST], *beside_best[beside_best >= 0].tolist()]
        self._reader.rows_at(self._snapshot, at_first)
        self._sequels.expect(self._snapshot.column("id")[at_first + ranked].tolist())
        return self._each(ranked, around, reason, set(asked_for))

    def _each(
        self, ranked: list[int], around: Array, reason: str, plainly: set[int]
    ) -> Iterator[list[Choice]]:
        said, column = set[int](), self._snapshot.column
        offspring = layout_of(self._snapshot).offspring(ranked) if self._working else {}
        learned = {source: [at for at in some if self._allowed[at]] for source, some in offspring.items()}
        for nth, (position, window) in enumerate(zip(ranked, around.T.tolist(), strict=True)):
            if nth % _AT_A_TIME == 0:
                self._sequels.fetch(column("id")[ranked[nth : nth + _AT_A_TIME]].tolist())
            row, is_asked_for = self.row(position), position in plainly
            if row is None or (words := column("wording").item(position)) in said:
                continue
            if row.label.project and row.by_assistant and _is_withheld(row):
                continue
            if nth and row.label.sensitivity == SECRET and not is_asked_for:
                continue
            said.add(words)
            tokens = _BEST_TOKENS if nth == 0 else _GOOD_TOKENS if nth <= _GOOD else _TOKENS
            beside = self._beside(row, window, nth <= _GOOD)
            if beside is None:
                continue
            chosen = [self._choice(row, reason, tokens, is_asked_for)]
            chosen += (self._choice(one, why, _BESIDE_TOKENS, is_asked_for) for one, why in beside)
            if row.label.project and nth <= _GOOD:
                chosen += (
                    self._choice(one, "it tells what came of another line", _GOOD_TOKENS)
                    for one in self._outcome(row)
                )
            yield self._sequels.added(chosen, doubtful=nth < _IN_DOUBT)
            # What a model drew from a stretch of work says more than any turn of it.
            for lesson in map(self.row, learned.get(position, ())):
                if (
                    lesson
                    and lesson.details.get("origin") != ORIGIN
                    and lesson.id not in self._claims.successors
                ):
                    yield [self._choice(lesson, reason, tokens)]

    def _outcome(self, row: Row) -> list[Row]:
        """How a coding agent's reply went on and ended, and what the person then said to it.

        That is where a proposal is taken or turned down, in words that seldom name the matter again.
        """
        if row.label.kind != "turn":
            return []
        column = self._snapshot.column
        session = np.flatnonzero(self._allowed & (column("session") == code(row.details.get("session"))))
        for name, value in (("home", row.label.home), ("kind", TURN), ("project", code(row.label.project))):
            session = session[column(name)[session] == value]
        at, stamps = column("at")[session], column("stamp")[session]
        order = np.lexsort((stamps, at))
        later = session[order[((at > row.at) | ((at == row.at) & (stamps > row.stamp)))[order]]]
        reply = list(takewhile(column("assistant").__getitem__, later.tolist()))
        told = reply[: row.text.startswith(FAILED)] + reply[-1:] + later[len(reply) :][:1].tolist()
        ends = [one for one in map(self.row, dict.fromkeys(told)) if one and not _is_filler(one)]
        # The agent's reply is secret only for having followed a credential, which is masked in it.
        shown = (one for one in ends if one.label.sensitivity < SECRET or one.by_assistant)
        return [one for one in shown if not _is_withheld(one)]

    def _choice(self, row: Row, reason: str, tokens: int, is_asked_for: bool = False) -> Choice:
        section: Section = "relevant"
        if self._working:
            section = "experiences" if row.label.kind in _EXPERIENCES else "facts"
        return Choice(row, section, reason, tokens, is_asked_for=is_asked_for)

    def _beside(self, row: Row, window: list[int], is_good: bool) -> list[tuple[Row, str]] | None:
        """The turns next to one that it needs. None if it is mere filler."""
        if row.label.kind != "turn":
            return []
        column, beside = self._snapshot.column, list[tuple[Row, str]]()
        flags, speakers = column("traits")["flags"], column("speaker")
        before, own, after = (
            [at for at in side if at >= 0]
            for side in (window[REACH - 1 :: -1], window[REACH : REACH + 1], window[REACH + 1 :])
        )
        tokens = count_tokens(row.text[:200])
        if named := self._by_reply(own[0], is_good):
            if _is_filler(row) and not (is_good and wording.is_answer(row.text)):
                return None
            beside += named
        elif tokens <= 2 * _SHORT_TOKENS and self._only_asks(row, bool(flags[own[0]] & wording.ASKS)):
            if not is_good:
                return None
            elsewhere = column("parent")  # These turns say what they answer.
            others = (
                self.row(at) for at in after[:2] if speakers[at] != speakers[own[0]] and not elsewhere[at]
            )
            beside += [(one, "it answers another line") for one in others if one and _may_answer(one)][:1]
        elif tokens <= _SHORT_TOKENS or wording.points_back(row.text[:200]):
            asked = [at for at in before if speakers[at] != speakers[own[0]] and flags[at] & wording.ASKS]
            lead = before[:1] if row.by_assistant or wording.points_back(row.text[:200]) else []
            if _is_filler(row) and not (
                asked and asked[0] == before[0] and is_good and wording.is_answer(row.text)
            ):
                return None
            beside += [
                (one, "another line answers it") for at in (asked or lead)[:1] if (one := self.row(at))
            ]
        elif row.by_assistant and is_good and before and not column("assistant")[before[0]]:
            asked_it = self.row(before[0])
            beside += [(asked_it, "another line answers it")] if asked_it and len(asked_it.text) < 160 else []
        if is_good:
            followers = (
                self.row(at) for at in after if not column("assistant")[at] and column("length")[at] < 12
            )
            beside += [
                (one, "it goes on from another line")
                for one in followers
                if one and wording.points_back(one.text)
            ][:1]
        return beside

    def _by_reply(self, position: int, is_good: bool) -> list[tuple[Row, str]]:
        """The turn that one names in `reply_to` and the turns that name it, however far away they are."""
        layout, column = layout_of(self._snapshot), self._snapshot.column
        if not layout.has_replies:
            return []
        (parent,) = layout.parents(np.array([position])).tolist()
        asks = column("traits")["flags"][position] & wording.ASKS
        # People's answers come before the assistant's, and the latest may correct the others.
        latest = layout.replies(position)[::-1]
        by_people = ~column("assistant")[latest]
        replies = [
            *latest[by_people & bool(asks or is_good)].tolist(),
            *latest[~by_people & bool(asks)].tolist(),
        ]

        def shown(positions: list[int]) -> Iterator[Row]:
            wanted = (at for at in positions if at >= 0 and self._allowed[at] and not column("silent")[at])
            return filter(None, map(self.row, wanted))

        answers = filter(_may_answer, shown(replies))
        return [
            *((one, "another line answers it") for one in shown([parent])),
            *((one, "it answers another line") for one in islice(answers, _REPLIES if is_good else 1)),
        ]

    def _only_asks(self, row: Row, has_mark: bool) -> bool:
        """People often leave the question mark out."""
        if row.by_assistant or row.id in self._claims.by_source:
            return has_mark and row.by_assistant
        acts = by_words(row.text).acts
        return acts["recall"] + acts["advice"] + acts["recap"] + acts["general"] > (0.4 if has_mark else 0.65)


def _is_withheld(row: Row) -> bool:
    return row.label.sensitivity == SECRET and "withheld" in row.details


def _may_answer(row: Row) -> bool:
    return not _is_filler(row) or wording.is_answer(row.text)


def _is_filler(row: Row) -> bool:
    return len(row.text) < 40 and (wording.is_small_talk(row.text) or by_words(row.text).acts["idle"] > 0.5)
