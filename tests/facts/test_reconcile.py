"""Verdicts depend on the claims alone, not on how they came and went."""

import random

import pytest

from tactful.access.model import NORMAL, Label
from tactful.facts.claims import Claim
from tactful.facts.reconcile import Claims
from tactful.facts.record import Fact
from tactful.units import FOREVER

MATTERS = ["place", "job", "work", "plans", "allergy", "tastes"]
KEYS = {"place": "location", "job": "employer", "allergy": "allergy:kiwi", "tastes": "likes:tea"}


def accounts(owner):
    return frozenset([owner])


def some_claims(rng, count):
    claims = []
    for id in range(1, count + 1):
        matter, owner, source = (
            rng.choice(MATTERS),
            rng.choice(["ana", "ana", "ben"]),
            rng.randrange(100, 125),
        )
        change, handles = rng.random() < 0.4, rng.choice([(), (), (), ["ida", "sister"], ["sister"]])
        fact = Fact(
            2,
            matter,
            near=rng.sample(MATTERS, 2) if change else (),
            handles=handles,
            change=change,
            ends=change and rng.random() < 0.6,
            tentative=change and rng.random() < 0.2,
            words=rng.sample(range(4), rng.randrange(3)),
            sketch=rng.choice(["00ff", "01ff", "f0f0"]),
            refers=rng.choice([0, 0, rng.randrange(100, 125)]),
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
        claims.append(
            Claim(at, id, id, label, key, value, 0.8, sources, folds, fact, FOREVER, FOREVER, owner)
        )
    return claims


def verdicts(claims):
    tables = ("by_id", "by_source", "named", "successors", "repeats", "merged", "confirmed")
    return {name: getattr(claims, name) for name in tables} | {
        "current": {subject: one.current for subject, one in claims.subjects.items()},
        "sequels": {id: claims.sequels(claim) for id, claim in claims.by_id.items()},
    }


@pytest.mark.parametrize("seed", range(40))
def test_updating_equals_judging_afresh_in_any_order(seed):
    rng = random.Random(seed)
    absent, present, claims = some_claims(rng, 30), [], Claims(accounts)
    for _ in range(15):
        added = rng.sample(absent, min(len(absent), rng.randrange(6)))
        removed = rng.sample(present, min(len(present), rng.randrange(3)))
        present = [one for one in present if one not in removed] + added
        absent = [one for one in absent if one not in added] + removed
        earlier, was = claims, verdicts(claims)
        claims = claims.updated(added, removed)
        assert verdicts(claims) == verdicts(Claims(accounts, rng.sample(present, len(present))))
        assert verdicts(earlier) == was
