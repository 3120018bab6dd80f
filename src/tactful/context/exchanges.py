"""Turning ranked candidates into exchanges: an answer with its question, a statement with its correction."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, takewhile

import numpy as np

from tactful.access.model import SECRET
from tactful.context.need import Need
from tactful.context.packing import UNASKED, Choice, Section
from tactful.engine.reader import Reader
from tactful.facts.classifier import by_words
from tactful.facts.reconcile import Claims
from tactful.facts.record import ORIGIN
from tactful.index.arrays import Array
from tactful.index.columns import TURN
from tactful.index.layout import REACH, layout_of
from tactful.index.snapshot import Snapshot
from tactful.index.speakers import code
from tactful.storage.rows import Row
from tactful.text import wording
from tactful.text.blocks import FAILED, count_tokens

_EXPERIENCES = ("procedural", "learning", "episodic", "summary")
_ATTRIBUTED = ("facts", "experiences", "upcoming")
_SHORT_TOKENS, _LABEL_TOKENS = 14, 10
_BEST_TOKENS, _GOOD_TOKENS, _TOKENS, _BESIDE_TOKENS = 130, 90, 70, 45
_GOOD, _REPLIES = 3, 2
_AT_A_TIME = 20
_LETTERS = re.compile(r"\w+")


def plain(text: str) -> str:
    """The form in which two sayings of one thing are equal."""
    return "".join(_LETTERS.findall(text.casefold())) or text


class Exchanges:
    """Fetches what one block may need, and knows what belongs with what."""

    def __init__(
        self, reader: Reader, snapshot: Snapshot, claims: Claims, allowed: Array, need: Need, *, working: bool
    ) -> None:
        self._reader, self._snapshot, self._claims, self._allowed = reader, snapshot, claims, allowed
        self._working = working
        self._rows: dict[int, Row | None] = {-1: None}
        self._in_prompt = {plain(text) for text in need.in_prompt}
        self._prompt = "\0".join(self._in_prompt)
        self._longest = 2 * max(map(len, need.in_prompt), default=0) + 8
        self.later: dict[int, list[int]] = {}
        """By a turn's id, the positions of those that may correct it."""
        self._said: set[tuple[str | None, str]] = set()

    def fetch(self, positions: Iterable[int]) -> None:
        if new := [at for at in dict.fromkeys(positions) if at >= 0 and at not in self._rows]:
            ids = self._snapshot.column("id")[new].tolist()
            found = {row.id: row for row in self._reader.rows(ids)}
            self._rows.update(zip(new, map(found.get, ids), strict=True))

    def row(self, position: int) -> Row | None:
        if position not in self._rows:
            self.fetch([position])
        return self._rows.get(position)

    def by_worth(self, ranked: Sequence[int], chances: Array) -> Array:
        """An order for the ranked: the best few, then those that give most for their room."""
        self.fetch(ranked)
        sizes = [len(row.text[:400].encode(errors="replace")) if row else 0 for row in map(self.row, ranked)]
        worth = chances / (_LABEL_TOKENS + np.minimum(np.array(sizes) // 4, _TOKENS))
        worth[: _GOOD + 1] = np.inf
        return np.argsort(-worth, kind="stable")

    def is_in_prompt(self, row: Row) -> bool:
        if len(row.text) > self._longest:
            return False
        said = plain(row.text)
        return said in self._in_prompt or (len(said) > 20 and said in self._prompt)

    def of(
        self,
        ranked: Sequence[int],
        reason: str,
        asked_for: Iterable[int] = (),
    ) -> Iterator[list[Choice]]:
        """For each position in turn, it and what it must not be shown without.

        What was confided comes only if it is `asked_for`. So does a secret, unless it is the best.
        """
        plainly = set(asked_for)
        offspring = layout_of(self._snapshot).offspring(list(ranked)) if self._working else {}
        learned = {source: [at for at in some if self._allowed[at]] for source, some in offspring.items()}
        windows = layout_of(self._snapshot).around(np.array(ranked, np.intp)).T.tolist()
        for nth, (position, window) in enumerate(zip(ranked, windows, strict=True)):
            if nth % _AT_A_TIME == 0:
                beside_best = (at for one in windows[nth : _GOOD + 1] for at in one[REACH - 1 : REACH + 2])
                self.fetch(
                    [*ranked[nth : nth + _AT_A_TIME], *(at for at in beside_best if self._allowed[at])]
                )
            row = self.row(position)
            if row is None or (self._reader.is_confided(row) and position not in plainly):
                continue
            if row.label.project and row.by_assistant and _is_withheld(row):
                continue
            if nth and row.label.sensitivity == SECRET and position not in plainly:
                continue
            if (said := (row.speaker, plain(row.text))) in self._said:
                continue
            self._said.add(said)
            tokens = _BEST_TOKENS if nth == 0 else _GOOD_TOKENS if nth <= _GOOD else _TOKENS
            beside = self._beside(row, window, nth <= _GOOD)
            if beside is None:
                continue
            chosen = [self._choice(row, reason, tokens)]
            chosen += (
                self._choice(one, why, _BESIDE_TOKENS)
                for one, why in beside
                if position in plainly or not self._reader.is_confided(one)
            )
            if row.label.project and nth <= _GOOD:
                chosen += (
                    self._choice(one, "it tells what came of another line", _GOOD_TOKENS)
                    for one in self._outcome(row)
                )
            yield self.with_sequels(chosen)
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
        return [one for one in shown if not (_is_withheld(one) or self._reader.is_confided(one))]

    def _choice(self, row: Row, reason: str, tokens: int) -> Choice:
        section: Section = "relevant"
        if self._working:
            section = "experiences" if row.label.kind in _EXPERIENCES else "facts"
        return Choice(row, section, reason, tokens)

    def with_sequels(self, chosen: list[Choice]) -> list[Choice]:
        """With the later statements that change any of them, and without what the prompt holds already."""
        chosen = [one for one in chosen if not self.is_in_prompt(one.row)]
        for one in list(chosen):
            said = self.later.get((one.row.details.get("sources") or [one.row.id])[0], ())
            section = one.section if one.section in _ATTRIBUTED else "relevant"
            chosen += (
                Choice(row, section, "it may correct another line", _BESIDE_TOKENS)
                for row in map(self.row, said)
                if row and not (self.is_in_prompt(row) or self._reader.is_confided(row))
            )
            claims = self._claims.within(one.row.id)
            # Of a long turn only an excerpt is shown, so only its sure changes are worth their room.
            later = [
                new for claim in claims for new in self._claims.sequels(claim, doubtful=len(claims) == 1)
            ]
            for row in self._reader.rows(dict.fromkeys(new.shown_as for new in later[-3:])) if later else ():
                if not row.archived and not self.is_in_prompt(row):
                    if self._reader.is_confided(row) and not self._reader.is_confided(one.row):
                        return []  # The old must not stand alone, and the new is not to be brought up.
                    source = self._whole_turn(row) if one.section not in UNASKED else row
                    reason = "it changes, or may change, another line"
                    chosen.append(one._replace(row=source, reason=reason))
        return chosen

    def _whole_turn(self, fact: Row) -> Row:
        """A short turn says more than the sentence that was learned from it."""
        sources = self._reader.rows(fact.details.get("sources", ())[:1]) if fact.version == 1 else []
        return next(
            (row for row in sources if fact.text in row.text and count_tokens(row.text) <= _TOKENS), fact
        )

    def _beside(self, row: Row, window: list[int], is_good: bool) -> list[tuple[Row, str]] | None:
        """The turns next to one that it needs. None if it is mere filler."""
        if row.label.kind != "turn":
            return []
        column, beside = self._snapshot.column, list[tuple[Row, str]]()
        flags, speakers = column("traits")["flags"], column("speaker")
        before, own, after = (
            [at for at in side if at >= 0 and self._allowed[at]]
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
            beside += [(one, "it answers another line") for one in others if one and not _is_filler(one)][:1]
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

        answers = (one for one in shown(replies) if not _is_filler(one) or wording.is_answer(one.text))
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


def _is_filler(row: Row) -> bool:
    return len(row.text) < 40 and (wording.is_small_talk(row.text) or by_words(row.text).acts["idle"] > 0.5)
