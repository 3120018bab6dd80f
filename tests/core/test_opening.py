"""Opening a store: files, settings and embedders."""

import sqlite3
import stat
from contextlib import closing

import pytest
from scripted_openai import ScriptedOpenAI
from support import embed, reply, say, texts

import tactful
from tactful.engine import vectors


def test_the_default_encoder_recalls_by_meaning_across_languages():
    with tactful.open(":memory:") as store:
        alice = store.view("alice")
        alice.remember_many(
            [{"text": text} for text in ("我对花生过敏", "The train leaves at six", "My cat is called Miso")]
        )
        assert alice.recall("Which food makes me ill?")[0].text == "我对花生过敏"
        assert alice.recall("火车几点开？", method="semantic")[0].text == "The train leaves at six"


def test_store_files_are_readable_by_their_owner_only(open_store, tmp_path):
    say(open_store(tmp_path / "new" / "memory.db").view("alice"), "Hello")
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "new").iterdir()}
    assert modes == dict.fromkeys(["memory.db", "memory.db-wal", "memory.db-shm"], 0o600)


def test_a_file_that_is_not_a_store_is_refused_and_left_alone(open_store, tmp_path):
    notes, other = tmp_path / "notes.txt", tmp_path / "other.db"
    notes.write_text("Not a database. " * 100)
    with closing(sqlite3.connect(other)) as database:
        database.execute("CREATE TABLE songs (title)")
    before = notes.read_bytes(), other.read_bytes()
    for path in (notes, other, tmp_path):
        with pytest.raises(tactful.InvalidInput, match=path.name):
            open_store(path)
    assert (notes.read_bytes(), other.read_bytes()) == before


def test_a_newer_format_is_refused(open_store, tmp_path):
    open_store().close()
    with closing(sqlite3.connect(tmp_path / "memory.db")) as database, database:
        database.execute("UPDATE tactful SET format = 99")
    with pytest.raises(tactful.InvalidInput, match="format 99"):
        open_store()


def test_a_closed_store_says_so(store):
    alice = store.view("alice")
    store.close()
    with pytest.raises(tactful.Unavailable, match="closed"):
        alice.list()


def test_arguments_outrank_variables_which_outrank_the_file(open_store, tmp_path, monkeypatch):
    (tmp_path / "tactful.toml").write_bytes(
        b'\xef\xbb\xbfmax_grants = 1\r\nspace = "file"\r\nmode = "lite"\r\n'
    )
    monkeypatch.setenv("TACTFUL_CONFIG", str(tmp_path / "tactful.toml"))
    monkeypatch.setenv("TACTFUL_SPACE", "variable")
    monkeypatch.setenv("TACTFUL_MODE", "pro")
    monkeypatch.setenv("TACTFUL_ADMINS", "root, ops")
    found = open_store(mode="ultra").settings
    assert (found.max_grants, found.space, found.mode, found.admins) == (
        1,
        "variable",
        "ultra",
        ["root", "ops"],
    )


def test_an_unknown_setting_is_refused(open_store, monkeypatch):
    with pytest.raises(tactful.InvalidInput, match="alow_sharing"):
        open_store(alow_sharing=False)
    with pytest.raises(tactful.InvalidInput, match="wizard"):
        open_store(roles={"alice": "wizard"})
    monkeypatch.setenv("TACTFUL_KYE", "passphrase")
    with pytest.raises(tactful.InvalidInput, match="TACTFUL_KYE"):
        open_store()


@pytest.mark.parametrize(
    "other", ["sentence-transformers/all-MiniLM-L6-v2", lambda texts: embed(texts)[:, :32]]
)
def test_another_embedder_is_refused_with_both_names_and_the_remedy(open_store, other):
    say(open_store().view("alice"), "Hello")
    with pytest.raises(tactful.Conflict, match=r"function \(64 .*(MiniLM|32).*tactful reembed"):
        open_store(embedder=other)


def test_when_the_embedder_fails_text_is_stored_found_by_keyword_and_embedded_later(open_store):
    working = False
    store = open_store(embedder=lambda texts: embed(texts) if working else 1 / 0)
    alice = store.view("alice")
    assert alice.observe([{"role": "user", "content": "The vault is in Bergen"}]).partial
    hits = alice.recall("Bergen")
    assert (texts(hits), hits.partial) == (["The vault is in Bergen"], True)
    with pytest.raises(tactful.Unavailable):
        alice.recall("Bergen", method="semantic")
    working = True
    assert vectors.backfill(store._engine) == 1
    hits = alice.recall("The vault is in Bergen")
    assert (hits.partial, round(hits[0].similarity, 2)) == (False, 1)


def test_no_secret_is_sent_to_an_endpoint(open_store):
    with ScriptedOpenAI() as server:
        alice = open_store(embedder=server.url, embedder_model="small").view("alice")
        say(alice, "My password is hunter2!")
        answer = reply(alice, "hunter2 is weak")
        alice.update(answer, text="hunter2 is very weak")
        alice.remember("The train leaves at six")
        hits = alice.recall("Is it true that my password is hunter2!")
        sent = repr(server.requests)
    assert ("train" in sent, "hunter2" in sent) == (True, False)
    assert ("My password is hunter2!" in texts(hits), hits.partial) == (True, False)


def test_a_working_folders_file_cannot_send_your_own_store_to_an_endpoint(open_store, tmp_path, monkeypatch):
    (tmp_path / "tactful.toml").write_text('llm_url = "http://127.0.0.1:9/v1"\nllm_model = "any"\n')
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TACTFUL_CONFIG")
    with pytest.raises(tactful.InvalidInput, match="TACTFUL_CONFIG"):
        open_store(None)
    assert open_store().settings.llm_model == "any"
