"""What a block holds whatever was found: wishes, limits, plans, and the cards of those whom it concerns."""

import re
from collections.abc import Iterable, Iterator, Sequence

from tactful import units
from tactful.access.rule import STRANGER
from tactful.context.features import LIMITS
from tactful.context.need import Need
from tactful.context.packing import Choice, Section
from tactful.engine.reader import Reader
from tactful.facts.entries import TOPICS, Directory, Entry
from tactful.facts.profile import as_rows
from tactful.facts.reconcile import Claims
from tactful.facts.record import UNKEYED
from tactful.index.cosines import Cosines
from tactful.index.snapshot import Snapshot
from tactful.ranking.periods import DAY
from tactful.records import Topic
from tactful.text import people
from tactful.text.terms import STOP_WORDS, has_han, words

_ESSENTIAL: tuple[Topic, ...] = ("style", "health", "diet", "money", "name")
_A_TOPIC, _A_CARD, _MOST_CARDS, _OF_COMPANY, _MOST_PLANS, _THE_REST = 6, 4, 3, 12, 5, 6
_SOON, _IMMINENT = 30 * DAY, 7 * DAY
_TOKENS = 50
_SURE, _SURE_PLAN = 0.5, 0.7
_WISHES = {"style": 0.68, "name": 0.8}
_MEAL = 0.3


class Standing:
    """Each call gives choices in the order in which they should get room."""

    def __init__(
        self,
        reader: Reader,
        snapshot: Snapshot,
        claims: Claims,
        need: Need,
        cosines: Cosines | None,
        as_of: int | None,
    ) -> None:
        self._reader, self._snapshot, self._claims, self._need, self._cosines = (
            reader,
            snapshot,
            claims,
            need,
            cosines,
        )
        self._now = as_of or units.micros(need.now)
        self._directory = Directory(snapshot, claims, self._now, as_of or units.FOREVER, sequels=False)
        self._asker, self._name = reader.audience.asker, reader.audience.caller.person
        self._at_issue = [one for one in LIMITS if one == need.labels.matter or need.kind == "advice"]
        self._own = self._directory.of(self._asker, _A_TOPIC, (*_ESSENTIAL, "plans"))

    def essentials(self) -> Iterator[Choice]:
        """The topics take turns, so that many ailments leave room for one wish."""
        wanted = [
            one
            for one in self._own
            if one.topic in _ESSENTIAL and _is_firm(one, self._at_issue) and _is_essential(one)
        ]
        by_topic = [self._by_closeness([one for one in wanted if one.topic == topic]) for topic in _ESSENTIAL]
        turns = [some[nth] for nth in range(max(map(len, by_topic))) for some in by_topic if nth < len(some)]
        for entry, row in as_rows(self._reader, self._claims, turns):
            if entry.topic in _WISHES:
                yield Choice(row, "wishes", "how the asker wants to be addressed or answered", _TOKENS)
            else:
                yield Choice(
                    row, "profile", f"the asker's {entry.topic}, which is always there", _TOKENS, self._name
                )

    def cards(self) -> Iterator[Choice]:
        for name, called in list(self._named().items())[:_MOST_CARDS]:
            entries = self._by_closeness(
                [one for one in self._directory.about(name, self._asker, _A_TOPIC) if _is_firm(one)]
            )
            yield from self._choices(entries[:_A_CARD], "profile", f"the message names {called}", called)

    def _named(self) -> dict[str, str]:
        """Those whom the message names or, if it says only "she" or "he", whom the turns before it named."""
        text = self._need.text[:1000]
        found = self._named_in(text)
        return found or (self._named_in(self._need.earlier) if people.is_third_person(text) else {})

    def _named_in(self, text: str) -> dict[str, str]:
        known, found = self._claims.named, {}
        for word in words(text):
            for name in _possible_names(word):
                if name not in STOP_WORDS and known(name) and not people.relation_of(name):
                    found[name] = next(iter(re.findall(re.escape(name), text, re.IGNORECASE)), name)
        subjects = self._claims.of(self._asker).values() if found else ()
        own = {name for verdicts in subjects for name in verdicts.names}
        found = {name: called for name, called in found.items() if name not in own}
        relatives = (one for one, _ in people.relatives(text) if one.relation and known(one.relation))
        return found | {one.called: one.called for one in relatives if not one.name}

    def company(self) -> Iterator[Choice]:
        """When a group plans a meal or an outing, the limits of those who are there."""
        audience, labels = self._reader.audience, self._need.labels
        is_meal = labels.share(("diet", "allergy")) >= _MEAL
        plans = (
            labels.acts["advice"] + (labels.acts["self"] + labels.acts["remark"]) * labels.matters["plans"]
        )
        if audience.caller.room is None or plans + is_meal * (1 - labels.acts["idle"]) / 2 < 0.45:
            return
        has_stranger = STRANGER in audience.listeners  # Then anyone may be there.
        limits = [
            Entry.of(claim, 0)
            for verdicts in self._claims.on("diet", "health", "allergy", "money")
            if not verdicts.subject.of_others and verdicts.subject.person != self._asker
            if has_stranger or verdicts.subject.person in audience.listeners
            for claim in verdicts.foremost[:_A_CARD]
        ]
        limits = self._by_closeness(
            self._directory.unarchived([one for one in limits if _is_firm(one, self._at_issue)])
        )
        limits.sort(key=lambda one: not (is_meal and _matter(one) in ("diet", "allergy")))
        for _, row in as_rows(self._reader, self._claims, limits[:_OF_COMPANY]):
            card = row.details.get("display_name") or row.label.owner
            yield Choice(row, "profile", "a limit of someone who is present", _TOKENS, card)

    def plans(self, *, imminent: bool) -> Iterator[Choice]:
        ahead = [one for one in self._own if one.kind == "intention" and self._is_ahead(one)]
        dated = [one for one in ahead if not self._now + _SOON < one.period[0] < units.FOREVER][:_MOST_PLANS]
        due = [one for one in dated if (one.period[0] < self._now + _IMMINENT) == imminent]
        return self._choices(due, "upcoming", "a plan of the asker's", None)

    def _is_ahead(self, plan: Entry) -> bool:
        """In running chat, most of what sounds like a plan and names no day is none."""
        claim = plan.claim
        if claim is None or claim.folds or claim.due != units.FOREVER:
            return plan.period[1] > self._now
        return claim.confidence >= _SURE_PLAN and not claim.fact.change

    def replaced(self, plan: Choice) -> list[Choice]:
        """ "Moved it to the 22nd" needs the plan that it moved."""
        claim = self._claims.by_id.get(plan.row.id)
        if not claim or not claim.fact.change:
            return []
        verdicts = self._claims.verdicts(claim)
        earlier = [id for id in verdicts.outdated if verdicts.successor(id) == claim]
        return [
            plan._replace(row=row, reason="what a later plan moved")
            for row in self._reader.rows(earlier[-1:])
        ]

    def rest(self, *, everything: bool) -> Iterator[Choice]:
        """Who the asker is: their notes, and the foremost fact of each other topic."""
        entries = [
            one
            for one in self._directory.of(self._asker, _A_TOPIC)
            if one.kind != "intention"
            and (
                everything
                or one.rank < 0
                or (one.rank == 0 and one.topic in TOPICS[:6] and _is_standing(one))
            )
        ]
        entries.sort(key=lambda one: (max(one.rank, -1), TOPICS.index(one.topic)))
        notes = sum(one.rank < 0 for one in entries)
        return self._choices(
            entries[: 60 if everything else min(notes, 20) + _THE_REST],
            "profile",
            "who the asker is",
            self._name,
        )

    def _choices(
        self, entries: Sequence[Entry], section: Section, reason: str, card: str | None
    ) -> Iterator[Choice]:
        for _, row in as_rows(self._reader, self._claims, entries) if entries else ():
            yield Choice(row, section, reason, _TOKENS, card)

    def _by_closeness(self, entries: Iterable[Entry]) -> list[Entry]:
        """Limits and the foremost first, unless another is plainly nearer to the message."""
        entries = list(entries)
        if len(entries) < 2 or self._cosines is None:
            return sorted(entries, key=lambda one: one.rank)
        positions = self._snapshot.positions([one.id for one in entries])
        cosines = self._cosines[positions] * (positions >= 0)
        spread, matters = max(float(cosines.std()), 0.02), self._need.labels.matters

        def worth(pair: tuple[Entry, float]) -> float:
            entry, cosine = pair
            matter = _matter(entry)
            return (
                cosine / spread
                + matters.get(matter, 0)
                + (matter in LIMITS) / 2
                + (matter == "allergy")
                - max(entry.rank, 0) / 5
            )

        return [
            entry for entry, _ in sorted(zip(entries, cosines.tolist(), strict=True), key=worth, reverse=True)
        ]


def _possible_names(word: str) -> Sequence[str]:
    if has_han(word):
        return [word[n : n + size] for size in (2, 3, 4) for n in range(len(word) - size + 1)]
    return (word, word[:-1].removesuffix("'")) if word.endswith("s") else (word,)


def _matter(entry: Entry) -> str:
    return (entry.claim and entry.claim.fact.matter) or ""


def _is_firm(entry: Entry, at_issue: Sequence[str] = ()) -> bool:
    """Worth a place unasked: not in doubt, not history, and not a retraction that means nothing alone.

    An allergy that may be one is worth it, and so is a limit that is at issue, as all are in advice.
    To have stopped drinking is a limit too.
    """
    claim = entry.claim
    if claim is None or claim.folds:
        return True
    fact = claim.fact
    is_sure = claim.confidence >= _SURE or fact.matter == "allergy" or fact.matter in at_issue
    is_bare = fact.ends and len(fact.words) <= (0 if fact.matter in LIMITS else 1)
    return is_sure and not fact.past and not is_bare


def _is_essential(entry: Entry) -> bool:
    """A wish is followed in every answer, so it must have an exact value or be very sure.

    What is typed to a coding agent is mostly meant as an order, so less is needed there.
    """
    claim = entry.claim
    if _matter(entry) == "age":
        return False
    if entry.topic not in _WISHES or claim is None or claim.folds:
        return True
    is_plain = not claim.key.startswith(UNKEYED) or (entry.topic == "style" and bool(claim.label.project))
    return is_plain or claim.confidence >= _WISHES[entry.topic]


def _is_standing(entry: Entry) -> bool:
    """Says who someone is. What is delicate, or has ended, is not for bringing up unasked."""
    return _is_firm(entry) and not (entry.claim and (entry.claim.fact.ends or entry.claim.fact.delicate))
