"""A small store with something in every table, and ways to look at all of it.

To save the present format for the tests, run: PYTHONPATH=tests python -m storage.sample
"""

import dataclasses
import gzip
import json
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

from pydantic_core import to_jsonable_python
from support import embed, say

import tactful
from tactful.storage import migrations, tables

FORMATS = Path(__file__).with_name("formats")
VIEWS = [
    *((person, None) for person in ("alice", "alice-phone", "bob", "carol", "dave", "erin", "nobody")),
    *(("alice", "team"), ("carol", "team"), ("erin", "lobby"), ("bob", "square"), ("bob", "board")),
]
NOW = datetime(2026, 6, 1, tzinfo=UTC)


def furnish(store, folder):
    """Needs the admin "root"."""
    alice, bob = store.view("alice"), store.view("bob")
    store.set_room("team", members=["alice", "bob", "dave"], name="Launch team")
    store.set_room("square", members=["bob"], access="open")
    store.set_room("board", members=["alice", "bob"], access="confidential")
    team = store.view("alice", "team")
    say(team, "The launch moved to March.", "bob", request_id="launch", session="s1")
    say(team, "The budget is tight.", "alice", sensitivity="private")
    team.observe([{"role": "assistant", "content": "Noted, the budget.", "id": 3}])
    store.join("team", "carol")
    store.leave("team", "dave")
    say(team, "Welcome to the launch team.", "bob", agent="planner")
    say(store.view("bob", "square"), "The market opens on Sunday.")
    say(store.view("bob", "board"), "We are buying a rival.")
    say(store.view("erin", "lobby"), "Is anyone here for the launch?")
    at = datetime(2025, 3, 13, 9, tzinfo=timezone(timedelta(hours=8)))
    say(
        alice,
        "I live in Porto. 我喜欢喝乌龙茶。",
        at=at,
        metadata={"big": 2**62, "nested": {"a": [1.5, None]}},
    )
    note = alice.remember("first wording", title="Plan", tags=["work"], ttl=timedelta(days=36_500))
    alice.update(note.id, text="second wording \x00 \u2028 of the launch plan")
    alice.share(note.id, "bob", "write")
    alice.link(note.id, alice.remember("my password is hunter2!x9", key="password").id)
    alice.forget(alice.remember("soon forgotten", request_id="forgotten").id)
    bob.share(bob.remember("Bob's locker is number 12.").id, "alice")
    store.view("root").remember("The office closes at six.", scope="global")
    store.link_accounts("alice", "alice-phone")
    say(store.view("alice-phone"), "Sent from my phone about the launch.")
    store.create_token("alice")
    (folder / "chat.json").write_text(json.dumps([{"role": "user", "name": "Al", "content": "Imported."}]))
    store.connect_source(folder / "chat.json", "alice", me=["Al"])
    store.sync_sources()
    (folder / "once.json").write_text(json.dumps([{"role": "user", "content": "Imported once."}]))
    store.import_history(folder / "once.json", "alice")
    store.dream()
    alice.link_code()


def appearance(store, *, ranked=True):
    """All that the views and the host are shown, as JSON."""
    shown = {"rooms": store.rooms()}
    for person, room in VIEWS:
        view = store.view(person, room)
        found = sorted(view.list(limit=1000), key=lambda memory: memory.id)
        shown[f"{person} in {room}"] = {
            "memories": [dataclasses.replace(m, access_count=0, last_accessed_at=None) for m in found],
            "history": [view.history(m.id) for m in found if m.owner == person and room is None],
            "links": [[link for link in view.links(m.id) if not link.automatic] for m in found],
            "hits": ranked and [hit.id for hit in view.recall("the launch plan", now=NOW)],
        }
    return to_jsonable_python(shown)


def rows(store, names=None):
    """The space's rows as they are stored, by table."""
    names = names or [name for name in tables.columns() if name not in (*tables.SHARED, "audit")]
    with store._engine.space.read() as (tx, _):
        return {name: sorted(tables.rows(tx.db, tx.space, name), key=repr) for name in names}


def file_bytes(path):
    """Read by another process, since closing a file here would drop this one's locks on it."""
    code = "import sys; [sys.stdout.buffer.write(open(name, 'rb').read()) for name in sys.argv[1:]]"
    files = Path(path).parent.glob(Path(path).name + "*")
    return subprocess.run([sys.executable, "-IS", "-c", code, *files], capture_output=True, check=True).stdout


def save_format():
    FORMATS.mkdir(exist_ok=True)
    name = FORMATS / str(migrations.current_format())
    with tempfile.TemporaryDirectory() as folder:
        path, settings = (
            Path(folder) / "memory.db",
            {"embedder": embed, "background": False, "admins": ["root"]},
        )
        shown = {}
        for space, key in (("plain", None), ("encrypted", "sample passphrase")):
            with tactful.open(path, space=space, key=key, **settings) as store:
                furnish(store, Path(folder))
                shown[space] = appearance(store, ranked=False)
        name.with_suffix(".db.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))
        name.with_suffix(".json.gz").write_bytes(gzip.compress(json.dumps(shown).encode(), mtime=0))


if __name__ == "__main__":
    save_format()
