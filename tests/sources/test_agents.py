import json
from datetime import UTC, datetime

import apsw
import pytest
from sources.histories import (
    CURSOR_ID,
    HERMES_ID,
    REPLY,
    SAID,
    T,
    claude_line,
    codex_event,
    codex_item,
    codex_line,
    cursor_line,
    hermes_rows,
    histories,
    kept,
    keys,
    reasons,
    texts,
    write,
    write_database,
    write_zip,
)

from tactful.sources.files import list_files
from tactful.sources.records import Gateway, Person, Reason

END = "--- END OF CONTEXT SUMMARY — respond to the message below, not the summary above ---"


def hermes(tmp_path, *rows, sessions=({"id": "s", "source": "cli"},)):
    return write_database(tmp_path / "state.db", sessions=sessions, messages=hermes_rows(*rows))


@pytest.mark.parametrize(
    ("content", "typed"),
    [
        ('\0json:[{"type": "text", "text": "Look"}, {"type": "image_url"}]', ["Look"]),
        ("[CONTEXT SUMMARY]: they moved", []),
        (f"[CONTEXT COMPACTION — REFERENCE ONLY] they moved\n{END}\nAnd now?", ["And now?"]),
        (
            "[PRIOR CONTEXT — for reference only; not a new message]\nEarlier\n"
            "[END OF PRIOR CONTEXT — COMPACTION SUMMARY BELOW]\n[CONTEXT SUMMARY]: they moved",
            ["Earlier"],
        ),
        ("[Recent messages]\nBo: hi\n\n[New message]\nHello", ["Hello"]),
        ('[SYSTEM: The user has invoked the "plan" skill.]\nBody', []),
        (
            '[IMPORTANT: The user has invoked the "plan" skill.]\nBody\nThe user has provided the following '
            "instruction alongside the skill invocation: Plan it\n\n[Runtime note: x]",
            ["Plan it"],
        ),
        ('[Replying to: "see [1] first"]\n\nAgreed', ["Agreed"]),
        ("Hello\n\n<memory-context>Ana likes tea</memory-context>", ["Hello"]),
        ("[urgent] call Bo", ["[urgent] call Bo"]),
    ],
)
def test_hermes_keeps_only_the_typed_part_of_a_row(tmp_path, content, typed):
    assert texts(hermes(tmp_path, ("s", "user", content))) == typed


def test_hermes_keeps_compacted_history_once_and_drops_undone_rows(tmp_path):
    path = hermes(
        tmp_path,
        ("s", "user", "yes", {"active": 0, "compacted": 1}),
        ("s", "user", "oops", {"active": 0, "compacted": 0}),
        ("s", "tool", "output"),
        ("s", "user", "scaffold", {"display_kind": "hidden"}),
        ("s", "user", "yes", {"timestamp": T}),
        ("s", "user", "yes"),
    )
    assert texts(path) == ["yes", "yes"]
    assert reasons(path) == {Reason.WITHDRAWN: 1, Reason.TOOL: 1, Reason.INJECTED: 1, Reason.COPY: 1}


def test_hermes_keeps_continuations_and_branches_but_not_sub_agents_or_machines(tmp_path):
    sessions = [
        {"id": "first", "source": "cli", "end_reason": "compression"},
        {"id": "continued", "source": "cli", "parent_session_id": "first"},
        {"id": "branch", "parent_session_id": "continued", "model_config": '{"_branched_from": "x"}'},
        {"id": "helper", "source": "cli", "parent_session_id": "continued", "end_reason": "compression"},
        {"id": "helper continued", "source": "cli", "parent_session_id": "helper"},
        {"id": "delegate", "parent_session_id": "first", "model_config": '{"_delegate_from": "first"}'},
        {"id": "job", "source": "cron"},
    ]
    path = hermes(tmp_path, *((row["id"], "user", row["id"]) for row in sessions), sessions=sessions)
    assert texts(path) == ["first", "continued", "branch"]


def test_hermes_gateway_messages_say_whose_they_are(tmp_path):
    sessions = [
        {"id": "dm", "source": "telegram", "user_id": "42", "chat_type": "dm"},
        {"id": "group", "source": "discord", "user_id": "1", "chat_id": "9", "chat_type": "group"},
    ]
    direct, group = kept(
        hermes(tmp_path, ("dm", "user", "Hi"), ("group", "user", "[Bo] Hi"), sessions=sessions)
    )
    assert (direct.conversation.gateway, direct.speaker) == (
        Gateway("telegram", "42", None, "dm"),
        Person("42"),
    )
    assert (group.conversation.is_group, group.speaker.name, group.text) == (True, "Bo", "Hi")


def test_a_hermes_session_has_the_same_keys_in_all_three_stores(tmp_path):
    sessions = [{"id": HERMES_ID, "source": "telegram", "user_id": "42"}]
    rows = [(HERMES_ID, "user", SAID), (HERMES_ID, "assistant", REPLY)]
    stored = kept(hermes(tmp_path, *rows, sessions=sessions))
    log = write(tmp_path / f"sessions/{HERMES_ID}.jsonl", histories(SAID, REPLY)["hermes.jsonl"])
    write(tmp_path / "sessions/session_1.json", histories(SAID, REPLY)["hermes.json"])
    assert keys(tmp_path) == [message.key for message in stored] * 3
    assert kept(tmp_path)[:2] == stored
    assert kept(log)[0].speaker == Person("42")
    assert kept(log)[0].alias == kept(log.rename(tmp_path / "renamed"))[0].alias is not None


def test_a_live_database_is_read_with_its_log_and_one_at_rest_is_left_untouched(tmp_path):
    path = hermes(tmp_path / "home", ("s", "user", SAID))
    agent = apsw.Connection(str(path))
    agent.pragma("journal_mode", "wal")
    before = list_files(path.parent)
    agent.execute("INSERT INTO messages VALUES (9, 's', 'user', 'Only in the log', 1790000009)")
    agent.execute("BEGIN; INSERT INTO messages VALUES (10, 's', 'user', 'Not committed', 1790000010)")
    assert texts(path.parent) == [SAID, "Only in the log"]
    assert [file.path for file in before] == [path]
    assert list_files(path.parent)[0].fingerprint != before[0].fingerprint
    agent.close()
    at_rest = path.read_bytes()
    assert texts(path) == texts(write_zip(tmp_path / "home.zip", path.parent)) == [SAID, "Only in the log"]
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], at_rest)


def test_a_hermes_memory_file_with_one_entry_is_a_note_about_the_user(tmp_path):
    (note,) = kept(write(tmp_path / "memories/USER.md", "Lives in Porto.\nSee § 4.\n"))
    assert (note.text, note.metadata) == ("Lives in Porto.\nSee § 4.", {"about": "user"})


def test_claude_code_keeps_only_dialogue(tmp_path):
    reminder = "<system-reminder>Be brief</system-reminder>"
    queued = {"type": "queued_command", "prompt": "And the cat"}
    lines = [
        claude_line("1", "user", [{"type": "text", "text": reminder}, {"type": "text", "text": SAID}]),
        claude_line("2", "assistant", [{"type": "thinking", "thinking": "Hm"}]),
        claude_line("3", "user", [{"type": "tool_result", "content": "ok"}]),
        claude_line("4", "user", "<command-name>/clear</command-name>"),
        claude_line("5", "user", "Skill body", isMeta=True),
        claude_line("6", "user", "Search", isSidechain=True),
        claude_line("7", "user", "So far", isCompactSummary=True),
        claude_line("8", "assistant", "Overloaded", isApiErrorMessage=True),
        claude_line("9", "user", "Run", turnOrigin="sdk"),
        {"type": "attachment", "uuid": "10", "sessionId": "s1", "attachment": queued},
        {"type": "custom-title", "sessionId": "s1", "customTitle": "Move"},
        {"type": "ai-title", "sessionId": "s1", "aiTitle": "Relocation"},
    ]
    first, second = kept(write(tmp_path / "s.jsonl", lines))
    assert (first.text, second.text) == (SAID, "And the cat")
    assert (first.conversation.title, first.conversation.workspace) == ("Move", "/flat")


def test_claude_code_names_the_sender_of_a_channel_message(tmp_path):
    text = '<channel source="telegram" user="bo" user_id="5">\nHello\n</channel>'
    line = claude_line("1", "user", text, isMeta=True, origin={"kind": "channel"})
    (message,) = kept(write(tmp_path / "s.jsonl", [line]))
    assert (message.text, message.speaker) == ("Hello", Person("5", "bo"))
    assert message.conversation.gateway.platform == "telegram"


def test_a_resumed_claude_code_session_repeats_the_keys_of_the_lines_it_copies(tmp_path):
    first = write(tmp_path / "a.jsonl", [claude_line("1", "user", SAID)])
    assert keys(first) == keys(write(tmp_path / "b.jsonl", [claude_line("1", "user", SAID, sessionId="s2")]))


def rollout(path, *lines, **header):
    return write(path, [codex_line("session_meta", **{"id": "t1"} | header), *lines])


def test_codex_reads_each_era_of_rollout(tmp_path):
    def completed(kind, part, text):
        return codex_line(
            "event_msg", type="item_completed", item={"type": kind, "content": [{"type": part, "text": text}]}
        )

    request = f"# Context from my IDE setup:\n## Open tabs:\n## My request for Codex:\n{SAID}"
    items = [
        codex_item("user", "<environment_context>"),
        codex_item("user", request),
        codex_item("assistant", REPLY),
    ]
    events = [completed("UserMessage", "text", SAID), completed("AgentMessage", "Text", REPLY)]
    bare = [{"id": "t1", "timestamp": "2025-05-01T08:00:00Z", "instructions": None}, {"record_type": "state"}]
    eras = [
        write(tmp_path / "bare.jsonl", [*bare, *(line["payload"] for line in items)]),
        rollout(tmp_path / "items.jsonl", codex_item("developer", "Rules"), *items),
        rollout(tmp_path / "events.jsonl", codex_item("user", "<unheard_of>"), *items, *events),
    ]
    assert [texts(path) for path in eras] == [[SAID, REPLY]] * 3
    assert keys(eras[0]) == keys(eras[1]) == keys(eras[2])


def test_codex_drops_rolled_back_turns_and_sub_agents(tmp_path):
    turns = [codex_event("user", "One"), codex_event("user", "Two"), codex_event("assistant", "Done")]
    undo = codex_line("event_msg", type="thread_rolled_back", num_turns=1)
    assert texts(rollout(tmp_path / "a.jsonl", *turns, undo, codex_event("user", "Three"))) == [
        "One",
        "Three",
    ]
    assert texts(rollout(tmp_path / "b.jsonl", *turns, source={"subagent": "review"})) == []


def test_a_codex_fork_shares_keys_only_for_the_turns_it_copies(tmp_path):
    def thread(name, question, **header):
        turns = [codex_event("user", SAID), codex_event("user", question), codex_event("assistant", "Yes")]
        return keys(rollout(tmp_path / f"{name}.jsonl", *turns, id=name, **header))

    parent, fork = thread("t1", "Tea?"), thread("t2", "Coffee?", forked_from_id="t1")
    assert set(parent) & set(fork) == {parent[0]}


def test_cursor_transcripts_keep_the_query_with_its_stated_time(tmp_path):
    stamp = "<timestamp>Monday, Sep 21, 2026, 7:43 PM (UTC+5:30)</timestamp>"
    lines = [
        cursor_line("user", "<user_info>Linux</user_info>"),
        cursor_line("user", f"{stamp}<rules>Be brief</rules>\n<user_query>\n{SAID}\n</user_query>"),
        cursor_line("assistant", f"{REPLY}\n\n[REDACTED]"),
        cursor_line("user", "<user_query>Briefly inform the user about the task result</user_query>"),
    ]
    folder = tmp_path / "flat/agent-transcripts" / CURSOR_ID
    write(folder / f"{CURSOR_ID}.jsonl", lines)
    write(folder / "subagents/other.jsonl", [cursor_line("user", "Search")])
    at = datetime(2026, 9, 21, 14, 13, tzinfo=UTC)
    assert [(m.text, m.at, m.conversation.workspace) for m in kept(tmp_path)] == [
        (SAID, at, "flat"),
        (REPLY, at, "flat"),
    ]


def test_a_cursor_conversation_has_the_same_keys_in_every_store(tmp_path):
    query = f"<user_query>\n{SAID}\n</user_query>"
    headers = [{"bubbleId": name} for name in ("z", "tool", "a")]
    entries = {
        f"composerData:{CURSOR_ID}": {"name": "Move", "fullConversationHeadersOnly": headers},
        f"bubbleId:{CURSOR_ID}:a": {"type": 2, "text": REPLY},
        f"bubbleId:{CURSOR_ID}:edited-away": {"type": 1, "text": "I moved to Braga."},
        f"bubbleId:{CURSOR_ID}:tool": {"type": 2, "toolFormerData": {"name": "ls"}},
        f"bubbleId:{CURSOR_ID}:z": {"type": 1, "text": SAID},
    }
    blobs = [
        {"role": "system", "content": "Rules"},
        {"role": "user", "content": query},
        {"role": "assistant", "content": REPLY},
    ]
    work = "[Thinking] Hm\n[Tool call] ls\n  path: .\n[Tool result] ls"
    text = f"user:\n{query}\n\nassistant:\n{work}\n\n{REPLY}\n"
    stores = [
        write_database(
            tmp_path / "ide", cursorDiskKV=[{"key": k, "value": json.dumps(v)} for k, v in entries.items()]
        ),
        write_database(
            tmp_path / "cli",
            meta=[{"key": "0", "value": json.dumps({"agentId": CURSOR_ID}).encode().hex()}],
            blobs=[
                {"id": "x", "data": data} for data in (b"\n\xff", *(json.dumps(b).encode() for b in blobs))
            ],
        ),
        write(tmp_path / f"{CURSOR_ID}.jsonl", [cursor_line("user", query), cursor_line("assistant", REPLY)]),
        write(tmp_path / f"{CURSOR_ID}.txt", text),
    ]
    assert [texts(store) for store in stores] == [[SAID, REPLY]] * 4
    assert len(set(keys(tmp_path))) == 2
    assert kept(stores[2])[0].alias == kept(stores[2].rename(tmp_path / "renamed"))[0].alias is not None


def test_cursor_reads_the_older_chat_panel(tmp_path):
    tabs = [{"tabId": "t", "bubbles": [{"type": "user", "text": SAID}, {"type": "ai", "rawText": REPLY}]}]
    row = {"key": "workbench.panel.aichat.view.aichat.chatdata", "value": json.dumps({"tabs": tabs})}
    assert texts(write_database(tmp_path / "state.vscdb", ItemTable=[row])) == [SAID, REPLY]


def test_a_tag_in_a_file_attached_in_cursor_does_not_start_the_query(tmp_path):
    attached = '<rules>Be brief</rules>\n<attached_files>\nTAG = "<user_query>"\n</attached_files>'
    line = cursor_line("user", f"{attached}\n<user_query>\n{SAID}\n</user_query>")
    assert texts(write(tmp_path / "a.jsonl", [line])) == [SAID]
