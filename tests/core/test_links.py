from datetime import timedelta
from itertools import pairwise

import pytest

import tactful
from tactful import units


def ends(links):
    return [(link.source, link.target, link.type, link.strength) for link in links]


def test_a_link_is_made_changed_listed_from_both_ends_and_removed(open_store, location):
    alice = open_store(location).view("alice")
    rain, late = alice.remember("Heavy rain").id, alice.remember("Trains were late").id
    alice.link(rain, late, "causal", strength=0.4)
    alice.link(rain, late, "causal", strength=0.8)
    assert ends(alice.links(rain)) == ends(alice.links(late)) == [(rain, late, "causal", 0.8)]
    alice.relink(rain, late, type="temporal")
    assert ends(alice.links(rain)) == [(rain, late, "temporal", 0.8)]
    assert alice.links(rain, type="causal") == [] and alice.get(rain).version == 1
    alice.unlink(rain, late)
    assert alice.links(rain) == alice.graph().edges == []
    with pytest.raises(tactful.NotFound):
        alice.unlink(rain, late)
    for bad in ({"target": rain}, {"target": late, "type": "odd"}, {"target": late, "strength": 0}):
        with pytest.raises(tactful.InvalidInput):
            alice.link(rain, **bad)


def test_a_link_needs_both_ends_visible_and_the_right_to_its_source(store):
    alice, team, bob = store.view("alice"), store.view("alice", "team"), store.view("bob")
    shared, hidden = team.remember("Launch plan").id, alice.remember("Interview at Acme").id
    alice.link(shared, hidden)
    assert team.links(shared) == [] and len(team.graph(shared).nodes) == len(team.graph().nodes) == 1
    errors = []
    for target in (hidden, "0" * 16):
        with pytest.raises(tactful.NotFound) as error:
            team.link(shared, target)
        errors.append(str(error.value))
    assert errors[0] == errors[1]
    own = bob.remember("Slides").id
    with pytest.raises(tactful.Forbidden):
        bob.link(shared, own)
    bob.link(own, shared)


def test_related_notes_are_linked_whatever_is_hidden_until_someone_objects(store):
    team = store.view("alice", "team")
    one, other = (team.remember(f"the launch checklist covers {part}").id for part in ("billing", "support"))
    team.remember("Otters hold hands")
    [before] = team.links(one)
    assert (before.target, before.type, before.automatic) == (other, "semantic", True)
    store.view("alice").remember_many(
        [{"text": f"the launch checklist covers billing {n}"} for n in range(9)]
    )
    assert team.links(one) == [before]
    assert [(e.automatic, e.strength) for e in team.graph().edges] == [
        (True, pytest.approx(before.strength, abs=0.002))
    ]
    team.unlink(other, one)
    store.dream()
    assert team.links(one) == team.links(other) == []


def test_a_graph_is_bounded_by_depth_and_limit(store):
    alice = store.view("alice")
    chain = [alice.remember(word).id for word in ("ant", "bee", "cat", "dog", "eel")]
    for a, b in pairwise(chain):
        alice.link(a, b, "temporal")
    near = alice.graph(chain[0], depth=2)
    assert ([node.id for node in near.nodes], len(near.edges), near.truncated) == (chain[:3], 2, False)
    cut = alice.graph(chain[0], depth=5, limit=2)
    assert (len(cut.nodes), len(cut.edges), cut.truncated) == (2, 1, True)
    assert alice.graph(limit=4).truncated and not alice.graph(limit=5).truncated
    assert store.view("bob").graph().nodes == []


def test_graph_recall_follows_made_and_automatic_links(store):
    alice = store.view("alice")
    start = alice.remember("zebra crossing outside town hall").id
    made, alike = (
        alice.remember("Paint was ordered").id,
        alice.remember("crossing outside town hall repainted").id,
    )
    alice.remember_many([{"text": f"filler{n}"} for n in range(20)])
    alice.link(start, made)
    hits = alice.recall("zebra", method="graph", limit=3)
    assert {hit.id for hit in hits} == {start, made, alike}


def test_a_link_fades_with_time_and_use_restores_it(store, monkeypatch):
    alice = store.view("alice")
    rain, late = alice.remember("Heavy rain").id, alice.remember("Trains were late").id
    alice.link(rain, late)
    now = units.now
    monkeypatch.setattr(units, "now", lambda: now() + timedelta(days=90) // units.MICROSECOND)
    assert alice.links(rain)[0].strength == 0.5
    alice.recall("rain trains")
    store.dream()
    assert alice.links(rain)[0].strength == 1


def test_upkeep_drops_links_to_what_is_gone(store):
    alice = store.view("alice")
    rain, late = alice.remember("Heavy rain").id, alice.remember("Trains were late").id
    alice.link(rain, late)
    alice.forget(late)
    assert alice.links(rain) == []
    assert [store.dream().links_dropped for _ in range(2)] == [1, 0]
