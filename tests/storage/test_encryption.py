import signal

import pytest
from storage import sample, workers
from support import embed, run, run_json, say, texts

import tactful
from tactful.maintenance import rekey
from tactful.storage import keys, tables

REVEALING = [
    b"launch",
    b"Porto",
    b"porto",
    b"wording",
    b"hunter2",
    b"nested",
    b"chat.json".hex().encode(),
    "乌龙".encode(),
]


@pytest.fixture
def quick_keys(monkeypatch):
    """Stretching a key is slow on purpose, and these tests do it dozens of times."""
    monkeypatch.setattr(keys, "_STRETCH_KB", 8)


def stored_bytes(store, location):
    if store.health().database == "sqlite":
        return sample.file_bytes(location)
    found = sample.rows(store, [name for name in tables.columns() if name != "tactful"])
    values = [value for rows in found.values() for row in rows for value in row.values()]
    return b"".join(value if isinstance(value, bytes) else str(value).encode() for value in values)


def readable(store, location):
    stored = stored_bytes(store, location)
    return [word for word in REVEALING if word in stored]


def refusal(open_store, *args, **settings):
    with pytest.raises(tactful.InvalidInput) as caught:
        open_store(*args, **settings)
    return caught.value.code


@pytest.mark.usefixtures("quick_keys")
def test_an_encrypted_store_reveals_nothing_and_every_search_works(open_store, location, tmp_path):
    store = open_store(location, key="correct horse", admins=["root"])
    sample.furnish(store, tmp_path)
    assert readable(store, location) == []
    alice = open_store(location, key="correct horse").view("alice")
    for method in ("hybrid", "keyword", "semantic", "graph"):
        assert "Porto" in alice.recall("live in Porto", method=method)[0].text
    assert [memory.title for memory in alice.list(tags=["work"])] == ["Plan"]
    assert refusal(open_store, location) == "key_required"
    assert refusal(open_store, location, key="wrong horse") == "wrong_key"


@pytest.mark.usefixtures("quick_keys")
def test_encrypting_rotating_and_decrypting_change_nothing_that_is_shown(open_store, location, tmp_path):
    store = open_store(location, admins=["root"])
    sample.furnish(store, tmp_path)
    shown, plain = sample.appearance(store), sample.rows(store, ["memories"])["memories"]
    assert len(readable(store, location)) == len(REVEALING)
    assert refusal(open_store, location, key="first") == "not_encrypted"

    assert not rekey(location, new_key="first").pending
    first = open_store(location, key="first")
    stored = stored_bytes(first, location)
    assert readable(first, location) == []
    assert not any(row[column] in stored for row in plain for column in ("vector", "analysis") if row[column])
    assert sample.appearance(first) == shown

    before = {row["text"] for row in sample.rows(first, ["memories"])["memories"]}
    rekey(location, key="first", new_key="second")
    second = open_store(location, key="second")
    stored = stored_bytes(second, location)
    assert not any(text in stored for text in before)
    assert refusal(open_store, location, key="first") == "wrong_key"

    rekey(location, key="second", decrypt=True)
    assert sample.appearance(store) == shown and store.check() == []
    assert len(store.sources()) == 1


@pytest.mark.usefixtures("quick_keys")
def test_an_open_handle_never_writes_plaintext_or_under_a_retired_key(open_store, location):
    keyless = open_store(location).view("alice")
    say(keyless, "one")
    keyless.list()
    rekey(location, new_key="first")
    for attempt in (lambda: say(keyless, "plain"), keyless.list):
        with pytest.raises(tactful.InvalidInput, match="is encrypted"):
            attempt()
    keyed = open_store(location, key="first").view("alice")
    rekey(location, key="first")
    say(keyed, "two")
    rekey(location, key="first", new_key="second")
    with pytest.raises(tactful.InvalidInput, match="Wrong key"):
        say(keyed, "retired")
    store = open_store(location, key="second")
    assert sorted(texts(store.view("alice").list())) == ["one", "two"] and store.check() == []


@pytest.mark.usefixtures("quick_keys")
def test_an_interrupted_change_of_key_loses_nothing_and_can_be_repeated(open_store, location):
    for space in ("a", "b"):
        say(open_store(location, space=space).view("alice"), f"in {space}")
    child = workers.processes.Process(target=workers.die_while_rekeying, args=(location, None, "new"))
    child.start()
    child.join()
    assert child.exitcode == -signal.SIGKILL
    assert texts(open_store(location, space="a").view("alice").list()) == ["in a"]
    assert rekey(location, new_key="new", space="a").spaces == ["a"]
    assert rekey(location, new_key="new").spaces == ["a", "b"]
    assert texts(open_store(location, space="b", key="new").view("alice").list()) == ["in b"]


@pytest.mark.usefixtures("quick_keys")
def test_a_value_moved_to_another_row_is_refused(open_store):
    store = open_store(key="correct horse")
    store.view("alice").remember("hers")
    his = store.view("bob").remember("his").id
    with store._engine.space.write() as tx:
        tx.db.run("UPDATE memories SET text = (SELECT text FROM memories WHERE id <> ?)", [int(his, 16)])
    with pytest.raises(tactful.Unavailable, match="tampered"):
        store.view("bob").get(his)
    assert store.check() == ["1 encrypted values are damaged"]


@pytest.mark.usefixtures("quick_keys")
def test_a_key_file_is_read_and_a_missing_one_is_never_a_passphrase(open_store, tmp_path, monkeypatch):
    open_store()  # An empty space may still be given a key.
    for bad in ("", "  ", tmp_path / "absent", str(tmp_path / "absent"), "absent.key", tmp_path):
        assert refusal(open_store, key=bad) == "bad_key"
    (file := tmp_path / "secret").write_bytes("pass phrase é\r\n".encode())
    say(open_store(key=file).view("alice"), "hello")
    monkeypatch.setenv("TACTFUL_KEY", str(file))
    assert texts(open_store().view("alice").list()) == ["hello"]
    assert texts(open_store(key="pass phrase e\u0301").view("alice").list()) == ["hello"]


def test_the_key_command_makes_a_private_key_file_and_encrypts(tmp_path):
    path, file = tmp_path / "memory.db", tmp_path / "store.key"
    with tactful.open(path, embedder=embed, background=False) as store:
        say(store.view("alice"), "the launch")
    assert run_json("key", "--db", path, "--generate", file) == {"spaces": ["default"], "pending": False}
    assert file.stat().st_mode & 0o777 == 0o600 and b"launch" not in sample.file_bytes(path)
    made = file.read_text()
    assert "--new-key-file" in run("key", "--db", path, "--generate", file, code=2).stderr
    assert file.read_text() == made
    with tactful.open(path, embedder=embed, key=file) as store:
        assert texts(store.view("alice").list()) == ["the launch"]
