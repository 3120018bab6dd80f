import io
import os
import signal
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from sources.histories import NAMES, REPLY, SAID, T, claude_line, cursor_line, histories, slack_message, write
from support import reply, say, texts

import tactful
from tactful.inputs import MAX_TEXT_BYTES
from tactful.sources import importer


def saved(folder, name, *words):
    return write(folder / name, histories(*words or (SAID, REPLY))[name])


def stored(store, person="alice", **filters):
    return sorted(store.view(person).list(limit=10_000, **filters), key=lambda one: (one.at, one.text))


def whatsapp(path, *lines):
    return write(path, "".join(f"21/09/2026, 14:{n:02} - {line}\n" for n, line in enumerate(lines)))


@pytest.mark.parametrize("name", NAMES)
def test_each_format_is_stored_privately_and_only_once(store, tmp_path, name):
    folder = saved(tmp_path / "export", name).parent
    report = store.import_history(folder, "alice")
    assert (report.turns + report.notes, report.formats) == (2, [name.partition(".")[0]])
    assert store.view("alice").recall("Porto")[0].text == SAID
    assert not store.view("bob").recall("Porto") and not store.view("alice", "team").recall("Porto")
    with zipfile.ZipFile(tmp_path / "renamed.zip", "w") as archive:
        archive.write(folder / name, name)
    again = store.import_history(tmp_path / "renamed.zip", "alice")
    assert (again.turns + again.notes, again.known, len(stored(store))) == (0, 2, 2)


def test_a_turn_keeps_its_time_source_workspace_and_title(store, tmp_path):
    lines = [claude_line("u1", "user", SAID), {"type": "title", "sessionId": "s1", "customTitle": "Move"}]
    store.import_history(write(tmp_path / "a.jsonl", lines), "alice")
    (turn,) = stored(store)
    assert (turn.at, turn.speaker, turn.origin) == (datetime.fromtimestamp(T, UTC), "alice", "claude-code")
    assert (turn.session, turn.metadata) == ("claude-code:s1", {"title": "Move", "workspace": "/flat"})
    assert "Porto" in store.view("alice").context("Where did I move to? Porto?")


def test_a_message_with_no_time_takes_its_files(store, tmp_path):
    os.utime(path := saved(tmp_path, "openai.json"), (T, T))
    store.import_history(path, "alice")
    assert {turn.at for turn in stored(store)} == {datetime.fromtimestamp(T, UTC)}


def test_nothing_forgotten_or_erased_comes_back(open_store, location, tmp_path):
    store = open_store(location)
    store.import_history(saved(tmp_path, "claude-code.jsonl"), "alice")
    store.view("alice").forget(store.view("alice").recall("Porto")[0].id)
    grown = saved(tmp_path, "claude-code.jsonl", SAID, REPLY, "Lisbon next")
    assert store.import_history(grown, "alice").turns == 1
    assert texts(stored(store)) == ["Lisbon next"]
    store.erase("alice")
    assert (store.import_history(grown, "alice").known, stored(store)) == (3, [])
    theirs = store.import_history(grown, "bob")
    assert (theirs.turns, theirs.known) == (3, 0)


def test_two_imports_at_once_store_each_message_once(open_store, location, tmp_path, monkeypatch):
    monkeypatch.setattr(importer, "_BATCH_RECORDS", 10)
    path = saved(tmp_path, "claude-code.jsonl", *(f"Line {n}" for n in range(100)))
    stores = [open_store(location) for _ in range(3)]
    with ThreadPoolExecutor() as pool:
        reports = list(pool.map(lambda store: store.import_history(path, "alice"), stores))
    assert sum(report.turns for report in reports) == len(stored(stores[0])) == 100


KILLED_BETWEEN_TURNS_AND_KEYS = """
import os, signal
from tactful import cli
from tactful.sources import importer
from tactful.storage import imports

importer._BATCH_RECORDS = 10
saves = iter([imports.save, imports.save, lambda *_: os.kill(os.getpid(), signal.SIGKILL)])
imports.save = lambda *args: next(saves)(*args)
cli.main()
"""


def test_an_import_resumes_after_a_kill(open_store, tmp_path):
    lines = [f"Line {n:02}" for n in range(50)]
    path = saved(tmp_path, "openai.json", *lines)
    command = ["import", path, "--db", tmp_path / "memory.db", "--as", "alice"]
    killed = subprocess.run([sys.executable, "-c", KILLED_BETWEEN_TURNS_AND_KEYS, *command])
    assert killed.returncode == -signal.SIGKILL
    store = open_store()
    report = store.import_history(path, "alice")
    assert (report.known, report.turns, texts(stored(store))) == (20, 30, lines)
    assert store.view("alice").recall("Line 07", method="semantic")[0].text == "Line 07"
    assert store.check() == []


def test_a_dry_run_counts_what_the_real_one_stores(store, tmp_path, monkeypatch):
    monkeypatch.setattr(importer, "_BATCH_RECORDS", 3)
    for folder in "abc":
        whatsapp(tmp_path / "in" / folder / "chat.txt", "Ana: Hi", "Bo: Yo", "Cy: Hey", "Ana: Bye")
    preview = store.import_history(tmp_path / "in", "alice", dry_run=True, as_rooms=True)
    assert (preview.turns, preview.known, stored(store), len(store.rooms())) == (4, 8, [], 1)
    real = store.import_history(tmp_path / "in", "alice", as_rooms=True)
    assert vars_of(real) == vars_of(preview)


def vars_of(report):
    return report.turns, report.known, report.conversations, report.rooms, report.speakers


def test_keyword_search_works_before_the_vectors_are_in(store, tmp_path):
    found, stages = [], []

    def watch(progress):
        stages.append((progress.stage, progress.done == progress.total))
        if (progress.stage, progress.done) == ("embedding", 0):
            found.extend(store.view("alice").recall("Porto", method="keyword"))

    store.import_history(saved(tmp_path, "chatgpt.json"), "alice", progress=watch)
    assert found[0].text == SAID
    assert stages == [(stage, done) for stage in ("storing", "embedding") for done in (False, True)]


def test_a_failing_embedder_loses_nothing(open_store, tmp_path):
    def broken(texts):
        raise OSError

    store = open_store(embedder=broken)
    assert store.import_history(saved(tmp_path, "chatgpt.json"), "alice").partial
    assert store.view("alice").recall("Porto")[0].text == SAID


def test_only_the_importers_own_words_go_without_a_label(store, tmp_path):
    path = whatsapp(tmp_path / "chat.txt", "Ally: I like tea", "alice: I like gin", "Bo\x07b: I like rum")
    with pytest.raises(tactful.InvalidInput, match="'Ally', 'alice', 'Bo b'"):
        store.import_history(path, "alice", me=["Alice"])
    assert store.import_history(path, "alice", me=["Ally"]).speakers == {"alice": 1, "Bo b": 1}
    mine, namesake, odd = (turn.speaker for turn in stored(store))
    assert (mine, odd) == ("alice", "Bo b") and namesake.startswith("whatsapp:")


def test_the_same_words_sent_to_two_chats_stay_two(store, tmp_path):
    for name in ("Bo", "Cy"):
        whatsapp(tmp_path / f"in/WhatsApp Chat with {name}.txt", "Ana: Merry", f"{name}: Hi", "Ana: Bye")
    report = store.import_history(tmp_path / "in", "alice")
    assert (report.turns, report.conversations) == (6, 2)


def test_a_context_block_is_not_stored(store, tmp_path):
    store.view("bob").remember("The launch is in March.")
    block = store.view("bob").context("launch")
    report = store.import_history(saved(tmp_path, "openai.json", f"{block}\nWhen?", block), "alice")
    assert (texts(stored(store)), report.skipped) == (["When?"], {"prompt or injected context": 1})


def test_a_message_over_the_limit_is_stored_in_parts_that_share_its_secrecy(store, tmp_path):
    text = "my password is hunter2-9x!\n" + "😀" * (MAX_TEXT_BYTES // 4)
    chat = {"id": "c\n" + "x" * 300, "title": "t" * 10**5, "messages": [{"role": "user", "content": text}]}
    assert store.import_history(write(tmp_path / "a.json", chat), "alice", embed=False).turns == 1
    parts = stored(store)
    assert [part.sensitivity for part in parts] == ["secret", "secret"]
    assert "".join(texts(parts)) == text
    assert stored(store, session=parts[0].session) == parts


def test_a_note_keeps_the_metadata_that_fits(store, tmp_path):
    memory = {"id": "m1", "memory": SAID, "user_id": "ana", "metadata": {"blob": "x" * 10**5}}
    store.import_history(write(tmp_path / "a.json", [memory]), "alice")
    assert stored(store)[0].metadata == {"user_id": "ana"}


def test_notes_stay_private_whatever_the_default_scope(open_store, tmp_path):
    store = open_store(default_scope="global", admins=["alice"])
    store.import_history(saved(tmp_path, "mem0.json"), "alice")
    assert (len(stored(store)), stored(store, "bob")) == (2, [])


def test_a_note_that_leaves_its_hermes_file_is_archived_until_it_returns(store, tmp_path):
    def rewrite(*notes):
        report = store.import_history(write(tmp_path / "USER.md", "\n§\n".join(notes)), "alice")
        return report.retired, sorted(texts(stored(store)))

    assert rewrite("Lives in Porto", "Likes tea") == (0, ["Likes tea", "Lives in Porto"])
    assert rewrite("Lives in Oslo", "Likes tea") == (1, ["Likes tea", "Lives in Oslo"])
    assert rewrite() == (2, [])
    assert rewrite("Lives in Porto") == (0, ["Lives in Porto"])
    assert sorted(texts(stored(store, archived=True))) == ["Likes tea", "Lives in Oslo"]


def test_an_import_does_not_come_between_a_live_secret_and_its_reply(store, tmp_path):
    alice = store.view("alice")
    say(alice, "my password is hunter2-9x!", session="live")
    store.import_history(saved(tmp_path, "chatgpt.json"), "alice")
    assert alice.get(reply(alice, "Saved it.")).sensitivity == "secret"
    assert {turn.sensitivity for turn in stored(store, session="chatgpt:c1")} == {"private"}


def test_what_cannot_be_read_is_reported_and_the_rest_is_stored(store, tmp_path):
    write(tmp_path / "in/notes.bin", "nothing we know")
    write(tmp_path / "in/chat.txt", "01/02/26, 10:00 - Ana: Hi\n")
    with pytest.raises(tactful.InvalidInput, match="--date-order"):
        store.import_history(tmp_path / "in", "alice")
    lines = histories(SAID, REPLY)["hermes.jsonl"]
    lines[2]["timestamp"] = "last Monday"
    write(tmp_path / "in/log.jsonl", lines)
    report = store.import_history(tmp_path / "in", "alice")
    assert [one.place.rpartition(os.sep)[2] for one in report.problems] == ["log.jsonl, line 3", "chat.txt"]
    assert (report.turns, report.skipped["file in no known format"]) == (1, 1)


def test_an_empty_export_and_a_session_with_an_unreadable_start_do_not_pass_silently(store, tmp_path):
    with pytest.raises(tactful.InvalidInput, match="is empty"):
        store.import_history(write(tmp_path / "conversations.json", ""), "alice")
    session = histories(SAID)["hermes.json"] | {"session_start": "01/02/2026"}
    report = store.import_history(write(tmp_path / "session.json", session), "alice")
    assert (report.turns, "ISO 8601" in report.problems[0].detail) == (0, True)


def test_an_upload_keeps_its_name_and_shows_no_folder(store):
    chat = io.BytesIO(b"21/09/2026, 14:13 - Ana: Hi\n31/09/2026, 14:13 - Ana: No such day\n")
    report = store.import_upload(chat, "../WhatsApp Chat with Ana.txt", "alice", timezone="UTC")
    assert report.problems[0].place == "WhatsApp Chat with Ana.txt, line 2"
    assert stored(store)[0].metadata == {"title": "Ana"}
    with pytest.raises(tactful.InvalidInput, match=r"^a\.txt: It is in no known format"):
        store.import_upload(io.BytesIO(b"Hello"), "a.txt", "alice")


@pytest.mark.parametrize("path", ["", "a\0b", "missing", "~nobody-at-all/x", 7])
def test_a_path_that_names_nothing_is_refused(store, path):
    for call in (store.import_history, store.connect_source):
        with pytest.raises(tactful.InvalidInput):
            call(path, "alice")


def test_a_guest_may_not_import(open_store, tmp_path):
    store = open_store(roles={"gus": "guest"})
    with pytest.raises(tactful.Forbidden):
        store.import_history(write(tmp_path / "a.json", [slack_message(1, SAID)]), "gus")


def test_cursor_chats_that_open_alike_are_both_kept(store, tmp_path):
    for nth, result in enumerate(["All pass.", "Two fail."]):
        said = [
            ("user", "run the tests"),
            ("assistant", "Running."),
            ("assistant", result),
            ("user", "commit"),
        ]
        name = f"in/{nth}2345678-1234-1234-1234-123456789012.jsonl"
        write(tmp_path / name, [cursor_line(*one) for one in said])
    assert store.import_history(tmp_path / "in", "alice").turns == 8


@pytest.mark.parametrize(("person", "me"), [("ana", []), ("alice", ["ana"])])
def test_other_users_in_a_mem0_file_do_not_become_the_importer(store, tmp_path, person, me):
    said = {"ana": "I live in Porto", "bob": "I work at Acme"}
    found = [{"id": user, "memory": text, "user_id": user} for user, text in said.items()]
    store.import_history(write(tmp_path / "m.json", {"results": found}), person, me=me)
    store.dream()
    assert texts(store.view(person).profile().facts) == [said["ana"]]
    assert [(one.title, one.text) for one in stored(store, person, kinds=["knowledge"])] == [
        ("bob", said["bob"])
    ]


def test_a_path_that_no_file_can_have_is_bad_input(store):
    with pytest.raises(tactful.InvalidInput, match="source"):
        store.sync_sources(source="\ud800")
