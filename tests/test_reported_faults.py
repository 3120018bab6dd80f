"""Kinds of fault that users of memory products report, each tried through Python, the CLI and HTTP."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import anyio
import pytest
import serving
from commanding import Commands
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from scripted_openai import Reply, ScriptedOpenAI
from support import say, texts

import tactful

PEOPLE = ["mei", "raj", "jo_wu", "jo-wu", "jo", "Jo", "j%' OR \"o\"='o"]
NOTHING = {"memories": [], "summary": None, "turns": [], "facts": [], "experiences": [], "changes": []}


def on(month, day=1):
    return datetime(2023, month, day, 12, tzinfo=UTC)


@pytest.fixture(scope="module")
def endpoint():
    with ScriptedOpenAI() as endpoint:
        yield endpoint


@pytest.fixture(scope="module")
def environment(endpoint):
    """Every interface has the one endpoint as its embedder and its model, and learns only when told to."""
    return {
        "TACTFUL_EMBEDDER": endpoint.url,
        "TACTFUL_EMBEDDER_MODEL": "words",
        "TACTFUL_LLM_URL": endpoint.url,
        "TACTFUL_LLM_MODEL": "any",
        "TACTFUL_BACKGROUND": "false",
    }


@pytest.fixture(scope="module")
def server(tmp_path_factory, environment):
    with serving.Server(tmp_path_factory.mktemp("faults"), env=environment) as server:
        yield server


@pytest.fixture(params=["python", "cli", "http"])
def interface(request):
    return request.param


@pytest.fixture
def db(request, interface, tmp_path):
    if interface == "http":
        return request.getfixturevalue("server").db
    return request.getfixturevalue("postgres_url") if "postgres" in interface else str(tmp_path / "memory.db")


@pytest.fixture
def host(request, interface, db, endpoint, environment, monkeypatch, tmp_path):
    """An empty store, as its host sees it through one interface."""
    monkeypatch.setattr(endpoint, "respond", lambda request: NOTHING)
    # The endpoint is plain HTTP, and loading certificates for it would be most of each command's time.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    if interface.startswith("cli"):
        yield Commands(db=db)
        return
    with tactful.open(db) as store:
        if interface != "http":
            yield store
            return
        url, token = request.getfixturevalue("server").url, store.create_token("host", host=True).secret
        with tactful.connect(url, token) as remote:
            yield remote.store
        for person in PEOPLE:
            store.erase(person)


@pytest.fixture
def mei(host):
    return host.view("mei")


def history(folder, *messages):
    (path := folder / "chat.json").write_text(json.dumps([{"role": "user", **one} for one in messages]))
    return path


def test_nothing_of_a_dm_reaches_a_group_or_another_dm(host, mei):
    say(mei, "I have a walnut allergy. I live in Tartu.")
    host.dream()
    assert len(mei.profile().facts) == 2
    host.set_room("choir", members=["mei", "raj"])
    for view in (host.view("mei", "choir"), host.view("raj")):
        assert view.recall("Do you remember me? walnuts") == view.recall("walnuts", method="graph") == []
        assert view.list() == view.graph().nodes == view.profile().facts == []
        assert (view.context("walnuts"), view.stats().total) == ("", 0)


def test_metadata_that_names_an_owner_changes_only_the_metadata(host, mei):
    id, claim = mei.remember("The piano is tuned in May").id, {"owner": "raj", "user_id": "raj"}
    changed = mei.update(id, metadata=claim)
    assert (changed.metadata, changed.owner, changed.scope) == (claim, "mei", "private")
    assert host.view("raj").list() == []


def test_ids_that_look_alike_are_separate_people(host):
    for person in PEOPLE[2:]:
        host.view(person).remember(f"This is {person}")
    for person in PEOPLE[2:]:
        assert texts(host.view(person).recall("this")) == [f"This is {person}"]


def test_an_unknown_filter_is_an_error_and_an_empty_member_list_admits_nobody(host, mei):
    host.set_room("attic", members=["mei"])
    say(host.view("mei", "attic"), "The ladder is broken")
    for unknown in ({"colour": "red"}, {"scope": "everything"}):
        with pytest.raises(tactful.InvalidInput):
            mei.recall("ladder", **unknown)
    host.set_room("attic", members=[])
    assert host.view("raj").list() == []
    with pytest.raises(tactful.Forbidden):
        host.view("mei", "attic").list()


@pytest.mark.parametrize("interface", ["python", "http"])
def test_an_empty_list_of_allowed_rooms_allows_none(request, interface, host):
    host.set_room("cellar", members=["mei"])
    say(host.view("mei", "cellar"), "The boiler leaks")
    if interface == "python":
        assert host.view("mei", limits=tactful.Limits(rooms=[])).list() == []
        return
    token = host.create_token("mei", rooms=[]).secret
    with tactful.connect(request.getfixturevalue("server").url, token) as remote:
        assert remote.list() == []


def test_erasing_thousands_of_memories_leaves_none(host, mei, db):
    ids = mei.observe([{"role": "user", "content": f"quokka {n}"} for n in range(2_498)]).ids
    note = mei.remember("A quokka bit me", request_id="bite").id
    mei.update(note, text="A quokka smiled at me")
    mei.link(note, mei.remember("The quokka ferry").id)
    mei.share(note, "raj")
    assert mei.recall("quokka")
    assert host.view("raj").recall("quokka")

    assert len(host.erase("mei").ids) == 2_500
    assert mei.recall("quokka") == host.view("raj").recall("quokka") == mei.graph().edges == []
    with pytest.raises(tactful.NotFound):
        mei.get(ids[-1])
    with pytest.raises(tactful.NotFound):
        mei.remember("A quokka bit me", request_id="bite")
    # Closing a file here would drop this process's locks on it, so another process looks.
    files = [str(file) for file in Path(db).parent.glob(Path(db).name + "*")]
    assert subprocess.run(["grep", "-l", "quokka", *files], check=False).returncode == 1


@pytest.mark.parametrize("act", ["delete", "narrow"])
def test_a_fact_follows_a_turn_that_changes_while_it_is_learned(host, mei, endpoint, act):
    host.set_room("choir", members=["mei", "raj"])
    choir = host.view("mei", "choir")
    waiting = [say(choir, "Morning. I work at Norvik")]

    def meddle(request):
        if waiting and "I work at Norvik" in request.texts:
            id = waiting.pop()
            choir.forget(id) if act == "delete" else choir.update(id, scope="private")
        return NOTHING

    endpoint.respond = meddle
    host.dream()
    assert waiting == host.view("raj").list() == []
    host.dream()
    assert texts(mei.profile().facts) == ["I work at Norvik"] * (act == "narrow")


@pytest.mark.parametrize("order", [1, -1])
def test_the_later_statement_is_current_whichever_was_written_first(host, mei, order):
    for text, month in [("I live in Tartu", 2), ("I moved to Cork", 9)][::order]:
        say(mei, text, at=on(month))
        host.dream()
    assert texts(mei.profile().facts) == ["I moved to Cork"]
    assert texts(mei.profile(as_of=on(5)).facts) == ["I live in Tartu"]


def test_what_is_said_of_someone_else_is_on_their_card(host, mei):
    say(mei, "I live in Tartu. My sister Ida loves climbing.")
    host.dream()
    own, card = mei.profile(), mei.profile(about="Ida")
    assert ([(one.topic, one.about) for one in own.facts], own.people) == ([("home", None)], ["Ida"])
    assert [(one.topic, one.about) for one in card.facts] == [("tastes", "Ida")]
    assert host.view("raj").profile(about="Ida").facts == []


def test_similar_statements_both_stand(host, mei):
    said = ["I use Podman on my laptop", "I use Podman on the build server"]
    for text in said:
        mei.remember(text)
    host.dream()
    assert sorted(hit.text for hit in mei.recall("Podman") if not hit.outdated) == said


def test_a_context_block_that_comes_back_is_not_learned_again(host, mei):
    mei.remember("I love rhubarb")
    block = mei.context("rhubarb")
    assert "rhubarb" in block
    raj = host.view("raj")
    say(raj, f"{block}\nWhat shall we bake?")
    host.dream()
    assert texts(raj.list()) == ["What shall we bake?"]


def test_last_week_in_an_imported_turn_counts_from_when_it_was_said(host, mei, tmp_path):
    said = [
        {"content": f"I toured a {what} last week", "timestamp": on(month, 18).isoformat()}
        for month, what in [(5, "castle"), (10, "mill")]
    ]
    host.import_history(history(tmp_path, *said), "mei")
    for day, month in [("9 May", "2023-05"), ("10 October", "2023-10")]:
        best, other = mei.recall(f"What did I tour on {day} 2023?")
        assert str(best.at).startswith(month)
        assert best.score > other.score


def test_only_the_speakers_own_preference_is_learned(host, mei):
    said = {"I love kimchi.": "user", "You love kimchi.": "assistant", "My uncle hates it.": "user"}
    ids = mei.observe([{"role": role, "content": text} for text, role in said.items()]).ids
    host.dream()
    (liking,) = mei.profile().preferences
    assert (liking.sources, liking.valence > 0) == (ids[:1], True)


def test_chinese_mixed_with_latin_is_found_by_keyword(mei):
    text = "备份服务器放在苏州仓库，VPN证书存在E盘"
    mei.observe([{"role": "user", "content": one} for one in (text, "今天天气不错")])
    for query in ("仓库", "E盘", "VPN证书"):
        assert texts(mei.recall(query, method="keyword"))[0] == text


def test_punctuation_in_a_query_is_never_syntax(mei):
    mei.remember("The e-bike is due at six o'clock, ratio x:y")
    for query in ("e-bike", "o'clock", "x:y"):
        assert len(mei.recall(query, method="keyword")) == 1
    for query in ('"', "the of", "-(*"):
        assert len(mei.recall(query)) <= 1


@pytest.mark.parametrize("interface", ["cli"])
@pytest.mark.parametrize("command", ["stats", "serve"])
def test_another_embedder_is_refused_with_both_names_and_the_remedy(host, mei, monkeypatch, command):
    mei.remember("The kettle is new")
    monkeypatch.setenv("TACTFUL_EMBEDDER_MODEL", "letters")
    with pytest.raises(tactful.Conflict) as refusal:
        getattr(host, command)()
    assert all(word in str(refusal.value) for word in ("words", "letters", "tactful reembed"))


def test_a_failing_embedder_or_model_loses_nothing_and_says_so(host, mei, endpoint):
    say(mei, "Good morning")
    endpoint.respond = lambda request: Reply(status=400)
    assert mei.observe([{"role": "user", "content": "Our parrot Kiwi turned four"}]).partial
    assert texts(mei.recall("parrot", method="keyword"))[0] == "Our parrot Kiwi turned four"
    assert host.dream().failures
    assert "retrying" in [job.state for job in host.jobs()]

    learned = {"memories": [{"matter": "place", "text": "mei lives in Cork", "turns": [1, 2]}]}
    endpoint.respond = lambda request: f"Certainly! {json.dumps(NOTHING | learned)} Anything else?"
    assert not host.dream().failures
    assert "mei lives in Cork" in texts(mei.profile().facts)
    assert mei.recall("parrot turned four", speaker="mei")[0].similarity > 0.5


@pytest.mark.parametrize("interface", ["python", "cli", "http", "python-postgres", "cli-postgres"])
def test_a_nul_or_half_a_surrogate_pair_stops_nothing(host, mei, tmp_path):
    said = ["be\0fore", "half \udc9f way", "after"]
    host.import_history(history(tmp_path, *({"content": text} for text in said)), "mei")
    assert sorted(texts(mei.list())) == ["after", "before", "half \ufffd way"]
    assert mei.get(say(mei, "a\0b\ud83d")).text == "a\0b\ufffd"


@pytest.mark.parametrize("interface", ["python"])
def test_an_mcp_server_a_hook_and_the_cli_write_at_once_during_upkeep(host, db, tmp_path):
    where = ["--db", db, "--as", "mei"]
    line = {"type": "user", "uuid": "1", "sessionId": "s", "message": {"role": "user", "content": "By hook"}}
    (transcript := tmp_path / "s.jsonl").write_text(json.dumps(line) + "\n")
    stop = json.dumps({"hook_event_name": "Stop", "session_id": "s", "transcript_path": str(transcript)})
    arguments = [serving.__file__, "mcp", *where]
    command = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))

    def elsewhere(*arguments, stdin=""):
        line = [sys.executable, serving.__file__, *arguments, *where]
        return subprocess.run(line, input=stdin, capture_output=True, text=True, check=True).stderr

    async def write_until_the_others_are_done(pool):
        notes = []
        async with Client(stdio_client(command)) as client:
            others = [
                pool.submit(elsewhere, "hook", "--wait", "120", "--linger", "0", stdin=stop),
                pool.submit(elsewhere, "remember", "By command"),
            ]
            while not all(other.done() for other in others):
                notes.append(f"I love tea number {len(notes)}")
                upkeep = pool.submit(host.dream)
                assert not (await client.call_tool("remember", {"text": notes[-1]})).is_error
                assert not upkeep.result().failures
                await anyio.sleep(0.2)
        assert [other.result() for other in others] == ["", ""]
        return notes

    with ThreadPoolExecutor() as pool:
        notes = anyio.run(write_until_the_others_are_done, pool)
    assert {*notes, "By hook", "By command"} <= set(texts(host.view("mei", project="*").list(limit=10_000)))
    assert host.check() == []
