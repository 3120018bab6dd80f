"""Which facts are current.

Nothing stored says that a fact is outdated or confirmed. That is worked out here, from the memories one
view can see, so a hidden successor changes nothing and forgetting one brings its predecessor back.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from math import log2
from typing import NamedTuple

from tactful.access.model import Accounts
from tactful.facts import changes
from tactful.facts.claims import Claim
from tactful.facts.labels import MATTERS, SINGLE

_MOST_FOLLOWERS = 2
_CHANGEABLE = 60
"""A change is compared with this many of the latest current claims on its topic."""


_Effects = dict[int, list[tuple[Claim, changes.Effect]]]


class Subject(NamedTuple):
    """Claims bear on one another only within one of these."""

    person: Hashable
    """Their accounts. Unowned claims count as their home's."""
    topic: str
    """Or the key of a claim that has no topic."""
    of_others: bool = False
    project: str | None = None
    """Keys and rules are per project. What people say of themselves is true of them in any."""


@dataclass(slots=True, eq=False)
class _Run:
    """Claims that agree, while nothing has ended them."""

    claims: list[Claim]
    head: Claim
    """Of those with the most exact value, the latest note, or else the first learned."""
    successor: "_Run | None" = None
    followers: list["_Run"] = field(default_factory=list)

    def add(self, claim: Claim, *, refines: bool = False) -> bool:
        """Returns whether it says something new."""
        self.claims.append(claim)
        refines = refines or (claim.key == self.head.key and len(claim.value) > len(self.head.value))
        if refines or (claim.value == self.head.value and (claim.folds or not claim.sources)):
            self.head = claim
        return refines


class Verdicts:
    """What holds among the claims of one subject."""

    def __init__(self, subject: Subject, claims: list[Claim], effects: _Effects) -> None:
        self.subject, self.claims, self._effects = subject, claims, effects
        self.successors: dict[int, Claim] = {}
        self.followers: dict[int, list[Claim]] = {}
        self.repeats: dict[int, int] = {}
        self.merged: dict[int, int] = {}
        self.confirmed: dict[int, list[Claim]] = {}
        self.news: list[Claim] = []
        """Those that said something new at their time, oldest first."""
        self._live: dict[_Run, None] = {}
        self._runs: dict[int, _Run] = {}
        self._by_key: defaultdict[str, list[_Run]] = defaultdict(list)
        for claim in claims:
            self._take(claim)
        for claim in claims:
            if claim.fact.verdict:
                self._obey(claim)
        for run in dict.fromkeys(self._runs.values()):
            self._record(run)
        self.current = [run.head for run in reversed(self._live)]
        """The newest first."""
        del self._runs, self._live, self._by_key

    def effects_before(self, first: Claim) -> _Effects:
        """What each change does depends only on older claims, so this much holds whatever follows."""
        older = self.claims[: bisect_left(self.claims, first[:3], key=lambda claim: claim[:3])]
        return {claim.id: self._effects[claim.id] for claim in older if claim.id in self._effects}

    def is_own(self, claim: Claim) -> bool:
        """A change whose topic is in doubt visits the others too."""
        return _topic(claim) == self.subject.topic

    def _take(self, claim: Claim) -> None:
        if claim.folds == "duplicate":
            duplicate, kept = claim.sources
            self.repeats[claim.id] = self.merged[duplicate] = kept
            agreeing = self.confirmed.setdefault(kept, [claim._replace(id=kept, sources=[])])
            agreeing.append(claim._replace(id=duplicate, sources=[duplicate]))
            return
        if claim.folds == "verdict":
            self.repeats[claim.id] = claim.shown_as
            return
        rivals = self._by_key[claim.key] = [run for run in self._by_key[claim.key] if not run.successor]
        run = next((one for one in rivals if changes.agree(claim.key, one.head.value, claim.value)), None)
        if run is None:
            run = _Run([claim], claim)
            self.news.append(claim)
            for rival in rivals:
                self._apply(run, rival, "ends" if changes.supersedes(claim, rival.head) else "follows")
            rivals.append(run)
        elif run.add(claim):
            self.news.append(claim)
        self._runs[claim.id] = run
        self._live.pop(run, None)
        if claim.fact.change and claim.id not in self._effects:
            earlier = [one.head for one in islice(reversed(self._live), _CHANGEABLE)]
            self._effects[claim.id] = list(changes.effects(claim, earlier[::-1]))
        for target, effect in (effects := self._effects.get(claim.id, ())):
            self._apply(run, self._runs[target.id], effect)
        if claim.fact.tentative and self.is_own(claim):
            self.repeats[claim.id] = claim.sources[0]  # It is never listed by itself, only as a sequel.
        if self.is_own(claim) and (effects or not claim.fact.tentative):
            self._live[run] = None

    def _apply(self, later: _Run, earlier: _Run, effect: changes.Effect) -> None:
        if effect == "follows":
            earlier.followers.append(later)
        else:
            earlier.successor = later
            self._live.pop(earlier, None)

    def _obey(self, verdict: Claim) -> None:
        """A language model's word on two claims counts where both are visible."""
        action, *ids = verdict.fact.verdict
        earlier, later = map(self._runs.get, ids)
        if later is None and action != "confirm":
            # It is under another topic. It is there, since a verdict is withdrawn with its later fact.
            later, action = _Run([], verdict._replace(id=ids[1], folds=None)), "replace"
        if not earlier or not later or earlier is later or earlier.successor or later.head < earlier.head:
            return
        if action in ("replace", "end"):
            self._apply(later, earlier, "ends")
        elif not later.successor and self.is_own(later.head):
            self._live.pop(later, None)
            for claim in later.claims:
                earlier.add(claim, refines=action == "refine" and claim is later.head)
                self._runs[claim.id] = earlier
            later.head = earlier.head

    def _record(self, run: _Run) -> None:
        head = run.head
        if not self.is_own(head):
            return
        repeats = [claim for claim in run.claims if claim.sources and claim is not head]
        if repeats and not head.folds:
            self.confirmed[head.id] = [head, *repeats]
        for claim in (*repeats, head) if head.folds else repeats:
            self.repeats[claim.id] = head.shown_as
        followers = [one.head for one in dict.fromkeys(reversed(run.followers)) if one is not run]
        for claim in run.claims if run.successor or followers else ():
            if run.successor:
                self.successors[claim.id] = run.successor.head
            self.followers[claim.id] = followers[:_MOST_FOLLOWERS]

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
        if self.subject.of_others:
            return set(self.by_name)
        said = {(claim.label.owner, claim.called) for claim in self.current if claim.fact.matter}
        return {name.casefold() for names in said if names[0] for name in names if name}

    @cached_property
    def in_family(self) -> list[Claim]:
        return [claim for claim in self.current if claim.fact.in_family]

    @cached_property
    def foremost(self) -> list[Claim]:
        """The current claims, those that a short profile should hold first."""

        def worth(entry: tuple[int, Claim]) -> float:
            nth, claim = entry
            defining = claim.fact.matter == "allergy" or (claim.fact.matter in SINGLE and nth < _CHANGEABLE)
            times = len(self.confirmed.get(claim.id, (claim,)))
            return claim.confidence + defining / 2 - claim.fact.past / 2 + (log2(times) - log2(2 + nth)) / 10

        return [claim for _, claim in sorted(enumerate(self.current), key=worth, reverse=True)]


class Claims:
    """The verdicts on all that one view can see. It never changes; `updated` makes the next."""

    def __init__(self, accounts: Callable[[str], Accounts], claims: Iterable[Claim] = ()) -> None:
        self._accounts = accounts
        self.subjects: dict[Subject, Verdicts] = {}
        self.by_id: dict[int, Claim] = {}
        self.by_source: dict[int, tuple[Claim, ...]] = {}
        """What was learned from each memory."""
        self.named: dict[str, frozenset[Subject]] = {}
        """Where the claims about each name are, in lower case."""
        self.successors: dict[int, int] = {}
        """For each outdated claim, and for the memory it was learned from, what replaced it."""
        self.repeats: dict[int, int] = {}
        """For each learned memory that only restates another, that other."""
        self.merged: dict[int, int] = {}
        """For each note that was merged into another, that other."""
        self.confirmed: dict[int, list[Claim]] = {}
        """For each memory that has repeats, itself and them."""
        self._change(list(claims), [])

    def updated(self, added: Iterable[Claim], removed: Iterable[Claim] = ()) -> "Claims":
        """The verdicts once these have come and gone. Only their subjects are judged again."""
        added, removed = list(added), [claim for claim in removed if claim.id in self.by_id]
        if not added and not removed:
            return self
        new = copy(self)
        vars(new).update({name: value.copy() for name, value in vars(self).items() if type(value) is dict})
        new._change(added, [self.by_id[claim.id] for claim in removed])
        return new

    def as_of(self, at: int) -> "Claims":
        return Claims(self._accounts, (claim for claim in self.by_id.values() if claim.at <= at))

    def _change(self, added: list[Claim], removed: list[Claim]) -> None:
        self._sequels: dict[tuple[int, bool], list[Claim]] = {}
        arrivals: dict[Subject, list[Claim]] = {one: [] for claim in removed for one in self._subjects(claim)}
        gone = {claim.id for claim in removed}
        for claim in removed:
            del self.by_id[claim.id]
            for source in _learned_from(claim):
                if rest := tuple(one for one in self.by_source.pop(source) if one.id != claim.id):
                    self.by_source[source] = rest
        for claim in added:
            self.by_id[claim.id] = claim
            for subject in self._subjects(claim):
                arrivals.setdefault(subject, []).append(claim)
            for source in _learned_from(claim):
                self.by_source[source] = tuple(sorted([*self.by_source.get(source, ()), claim]))
        sources = {id for claim in (*added, *removed) for id in claim.sources[:1]} & self.successors.keys()
        for subject, new in arrivals.items():
            old = self.subjects.pop(subject, None)
            kept = [claim for claim in old.claims if claim.id not in gone] if old else []
            settled = old.effects_before(min([*new, *removed])) if old else {}
            verdicts = Verdicts(subject, sorted([*kept, *new]), settled)
            if verdicts.claims:
                self.subjects[subject] = verdicts
            sources |= self._replace(old, verdicts)
        for source in sources:
            self._judge_source(source)

    def _replace(self, old: Verdicts | None, new: Verdicts) -> set[int]:
        """Returns the sources of the claims that were or are outdated."""
        for name in ("successors", "repeats", "merged", "confirmed"):
            held = getattr(self, name)
            for id in getattr(old, name) if old else ():
                held.pop(id, None)
            fresh = getattr(new, name)
            held.update({id: one.shown_as for id, one in fresh.items()} if name == "successors" else fresh)
        had, subject = old.names if old else set(), frozenset([new.subject])
        for name in had ^ new.names:
            if subjects := self.named.pop(name, frozenset()) ^ subject:
                self.named[name] = subjects
        outdated = (self.by_id.get(id) for id in (*(old.successors if old else ()), *new.successors))
        return {id for claim in outdated if claim for id in claim.sources[:1]}

    def _judge_source(self, source: int) -> None:
        """One turn may make several claims. It is outdated while any is, by the latest successor."""
        # A note that was said again is the source of an old claim and of a current one.
        latest = {claim.key: claim for claim in self.by_source.get(source, ())}
        own = [self.by_id[source]] if source in self.by_id else []
        if newer := [one for claim in (*own, *latest.values()) if (one := self.successor(claim))]:
            self.successors[source] = max(newer).shown_as
        else:
            self.successors.pop(source, None)

    def _subjects(self, claim: Claim) -> list[Subject]:
        """Its own first."""
        owner, fact = claim.label.owner, claim.fact
        person = claim.label.home if owner is None else self._accounts(owner)
        topics = dict.fromkeys([_topic(claim), *(MATTERS[matter][0] for matter in fact.near)])
        if claim.label.project is not None and (
            fact.matter in (None, "convention", "decision") or not claim.sources
        ):
            return [Subject(person, _topic(claim), bool(fact.handles), claim.label.project)]
        return [Subject(person, topic, bool(fact.handles)) for topic in topics]

    def verdicts(self, claim: Claim) -> Verdicts:
        return self.subjects[self._subjects(claim)[0]]

    def of(self, person: Accounts, *, of_others: bool = False) -> Mapping[str, Verdicts]:
        """By topic, what a person said of themself or of others."""
        found = (self.subjects.get(Subject(person, topic, of_others)) for topic, _ in MATTERS.values())
        return {verdicts.subject.topic: verdicts for verdicts in found if verdicts}

    def successor(self, claim: Claim) -> Claim | None:
        return self.verdicts(claim).successors.get(claim.id)

    def within(self, id: int) -> list[Claim]:
        """The claim with this id, and those learned from it."""
        return [*([self.by_id[id]] if id in self.by_id else []), *self.by_source.get(id, ())]

    def replacements(self, ids: Iterable[int]) -> list[int]:
        """All that has outdated any of these. A turn has a successor for each of its outdated facts."""
        outdated = (claim for id in ids if id in self.successors for claim in self.within(id))
        return [newer.shown_as for claim in outdated if (newer := self.successor(claim))]

    def sequels(self, claim: Claim, *, doubtful: bool = True) -> list[Claim]:
        """The later statements that it must never be shown without, oldest first.

        `doubtful` ones speak of no change, but are on the same matter.
        """
        if (known := self._sequels.get((claim.id, doubtful))) is None:
            known = self._sequels[claim.id, doubtful] = self._follow(claim, doubtful)
        return known

    def _follow(self, claim: Claim, doubtful: bool) -> list[Claim]:
        found, waiting = {claim.id: claim}, [claim]
        while waiting:
            for later in self._next(one := waiting.pop(), doubtful and one is claim):
                if later.id not in found:
                    found[later.id] = later
                    waiting.append(later)
        del found[claim.id]
        # Of a long chain, the links that are outdated themselves add nothing.
        return sorted(one for one in found.values() if not self.successor(one))

    def _next(self, claim: Claim, doubtful: bool) -> Iterator[Claim]:
        verdicts = self.verdicts(claim)
        if successor := verdicts.successors.get(claim.id):
            yield successor
            return
        yield from verdicts.followers.get(claim.id, ())
        if doubtful and claim.fact.matter:
            later = [
                one for one in verdicts.current[:_CHANGEABLE] if one.at > claim.at and one.key != claim.key
            ]
            yield from filter(None, [changes.restatement(claim, later)])


def _learned_from(claim: Claim) -> list[int]:
    return claim.sources[:1] if claim.folds in (None, "note") else []


def _topic(claim: Claim) -> str:
    return MATTERS[claim.fact.matter][0] if claim.fact.matter else f"key {claim.key}"
