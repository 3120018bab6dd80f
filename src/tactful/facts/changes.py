"""What a later statement does to an earlier one by the same person: ends it, follows it, or nothing.

Ending a fact that still holds loses it from every prompt, so that needs good evidence. With less, the later
one only follows the earlier: both stay, and the earlier is never shown alone.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec.structs import replace

from tactful.facts.claims import Claim
from tactful.facts.labels import SINGLE
from tactful.facts.record import UNKEYED
from tactful.ranking.periods import DAY
from tactful.text.slots import GONE, is_region
from tactful.text.subject_words import things_named, words_for
from tactful.text.terms import has_han
from tactful.units import FOREVER

Effect = Literal["ends", "follows"]

NAMED_KEYS = ("location", "employer", "name", "occupation")
"""Their values are names, which a later claim may refine or take back."""

# Closeness that is enough to end a fact with which a change shares a word, and to follow any.
_SURE, _LIKELY = 0.75, 0.3
_CLEAR_LEAD = 0.1
_MOST_FOLLOWED = 2
_FEW = 2
_IN_THE_DARK = 8
"""A change that may be to more matters than this bears on the others only through a shared word."""
# A later statement that speaks of no change is on the same thing from this closeness on.
_RESTATED, _RESTATED_AMONG_MANY = 0.35, 0.7
_MANY = ("tastes", "plans", "background", "things", "family")
# Being told that an allergy is over when it is not does harm, so these end only when named in full.
_GUARDED = ("health", "allergy")


def agree(key: str, one: str, other: str) -> bool:
    """Whether two values are equal, or one refines the other."""
    if one == other:
        return True
    if key not in NAMED_KEYS or one.startswith(GONE) or other.startswith(GONE):
        return False
    vague, exact = sorted((one, other), key=len)
    if key == "location":  # By whole parts, since New York is not in York.
        return (
            exact.startswith(vague) or exact.endswith(vague) if has_han(vague) else vague in exact.split(", ")
        )
    space = "" if has_han(vague) else " "
    return exact.endswith(space + vague) if key == "occupation" else exact.startswith(vague + space)


def supersedes(later: Claim, earlier: Claim) -> bool:
    """For two claims with one key, whose values do not agree."""
    if later.key not in NAMED_KEYS:
        return True
    if later.value.startswith(GONE):  # Leaving Acme says nothing against working at Initech.
        return agree(later.key, earlier.value, later.value.removeprefix(GONE))
    if not later.sources or later.fact.ends or earlier.value.startswith(GONE):
        return True
    if later.key == "occupation":  # People have more than one.
        return later.fact.change
    return later.key != "location" or is_region(later.value) == is_region(earlier.value)


def may_end(change: Claim) -> bool:
    return change.fact.ends or change.due != FOREVER


def ended(change: Claim, earlier: Sequence[Claim]) -> list[Claim]:
    """Those that `effects` ends. Few can be, so this looks at no others."""
    fact, ours = change.fact, things_named(*change.fact.words)
    if ours and not fact.refers:
        is_apart, single = words_for(ours).isdisjoint, fact.matter if fact.matter in SINGLE else ""
        earlier = [
            one
            for one in earlier
            if one.fact.matter == single
            or (
                not is_apart(one.fact.words)
                and (one.fact.matter in (fact.matter, *_GUARDED) or ours <= things_named(*one.fact.words))
            )
        ]
    return [one for one, effect in effects(change, earlier) if effect == "ends"] if earlier else []


def effects(change: Claim, earlier: Sequence[Claim]) -> Iterator[tuple[Claim, Effect]]:
    """What a statement of change does to the claims that were current when it was made."""
    fact = change.fact
    if len(fact.near) > _IN_THE_DARK and not fact.refers:
        is_apart = words_for(things_named(*fact.words)).isdisjoint
        earlier = [
            one
            for one in earlier
            if one.fact.matter == fact.matter != "things" or not is_apart(one.fact.words)
        ]
    candidates = [one for one in earlier if _may_change(change, one)]
    if referred := [one for one in candidates if fact.refers in one.sources]:
        yield referred[-1], "ends" if len(referred) == 1 and _is_final(change, referred[-1]) else "follows"
        return
    if fact.matter in SINGLE:
        alike = [one for one in candidates if one.fact.matter == fact.matter]
        # Many loose remarks on the matter are not all of the one job or home that has ended.
        are_many = sum(one.key.startswith(UNKEYED) for one in alike) > _FEW
        for one in alike:
            keeps_trade = one.key == "occupation" and change.key == "employer"
            is_loose = (one.fact.lists or are_many) and one.key.startswith(UNKEYED)
            is_in_doubt = keeps_trade or fact.tentative or is_loose
            yield one, "ends" if fact.ends and not is_in_doubt else "follows"
        candidates = [one for one in candidates if one.fact.matter != fact.matter]
    yield from _by_closeness(change, candidates)


def moved(change: Claim, earlier: Sequence[Claim]) -> list[Claim]:
    """The plans that a shift bears on, as it leaves them.

    One that it may or may not be to lasts over both its old day and its new one, and so has no day.
    """
    plans = [one for one in earlier if one.fact.matter == "plans" and _may_change(change, one)]
    if referred := [one for one in plans if change.fact.refers in one.sources]:
        return [_shifted(one, change, is_sure=len(referred) == 1) for one in referred]
    ranked, ours = sorted(closeness(change, plans), reverse=True), things_named(*change.fact.words)
    is_apart = words_for(ours).union(change.fact.words).isdisjoint
    if not (sharing := [pair for pair in ranked if not is_apart(pair[1].fact.words)]):
        return [] if ours else [_shifted(one, change, is_sure=False) for one in plans[-_MOST_FOLLOWED:]]
    rivals = [one for close, one in sharing if sharing[0][0] - close < _CLEAR_LEAD]
    is_sure = len(rivals) == 1 and _is_named(change, rivals[0], sharing[0][0], rivals)
    return [_shifted(one, change, is_sure=is_sure) for one in rivals]


def _shifted(plan: Claim, change: Claim, *, is_sure: bool) -> Claim:
    shift = change.fact.shift
    if shift is None or shift == (0, 0) or (shift == plan.moved_by and not change.fact.further):
        return plan  # It stays on its day, or this is the same news again.
    least, most = shift
    # A plan that has moved before, or was edited, may have been given its new day already.
    may_be_known = (plan.moved_by or plan.fact.change) and not change.fact.further
    if may_be_known or plan.corrected or not is_sure:
        # This shift may also be meant in place of the last.
        instead = [new - old for new, old in zip(shift, plan.moved_by, strict=False)]
        least, most = min(least, 0, *instead), max(most, 0, *instead)
    if plan.due == FOREVER:
        return replace(plan, until=min(plan.until + max(most, 0) * DAY, FOREVER), moved_by=shift)
    # Its value was its first day. If that is said again, it now replaces this plan and does not confirm it.
    due, until = plan.due + least * DAY, plan.until + most * DAY
    return replace(plan, due=due, until=until, moved_by=shift, value="moved")


def _may_change(change: Claim, one: Claim) -> bool:
    if one.fact.past or one.until < change.at or one.sources[:1] == change.sources[:1]:
        return False
    if change.fact.handles and not same_subject(change, one):
        return False
    if one.key == change.key:
        return False  # Their values have decided.
    if change.fact.tentative and change.fact.sketch and change.fact.sketch == one.fact.sketch:
        return False  # It only says the same again.
    if one.key.startswith("allergy:") and change.key.startswith("allergy:"):
        return False
    return not (one.fact.ends and one.fact.matter == "plans")


def same_subject(one: Claim, other: Claim) -> bool:
    """A name decides where both have one, since a person may have two sisters."""
    ours, theirs = one.fact.handles, other.fact.handles
    return ours[0] == theirs[0] if len(ours) == len(theirs) == 2 else not set(ours).isdisjoint(theirs)


def _by_closeness(change: Claim, candidates: Sequence[Claim]) -> Iterator[tuple[Claim, Effect]]:
    ranked = sorted(closeness(change, candidates), reverse=True)
    alike = [one for _, one in ranked if one.fact.matter == change.fact.matter]
    ours = things_named(*change.fact.words)
    is_apart = words_for(ours).isdisjoint
    sharing = [pair for pair in ranked if not is_apart(pair[1].fact.words)] if ours else ranked
    named = [(close, one) for close, one in sharing if _is_named(change, one, close, alike)]
    leads = len(named) == 1 or (len(named) > 1 and named[0][0] - named[1][0] >= _CLEAR_LEAD)
    if leads and _is_final(change, named[0][1]):
        yield named[0][1], "ends"
        return
    for close, one in (named or ranked)[:_MOST_FOLLOWED]:
        # A change that only visits this topic needs more to show for it.
        least = _LIKELY if one.fact.matter == change.fact.matter else 2 * _LIKELY
        if (
            named
            or close >= max(least, ranked[0][0] - 2 * _CLEAR_LEAD)
            or (one in alike and len(alike) <= _FEW)
        ):
            yield one, "follows"


def _is_named(change: Claim, one: Claim, close: float, alike: Sequence[Claim]) -> bool:
    """Whether the words of a change point to this claim. Likeness alone would take a dog for a cat.

    If the change names any things, the claim shares one.
    """
    ours, theirs = things_named(*change.fact.words), things_named(*one.fact.words)
    if one.fact.matter in _GUARDED:
        return bool(theirs) and theirs <= ours
    if not ours:
        names_the_day = change.fact.ends and change.due != FOREVER  # "Friday's off"
        return one.fact.matter == "plans" and (change.due == one.due if names_the_day else alike == [one])
    is_same_matter = one.fact.matter == change.fact.matter
    is_direct = not set(change.fact.words).isdisjoint(one.fact.words)
    return ours <= theirs or (is_same_matter and (theirs <= ours or (is_direct and close >= _SURE)))


def restatement(earlier: Claim, later: Sequence[Claim]) -> Claim | None:
    """Of later claims that speak of no change, the newest first, one that may bear on this all the same."""
    fact = earlier.fact
    alike = [
        one
        for one in later
        if one.fact.matter == fact.matter
        and not one.fact.past
        and (not fact.handles or same_subject(one, earlier))
    ]
    if not alike or fact.matter in SINGLE:
        return next(iter(alike), None)
    close, nearest = max(closeness(earlier, alike))
    return nearest if close >= (_RESTATED_AMONG_MANY if fact.matter in _MANY else _RESTATED) else None


def _is_final(change: Claim, one: Claim) -> bool:
    """A plan that moves to another day is replaced as surely as one that is cancelled."""
    is_over = change.fact.ends or (one.fact.matter == "plans" and change.due != FOREVER)
    return is_over and not one.fact.lists


def closeness(claim: Claim, others: Sequence[Claim]) -> list[tuple[float, Claim]]:
    """How surely each is on one thing with a claim: about 0 for unrelated ones, and 1 for plain cases."""
    fact, ours = claim.fact, things_named(*claim.fact.words)
    is_apart, found = words_for(ours).isdisjoint, []
    for one, likeness in zip(others, fact.likenesses([one.fact for one in others]), strict=True):
        shared = 0 if is_apart(one.fact.words) else len(ours & things_named(*one.fact.words))
        found.append(
            (likeness + (0, 0.25, 0.35)[min(shared, 2)] + 0.1 * (fact.matter == one.fact.matter), one)
        )
    return found
