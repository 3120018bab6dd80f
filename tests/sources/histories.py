"""Small invented histories, one for each format, and the means to write and read them."""

import json
import zipfile
from collections import Counter

import apsw

from tactful.sources.detect import read
from tactful.sources.records import Message, Note, Skip

T = 1790000000  # 2026-09-21 14:13:20 UTC
SAID = "I moved to Porto. 我搬到波尔图了。"
REPLY = "Noted."
CURSOR_ID = "0a1b2c3d-0000-4000-8000-00000000000a"
HERMES_ID = "20260921_141320_ab12cd"


def write(path, content):
    """Bytes and text as they are; anything else as JSON Lines or indented JSON, by the name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, str | bytes):
        content = as_lines(content) if path.suffix == ".jsonl" else json.dumps(content, indent=1)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def as_lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


def write_database(path, **tables):
    path.parent.mkdir(parents=True, exist_ok=True)
    connection = apsw.Connection(str(path))
    connection.pragma("synchronous", "off")
    for table, rows in tables.items():
        columns = list(dict.fromkeys(column for row in rows for column in row))
        connection.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
        values = [[row.get(column) for column in columns] for row in rows]
        connection.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})", values)
    connection.close()
    return path


def write_zip(path, folder):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in folder.rglob("*"):
            archive.write(file, file.relative_to(folder))
    return path


def kept(path, **options):
    records = read(path, **{"timezone": "UTC"} | options)
    return [record for record in records if isinstance(record, Message | Note)]


def texts(path, **options):
    return [record.text for record in kept(path, **options)]


def keys(path, **options):
    return [record.key for record in kept(path, **options)]


def skips(path, **options):
    return [record for record in read(path, **options) if isinstance(record, Skip)]


def reasons(path):
    return Counter(skip.reason for skip in skips(path))


def claude_line(uuid, role, content, **fields):
    message = {"role": role, "content": content}
    line = {"type": role, "uuid": uuid, "parentUuid": None, "sessionId": "s1", "cwd": "/flat"}
    return line | {"timestamp": "2026-09-21T14:13:20Z", "message": message} | fields


def codex_line(wrapper, **payload):
    return {"timestamp": "2026-09-21T14:13:20Z", "type": wrapper, "payload": payload}


def codex_item(role, text):
    return codex_line(
        "response_item", type="message", role=role, content=[{"type": "input_text", "text": text}]
    )


def codex_event(role, text):
    return codex_line("event_msg", type="user_message" if role == "user" else "agent_message", message=text)


def cursor_line(role, text):
    return {"role": role, "message": {"content": [{"type": "text", "text": text}]}}


def chatgpt_message(role, text, **fields):
    content = {"content_type": "text", "parts": [text]}
    return {"author": {"role": role}, "recipient": "all", "create_time": T, "content": content} | fields


def chatgpt_chat(*messages, **fields):
    mapping = {"n0": {"parent": None, "message": None}}
    for number, message in enumerate(messages, 1):
        mapping[f"n{number}"] = {"parent": f"n{number - 1}", "message": message}
    return {"id": "c1", "title": "Move", "current_node": f"n{len(messages)}", "mapping": mapping} | fields


def claude_ai_message(uuid, sender, text, **fields):
    return {"uuid": uuid, "sender": sender, "created_at": "2026-09-21T14:13:20Z", "text": text} | fields


def telegram_message(number, text, **fields):
    sender = {"from": "Ana", "from_id": "user7"}
    return {"id": number, "type": "message", "date_unixtime": str(T), "text": text} | sender | fields


def slack_message(number, text, **fields):
    return {"type": "message", "user": "U1", "ts": f"{T}.{number:06}", "text": text} | fields


def hermes_rows(*rows):
    """Each row is (session, role, content) and perhaps more columns."""
    return [
        {"id": n, "session_id": session, "role": role, "content": content, "timestamp": T + n} | dict(*more)
        for n, (session, role, content, *more) in enumerate(rows)
    ]


def histories(*words):
    """Each text format's file name and content, where two sides take turns to say `words`."""
    turns = [(n, ("user", "assistant")[n % 2], text) for n, text in enumerate(words)]
    plain = [{"role": role, "content": text} for _, role, text in turns]
    stamped = [message | {"timestamp": f"2026-09-21T14:13:20.{n:03}"} for n, message in enumerate(plain)]
    claude_ai = [claude_ai_message(f"m{n}", role.replace("user", "human"), text) for n, role, text in turns]
    return {
        "claude-code.jsonl": [claude_line(f"u{n}", role, text) for n, role, text in turns],
        "codex.jsonl": [
            codex_line("session_meta", id="t1", cwd="/flat"),
            *(line(role, text) for _, role, text in turns for line in (codex_item, codex_event)),
        ],
        "cursor.jsonl": [cursor_line(role, text) for _, role, text in turns],
        "hermes.jsonl": [
            {"role": "session_meta", "platform": "cli", "timestamp": "2026-09-21T14:13:19"},
            *stamped,
        ],
        "hermes.json": {"session_id": HERMES_ID, "session_start": "2026-09-21T14:13:20", "messages": plain},
        "hermes.md": "\n§\n".join(words),
        "chatgpt.json": [chatgpt_chat(*(chatgpt_message(role, text) for _, role, text in turns))],
        "claude-ai.json": [{"uuid": "c1", "name": "Move", "chat_messages": claude_ai}],
        "telegram.json": {"id": 7, "messages": [telegram_message(n + 1, text) for n, _, text in turns]},
        "slack.json": [slack_message(n, text) for n, _, text in turns],
        "whatsapp.txt": "".join(f"21/09/2026, 14:13 - Ana: {text}\n" for text in words),
        "openai.json": plain,
        "openai.jsonl": [{"messages": plain}],
        "mem0.json": {"results": [{"id": f"m{n}", "memory": text} for n, _, text in turns]},
    }


NAMES = list(histories())
