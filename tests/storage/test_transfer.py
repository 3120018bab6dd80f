import json
import re
import subprocess
import sys
import threading
from io import BytesIO
from pathlib import Path

import pytest
from storage import sample, workers
from support import embed, say, texts

import tactful
from tactful.storage import migrations, tables


@pytest.fixture
def furnished(open_store, tmp_path):
    store = open_store(admins=["root"])
    sample.furnish(store, tmp_path)
    return store


def exported(store, **options):
    store.export(file := BytesIO(), **options)
    return file.getvalue()


def test_every_table_and_sealed_column_is_accounted_for(furnished):
    listed = [*tables.SHARED, *tables.AS_RECORDS, *tables.AS_ROWS, *tables.TRANSIENT]
    database = furnished._engine.space.database
    with database.read() as connection:
        assert sorted(listed) == sorted(database.tables(connection))
        for table, columns in tables.columns().items():
            assert list(columns) == [row[1] for row in connection.run(f"PRAGMA table_info({table})")]
    schema = "".join(file.read_text() for file in Path(migrations.__file__).with_name("schema").glob("*.sql"))
    marked = {
        (table, column)
        for table, body in re.findall(r"CREATE TABLE (\w+) (.*?)\n\)", schema, re.DOTALL)
        for column in re.findall(r"(\w+) \{BYTES\}.*-- sealed", body)
    }
    assert marked == {(table, column) for table, seal in tables.SEALED.items() for column in seal.names}
    filled = sample.rows(furnished, [*tables.AS_RECORDS, *tables.AS_ROWS])
    assert [name for name, rows in filled.items() if not rows] == [], "sample.furnish must fill every table"


def test_a_space_survives_a_trip_to_postgres_and_back(furnished, open_store, postgres_url, tmp_path):
    there = open_store(postgres_url, space="there", key="on the way")
    back = open_store(tmp_path / "back.db", space="back")
    there.restore(BytesIO(exported(furnished)))
    moved = there.export(path := tmp_path / "export.jsonl")
    assert back.restore(path) == moved and path.stat().st_mode & 0o777 == 0o600

    def essentials(store):
        found = sample.rows(
            store, ["homes", "ties", "memories", "sources", "revisions", *tables.AS_ROWS[:-1]]
        )
        found["ties"] = [tie | {"changed": 0} for tie in found["ties"]]
        for row in found["memories"]:
            row["details"] = json.loads(row["details"])
        return {name: sorted(rows, key=lambda row: repr(row.get("id", row))) for name, rows in found.items()}

    assert essentials(back) == essentials(furnished)
    assert furnished.audit(limit=1000) == back.audit(limit=1000)[3:]
    assert sample.appearance(back) == sample.appearance(there) == sample.appearance(furnished)
    assert back.check() == there.check() == []


def test_what_was_forgotten_stays_forgotten_after_a_restore(furnished, open_store, tmp_path):
    alice = furnished.view("alice")
    alice.forget(alice.recall("An imported remark", method="keyword")[0].id)
    copy = open_store(space="copy")
    copy.restore(BytesIO(exported(furnished)))
    before = copy.view("alice").stats().total
    copy.connect_source(tmp_path / "chat.json", "alice")
    copy.sync_sources()
    copy.dream()
    say(copy.view("alice", "team"), "The launch moved to March.", "bob", request_id="launch", session="s1")
    with pytest.raises(tactful.NotFound):
        copy.view("alice").remember("soon forgotten", request_id="forgotten")
    assert copy.view("alice").stats().total == before


def test_a_persons_export_holds_only_what_is_theirs(furnished, open_store, location):
    data = exported(furnished, person="alice")
    lines = [json.loads(line) for line in data.splitlines()]
    theirs = [m for m in furnished.view("alice").list(limit=100) if m.owner in ("alice", "alice-phone")]
    assert {line["id"] for line in lines if line["type"] == "memory"} == {memory.id for memory in theirs}
    assert not re.search(rb"hash_key|carol|dave|locker|March|rival|Noted", data)

    other = open_store(location, space="other")
    say(other.view("zoe"), "I was here first.")
    other.restore(BytesIO(data))
    assert {m.id: m.text for m in other.view("alice").list(limit=100)} == {m.id: m.text for m in theirs}
    assert texts(other.view("zoe").list()) == ["I was here first."]
    assert [memory.title for memory in other.view("bob").list()] == ["Plan"]
    with pytest.raises(tactful.NotFound):
        exported(furnished, person="Alice")


def test_a_restore_refuses_to_mix_with_what_is_there(furnished, open_store):
    other = open_store(space="other")
    other.set_room("team", members=["mallory"])
    before = sample.rows(other)
    for store, person in ((other, None), (other, "alice"), (furnished, None), (furnished, "alice")):
        with pytest.raises(tactful.Conflict, match="new space"):
            store.restore(BytesIO(exported(furnished, person=person)))
    assert sample.rows(other) == before and other.view("mallory").list() == []


def test_a_damaged_export_is_refused_whole(furnished, open_store):
    good, target = exported(furnished), open_store(space="target")
    lines = good.splitlines(keepends=True)
    at = next(n for n, line in enumerate(lines) if b'"type":"memory"' in line and b"Porto" in line)
    damaged = {
        "is empty": b"",
        "cut short": b"".join(lines[:-1]),
        "lines before its end": b"".join(lines[:-2] + lines[-1:]),
        "out of place": good + good,
        "Line 1 is not UTF-8": good.decode().encode("utf-16"),
        "Line 1 is not as": b'{"role": "user", "content": "a chat"}\n',
        "twice": b"".join([*lines[: at + 1], *lines[at:-2], lines[-1]]),
        "sensitivity": good.replace(b'"sensitivity":"private"', b'"sensitivity":"hushed"'),
        "ahead of their home": re.sub(rb'"clock":\d+', b'"clock":1', good),
        "format 9": good.replace(b'"format":2', b'"format":9'),
        "cannot be read": good.replace(b'"details":{"', b'"details":{"due":%d,"' % 2**70),
        "details that cannot": good.replace(b'"details":{"', b'"details":{"fact":{"words":1},"'),
        "cannot hold rows": good.replace(b'"table":"tails"', b'"table":"spaces"'),
    }
    for reason, data in damaged.items():
        with pytest.raises(tactful.InvalidInput, match=reason):
            target.restore(BytesIO(data))
        assert not any(sample.rows(target).values())
    resaved = b"\xef\xbb\xbf" + good.replace(b"\n", b"\r\n\r\n")
    assert target.restore(BytesIO(resaved)).memories == good.count(b'"type":"memory"')


def test_a_restore_with_another_embedder_embeds_again(furnished, open_store):
    copy = open_store(space="copy", embedder=lambda texts: embed(texts)[:, :48])
    copy.restore(BytesIO(exported(furnished)))
    hits = copy.view("alice").recall("Bob's locker is number 12.", method="semantic")
    assert "locker" in hits[0].text and not hits.partial


def test_a_file_is_replaced_only_on_request_and_a_store_in_use_never(furnished, tmp_path):
    (path := tmp_path / "out").write_text("precious")
    for write in (furnished.export, furnished.backup):
        for target, options in ((path, {}), (tmp_path / "memory.db", {"overwrite": True})):
            with pytest.raises(tactful.Conflict):
                write(target, **options)
        with pytest.raises(tactful.InvalidInput):
            write(tmp_path / "no such folder" / "out")
    assert path.read_text() == "precious"
    furnished.export(path, overwrite=True)
    assert path.read_text().startswith('{"type":"tactful"') and not list(tmp_path.glob(".tactful*"))


def test_a_backup_taken_while_others_write_is_whole_and_stays_encrypted(open_store, location, tmp_path):
    store, stop, acknowledged = open_store(location, key="correct horse"), threading.Event(), []
    say(open_store(location, space="second").view("bob"), "another tenant")

    def write_once():
        turns = [{"role": "user", "content": f"zqsecretx {n}"} for n in range(workers.BATCH)]
        acknowledged.extend(store.view("alice").observe(turns).ids)

    def write():
        while not stop.is_set():
            write_once()

    write_once()
    (writer := threading.Thread(target=write)).start()
    try:
        before = set(acknowledged)
        path = store.backup(tmp_path / "backup.db")
    finally:
        stop.set()
        writer.join()
    assert b"zqsecretx" not in path.read_bytes() and path.stat().st_mode & 0o777 == 0o600
    copy = open_store(path, key="correct horse")
    ids = {memory.id for memory in workers.every_memory(copy.view("alice"))}
    assert before <= ids and len(ids) % workers.BATCH == 0 and copy.check() == []
    assert texts(open_store(path, space="second").view("bob").list()) == ["another tenant"]


def test_export_pipes_into_restore_within_one_file(furnished, open_store, tmp_path):
    command, db = [sys.executable, "-m", "tactful"], ["--db", tmp_path / "memory.db"]
    with subprocess.Popen([*command, "export", *db], stdout=subprocess.PIPE) as source:
        subprocess.run([*command, "restore", "-", *db, "--space", "copy"], stdin=source.stdout, check=True)
    assert sample.appearance(open_store(space="copy")) == sample.appearance(furnished)
