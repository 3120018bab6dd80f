"""Verdicts depend on the claims alone, not on how they came and went."""

import random

import msgspec
import numpy as np
import pytest

from tactful.access.model import NORMAL, Label
from tactful.facts import changes
from tactful.facts.claim_table import ClaimTable, Columns, filings
from tactful.facts.claims import Claim, Stored
from tactful.facts.reconcile import Claims
from tactful.facts.record import Fact
from tactful.index.speakers import code

MATTERS = ["place", "job", "work", "plans", "allergy", "tastes"]
KEYS = {"place": "location", "job": "employer", "allergy": "allergy:kiwi", "tastes": "likes:tea"}


def some_claims(rng, count):
    claims = []
    for id in range(1, count + 1):
        matter, owner, source = (
            rng.choice(MATTERS),
            rng.choice(["ana", "ana", "ben"]),
            rng.randrange(100, 125),
        )
        change, handles = rng.random() < 0.4, rng.choice([(), (), (), ("ida", "sister"), ("sister",)])
        fact = Fact(
            2,
            matter,
            near=tuple(rng.sample(MATTERS, 2)) if change else (),
            handles=handles,
            change=change,
            ends=change and rng.random() < 0.6,
            tentative=change and rng.random() < 0.2,
            words=tuple(rng.sample(range(4), rng.randrange(3))),
            sketch=rng.choice(["00ff", "01ff", "f0f0"]),
            refers=rng.choice([0, 0, rng.randrange(100, 125)]),
            shift=rng.choice([None, (2, 2), (-7, -7), (1, 30)]) if change and matter == "plans" else None,
        )
        keyed = matter in KEYS and not handles and rng.random() < 0.6
        key = KEYS[matter] if keyed else f"said:{matter}{rng.randrange(5)}"
        value = rng.choice(["acme", "acme labs", "hooli", "not acme"]) if keyed else "said"
        sources, folds = rng.choice(
            [([source], None)] * 4 + [([source], "note")] + [([], None)] * (not change)
        )
        if id > 2 and rng.random() < 0.1:
            verdict = (
                rng.choice(["confirm", "refine", "replace", "end"]),
                *sorted(rng.sample(range(1, id), 2)),
            )
            sources, folds, fact = [source], "verdict", Fact(2, matter, verdict=verdict)
        elif rng.random() < 0.05:
            key, sources, folds, fact = "merge", [200 + id, 199], "duplicate", Fact()
            owner = "ana"
        label = Label(1, None, "fact", owner, NORMAL, None, None, False)
        at = rng.randrange(20)
        claims.append(Claim(at, id, id, label, key, value, 0.8, tuple(sources), None, folds, fact))
        if matter == "plans" and not change:
            claims[-1].due, claims[-1].until = at + 1, at + 9  # A shift decides what may still change it.
    return claims


def judged(claims, earlier=None):
    def column(values, dtype=np.int64):
        return np.fromiter(values, dtype)

    stored = Stored(
        *(column(getattr(one, name) for one in claims) for name in ("at", "written", "id")),
        label=column((one.label for one in claims), object),
        details=column(map(msgspec.json.encode, claims), object),
        # Real ids are random. The sums of these small ones would make two editions look the same.
        changed=column(random.Random(one.id).getrandbits(40) for one in claims),
    )
    columns = Columns(
        source=column(one.sources[0] if one.sources else 0 for one in claims),
        owner=column(code(one.label.owner) for one in claims),
        home=column(one.label.home for one in claims),
        filing=filings(claims, [one.label for one in claims]),
    )
    return Claims(ClaimTable(stored, columns, {}, earlier and earlier.table))


def verdicts(claims, present):
    return {
        "successors": {id: claims.successors[id] for id in claims.successors},
        "repeats": set(claims.repeats()),
        "merged": claims.merged,
        "named": {name: {one.subject for one in claims.named(name)} for name in ("ana", "ida", "sister")},
        "claims": {
            one.id: (claims.confirmed.get(one.id), claims.verdicts(one).current, claims.sequels(one))
            for one in present
        },
    }


@pytest.mark.parametrize("seed", range(30))
def test_keeping_verdicts_equals_judging_afresh_in_any_order(seed):
    rng = random.Random(seed)
    absent, present, claims = some_claims(rng, 30), [], judged([])
    for _ in range(10):
        added = rng.sample(absent, min(len(absent), rng.randrange(8)))
        removed = rng.sample(present, min(len(present), rng.randrange(3)))
        present = [one for one in present if one not in removed] + added
        absent = [one for one in absent if one not in added] + removed
        claims = judged(present, claims)
        assert {one.id for one in present if claims.is_repeat(one.id)} == set(claims.repeats())
        assert verdicts(claims, present) == verdicts(judged(rng.sample(present, len(present))), present)


@pytest.mark.parametrize("seed", range(30))
def test_the_quick_search_for_endings_misses_none(seed):
    rng = random.Random(seed)
    claims = some_claims(rng, 60)
    for change in (one for one in claims if one.fact.change):
        earlier = rng.sample([one for one in claims if one is not change], 8)
        expected = [one for one, effect in changes.effects(change, earlier) if effect == "ends"]
        assert (changes.ended(change, earlier) if changes.may_end(change) else []) == expected


def test_a_read_judges_only_the_subjects_that_it_asks_about():
    present = some_claims(random.Random(0), 200)
    claims = judged(present)
    assert not claims.table.judged
    asked = next(one for one in present if one.fact.matter and not judged(present).sequels(one))
    claims.sequels(asked)
    assert [one for one, _ in claims.table.judged.values()] == [claims.verdicts(asked)]
