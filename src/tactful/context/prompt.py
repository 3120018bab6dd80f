"""Choosing what goes into a prompt: from what the message needs to the block."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import numpy as np

from tactful import units
from tactful.context import features, recaps, relevance
from tactful.context import working as at_work
from tactful.context.association import Associations
from tactful.context.corrections import Corrections
from tactful.context.exchanges import Exchanges
from tactful.context.features import Candidates
from tactful.context.need import Kind, Need, with_recent_turns
from tactful.context.packing import UNASKED, Block, Choice, Section
from tactful.context.sequels import Sequels
from tactful.context.standing import Standing
from tactful.engine.reader import Reader
from tactful.facts.reconcile import Claims
from tactful.index import selection
from tactful.index.arrays import Array, largest
from tactful.index.snapshot import Snapshot
from tactful.index.speakers import spoken_by
from tactful.inputs import Filters
from tactful.records import Memory
from tactful.storage.rows import Row
from tactful.storage.scans import Depth
from tactful.text.cues import asks_to_be_remembered

Profile = Literal["none", "brief", "whole"]

_TOKENS_A_LINE = 22
_FULL = 14
_IDLE = 0.8
# The shares of the budget for what is always there, the limits of those present, cards and plans.
_ESSENTIALS, _COMPANY, _CARDS, _UPCOMING = 0.22, 0.3, 0.1, 0.15
_LEAST_SHARE = 70
_CONVENTIONS = 8
_PLANS = 0.4
_REASONS: dict[Kind, str] = {
    "answer": "it may answer the message",
    "advice": "it may bear on what is asked for",
    "experience": "it may bear on what the message tells",
    "recap": "it is from the period that is asked about",
    "nothing": "it matches the message closely",
}


@dataclass(frozen=True, slots=True)
class ContextLine:
    id: str
    section: Section
    text: str
    reason: str


@dataclass(frozen=True, slots=True)
class Explanation:
    """A block, and how it came about. It speaks only of what the view can see."""

    context: str
    need: Kind
    """What the message was read as needing."""
    lines: list[ContextLine]
    left_out: list[ContextLine]
    """What would have been there with a larger `max_tokens`."""


class Prompt:
    """One block, filled in order of need."""

    def __init__(
        self, reader: Reader, need: Need, filters: Filters, max_tokens: int, *, profile: Profile, alone: bool
    ) -> None:
        """`alone` says that the message came without its conversation."""
        if need.vector is not None:
            reader.engine.embedder.require_match(reader.tx.state)
        self._reader, self._max_tokens = reader, max_tokens
        snapshot = reader.snapshot(Depth.FULL)
        self._claims = claims = selection.claims_for(snapshot, filters)
        allowed = selection.allowed(snapshot, filters, claims)
        self._need = need = with_recent_turns(need, reader, snapshot, allowed) if alone else need
        self._working = filters.get("scene") == "working"
        self._asks_to_be_remembered = asks_to_be_remembered(need.text)
        self.kind: Kind = "nothing"
        as_of = units.micros(moment) if (moment := filters.get("as_of")) else None
        message, now = f"{need.text} {need.earlier[-200:]}", as_of or units.micros(need.now)
        self.block = Block(reader, claims, message, max_tokens, now)
        if not len(snapshot):
            return
        embedder = reader.engine.embedder
        associations = Associations(snapshot, embedder.encoder.name, embedder.calibration())
        self._corrections = Corrections(snapshot, allowed, associations)
        self._sequels = Sequels(reader, claims, self._corrections, need.in_prompt)
        self._exchanges = Exchanges(reader, snapshot, claims, allowed, self._sequels, working=self._working)
        candidates = (
            None if need.is_filler else features.measure(snapshot, claims, allowed, need, associations)
        )
        found = self._found(snapshot, claims, allowed, candidates) if candidates else iter(())
        cosines = candidates.found.cosines if candidates else None
        standing = Standing(reader, snapshot, claims, need, cosines, as_of) if profile != "none" else None
        if standing and candidates and reader.audience.caller.writes_to:
            rules = at_work.conventions(reader, snapshot, claims, allowed, _CONVENTIONS, cosines)
            self._add_within(self._sequels.expected(rules), _ESSENTIALS)
        self._fill(found, standing, whole=profile == "whole" or self._asks_to_be_remembered)
        reader.shown += self.block.lines

    @property
    def recalled(self) -> list[Row]:
        return [line.choice.row for line in self.block.lines.values() if line.choice.section not in UNASKED]

    def _fill(self, found: Iterator[list[Choice]], standing: Standing | None, *, whole: bool) -> None:
        block, labels, with_plans = self.block, self._need.labels, not self._working
        of_plans = whole or (labels.matters["plans"] >= _PLANS and self.kind in ("answer", "recap"))
        if standing:
            essentials, company, cards = map(
                self._sequels.expected, (standing.essentials(), standing.company(), standing.cards())
            )
            plans = [
                self._sequels.expected(standing.plans(imminent=one))
                for one in (True, False)[: 2 * with_plans]
            ]
            if self._max_tokens < 4 * _LEAST_SHARE:  # With little room, the best line comes first.
                block.add(next(found, []))
            self._add_within(essentials, _ESSENTIALS)
            self._add_within(company, _COMPANY)
            self._add_within(cards, _CARDS)
            for some in plans[: 1 + of_plans]:
                self._add_within(some, _UPCOMING, standing)
            if whole:
                self._add_within(self._sequels.expected(standing.rest(everything=True)), 0.6)
        misses = 0
        for together in found:
            misses += not block.add(together) and bool(together)
            if block.left < _FULL or (misses > 3 and block.left < 4 * _FULL):
                block.leave_out(next(found, []))
                break
        if standing and block.left >= 3 * _FULL:
            self._add_within(essentials, 1)
            for some in plans:
                self._add_within(some, 1, standing)
            self._add_within(self._sequels.expected(standing.rest(everything=False)), 1)
        block.lengthen(3)

    def _add_within(self, choices: Iterable[Choice], share: float, plans: Standing | None = None) -> None:
        room = min(max(int(share * self._max_tokens), _LEAST_SHARE), self.block.left)
        misses = 0
        for choice in choices:
            if choice.row.id in self.block.lines:
                continue
            together = self._sequels.added([choice])
            together += plans.replaced(choice) if plans and together else ()
            room -= self.block.add(together, room)
            misses += choice.row.id in self.block.left_out
            if room < _FULL or misses > 2:
                break

    def _found(
        self, snapshot: Snapshot, claims: Claims, allowed: Array, candidates: Candidates
    ) -> Iterator[list[Choice]]:
        need, exchanges = self._need, self._exchanges
        chances, odds = relevance.judge(candidates)
        self._corrections.suspect(candidates.changes)
        is_recap = recaps.is_wanted(need, candidates)
        if is_recap and (told := recaps.substance(self._reader, snapshot, claims, allowed, need, candidates)):
            self.kind = "recap"
            matching = recaps.on_its_subject(candidates, chances)
            return exchanges.of(list(dict.fromkeys([*matching, *told])), _REASONS["recap"])
        plain = relevance.is_plain_match(candidates, odds) & (need.labels.acts["idle"] < _IDLE)
        rows, most = candidates.rows, self._max_tokens // _TOKENS_A_LINE + 5
        ranked = relevance.shortlist(candidates, chances, plain, need.shares["answer"], most)
        if (self._working or self._reader.audience.caller.writes_to) and need.labels.acts["idle"] < 0.5:
            ranked = at_work.related(candidates, ranked, is_needed=odds > 0)
        elif odds <= 0:
            ranked = ranked[plain[ranked]]
        found: Iterator[list[Choice]] = iter(())
        if len(ranked):
            self.kind = need.kind if need.kind not in ("nothing", "recap") else "answer"
            ranked = ranked[exchanges.by_worth(rows[ranked], chances[ranked])]
            asked_for = rows[relevance.is_asked_for(candidates, plain, odds)].tolist()
            found = exchanges.of(rows[ranked].tolist(), _REASONS[need.kind], asked_for)
        if self._asks_to_be_remembered:
            self.kind = "answer"
            column = snapshot.column
            own = np.flatnonzero(
                allowed & spoken_by(column("owner"), snapshot.asker) & (column("personal") > 0)
            )
            latest = own[largest([column("personal")[own], column("at")[own], column("written")[own]], 20)]
            found = chain(found, exchanges.of(latest.tolist(), "the asker said it of themself"))
        return found

    def explanation(self) -> Explanation:
        lines = [
            ContextLine(
                units.show_id(line.choice.row.id), section, str(line).removeprefix("- "), line.choice.reason
            )
            for section, some in self.block.sections().items()
            for line in some
        ]
        left_out = [
            ContextLine(units.show_id(id), one.section, self.block.excerpt(one.row), one.reason)
            for id, one in self.block.left_out.items()
        ]
        self._reader.shown += self.block.left_out
        return Explanation(str(self.block), self.kind, lines, left_out)

    def groups(self, limit: int) -> dict[str, list[Memory]]:
        """What the block holds, whole, and the best first."""
        names = ("profile", "facts", "experiences") if self._working else ("profile", "relevant", "upcoming")
        found: dict[str, list[Memory]] = {name: [] for name in names}
        choices = [line.choice for line in self.block.lines.values()]
        for choice, memory in zip(
            choices, self._reader.memories([one.row for one in choices], self._claims), strict=True
        ):
            found.get(choice.section, found["profile"]).append(memory)
        return {name: some if name in UNASKED else some[:limit] for name, some in found.items()}
