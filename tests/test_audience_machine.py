"""Random histories, checked against a naive statement of the rule and against a twin store."""

import io
import os
import sys
from copy import deepcopy
from itertools import count

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import invariant, precondition, rule, run_state_machine_as_test
from machine import twin
from machine.history import (
    ASKING,
    GIVING,
    LEVELS,
    PEOPLE,
    PROJECTS,
    QUERIES,
    REACHES,
    ROOMS,
    VIEWS,
    cues,
    open_at,
    people,
    reaches,
    rooms,
    views,
    words,
)
from machine.hosting import Hosting
from machine.talking import Talking, gives
from oracle import SECRET

import tactful

EXAMPLES = int(os.environ.get("AUDIENCE_EXAMPLES", 12))

TAKEN_BACK = [
    ("I'm flying to Rome on April 9.", "The Rome trip is cancelled."),
    ("I work at Acme.", "I left Acme."),
    ("My sister Ida lives in Oslo.", "Ida moved to Bergen."),
    ("I'm vegetarian.", "I'm eating meat again."),
]
ABOUT_ME = "What do you know about me? Porto Ghent rooibos Acme 杭州"

pairs = st.permutations(PEOPLE).map(lambda some: some[:2])


def written(memories):
    """By id, the sensitivity of those that were not learned."""
    return {m.id: m.sensitivity for m in memories if m.kind == "turn" or m.origin == "remember"}


class Machine(Hosting, Talking):
    def teardown(self):
        with self.store:
            assert self.store.check() == []
            if sys.exception() is None:
                self.dream()
                for view in VIEWS[1:4]:
                    self.a_twin_without_the_hidden_memories_answers_alike(view, "here")
                for view in VIEWS[1:3] + VIEWS[4:6] if self.world.memories else ():
                    self.no_wording_brings_turns_or_notes_from_elsewhere(view)

    @rule()
    def dream(self):
        self.log.append(twin.carry_uses(self.store))
        self.host("dream")

    # Sequences that single steps would seldom draw

    @rule(view=views, room=st.none() | rooms, said=st.sampled_from(TAKEN_BACK), cue=cues)
    def take_back(self, view, room, said, cue):
        """A prompt brings later words along with a fact or a plan, and they may lie in another home."""
        self.speak(view, [(said[0], "")], None)
        self.speak((view[0], room), [(said[1], cue)], None)
        self.dream()
        self.a_twin_without_the_hidden_memories_answers_alike(view, "here")

    @rule(room=rooms, pair=pairs, between=st.lists(words, max_size=3))
    def give_a_credential_after_some_recalls(self, room, pair, between):
        self.speak((pair[0], room), [(ASKING, "")], None)
        for _ in range(3):
            self.store.view(pair[0]).recall("door", limit=50)
            twin.write_down_reads(self.store._engine)
        self.speak((pair[1], room), [*((body, "") for body in between), (GIVING, "")], None)

    @rule(room=rooms, pair=pairs, body=words, cue=cues, erased=st.booleans())
    def answer_two_people_at_once(self, room, pair, body, cue, erased):
        self.speak((pair[0], room), [(body, cue)], None)
        self.speak((pair[1], room), [(body, "")], None)
        self.answer((pair[1], room), body)
        if erased:
            self.erase(pair[0])

    @rule(room=rooms, pair=pairs)
    def let_a_newcomer_in(self, room, pair):
        self.set_access(room, "closed")
        self.set_members(room, {pair[0]}, True)
        for level in LEVELS:
            self.remember((pair[0], room), "Tea at Acme?", "", level, None, None)
        self.join_or_leave(room, pair[1], True)
        self.set_access(room, "confidential")
        self.every_view_lists_what_the_rule_allows()
        for latest in (-1, -2):
            self.share_or_revoke(latest, pair[1], "read")

    @rule(room=rooms, pair=pairs, body=words, listed=st.sampled_from([None, None, set()]))
    def drop_in_and_leave(self, room, pair, body, listed):
        self.set_members(room, listed, False)
        for person in pair:
            self.speak((person, room), [(body, "")], None)
        self.answer((pair[1], room), body)
        self.every_view_lists_what_the_rule_allows()
        self.join_or_leave(room, pair[1], False)

    @rule(view=views, order=st.permutations(PROJECTS), bodies=st.lists(words, min_size=3, max_size=3))
    def move_between_projects(self, view, order, bodies):
        for project, body in zip(order, bodies, strict=False):
            self.work_in(project)
            self.speak(view, [(body, "")], None)
            self.remember(view, body, "", None, None, "drink")
            self.every_view_lists_what_the_rule_allows()
        self.work_in(order[-1])

    # Checks

    @invariant()
    def every_view_lists_what_the_rule_allows(self):
        for view in filter(lambda view: self.world.listeners(*view), VIEWS):
            reach = REACHES[(len(self.log) + VIEWS.index(view)) % 3]
            listed = self.view(view).list(limit=1000, reach=reach)
            expected = self.expected(view, reach)
            assert written(listed) == {id: LEVELS[memory.level] for id, memory in expected.items()}
            for learned in (memory for memory in listed if memory.id not in expected):
                assert learned.sources and set(learned.sources) <= expected.keys()

    @precondition(lambda self: self.world.memories)
    @rule(view=views, reach=reaches, query=st.sampled_from(QUERIES))
    def every_read_follows_the_rule(self, view, reach, query):
        if not self.admitted(view):
            return
        reader, expected = self.view(view), self.expected(view, reach)
        context = reader.context(query, max_tokens=5000, reach=reach)
        assert "hunter2" not in context
        for memory in self.world.memories:
            found = reader.recall(memory.mark, method="keyword", reach=reach, limit=1000)
            found_ids = {id for hit in found for id in (hit.id, *hit.sources)}
            assert found_ids <= expected.keys() | {hit.id for hit in found if hit.sources}
            if memory.id in expected:
                assert reader.get(memory.id, reach=reach).text == memory.text
                assert memory.id in found_ids
                assert {one.id for one in reader.conversation(memory.id, reach=reach)} <= expected.keys()
                assert not (gives(memory) and memory.level == SECRET and memory.mark in context)
            else:
                assert memory.mark not in context
                with pytest.raises(tactful.NotFound):
                    reader.get(memory.id, reach=reach)
                with pytest.raises(tactful.NotFound):
                    reader.conversation(memory.order, reach=reach)
        assert written(reader.recall(query, reach=reach, limit=1000)).keys() <= expected.keys()
        stats = reader.stats(reach=reach)
        assert stats.total == len(reader.list(limit=1000, reach=reach))
        assert stats.by_kind.get("turn", 0) == sum(memory.kind == "turn" for memory in expected.values())

    @precondition(lambda self: self.world.memories)
    @rule(view=views)
    def no_wording_brings_turns_or_notes_from_elsewhere(self, view):
        if not self.admitted(view):
            return
        reader, expected = self.view(view), self.expected(view)
        hits = reader.recall(ABOUT_ME, limit=1000)
        assert written(hits).keys() <= expected.keys()
        here = {memory.id for memory in reader.get_many([hit.id for hit in hits])}
        for brought in (hit for hit in hits if hit.id not in here):
            assert brought.owner in self.world.accounts(view[0]) and brought.sensitivity == "normal"
            assert brought.topic in ("name", "pets", "tastes", "style")
        tools = reader.tools()
        told = tools.named("profile")() + tools.named("recall")({"query": ABOUT_ME, "limit": 50})
        told += tools.named("search_history")({"query": ABOUT_ME, "limit": 20})
        assert "hunter2" not in told
        assert not [one for one in self.world.memories if one.mark in told and one.id not in expected]

    @precondition(lambda self: self.world.memories)
    @rule(person=people)
    def one_person_restored_elsewhere_is_alone_in_no_room(self, person):
        world = deepcopy(self.world)
        world.memories = [
            one for one in world.memories if one.owner in world.accounts(person) and not one.gone
        ]
        if not world.memories:
            return
        for place in world.rooms.values():
            place.members, place.complete = None, False
        self.store.export(file := io.BytesIO(), person=person)
        with open_at(":memory:") as elsewhere:
            elsewhere.restore(io.BytesIO(file.getvalue()))
            assert not any(room.complete for room in elsewhere.rooms())
            for room in (room for room in (None, *ROOMS) if self.world.listeners(person, room)):
                found = written(elsewhere.view(person, room, project=self.project).list(limit=1000))
                assert found.keys() == {
                    one.id for one in world.memories if world.visible(one, person, room, project=self.project)
                }

    @precondition(lambda self: len(self.world.memories) > 2)
    @rule(view=views, reach=reaches)
    def a_twin_without_the_hidden_memories_answers_alike(self, view, reach):
        if self.admitted(view):
            twin.compare(self.store, self.log, view, self.project, reach, self.expected(view, reach))


def run_machine(location, folder, examples):
    spaces = count()
    run_state_machine_as_test(
        lambda: Machine(location, f"space {next(spaces)}", folder),
        settings=settings(max_examples=examples, stateful_step_count=25, phases=[Phase.generate]),
    )


def test_every_read_follows_the_rule_and_keeps_the_promise(location, tmp_path):
    run_machine(location, tmp_path, examples=EXAMPLES // 3 if "://" in str(location) else EXAMPLES)


def test_the_same_holds_where_homes_count_as_large(tmp_path, monkeypatch):
    monkeypatch.setattr("tactful.index.views._SHARED_FROM", 4)
    monkeypatch.setattr("tactful.index.postings._FEW_ROWS", 2)
    monkeypatch.setattr("tactful.storage.homes.LARGE", 2)
    monkeypatch.setattr("tactful.access.roster.LARGE", 2)
    monkeypatch.setattr("tactful.index.cache._IDLE_SECONDS", 0)
    run_machine(tmp_path / "memory.db", tmp_path, examples=EXAMPLES // 2)
