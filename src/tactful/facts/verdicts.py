"""What holds among the claims of one subject.

Claims that agree form a run, for as long as nothing ends it. Runs and their endings are found in one pass,
oldest first. What merely follows a run changes nothing for the next claim, so it is found only on demand.
Claims are named here by their places in that order, and a run by its first claim.
"""

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from math import log2
from typing import TypeVar

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from tactful.facts import changes
from tactful.facts.claims import Claim, Stored, Subject
from tactful.facts.labels import SINGLE
from tactful.index.arrays import Array

CHANGEABLE = 60
"""A change is compared with this many of the latest current claims on its topic."""
_MOST_FOLLOWERS = 2

T = TypeVar("T")


def _before(end: int, by_place: dict[int, T]) -> dict[int, T]:
    # Of a copy, since another thread may be adding to it.
    return {nth: one for nth, one in by_place.copy().items() if nth < end}


class _Runs(Struct, gc=False):
    """What is kept of a `_Pass`. A busy bot has thousands, so none of it is for the garbage collector."""

    run: tuple[int, ...]
    head: tuple[int, ...]
    head_then: tuple[int, ...]
    current: tuple[int, ...]
    news: tuple[int, ...]
    rivals: tuple[tuple[int, int], ...]
    until: Array
    oldest: Array
    members: dict[int, tuple[int, ...]]
    ended: dict[int, int | Claim]
    endings: dict[int, tuple[int, ...] | None]
    shifts: dict[int, dict[int, Claim]]


class _Pass:
    def __init__(self, claims: list[Claim], own: list[bool], earlier: _Runs | None, same: int) -> None:
        """The first `same` claims are those of an `earlier` pass."""
        count = len(claims)
        self.run = list(range(count))
        """Each claim's."""
        self.head = self.run[:]
        """Each run's head: of its most exact claims, the latest note, or else the first."""
        self.head_then = self.head[:]
        """The head of each claim's run, once the claim had joined it."""
        self.current: list[int] = []
        """The latest claim of each current run."""
        self.until = [-1] * count
        """The last claim for which each was still among those."""
        self.oldest = [count] * count
        """For each change, the oldest of those that it is compared with."""
        self.news: list[int] = []
        self.ended: dict[int, int | Claim] = {}
        """What ended each run: another, or a claim under another topic."""
        self.rivals: list[tuple[int, int]] = []
        """A run, and a later one with its key that only follows it."""
        self.members: dict[int, list[int]] = {}
        """The claims of each run that has several."""
        self.endings: dict[int, tuple[int, ...] | None] = _before(same, earlier.endings) if earlier else {}
        """The heads that each change ends, if any. None for a tentative one that bears on nothing."""
        self.shifts: dict[int, dict[int, Claim]] = _before(same, earlier.shifts) if earlier else {}
        """The heads that each shift moves, as it leaves them."""
        self._claims, self._own, self._same = claims, own, same
        self._latest: dict[int, int] = {}
        self._take_all()
        if verdicts := [claim for claim in claims if claim.fact.verdict]:
            places = {one.id: nth for nth, one in enumerate(claims) if one.folds in (None, "note")}
            for verdict in verdicts:
                self._obey(verdict, places)

    def runs(self) -> _Runs:
        lists = (self.run, self.head, self.head_then, self.current, self.news)
        run, head, head_then, current, news = map(tuple, lists)
        until, oldest = np.array(self.until, np.int32), np.array(self.oldest, np.int32)
        members = {first: tuple(all) for first, all in self.members.items()}
        rivals, outcomes = tuple(self.rivals), (self.ended, self.endings, self.shifts)
        return _Runs(run, head, head_then, current, news, rivals, until, oldest, members, *outcomes)

    def _take_all(self) -> None:
        by_key: dict[str, tuple[int, ...]] = {}
        current, until, ended, count = self.current, self.until, self.ended, len(self.run)
        for nth, (claim, stands) in enumerate(zip(self._claims, self._own, strict=True)):
            if claim.folds and claim.folds != "note":
                continue
            if rivals := by_key.get(claim.key):
                by_key[claim.key] = self._meet(nth, claim, [run for run in rivals if run not in ended])
            else:
                by_key[claim.key] = (nth,)
                self.news.append(nth)
            fact = claim.fact
            if fact.shift and current:
                stands = not self._shift(nth, claim) and stands and not fact.tentative
            elif fact.change and current:
                stands = self._change(nth, claim, must_bear=stands and fact.tentative) and stands
            elif fact.tentative:
                stands = False
            if stands:
                current.append(nth)
                until[nth], self._latest[self.run[nth]] = count, nth

    def _meet(self, nth: int, claim: Claim, rivals: list[int]) -> tuple[int, ...]:
        """Returns the runs of its key."""
        for run in rivals:
            if changes.agree(claim.key, self._claims[self.head[run]].value, claim.value):
                self._leave(run, nth - 1)
                if self._join(run, nth):
                    self.news.append(nth)
                self.head_then[nth] = self.head[run]
                return tuple(rivals)
        self.news.append(nth)
        for run in rivals:
            if changes.supersedes(claim, self._claims[self.head[run]]):
                self.ended[run] = nth
                self._leave(run, nth - 1)
            else:
                self.rivals.append((run, nth))
        return (*rivals, nth)

    def _join(self, run: int, nth: int, *, refines: bool = False) -> bool:
        """Returns whether it says something new."""
        claim, head = self._claims[nth], self._claims[self.head[run]]
        self.members.setdefault(run, [run]).append(nth)
        self.run[nth] = run
        refines = refines or (len(claim.value) > len(head.value) and claim.key == head.key)
        if refines or ((claim.folds or not claim.sources) and claim.value == head.value):
            self.head[run] = nth
        return refines

    def _leave(self, run: int, after: int) -> None:
        if (nth := self._latest.pop(run, None)) is not None:
            self.until[nth] = after
            del self.current[bisect_left(self.current, nth)]

    def _shift(self, nth: int, change: Claim) -> bool:
        """Returns whether it bears on any plan. Then it is no plan itself, and only follows that one."""
        claims = self._claims
        if nth >= self._same:
            heads = [self.head_then[one] for one in self.current[-CHANGEABLE:]]
            earlier, places = [claims[head] for head in heads], {claims[head].id: head for head in heads}
            self.shifts[nth] = {places[one.id]: one for one in changes.moved(change, earlier)}
        for head, plan in self.shifts[nth].items():
            claims[head] = plan
        return bool(self.shifts[nth])

    def _change(self, nth: int, change: Claim, *, must_bear: bool) -> bool:
        """Returns false if it must bear on another claim to count, and does not."""
        self.oldest[nth] = self.current[-min(CHANGEABLE, len(self.current))]
        if nth >= self._same and (must_bear or changes.may_end(change)):
            claims, heads = self._claims, self.head_then
            earlier = [claims[heads[one]] for one in self.current[-CHANGEABLE:]]
            if ended := changes.ended(change, earlier):
                self.endings[nth] = tuple(bisect_left(claims, one) for one in ended)
            elif must_bear and not any(changes.effects(change, earlier)):
                self.endings[nth] = None
        for head in (endings := self.endings.get(nth, ())) or ():
            self.ended[self.run[head]] = nth
            self._leave(self.run[head], nth)
        return endings is not None

    def _obey(self, verdict: Claim, places: dict[int, int]) -> None:
        """A language model's word on two claims counts where both are visible."""
        action, *ids = verdict.fact.verdict
        earlier, later = (self.run[places[id]] if id in places else None for id in ids)
        if earlier is None or earlier == later or earlier in self.ended:
            return
        last = len(self.run) - 1
        if later is None:
            # It is under another topic. It is there, since a verdict is withdrawn with its later fact.
            verdict = replace(verdict, id=ids[1], folds=None)
            if action != "confirm" and verdict > self._claims[self.head[earlier]]:
                self.ended[earlier] = verdict
                self._leave(earlier, last)
        elif (head := self.head[later]) < self.head[earlier]:
            return
        elif action in ("replace", "end"):
            self.ended[earlier] = later
            self._leave(earlier, last)
        elif later not in self.ended and self._own[head]:
            self._leave(later, last)
            for nth in self.members.pop(later, (later,)):
                self._join(earlier, nth, refines=action == "refine" and nth == head)


class Verdicts:
    def __init__(self, person: Hashable, stored: Stored, own: list[bool], earlier: "Verdicts | None") -> None:
        """A claim is not `own` if it is a change whose topic is in doubt, and which only visits this one.

        What a change does depends only on older claims, so `earlier` verdicts hold up to where those differ.
        """
        self._stored, same = stored, stored.common_start(earlier._stored) if earlier else 0
        self._read: dict[int, Claim] = _before(same, earlier._read) if earlier else {}
        self._followed: dict[int, tuple[int, ...]] = _before(same, earlier._followed) if earlier else {}
        claims = self._decoded(range(len(own)), self._read.copy())
        first = claims[own.index(True)]
        self.subject = Subject(person, first.topic, bool(first.fact.handles), first.project)
        runs = _Pass(claims, own, earlier._runs if earlier else None, same).runs()
        self._runs: _Runs = runs
        self._followers: dict[int, Sequence[Claim]] = {}
        self.moved = {plan.id: plan for plans in runs.shifts.values() for plan in plans.values()}
        """By its id, each plan that was shifted, as it now is."""
        self.outdated: dict[int, int] = {}
        """The run of each outdated claim, by its id."""
        for run in sorted(runs.ended):
            if own[runs.head[run]]:
                self.outdated.update((claims[nth].id, run) for nth in runs.members.get(run, (run,)))
        self._repeats: dict[int, tuple[int, ...]] = {}
        restating: list[int] = []
        for run, members in runs.members.items():
            if own[head := runs.head[run]]:
                repeats = [nth for nth in members if nth != head and claims[nth].sources]
                restating += repeats
                if repeats and not claims[head].folds:
                    self._repeats[claims[head].id] = (head, *repeats)
        self.repeats: Array = stored.id.take(restating)
        """The ids of the learned claims that only restate another."""

    def _decoded(self, places: Sequence[int], known: dict[int, Claim]) -> list[Claim]:
        if unread := [nth for nth in places if nth not in known]:
            known.update(zip(unread, self._stored.take(unread).read(), strict=True))
        return [known[nth] for nth in places]

    def _claims(self, places: Sequence[int]) -> Sequence[Claim]:
        return tuple(self._decoded(places, self._read))

    def _heads(self, places: Iterable[int]) -> Sequence[Claim]:
        heads = self._claims([self._runs.head[self._runs.run[nth]] for nth in places])
        return tuple(self.moved.get(one.id, one) for one in heads) if self.moved else heads

    def is_own(self, claim: Claim) -> bool:
        """A change whose topic is in doubt visits the others too."""
        return claim.topic == self.subject.topic

    def successor(self, id: int) -> Claim | None:
        if id not in self.outdated:
            return None
        later = self._runs.ended[self.outdated[id]]
        return later if isinstance(later, Claim) else self._heads([later])[0]

    def confirmed(self, id: int) -> Sequence[Claim]:
        """If a claim has repeats, itself and them."""
        return self._claims(self._repeats.get(id, ()))

    def followers(self, id: int) -> Sequence[Claim]:
        """The latest changes that may bear on a claim without ending it."""
        if id not in self._followers:
            run = self._runs.run[(self._stored.id == id).argmax()]
            self._followers[id] = self._heads(islice(self._following(run), _MOST_FOLLOWERS))
        return self._followers[id]

    def _following(self, run: int) -> Iterator[int]:
        """The runs that follow one, the latest first."""
        runs, oldest, seen = self._runs, self._runs.oldest, {run}
        members = set(runs.members.get(run, (run,)))
        rivals = {later for earlier, later in runs.rivals if earlier in members}
        rivals.update(nth for nth, plans in runs.shifts.items() if not members.isdisjoint(plans))
        compared = (
            ((oldest[nth + 1 : runs.until[nth] + 1] <= nth).nonzero()[0] + (nth + 1)).tolist()
            for nth in members
        )
        for nth in sorted(rivals.union(*compared), reverse=True):
            if runs.run[nth] not in seen and (nth in rivals or not members.isdisjoint(self._follows(nth))):
                seen.add(runs.run[nth])
                yield runs.run[nth]

    def _follows(self, nth: int) -> tuple[int, ...]:
        """The heads that a change follows."""
        if nth not in self._followed:
            runs, start = self._runs, self._runs.oldest[nth]
            current = np.flatnonzero(runs.until[start:nth] >= nth) + start
            heads = [runs.head_then[one] for one in current.tolist()]
            change, *earlier = self._claims([nth, *heads])
            then = {
                head: plan for plans in _before(nth, runs.shifts).values() for head, plan in plans.items()
            }
            earlier = list(map(then.get, heads, earlier))
            self._followed[nth] = tuple(
                heads[earlier.index(target)]
                for target, effect in changes.effects(change, earlier)
                if effect == "follows"
            )
        return self._followed[nth]

    @cached_property
    def latest(self) -> Sequence[Claim]:
        """The first of `current`, as many as a change is compared with."""
        return self._heads(self._runs.current[: -CHANGEABLE - 1 : -1])

    @cached_property
    def current(self) -> Sequence[Claim]:
        """The newest first."""
        return self._heads(self._runs.current[::-1])

    @cached_property
    def news(self) -> Sequence[Claim]:
        """Those that said something new at their time, oldest first."""
        return self._claims(self._runs.news)

    @cached_property
    def by_name(self) -> dict[str, list[Claim]]:
        """The current claims, by each name or relation of the one whom they tell of."""
        found: dict[str, list[Claim]] = {}
        for claim in self.current:
            for handle in claim.fact.handles:
                found.setdefault(handle, []).append(claim)
        return found

    @cached_property
    def names(self) -> set[str]:
        """By which its claims are looked up."""
        return {name for claim in self.current for name in claim.names}

    @cached_property
    def in_family(self) -> Sequence[Claim]:
        return tuple(claim for claim in self.current if claim.fact.in_family)

    @cached_property
    def foremost(self) -> Sequence[Claim]:
        """The current claims, those that a short profile should hold first."""

        def worth(entry: tuple[int, Claim]) -> float:
            nth, claim = entry
            defining = claim.fact.matter == "allergy" or (claim.fact.matter in SINGLE and nth < CHANGEABLE)
            times = len(self._repeats.get(claim.id, (claim,)))
            return claim.confidence + defining / 2 - claim.fact.past / 2 + (log2(times) - log2(2 + nth)) / 10

        return tuple(claim for _, claim in sorted(enumerate(self.current), key=worth, reverse=True))
