"""Random histories, checked against a naive statement of the rule and against a twin store."""

import os
import re
import sys
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import count, takewhile

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from oracle import NORMAL, PRIVATE, SECRET, Said, World
from pydantic_core import to_jsonable_python
from support import embed

import tactful

EXAMPLES = int(os.environ.get("AUDIENCE_EXAMPLES", 25))

PEOPLE = ["ana", "ben", "cy", "root"]
ROOMS = ["north", "south"]
LEVELS = ["normal", "private", "secret"]
REACHES = ["here", "wide", "own"]
VIEWS = [(person, room) for person in PEOPLE for room in (None, *ROOMS)]
START = datetime(2024, 3, 1, tzinfo=UTC)
LONG_AGO = datetime(1980, 1, 1, tzinfo=UTC)
NOW = START + timedelta(days=30)

WALL_CLOCK = {"created_at", "updated_at", "last_update"}

CUES = {
    "": NORMAL,
    " Keep this between us.": PRIVATE,
    " 别告诉别人。": PRIVATE,
    " My password is hunter2!": SECRET,
}
WORDS = [
    "I live in Porto.",
    "I moved to Ghent.",
    "I love rooibos.",
    "Ben is my friend.",
    "The Acme launch slipped.",
    "Tea at Acme?",
    "我住在杭州。",
]
TAKEN_BACK = [
    ("I'm flying to Rome on April 9.", "The Rome trip is cancelled."),
    ("I work at Acme.", "I left Acme."),
]
QUERIES = ["Where does ana live now? Porto or Ghent", "Acme launch tea", "杭州 rooibos password"]

people, rooms = st.sampled_from(PEOPLE), st.sampled_from(ROOMS)
# One person does most, so that her facts meet across homes.
views = st.sampled_from(VIEWS + VIEWS[:3] * 3)
words = st.sampled_from(WORDS)
cues = st.sampled_from([""] * 8 + list(CUES))
given_levels = st.sampled_from([None, None, None, "normal", *LEVELS])
picks = st.integers(0, 1000)
reaches = st.sampled_from(REACHES)


def open_at(location, **options):
    store = tactful.open(location, embedder=embed, admins=["root"], background=False, **options)
    # Use strengthens a memory, and the twin is not read as often as the store is.
    store._engine.journal.count_uses = lambda *_: None
    return store


class Machine(RuleBasedStateMachine):
    def __init__(self, location, space):
        super().__init__()
        self.store = open_at(location, space=space)
        self.world = World(ROOMS)
        self.clock = count(1)
        self.log = []

    def teardown(self):
        with self.store:
            assert self.store.check() == []
            if sys.exception() is None:
                self.dream()
                for view in VIEWS[1:4]:
                    self.a_twin_without_the_hidden_memories_answers_alike(view, "here")

    def host(self, call, *args, **options):
        self.log.append(lambda store, *_: getattr(store, call)(*args, **options))
        getattr(self.store, call)(*args, **options)

    def pick(self, n, holds=lambda memory: True):
        found = [memory for memory in self.world.memories if not memory.gone and holds(memory)]
        return found[n % len(found)] if found else None

    def add(self, id, order, text, kind, room, owner, level, **more):
        place = self.world.rooms.get(room)
        listed, was_open = (
            frozenset((place and (place.members or ())) or ()),
            bool(place) and place.access == "open",
        )
        self.world.memories.append(Said(id, order, text, kind, room, owner, level, listed, was_open, **more))
        return self.world.memories[-1]

    def start_level(self, room, given):
        if given:
            return LEVELS.index(given)
        return PRIVATE if room is None or self.world.rooms[room].access == "confidential" else NORMAL

    def human_turns(self, person, room):
        turns = [m for m in self.world.memories if m.kind == "turn" and not m.is_reply and m.room == room]
        return turns if room else [turn for turn in turns if turn.owner == person]

    def raise_to(self, turn, level):
        if not turn.gone:
            for memory in self.world.memories:
                if (memory is turn or turn in memory.asked) and not memory.gone:
                    memory.level, memory.peak = max(memory.level, level), max(memory.peak, level)

    def admitted(self, view):
        if self.world.listeners(*view) is not None:
            return True
        with pytest.raises(tactful.Forbidden):
            self.store.view(*view).list()
        with pytest.raises(tactful.Forbidden):
            self.store.view(*view).observe([{"role": "user", "content": "Let me in."}])
        return False

    # Rooms and accounts

    @initialize(north=st.none() | st.sets(people, min_size=2), south=st.none() | st.sets(people, min_size=1))
    def begin(self, north, south):
        self.set_members("north", north)
        self.set_members("south", south)

    @rule(room=rooms, members=st.none() | st.sets(people))
    def set_members(self, room, members):
        place = self.world.rooms[room]
        if members is None and place.access == "confidential":
            with pytest.raises(tactful.InvalidInput):
                self.store.set_room(room, members=None)
            return
        self.host("set_room", room, members=members and sorted(members) if members != set() else [])
        if members is not None:
            place.left = (place.left | (place.members or set()) | place.spoke.keys()) - members
        place.members = members if members is None else set(members)

    @rule(room=rooms, access=st.sampled_from(["closed", "open", "confidential"]))
    def set_access(self, room, access):
        if access != "confidential" or self.world.rooms[room].members is not None:
            self.host("set_room", room, access=access)
            self.world.rooms[room].access = access

    @rule(room=rooms, person=people, joins=st.booleans())
    def join_or_leave(self, room, person, joins):
        self.host("join" if joins else "leave", room, person)
        place = self.world.rooms[room]
        place.left = place.left - {person} if joins else place.left | {person}
        if place.members is not None:
            place.members = place.members | {person} if joins else place.members - {person}

    @rule(account=people, other=people)
    def link_or_unlink_accounts(self, account, other):
        world = self.world
        if account == other or len(world.accounts(account)) > 1:
            self.host("unlink_account", account)
            world.groups = [group - {account} for group in world.groups]
        else:
            self.host("link_accounts", account, other)
            world.groups = [g for g in world.groups if not g & {account, other}] + [
                world.accounts(other) | {account}
            ]

    # Writes

    @rule()
    def dream(self):
        self.host("dream")

    @rule(n=picks, m=picks)
    def link(self, n, m):
        source = self.pick(n, lambda memory: memory.owner and not memory.is_global)
        target = source and self.pick(
            m, lambda one: one is not source and self.world.visible(one, source.owner, None)
        )

        def replay(store, ids, _):
            if source.id in ids and target.id in ids:
                store.view(source.owner).link(ids[source.id], ids[target.id], "causal")

        if target:
            self.store.view(source.owner).link(source.id, target.id, "causal")
            self.log.append(replay)

    def observe(self, view, role, body, cue, given):
        order = next(self.clock)
        text = f"{body} x{order}x{cue}"

        def write(store, text, at):
            message = {"role": role, "content": text}
            return store.view(*view).observe([message], at=at, session="s", sensitivity=given).ids[0]

        def replay(store, ids, visible):
            # A hidden turn still bears on permissions: its speaker was there, and a reply inherits its
            # sensitivity. So the twin gets a blank in its place, which is deleted before any comparing.
            ids[id] = write(store, text, at) if id in visible else write(store, f"Blank.{cue}", LONG_AGO)

        at = START + timedelta(hours=order)
        id = write(self.store, text, at)
        self.log.append(replay)
        return id, order, text, max(self.start_level(view[1], given), CUES[cue])

    @rule(view=views, lines=st.lists(st.tuples(words, cues), min_size=1, max_size=2), given=given_levels)
    def speak(self, view, lines, given):
        person, room = view
        for body, cue in lines if self.admitted(view) else ():
            id, order, text, level = self.observe(view, "user", body, cue, given)
            previous = [turn for turn in self.human_turns(person, room) if turn.owner == person][-1:]
            hushed = CUES[cue] == PRIVATE
            for turn in previous:
                level = max(level, PRIVATE if turn.hushed else NORMAL)
                if hushed:
                    self.raise_to(turn, PRIVATE)
            for turn in self.human_turns(person, room)[-1:]:
                turn.peak = turn.level
            self.add(id, order, text, "turn", room, person, level, hushed=hushed)
            if room:
                self.world.rooms[room].spoke[person] = order

    @rule(view=views, room=st.none() | rooms, said=st.sampled_from(TAKEN_BACK), cue=cues)
    def take_back(self, view, room, said, cue):
        """A prompt brings later words along with a fact or a plan, and they may lie in another home."""
        self.speak(view, [(said[0], "")], None)
        self.speak((view[0], room), [(said[1], cue)], None)
        self.dream()
        self.a_twin_without_the_hidden_memories_answers_alike(view, "here")

    @rule(view=views, body=words)
    def answer(self, view, body):
        person, room = view
        if self.admitted(view):
            id, order, text, level = self.observe(view, "assistant", body, "", None)
            turns = self.human_turns(person, room)
            earlier = list(takewhile(lambda turn: not turn.replied_to, turns[-2::-1]))
            for turn in turns[-1:]:
                level, turn.replied_to = max(level, turn.level, *(one.peak for one in earlier)), True
            links = {"answers": (turns or [None])[-1], "asked": earlier + turns[-1:], "is_reply": True}
            self.add(id, order, text, "turn", room, None if room else person, level, **links)

    @rule(
        view=views,
        body=words,
        cue=cues,
        given=given_levels,
        scope=st.sampled_from([None, None, "private", "global"]),
        key=st.sampled_from([None, "drink", "drink"]),
    )
    def remember(self, view, body, cue, given, scope, key):
        person, room = view
        if not self.admitted(view):
            return
        if scope == "global" and person != "root":
            with pytest.raises(tactful.Forbidden):
                self.store.view(*view).remember(body, scope=scope)
            return
        order = next(self.clock)
        text = f"{body} x{order}x{cue}"
        options = {"sensitivity": given, "scope": scope, "key": key, "at": START + timedelta(hours=order)}

        def replay(store, ids, visible):
            if id in visible:
                ids[id] = store.view(*view).remember(text, **options).id

        id = self.store.view(*view).remember(text, **options).id
        self.log.append(replay)
        home = None if scope == "private" else room
        level = max(self.start_level(home, given), CUES[cue])
        self.add(id, order, text, "fact", home, person, level, is_global=scope == "global", key=key)

    def as_owner(self, memory, call, *args, **options):
        def replay(store, ids, _):
            if memory.id in ids:
                getattr(store.view(memory.owner), call)(ids[memory.id], *args, **options)

        getattr(self.store.view(memory.owner), call)(memory.id, *args, **options)
        self.log.append(replay)

    @rule(n=picks, person=people, level=st.sampled_from(["read", "write", "full", None]))
    def share_or_revoke(self, n, person, level):
        if memory := self.pick(n, lambda memory: memory.owner not in (None, person)):
            self.as_owner(memory, *(("share", person, level) if level else ("revoke", person)))
            theirs = self.world.accounts(person)
            memory.grants = {p: held for p, held in memory.grants.items() if p not in theirs}
            memory.grants |= {person: level} if level else {}

    @rule(n=picks, level=st.sampled_from([NORMAL, PRIVATE, SECRET]))
    def change_sensitivity(self, n, level):
        if memory := self.pick(n, lambda memory: memory.owner):
            self.as_owner(memory, "update", sensitivity=LEVELS[level])
            if level > memory.level:
                self.raise_to(memory, level)
            memory.level = level

    @rule(n=picks, expires=st.booleans())
    def forget_or_expire(self, n, expires):
        if memory := self.pick(
            n, lambda m: m.owner and not m.is_global and not (expires and m.kind == "turn")
        ):
            if expires:
                self.as_owner(memory, "update", expires_at=LONG_AGO)
            else:
                self.as_owner(memory, "forget")
            memory.gone = True

    @rule(n=picks, view=views)
    def meddle(self, n, view):
        """Only the owner shares, and others learn only whether they can see it."""
        memory = self.pick(n, lambda memory: memory.owner not in self.world.accounts(view[0]))
        if memory and self.admitted(view):
            refusal = tactful.Forbidden if self.world.visible(memory, *view) else tactful.NotFound
            with pytest.raises(refusal):
                self.store.view(*view).share(memory.id, "eve")
            with pytest.raises(refusal):
                self.store.view(*view).update(memory.id, sensitivity="normal")

    # Checks

    def expected(self, view, reach):
        return {m.id: m for m in self.world.memories if self.world.visible(m, *view, reach)}

    @invariant()
    def every_view_lists_what_the_rule_allows(self):
        for view in filter(lambda view: self.world.listeners(*view), VIEWS):
            reach = REACHES[(len(self.log) + VIEWS.index(view)) % 3]
            listed = self.store.view(*view).list(limit=1000, reach=reach)
            expected = self.expected(view, reach)
            assert {m.id: m.sensitivity for m in listed if not m.sources} == {
                id: LEVELS[memory.level] for id, memory in expected.items()
            }
            for learned in (memory for memory in listed if memory.origin not in ("observe", "remember")):
                assert learned.sources
                assert set(learned.sources) <= expected.keys()

    @precondition(lambda self: self.world.memories)
    @rule(view=views, reach=reaches, query=st.sampled_from(QUERIES))
    def every_read_follows_the_rule(self, view, reach, query):
        if not self.admitted(view):
            return
        reader, expected = self.store.view(*view), self.expected(view, reach)
        context = reader.context(query, max_tokens=5000, reach=reach)
        assert "hunter2" not in context
        for memory in self.world.memories:
            found = reader.recall(f"x{memory.order}x", method="keyword", reach=reach, limit=1000)
            found_ids = {id for hit in found for id in (hit.id, *hit.sources)}
            assert found_ids <= expected.keys() | {hit.id for hit in found if hit.sources}
            if memory.id in expected:
                assert reader.get(memory.id, reach=reach).text == memory.text
                assert memory.id in found_ids
            else:
                assert f"x{memory.order}x" not in context
                with pytest.raises(tactful.NotFound):
                    reader.get(memory.id, reach=reach)
        assert {
            hit.id for hit in reader.recall(query, reach=reach, limit=1000) if not hit.sources
        } <= expected.keys()
        stats = reader.stats(reach=reach)
        assert stats.total == len(reader.list(limit=1000, reach=reach))
        assert stats.by_kind.get("turn", 0) == sum(memory.kind == "turn" for memory in expected.values())

    @precondition(lambda self: len(self.world.memories) > 2)
    @rule(view=views, reach=reaches)
    def a_twin_without_the_hidden_memories_answers_alike(self, view, reach):
        if not self.admitted(view):
            return
        visible = self.expected(view, reach)
        with open_at(":memory:") as twin:
            ids = {}
            for replay in self.log:
                replay(twin, ids, visible)
            twin.cleanup(older_than=LONG_AGO + timedelta(days=1), keep_important=None)
            ours, theirs = everything(self.store.view(*view), reach), everything(twin.view(*view), reach)
        for read in ours:
            assert ours[read] == theirs[read], read


def everything(view, reach):
    """All that a view returns, with each id replaced by its text and the wall clock left out."""
    listed = view.list(limit=1000, reach=reach)
    text_of = cache(lambda id: view.get(id, reach=reach).text)

    def plain(value):
        if isinstance(value, dict):
            kept = {name: plain(item) for name, item in value.items() if name not in WALL_CLOCK}
            return kept | ({"strength": round(value["strength"], 3)} if "strength" in value else {})
        if isinstance(value, list):
            return list(map(plain, value))
        return text_of(value) if re.fullmatch("[0-9a-f]{16}", str(value)) else value

    reads = ("recent", "stats", "profile", "profile_versions", "summary", "graph", "relations", "patterns")
    answers = {read: getattr(view, read)(reach=reach) for read in reads}
    answers["list"] = listed
    answers["links"] = [view.links(memory.id, reach=reach) for memory in listed[:4]]
    for query in QUERIES:
        answers[query] = view.context(query, now=NOW, reach=reach)
        answers[f"{query} grouped"] = view.grouped(query, now=NOW, reach=reach)
        for method in ("hybrid", "keyword", "graph"):
            answers[f"{query} {method}"] = view.recall(
                query, now=NOW, reach=reach, method=method, explain=True
            )
    return plain(to_jsonable_python(answers))


def run_machine(location, examples):
    spaces = count()
    run_state_machine_as_test(
        lambda: Machine(location, f"space {next(spaces)}"),
        settings=settings(max_examples=examples, stateful_step_count=40, phases=[Phase.generate]),
    )


def test_every_read_follows_the_rule_and_keeps_the_promise(location):
    run_machine(location, examples=EXAMPLES)


def test_the_same_holds_where_homes_count_as_large(tmp_path, monkeypatch):
    monkeypatch.setattr("tactful.index.views._SHARED_FROM", 4)
    monkeypatch.setattr("tactful.index.postings._RECENT_ROWS", 2)
    run_machine(tmp_path / "memory.db", examples=EXAMPLES + 1)
