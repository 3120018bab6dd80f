"""Saves stores and exports as release 0.1.0 writes them, with its default encoder. The content is invented.

With a checkout of that release: PYTHONPATH=OLD/src:OLD/tests python tests/storage/save_release.py
"""

import gzip
import io
import json
import subprocess
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from databases import postgres_server
from pydantic_core import to_jsonable_python
from sources import histories
from support import reply, say

import tactful

SAVED = Path(__file__).with_name("formats") / "0.1.0"
KEY = "sample passphrase"
SCHEMA = "saved_schema"
GROUP = "telegram:41"
VIEWS = [("ana", None), ("ben", None), ("mei", None), ("ida", None), ("ana", "team"), ("ben", "team")]
FIELDS = (
    *("id", "text", "kind", "title", "key", "tags", "metadata", "owner", "room", "scope", "sensitivity"),
    *("grants", "speaker", "display_name", "role", "origin", "session", "agent", "scene", "at", "version"),
)

_START = datetime(2026, 3, 2, 9, tzinfo=UTC)
_SESSIONS = {
    "/projects/orchard": (
        (
            "Why does the invoice total round down?",
            "The tax is cast to an integer. I switched it to Decimal.",
        ),
        ("部署脚本为什么总是超时？", "健康检查等待的是旧端口，我已经改成 8443。"),
    ),
    "/projects/lighthouse": (
        ("The websocket drops after a minute.", "The proxy closes idle sockets. I added a heartbeat."),
        ("把日志改成按天切分。", "已改为每天零点切分，保留十四天。"),
    ),
}


def written(view):
    """The turns and notes that a view lists, as JSON. What is learned from them may be worded anew."""
    kept = (one for one in view.list(limit=1000) if one.kind == "turn" or one.origin == "remember")
    return to_jsonable_python({one.id: {name: getattr(one, name) for name in FIELDS} for one in kept})


def _learned(view, word):
    return next(one for one in view.list(limit=1000) if one.origin == "rules" and word in one.text)


def _talk(store):
    ana, mei, team = store.view("ana"), store.view("mei"), store.view("ana", "team")
    store.set_room("team", members=["ana", "ben"])
    said = [
        (ana, "I work at Globex."),
        (ana, "I'm vegetarian."),
        (ana, "I live in Porto."),
        (ana, "My violin lesson went badly, the bow kept slipping."),
        (mei, "我住在成都。"),
        (mei, "我对花生过敏。"),
        (mei, "周末带孩子去动物园看了熊猫。"),
        (team, "The launch moved to March."),
        (store.view("ben", "team"), "Keep this between us: the budget is nearly gone."),
    ]
    for days, (view, text) in enumerate(said):
        at = _START + timedelta(days=days)
        say(view, text, at=at, session=f"day {days}")
        reply(view, "Noted." if text.isascii() else "好的，记下了。", at=at, session=f"day {days}")
    ana.share(ana.remember("The spare key is with Dana.", title="Flat", tags=["home"]).id, "ben")
    ana.remember("my wifi password is hunter2!x9", key="wifi")
    ana.update(ana.remember("The dentist is on Elm Street.").id, text="The dentist is on Oak Street.")
    ana.remember("The quarterly report is due on the first Monday of April.")
    ana.remember("The quarterly report is due on the first Monday of April!")
    assert store.dream().merged
    ana.update(_learned(ana, "Globex").id, text="ana works at Initech")
    mei.update(_learned(mei, "成都").id, text="mei住在重庆")
    ana.forget(_learned(ana, "vegetarian").id)
    mei.forget(_learned(mei, "花生").id)
    ana.forget(say(ana, "I lost my passport in Lisbon."))


def write_group(folder):
    """A Telegram group, whose export names only those who spoke."""
    ben = {"from": "Ben", "from_id": "user8"}
    messages = [
        histories.telegram_message(1, "Who brings the tent on Saturday?"),
        histories.telegram_message(2, "我带帐篷和炉子。", **ben),
    ]
    chat = {"id": 41, "name": "Hikers", "type": "private_group", "messages": messages}
    return histories.write(folder / "group" / "result.json", chat)


def _import(store, folder):
    assert store.import_history(write_group(folder), "ana", me=["Ana"], as_rooms=True).rooms[0].id == GROUP
    for n, (cwd, (claude, codex)) in enumerate(_SESSIONS.items()):
        claude, codex = (claude, codex) if n == 0 else (codex, claude)
        roles = ("user", "assistant")
        lines = [
            histories.claude_line(f"u{n}{role}", role, text, cwd=cwd, sessionId=f"s{n}")
            for role, text in zip(roles, claude, strict=True)
        ]
        histories.write(folder / "coding" / f"claude-{n}.jsonl", lines)
        lines = [histories.codex_line("session_meta", id=f"t{n}", cwd=cwd)]
        lines += map(histories.codex_event, roles, codex)
        histories.write(folder / "coding" / f"codex-{n}.jsonl", lines)
    assert store.import_history(folder / "coding", "ana").turns == 8


def _export(store, **options):
    store.export(file := io.BytesIO(), **options)
    return file.getvalue()


def _one_person():
    """Ida's export from another space, where she shared a room with Joe."""
    with tactful.open(":memory:", background=False) as store:
        store.set_room("choir", members=["ida", "joe"])
        say(store.view("ida", "choir"), "Rehearsal starts at seven.")
        say(store.view("joe", "choir"), "I will bring the scores.")
        say(store.view("ida"), "My biopsy result comes on Friday.")
        return _export(store, person="ida")


def _save(name, data):
    (SAVED / f"{name}.gz").write_bytes(gzip.compress(data, mtime=0))


def main():
    SAVED.mkdir(exist_ok=True)
    _save("person.jsonl", person := _one_person())
    shown = {}
    with tempfile.TemporaryDirectory() as temporary, postgres_server(durable=False) as server:
        folder = Path(temporary)
        server.run(f"CREATE SCHEMA {SCHEMA}")
        places = {
            "plain": (folder / "plain.db", None),
            "encrypted": (folder / "encrypted.db", KEY),
            "postgres": (f"{server.url}?options=-csearch_path%3D{SCHEMA}", None),
        }
        for name, (location, key) in places.items():
            with tactful.open(location, key=key, background=False, timezone="UTC") as store:
                _talk(store)
                _import(store, folder)
                store.restore(io.BytesIO(person))
                store.dream()
                if name != "postgres":
                    _save(f"{name}.jsonl", _export(store))
                shown[name] = {f"{who} in {room}": written(store.view(who, room)) for who, room in VIEWS}
            if name != "postgres":
                _save(f"{name}.db", location.read_bytes())
        options = ["--inserts", "--no-owner", f"--schema={SCHEMA}", server.url]
        dump = subprocess.run(["pg_dump", *options], capture_output=True, check=True).stdout
        # Without the commands that only psql knows.
        _save("postgres.sql", b"\n".join(line for line in dump.split(b"\n") if not line.startswith(b"\\")))
    _save("shown.json", json.dumps(shown).encode())


if __name__ == "__main__":
    main()
