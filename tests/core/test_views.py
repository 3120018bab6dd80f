"""What a view does. These run in process and, through a real server, over HTTP."""

from datetime import UTC, datetime, timedelta, timezone

import pytest
from support import reply, say, sees, texts

import tactful

MARCH = datetime(2024, 3, 13, 12, tzinfo=UTC)


@pytest.fixture
def alice(host):
    return host.view("alice")


@pytest.fixture
def team(host):
    return host.view("alice", "team")


def test_a_room_is_remembered_in_a_dm_but_a_dm_is_not_told_to_the_room(alice, team):
    say(alice, "I'm interviewing at Acme on Friday.")
    say(team, "The launch moved to March 3.", name="bob")
    assert alice.recall("when is the launch?")[0].text == "The launch moved to March 3."
    assert texts(team.recall("Acme interviewing Friday")) == ["The launch moved to March 3."]
    assert "Acme" not in team.context("Acme interviewing Friday")
    assert team.stats().total == 1


def test_observe_stores_dialogue_and_counts_the_rest(alice):
    parts = [
        {"type": "text", "text": "Look"},
        {"type": "image_url", "image_url": {}},
        {"type": "text", "text": "here"},
    ]
    receipt = alice.observe(
        [
            {"role": "system", "content": "You are a pirate."},
            {"role": "developer", "content": "Be brief."},
            {"role": "user", "content": parts},
            {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
            {"role": "tool", "content": "42", "tool_call_id": "1"},
            {"role": "user", "content": " "},
            {"role": "assistant", "content": "A cat."},
        ]
    )
    assert receipt.skipped == {"system": 1, "developer": 1, "tool": 2, "empty": 1}
    stored = alice.get_many(receipt.ids)
    assert [(m.role, m.speaker, m.text) for m in stored] == [
        ("user", "alice", "Look\nhere"),
        ("assistant", "assistant", "A cat."),
    ]


def test_a_name_owns_a_turn_in_a_room_and_only_labels_one_at_home(host, alice, team):
    in_room, at_home = say(team, "Hello", name="bob"), say(alice, "Hello", name="bob")
    assert (team.get(in_room).owner, alice.get(at_home).owner) == ("bob", "alice")
    assert alice.get(at_home).speaker == "bob"
    assert not sees(host.view("bob"), at_home)


def test_a_note_keeps_every_field(alice):
    at = datetime(2024, 3, 13, 20, tzinfo=timezone(timedelta(hours=8)))
    fields = {
        "kind": "task",
        "title": "Tax",
        "tags": ["money", "home"],
        "importance": 0.9,
        "confidence": 0.6,
        "valence": -0.5,
        "metadata": {"form": {"pages": [1, 2]}, "done": False},
        "session": "s1",
        "agent": "planner",
        "scene": "working",
        "at": at,
    }
    note = alice.remember("File the quarterly return", ttl=timedelta(days=1), **fields)
    assert alice.get(note.id) == note
    assert {name: getattr(note, name) for name in fields} == fields
    assert note.at.utcoffset() == timedelta(hours=8)
    assert abs(note.expires_at - note.created_at - timedelta(days=1)) < timedelta(seconds=1)
    assert "quarterly" in note.keywords
    assert (note.scope, note.sensitivity, note.origin) == ("private", "private", "remember")


def test_a_request_id_replays_its_receipt_and_refuses_other_content(alice):
    messages = [{"role": "user", "content": "Once", "metadata": {"a": 1, "b": 2}}]
    first = alice.observe(messages, request_id="r1")
    assert alice.observe([{**messages[0], "metadata": {"b": 2, "a": 1}}], request_id="r1") == first
    assert alice.receipt("r1") == first
    with pytest.raises(tactful.Conflict):
        say(alice, "Twice", request_id="r1")
    with pytest.raises(tactful.Conflict):
        alice.remember("Once", request_id="r1")
    assert texts(alice.list()) == ["Once"]


def test_a_request_id_tells_nothing_about_other_views(host, alice, team):
    say(alice, "Mine", request_id="r2")
    with pytest.raises(tactful.NotFound):
        team.receipt("r2")
    assert say(host.view("bob"), "His", request_id="r2") != say(team, "Ours", request_id="r2")


def test_a_replay_does_not_bring_back_what_was_forgotten(alice):
    turn, note = say(alice, "Gone", request_id="t"), alice.remember("Gone too", request_id="n")
    assert alice.remember("Gone too", request_id="n") == note
    alice.forget(turn)
    alice.forget(note.id)
    assert say(alice, "Gone", request_id="t") == turn
    with pytest.raises(tactful.NotFound):
        alice.remember("Gone too", request_id="n")
    assert alice.list() == []


def test_identical_notes_are_stored_once_and_identical_turns_twice(alice):
    first = alice.remember("Tea, no sugar")
    again = alice.remember_many([{"text": "Tea, no sugar"}, {"text": "New"}, {"text": "New"}])
    assert [note.id for note in again] == [first.id, again[1].id, again[1].id]
    assert alice.remember("Tea, no sugar", sensitivity="normal").id != first.id
    assert say(alice, "ok") != say(alice, "ok")


def test_repeating_a_note_loses_nothing_that_the_repeat_asked_for(alice):
    brief = alice.remember("Gate code changed", ttl=60)
    lasting = alice.remember("Gate code changed", importance=0.9)
    assert (lasting.id, lasting.expires_at, lasting.importance) == (brief.id, None, 0.9)
    assert alice.remember("Gate code changed", tags=["home"]).tags == ["home"]


def test_the_duplicate_check_ignores_hidden_notes(host, team):
    early = team.remember("The offer is 90k", sensitivity="private")
    host.join("team", "carol")
    assert team.remember("The offer is 90k", sensitivity="private").id != early.id


def test_a_key_supersedes_by_when_it_happened_and_may_return_to_an_old_value(alice):
    ghent = alice.remember("Ghent", key="city", at=MARCH)
    porto = alice.remember("Porto", key="city", at=MARCH - timedelta(days=90))
    assert (alice.get(porto.id).superseded_by, alice.get(ghent.id).outdated) == (ghent.id, False)
    assert [(m.text, m.outdated) for m in alice.list(as_of=MARCH - timedelta(days=1))] == [("Porto", False)]
    back = alice.remember("Porto", key="city")
    assert alice.get(ghent.id).superseded_by == back.id
    alice.forget(back.id)
    assert not alice.get(ghent.id).outdated


def test_remember_many_stores_all_or_nothing(alice):
    with pytest.raises(tactful.Forbidden):
        alice.remember_many([{"text": "Fine"}, {"text": "Not hers to publish", "scope": "global"}])
    assert alice.list() == []


def test_a_private_note_made_in_a_room_goes_to_the_persons_own_home(host, alice, team):
    note = team.remember("Ask for a raise", scope="private")
    assert note.room is None
    assert [sees(view, note.id) for view in (alice, team, host.view("bob"))] == [True, False, False]


def test_making_a_room_memory_private_moves_it_home(host, alice, team):
    turn, answer = say(team, "I am leaving soon"), reply(team, "Sorry to hear that")
    assert len(team.list()) == 2
    assert alice.update(turn, scope="private").room is None
    assert texts(host.view("bob").recall("leaving")) == ["Sorry to hear that"]
    assert alice.recall("leaving")[0].id == turn
    assert team.get(answer).sensitivity == "private"


def test_update_keeps_history_and_checks_the_version(alice):
    note = alice.remember("Meet at the harbour")
    assert alice.update(note.id, text="Meet at the station", expected_version=1).version == 2
    with pytest.raises(tactful.Conflict):
        alice.update(note.id, text="Meet nowhere", expected_version=1)
    assert [(r.version, r.text) for r in alice.history(note.id)] == [
        (1, note.text),
        (2, "Meet at the station"),
    ]
    assert alice.recall("harbour", method="keyword") == []
    assert alice.recall("station")[0].similarity > 0.3


def test_metadata_cannot_change_the_owner(host, alice):
    note = alice.remember("Mine")
    changed = alice.update(note.id, metadata={"owner": "bob", "user_id": "bob"})
    assert (changed.owner, changed.metadata["owner"]) == ("alice", "bob")
    assert host.view("bob").list() == []


@pytest.mark.parametrize(
    ("level", "allowed"),
    [
        ("read", set()),
        ("write", {"text", "metadata"}),
        ("full", {"text", "metadata", "tags", "importance", "ttl"}),
    ],
)
def test_each_grant_level_allows_its_own_changes(host, alice, level, allowed):
    bob, note = host.view("bob"), alice.remember("Plan")
    alice.share(note.id, "bob", level)
    attempts = {"text": "Plan B", "metadata": {"a": 1}, "tags": ["x"], "importance": 1, "ttl": 600}
    for field, value in (attempts | {"sensitivity": "normal", "scope": "private"}).items():
        if field in allowed:
            bob.update(note.id, **{field: value})
        else:
            with pytest.raises(tactful.Forbidden):
                bob.update(note.id, **{field: value})
    if level == "full":
        assert len(bob.history(note.id)) == 6
    else:
        with pytest.raises(tactful.Forbidden):
            bob.history(note.id)
    with pytest.raises((tactful.Forbidden, tactful.NotFound)):
        bob.forget(note.id)
    assert (alice.get(note.id).grants, bob.get(note.id).grants) == ({"bob": level}, {})
    alice.revoke(note.id, "bob")
    assert (bob.recall("Plan"), alice.get(note.id).scope) == ([], "private")


def test_only_its_owner_edits_a_turn(host, alice):
    turn = say(alice, "My words")
    alice.share(turn, "bob", "full")
    with pytest.raises(tactful.Forbidden):
        host.view("bob").update(turn, text="His words")


def test_earlier_wordings_are_not_read_aloud_to_a_room(alice, team):
    note = team.remember("Bob is slow")
    team.update(note.id, text="Bob is thorough")
    with pytest.raises(tactful.Forbidden):
        team.history(note.id)
    assert alice.history(note.id)[0].text == "Bob is slow"


def test_a_wording_that_was_secret_stays_its_owners(host, alice):
    note = alice.remember("The wifi password is hunter2!")
    alice.update(note.id, text="Ask me for the wifi", sensitivity="private")
    alice.share(note.id, "bob", "full")
    assert texts(host.view("bob").history(note.id)) == ["Ask me for the wifi"]


def test_a_hidden_id_and_a_missing_id_give_the_same_error(host, alice):
    bob, errors = host.view("bob"), set()
    for id in (alice.remember("Mine").id, "0" * 16, "no such id"):
        for call in (
            bob.get,
            bob.history,
            bob.forget,
            lambda id: bob.update(id, text="x"),
            lambda id: bob.share(id, "cy"),
        ):
            with pytest.raises(tactful.NotFound) as caught:
                call(id)
            errors.add((caught.value.code, str(caught.value)))
    assert len(errors) == 1


def test_similar_ids_are_separate_people(host):
    people = ["ana_li", "ana-li", "ana", "Ana", "an'a\" 100%", "安娜"]
    for person in people:
        host.view(person).remember(f"Belongs to {person}")
    assert [texts(host.view(person).list()) for person in people] == [[f"Belongs to {p}"] for p in people]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"kinds": ["task", "turn"]}, "bc"),
        ({"kinds": []}, ""),
        ({"tags": ["x"]}, "ab"),
        ({"tags": ["x", "y"]}, "b"),
        ({"tags": []}, ""),
        ({"scope": "room"}, "c"),
        ({"speaker": "bob"}, "c"),
        ({"session": "s1"}, "a"),
        ({"agent": "planner"}, "b"),
        ({"scene": "working"}, "b"),
        ({"scene": "chat"}, "ac"),
        ({"since": MARCH + timedelta(days=1)}, "bc"),
        ({"until": MARCH + timedelta(days=1)}, "ab"),
        ({"min_importance": 0.8}, "b"),
        ({"max_importance": 0.1}, "a"),
        ({"metadata": {"n": 1}}, "a"),
        ({"metadata": {"n": True}}, "b"),
        ({"metadata": {"missing": None}}, ""),
    ],
)
def test_list_and_recall_share_their_filters(alice, team, filters, expected):
    alice.remember("item a", tags=["x"], session="s1", importance=0.1, metadata={"n": 1}, at=MARCH)
    second = {"agent": "planner", "scene": "working", "importance": 0.9, "at": MARCH + timedelta(days=1)}
    alice.remember("item b", kind="task", tags=["x", "y"], metadata={"n": True}, **second)
    say(team, "item c", name="bob", at=MARCH + timedelta(days=2))
    for found in (alice.list(**filters), alice.recall("item", **filters)):
        assert "".join(sorted(text[-1] for text in texts(found))) == expected


@pytest.mark.parametrize("sort", ["time", "oldest", "importance", "use"])
def test_pages_cover_everything_once_even_as_more_is_written(alice, sort):
    alice.remember_many(
        [{"text": f"n{n}", "importance": n % 3 / 2, "at": MARCH + timedelta(n % 4)} for n in range(23)]
    )
    whole, paged, cursor = texts(alice.list(sort=sort)), [], None
    while True:
        page = alice.list(sort=sort, limit=5, cursor=cursor, kinds=["fact"])
        paged += texts(page)
        say(alice, "Meanwhile")
        if not (cursor := page.cursor):
            break
    assert paged == whole
    assert len(whole) == 23


def test_sorts_put_the_right_memory_first(alice):
    alice.remember("tea old", at=MARCH)
    alice.remember("tea vital", at=MARCH + timedelta(1), importance=1)
    alice.remember("tea popular", at=MARCH + timedelta(2))
    alice.remember("tea new")
    for _ in range(9):
        assert alice.recall("popular", method="keyword")[0].text == "tea popular"
    for sort, first in {"time": "tea new", "importance": "tea vital", "use": "tea popular"}.items():
        assert alice.list(sort=sort)[0].text == alice.recall("tea", sort=sort)[0].text == first
    assert alice.list(sort="oldest")[0].text == "tea old"
    assert texts(alice.recall("tea", limit=2, offset=2)) == texts(alice.recall("tea"))[2:]


def test_a_recall_counts_as_an_access(alice):
    note = alice.remember("Tea")
    alice.recall("Tea")
    used = alice.get(note.id)
    assert (note.access_count, note.last_accessed_at, used.access_count) == (0, None, 1)
    assert used.last_accessed_at > used.created_at


def test_recent_gives_the_latest_turns_that_fit_oldest_first(alice):
    alice.observe([{"role": "user", "content": f"turn {n:03}"} for n in range(120)])
    alice.remember("Not a turn")
    assert texts(alice.recent()) == [f"turn {n:03}" for n in range(20, 120)]
    assert texts(alice.recent(max_chars=20)) == ["turn 118", "turn 119"]


def test_stats_total_what_is_visible(alice, team):
    assert (alice.stats().total, alice.stats().mean_importance) == (0, None)
    say(team, "Hi", name="bob", session="s1")
    note = alice.remember("Note", importance=1, session="s2")
    stats = alice.stats()
    assert (stats.total, stats.people, stats.sessions, stats.mean_importance) == (2, 2, 2, 0.75)
    assert (stats.by_kind, stats.by_scope) == ({"turn": 1, "fact": 1}, {"private": 1, "room": 1})
    assert stats.last_update == note.updated_at


def test_cleanup_takes_ones_own_expired_and_old_memories_but_keeps_the_important(alice, team):
    expired = alice.remember("Expired", ttl=0.001)
    old = alice.remember("Old", at=MARCH)
    alice.remember("Old but vital", at=MARCH, importance=0.9)
    say(team, "Old and Bob's", name="bob", at=MARCH)
    cutoff = MARCH + timedelta(1)
    assert alice.cleanup(older_than=cutoff, dry_run=True).ids == [expired.id, old.id]
    assert alice.cleanup().ids == [expired.id]
    assert alice.cleanup(older_than=cutoff).ids == [old.id]
    assert sorted(texts(alice.list())) == ["Old and Bob's", "Old but vital"]


@pytest.mark.parametrize("query", ["机房", "D盘", "SSH密钥"])
def test_chinese_is_found_by_keyword(alice, query):
    note = alice.remember("数据库部署在杭州机房，SSH密钥放在D盘")
    alice.remember("今天天气很好")
    assert [hit.id for hit in alice.recall(query, method="keyword")] == [note.id]


def test_no_query_is_a_syntax_error(alice):
    alice.remember("The co-op opens at nine o'clock")
    found = {
        query: len(alice.recall(query, method="keyword")) for query in ("co-op", "o'clock", "a:b", '"', "%")
    }
    assert found == {"co-op": 1, "o'clock": 1, "a:b": 0, '"': 0, "%": 0}
    assert len(alice.recall("the of")) <= 1


def test_a_nul_is_kept_and_a_lone_surrogate_is_replaced(alice):
    assert alice.get(say(alice, "a\x00b \ud83d c")).text == "a\x00b \ufffd c"
    note = alice.remember("\udc00!", title="\x00\ud800", metadata={"k\x00": "\ud800"})
    assert (note.text, note.title, alice.get(note.id).metadata) == (
        "\ufffd!",
        "\x00\ufffd",
        {"k\x00": "\ufffd"},
    )


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("cause", "call"),
    [
        ("empty", lambda view: view.remember(" \n")),
        ("empty", lambda view: view.recall("")),
        ("1 MB", lambda view: view.remember("字" * 400_000)),
        (
            "1 MB",
            lambda view: view.observe(
                [{"role": "user", "content": "ok"}, {"role": "user", "content": "x" * 2**20 + "x"}]
            ),
        ),
        ("10000", lambda view: view.remember_many([{"text": "x"}] * 10_001)),
        ("10000", lambda view: view.observe([{"role": "user", "content": ["x"] * 10_001}])),
        ("10000", lambda view: view.list(kinds=["fact"] * 10_001)),
        ("in one call", lambda view: view.remember_many([{"text": "x" * 2**20}] * 200)),
        ("in one call", lambda view: view.observe([{"role": "user", "content": "x" * 2**20}] * 200)),
        ("importance", lambda view: view.remember("x", importance=float("nan"))),
        ("NaN", lambda view: view.remember("x", metadata={"n": float("inf")})),
        ("bytes", lambda view: view.remember("x", metadata={"n": "x" * 70_000})),
        ("nested", lambda view: view.remember("x", metadata=nested(20))),
        ("kind", lambda view: view.remember("x", kind="rumour")),
        ("observe", lambda view: view.remember("x", kind="turn")),
        ("naive", lambda view: view.remember("x", at=MARCH.replace(tzinfo=None))),
        ("ttl", lambda view: view.remember("x", ttl=-1)),
        ("duration", lambda view: view.remember("x", ttl=True)),
        ("with a zone", lambda view: view.remember("x", at="20260102")),
        ("with a zone", lambda view: view.list(until=2026)),
        ("user_id", lambda view: view.list(user_id="bob")),
        ("speakr", lambda view: view.recall("x", speakr="bob")),
        ("operators", lambda view: view.list(metadata={"n": {"$gt": 1}})),
        ("cursor", lambda view: view.list(cursor="nonsense")),
        ("role", lambda view: view.observe([{"role": "narrator", "content": "x"}])),
        ("sensitivty", lambda view: view.observe([{"role": "user", "content": "x", "sensitivty": "secret"}])),
        ("content", lambda view: view.observe([{"role": "user", "content": [{"type": "text", "text": 1}]}])),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(alice, cause, call):
    with pytest.raises(tactful.InvalidInput, match=cause):
        call(alice)
    assert alice.list() == []


def test_an_owner_is_told_who_can_hear_a_memory(host, alice, team):
    note = team.remember("The offer is 90k", sensitivity="private")
    alice.share(note.id, "dee")
    heard = alice.audience(note.id)
    reasons = {one.person: one.reason for one in heard.people}
    assert reasons == {"alice": "owner", "bob": "member", "dee": "read grant"}
    assert (heard.everyone, heard.rooms) == (False, ["team"])
    host.join("team", "carol")
    assert (alice.audience(note.id).people, alice.audience(note.id).rooms) == (heard.people, [])


def test_activity_counts_visible_memories_by_day(host, alice):
    say(alice, "Long ago", at=MARCH)
    say(alice, "Lately", at=datetime.now(UTC) - timedelta(days=2))
    say(host.view("bob"), "Hidden", at=datetime.now(UTC) - timedelta(days=2))
    days = alice.activity(days=5)
    assert (len(days), sum(day.count for day in days), days[-1].count) == (5, 1, 0)
