import inspect
import json
import socket
import subprocess
import sys
from datetime import UTC, datetime, timedelta, timezone
from typing import get_args

import pytest
from click.testing import CliRunner
from scripted_openai import ScriptedOpenAI
from serving import unique
from support import say

import tactful
from tactful.cli import commands
from tactful.http.client import RemoteView, connect
from tactful.http.routes import ROUTES
from tactful.records import Hits, Page


def public_calls(owner):
    return {name for name, value in inspect.getmembers(owner, inspect.isfunction) if name[0] != "_"}


def test_every_call_of_a_view_has_a_route():
    routed = {route.name for route in ROUTES if route.owner is tactful.View}
    assert public_calls(tactful.View) - routed == {"tools"}
    assert public_calls(RemoteView) == public_calls(tactful.View)


def test_routes_are_distinct_and_lose_no_null_in_a_query():
    assert len({route.line for route in ROUTES}) == len({route.title for route in ROUTES}) == len(ROUTES)
    for route in ROUTES:
        assert set(route.in_path) <= set(route.fields)
        for one in route.signature.parameters.values():
            if not route.has_body and type(None) in get_args(one.annotation):
                assert one.default is None, (route.line, one.name)


def test_results_are_the_librarys_own_records(server, ids):
    local, remote = server.store.view(ids.alice), server.connect(ids.alice)
    at = datetime(2024, 3, 1, 9, tzinfo=timezone(timedelta(hours=8)))
    note = remote.remember("机房 key", at=at, ttl=timedelta(days=400, microseconds=7), metadata={"n": [1.5]})
    assert note == local.get(note.id)
    assert note.at.utcoffset() == at.utcoffset()
    remote.remember_many([{"text": "one"}, {"text": "two", "tags": ["a", "b"]}])
    remote.update(note.id, text="机房 door")
    sections = remote.learn("# Keys\n\nUnder the mat.", "notes/home.md").ids
    assert remote.link(note.id, sections[0], strength=0.5).strength == 0.5
    assert remote.unlink(note.id, sections[0]) is None
    assert remote.unlearn("notes/home.md").removed == len(sections)
    assert remote.share(note.id, ids.bob, "write").grants == {ids.bob: "write"}

    page = remote.list(limit=2)
    assert (type(page), page, page.cursor) == (Page, local.list(limit=2), local.list(limit=2).cursor)
    assert remote.list(cursor=page.cursor) == [local.get(note.id)]
    hits = remote.recall("机房", explain=True, limit=1)
    assert (type(hits), type(hits[0]), hits[0].id, hits.partial) == (Hits, tactful.Hit, note.id, False)
    for name, arguments, keywords in [
        ("history", [note.id], {}),
        ("get_many", [[note.id, "x"]], {}),
        ("stats", [], {}),
        ("context", ["door"], {}),
        ("list", [], {"tags": ["a", "b"], "since": at, "archived": False, "scope": None}),
        ("list", [], {"kinds": []}),
        ("list", [], {"metadata": {"n": [1.5]}}),
        ("cleanup", [], {"older_than": datetime.now(UTC), "keep_important": None, "dry_run": True}),
        ("profile", [], {}),
        ("profile_versions", [], {}),
        ("summary", [], {}),
        ("graph", [], {}),
        ("audience", [note.id], {}),
        ("patterns", [], {}),
        ("relations", [ids.bob], {}),
        ("links", [note.id], {}),
        ("activity", [], {"days": 3}),
    ]:
        assert getattr(remote, name)(*arguments, **keywords) == getattr(local, name)(*arguments, **keywords)
    assert remote.grouped("door")["relevant"][0] == local.get(note.id)
    assert remote.forget(note.id).ids == [note.id]


@pytest.mark.parametrize(
    "call",
    [
        lambda view: view.get(""),
        lambda view: view.get(".."),
        lambda view: view.get("a/history"),
        lambda view: view.get(7),
        lambda view: view.forget("?all=1#\ud800"),
        lambda view: view.receipt("never"),
        lambda view: view.recall(),
        lambda view: view.recall("x", rooom="team"),
        lambda view: view.recall("x", person="bob"),
        lambda view: view.list(tags=[""]),
        lambda view: view.list(since=datetime(2024, 1, 1)),  # noqa: DTZ001
        lambda view: view.remember("x", importance=float("nan")),
        lambda view: view.remember("x", scope="global"),
        lambda view: view.update(view.remember("x").id, text="y", expected_version=9),
    ],
)
def test_errors_are_the_librarys_own(server, ids, call):
    caught = []
    for view in (server.store.view(ids.alice), server.connect(ids.alice)):
        with pytest.raises(tactful.Error) as error:
            call(view)
        caught.append((type(error.value), error.value.code))
    assert caught[0] == caught[1]


@pytest.mark.parametrize("odd", ["a/b", "..", "100% ?#&=+", "张三", "{room}"])
def test_any_id_survives_the_url(server, odd):
    host, room, person = server.connect(host=True), unique(odd), unique(odd)
    host.set_room(room, members=[person])
    host.join(room, odd)
    assert host.room(room).members == sorted([odd, person])
    view = host.view(person, room)
    id = say(view, "hello", request_id=odd)
    assert view.receipt(odd).ids == [id]
    assert view.share(id, odd).scope == "shared"
    assert (view.person, view.room) == (person, room)


def test_a_handle_is_its_tokens_person_and_cleans_only_their_memories(server, ids):
    past = {"at": datetime(1990, 1, 1, tzinfo=UTC)}
    theirs = server.store.view(ids.bob).remember("old", **past)
    with connect(server.url, server.token(ids.alice, host=True)) as handle:
        own = handle.remember("old", **past)
        assert (handle.person, own.owner) == (ids.alice, ids.alice)
        older = {"older_than": datetime(1991, 1, 1, tzinfo=UTC), "dry_run": True}
        assert handle.cleanup(**older).ids == [own.id]
        assert set(handle.store.cleanup(**older).ids) == {own.id, theirs.id}
    with pytest.raises(tactful.Unavailable, match="closed"):
        handle.stats()


def test_a_bad_url_token_or_server_is_a_clear_error(server):
    def code(url, token):
        with pytest.raises(tactful.Error) as error, connect(url, token) as handle:
            handle.stats()
        return type(error.value), error.value.code

    assert code("memory.db", "x") == (tactful.InvalidInput, "invalid_input")
    assert code(server.url, None) == (tactful.InvalidInput, "token_required")
    assert code(server.url, "x") == (tactful.Forbidden, "invalid_token")
    with ScriptedOpenAI() as other:
        assert code(other.url, "x") == (tactful.Unavailable, "bad_response")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        assert code(url, "x") == (tactful.Unavailable, "unreachable")
        silent.listen()
        with pytest.raises(tactful.Unavailable) as error, connect(url, "x", timeout=0.05) as handle:
            handle.stats()
        assert error.value.code == "timed_out"


def test_the_client_needs_none_of_the_servers_packages(server, ids):
    program = (
        "import sys; sys.modules.update(dict.fromkeys(['fastapi', 'starlette', 'uvicorn', 'mcp', 'jinja2']));"
        "import tactful; print(tactful.connect(*sys.argv[1:]).remember('bare').owner)"
    )
    command = [sys.executable, "-c", program, server.url, server.token(ids.alice)]
    assert subprocess.check_output(command, text=True).strip() == ids.alice


def test_the_command_line_works_through_a_url(server, ids):
    def run(*args, code=0, token=server.token(ids.alice)):  # noqa: B008
        env = {"TACTFUL_DB": server.url, "TACTFUL_TOKEN": token}
        result = CliRunner().invoke(commands(), [*args, "--json"], env=env)
        assert result.exit_code == code, result.output
        return json.loads(result.stderr if code else result.stdout)

    note = run("remember", "The launch moved", "--room", ids.team)
    assert (note["owner"], note["room"]) == (ids.alice, ids.team)
    assert [hit["id"] for hit in run("recall", "launch")] == [note["id"]]
    assert run("recall", "launch", "--as", ids.bob, code=4)["code"] == "host_only"
    assert run("forget", note["id"], "--token", server.token(ids.carol))["already_gone"]
    assert [run("forget", note["id"])["already_gone"] for _ in range(2)] == [False, True]
    assert run("room", ids.team, token=server.token(host=True))["members"] == [ids.alice, ids.bob]
    assert "--token" in run("list", "--db", server.db, "--token", "x", code=2)["detail"]
    assert run("serve", code=2)["code"] == "local_only"
