from datetime import UTC, datetime

import pytest
from sources.histories import (
    REPLY,
    SAID,
    T,
    chatgpt_chat,
    chatgpt_message,
    claude_ai_message,
    kept,
    keys,
    reasons,
    slack_message,
    telegram_message,
    texts,
    write,
    write_zip,
)

from tactful.sources.records import Person, Reason


def test_chatgpt_keeps_the_dialogue_of_the_visible_thread(tmp_path):
    cited = 'Try \ue200entity\ue202["city","Porto"]\ue201. \ue200cite\ue202turn0\ue201【1†source】'
    chat = chatgpt_chat(
        chatgpt_message("user", "", content={"content_type": "user_editable_context"}),
        chatgpt_message("user", "Hidden", metadata={"is_visually_hidden_from_conversation": True}),
        chatgpt_message("user", SAID),
        chatgpt_message("assistant", "Lives in Porto", recipient="bio"),
        chatgpt_message("assistant", cited, create_time=None),
    )
    chat["mapping"]["other"] = {"parent": "n3", "message": chatgpt_message("assistant", "First try")}
    path = write(tmp_path / "c.json", {"conversations": [chat]})
    assert [(m.text, m.at.timestamp()) for m in kept(path)] == [(SAID, T), ("Try Porto.", T)]
    assert reasons(path) == {Reason.INJECTED: 2, Reason.TOOL: 1, Reason.WITHDRAWN: 1}


def test_chatgpt_respects_do_not_remember(tmp_path):
    path = write(tmp_path / "c.json", [chatgpt_chat(chatgpt_message("user", SAID), is_do_not_remember=True)])
    assert (texts(path), reasons(path)) == ([], {Reason.DO_NOT_REMEMBER: 1})


def test_chatgpt_loses_nothing_to_a_missing_current_node_or_a_cut_thread(tmp_path):
    messages = [chatgpt_message("user", SAID), chatgpt_message("assistant", REPLY)]
    cut = chatgpt_chat(*messages)
    cut["mapping"]["n2"]["parent"] = "gone"
    assert (
        texts(write(tmp_path / "c.json", [chatgpt_chat(*messages, current_node=None), cut]))
        == [SAID, REPLY] * 2
    )


def test_claude_ai_keeps_the_newest_branch_without_reasoning_or_uploads(tmp_path):
    root = "00000000-0000-4000-8000-000000000000"
    blocks = [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": REPLY}]
    messages = [
        claude_ai_message(
            "1", "human", SAID, parent_message_uuid=root, attachments=[{"extracted_content": "Lease"}]
        ),
        claude_ai_message("2", "assistant", "First try", parent_message_uuid="1"),
        claude_ai_message("3", "assistant", f"Hm {REPLY}", parent_message_uuid="1", content=blocks),
        claude_ai_message("4", "assistant", "<antThinking>Hm</antThinking> Bye", parent_message_uuid="3"),
    ]
    assert texts(write(tmp_path / "c.json", [{"uuid": "c", "chat_messages": messages}])) == [
        SAID,
        REPLY,
        "Bye",
    ]


def test_telegram_reads_a_whole_account_with_the_keys_of_a_single_chat(tmp_path):
    group = {
        "messages": [
            {"id": 1, "type": "service", "action": "create_group", "text": ""},
            telegram_message(2, ["I moved to ", {"type": "bold", "text": "Porto"}], from_id=7),
            telegram_message(3, "Bo's words", forwarded_from="Bo"),
            telegram_message(4, "A deleted account's words", forwarded_from=None),
        ],
        "name": "Move",
        "type": "private_supergroup",
        "id": 100,
    }
    bot = {"type": "bot_chat", "id": 9, "messages": [telegram_message(2, REPLY, from_id="user9")]}
    chats = {"chats": {"list": [{"id": 5, "messages": []}, group]}, "left_chats": {"list": [bot]}}
    account = write(tmp_path / "result.json", {"personal_information": {"user_id": 7}} | chats)
    mine, reply = kept(account)
    assert (mine.text, mine.speaker) == ("I moved to Porto", Person("user7", "Ana", is_owner=True))
    assert (mine.conversation.title, mine.conversation.is_group, reply.role) == ("Move", True, "assistant")
    assert reasons(account) == {Reason.NOTICE: 1, Reason.FORWARDED: 2}
    assert keys(write(tmp_path / "one.json", group)) == [mine.key]


def test_slack_resolves_people_channels_and_markup(tmp_path):
    export = tmp_path / "export"
    write(
        export / "users.json", [{"id": "U1", "name": "ana"}, {"id": "U2", "profile": {"display_name": "Bo"}}]
    )
    write(export / "channels.json", [{"id": "C1", "name": "profiles", "members": ["U1", "U2"]}])
    write(export / "dms.json", [{"id": "D1", "members": ["U1", "U2"]}])
    day = [
        slack_message(1, "<@U2> see <#C1> &amp; <https://x.example/?a&amp;copy=1|this> <!here> &lt;3"),
        slack_message(2, "joined", subtype="channel_join"),
        slack_message(3, "Build passed", bot_id="B1"),
        slack_message(4, "", attachments=[{"is_share": True, "text": "Bo's words"}]),
    ]
    write(export / "profiles/2026-09-21.json", day)
    write(export / "D1/2026-09-21.json", [slack_message(1, SAID)])
    direct, channel = kept(write_zip(tmp_path / "export.zip", export))
    assert channel.text == "@Bo see #profiles & this (https://x.example/?a&copy=1) @here <3"
    assert channel.conversation.members == (Person("U1", "ana"), Person("U2", "Bo"))
    assert (channel.conversation.is_group, direct.conversation.is_group) == (True, False)
    assert kept(write(tmp_path / "away/from/home.json", day))[0].alias == channel.alias


PAIR = [{"role": "system", "content": "Rules"}, {"role": "user", "content": [{"type": "text", "text": SAID}]}]


@pytest.mark.parametrize("name", ["m.json", "m.jsonl"])
@pytest.mark.parametrize("content", [PAIR, [PAIR], [{"messages": PAIR}], [{"conversation": PAIR}]])
def test_openai_messages_come_bare_in_lists_or_wrapped(tmp_path, name, content):
    assert texts(write(tmp_path / name, content)) == [SAID]


def test_the_same_words_in_two_openai_conversations_keep_distinct_keys(tmp_path):
    def chat(question):
        return {"messages": [{"role": "user", "content": question}, {"role": "assistant", "content": "Yes"}]}

    write(tmp_path / "a.jsonl", [chat("Tea?"), chat("Tea?")])
    write(tmp_path / "b.json", chat("Coffee?"))
    assert len(set(keys(tmp_path))) == 6


def test_an_openai_time_that_could_be_misread_is_reported(tmp_path):
    messages = [{"role": "user", "content": at, "timestamp": at} for at in ("2026/01/02", "01/02/2026")]
    path = write(tmp_path / "m.json", messages)
    assert (texts(path), reasons(path)) == (["2026/01/02"], {Reason.BROKEN: 1})


def test_mem0_memories_keep_their_time_and_metadata(tmp_path):
    memory = {"id": "m", "memory": SAID, "user_id": "ana", "metadata": {"weight": 0.5}}
    (note,) = kept(write(tmp_path / "m.json", [memory | {"created_at": "2026-09-21T07:00:00-07:00"}]))
    assert (note.at, note.metadata) == (
        datetime(2026, 9, 21, 14, tzinfo=UTC),
        {"weight": 0.5, "user_id": "ana"},
    )
    assert type(note.metadata["weight"]) is float
