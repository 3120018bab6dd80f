"""What has been erased, or has expired, stays out of later imports."""

import io
import time
from datetime import UTC, datetime, timedelta

import pytest
from sources.histories import chatgpt_chat, chatgpt_message, claude_line, telegram_message, write
from sources.test_rooms import TRIP, everything, group


@pytest.mark.parametrize("unlinked_first", [False, True])
def test_a_formerly_linked_account_does_not_bring_words_back(open_store, location, tmp_path, unlinked_first):
    store = open_store(location, audit_retention=timedelta(microseconds=1))
    said = [chatgpt_message("user", "My diagnosis came"), chatgpt_message("assistant", "I am sorry")]
    path = write(tmp_path / "conversations.json", [chatgpt_chat(*said)])
    store.import_history(path, "ana")
    store.link_accounts("ana", "ana at work")
    store.link_accounts("ana at work", "ana's phone")
    if unlinked_first:
        store.unlink_account("ana's phone")
    store.erase("ana at work")
    store.audit()
    report = store.import_history(path, "ana's phone")
    assert (report.turns, report.skipped) == (0, {"erased or forgotten before": 2})
    assert store.import_history(path, "ben").turns == 2


@pytest.mark.parametrize("second_as_rooms", [False, True])
@pytest.mark.parametrize("first_as_rooms", [False, True])
@pytest.mark.parametrize("who", ["the importer", "another speaker"])
def test_another_members_copy_comes_in_without_the_erased(
    store, tmp_path, who, first_as_rooms, second_as_rooms
):
    store.import_history(group(tmp_path / "a.json", *TRIP), "alice", me=["Ana"], as_rooms=first_as_rooms)
    person, user, words = (
        ("alice", 1, TRIP[0][2]) if who == "the importer" else ("telegram:user2", 2, TRIP[1][2])
    )
    store.erase(person)
    longer = group(tmp_path / "b.json", *TRIP, (user, "Gone", "Never imported"), (3, "Sam", "See you"))
    store.import_history(longer, "bob", me=["user3"], as_rooms=second_as_rooms)
    heard = everything(store.view("bob"))
    assert "See you" in heard and not {words, "Never imported"} & set(heard)


def test_a_speaker_without_an_id_stays_out_of_a_copy_that_starts_later(store, open_store, tmp_path):
    said = [("Cy", "Hello"), ("Ana", "I am moving out"), ("Ben", "Good luck"), ("Di", "Bye")]
    lines = [f"21/09/2026, 14:1{n} - {name}: {text}\n" for n, (name, text) in enumerate(said)]
    store.import_history(write(tmp_path / "a/WhatsApp Chat with Flat.txt", "".join(lines)), "ana", me=["Ana"])
    store.erase("ana")
    store.export(moved := io.BytesIO())
    (store := open_store(":memory:")).restore(io.BytesIO(moved.getvalue()))
    store.import_history(write(tmp_path / "b/WhatsApp Chat with Home.txt", "".join(lines[1:])), "ben")
    assert everything(store.view("ben")) == ["Bye", "Good luck"]


def test_replies_to_the_erased_stay_out_and_what_they_say_later_comes_in(store, tmp_path):
    store.erase("claude-code:telegram:7")
    relayed = '<channel source="telegram" chat_id="1" user_id="7">I owe 900</channel>'
    lines = [
        claude_line("u1", "user", relayed, origin={"kind": "channel"}),
        claude_line("u2", "assistant", "900 is a lot"),
        claude_line("u3", "user", "Fix the build"),
        claude_line("u4", "assistant", "<think>Easy.</think>Fixed"),
    ]
    store.import_history(write(tmp_path / "session.jsonl", lines), "alice")
    store.erase("telegram:user7")
    later = telegram_message(1, "I am back", date_unixtime=str(int(time.time()) + 60))
    store.import_history(write(tmp_path / "chat.json", {"id": 7, "messages": [later]}), "alice")
    assert everything(store.view("alice")) == ["Fix the build", "Fixed", "I am back"]


def test_a_mem0_memory_expires_as_it_would_have_there(open_store, tmp_path):
    store, today = open_store(timezone="UTC"), datetime.now(UTC).date()
    dates = {"past": "2020-01-01", "exact": "2020-01-01T10:00:00Z", "odd": "next spring", "none": None}
    dates |= {"tomorrow": str(today + timedelta(1)), "never": "9999-12-31"}
    notes = [{"id": text, "memory": text, "expiration_date": day} for text, day in dates.items()]
    report = store.import_history(write(tmp_path / "mem0.json", {"results": notes}), "ana")
    assert report.skipped == {"expired": 2, "broken record": 1}
    ends = {one.text: one.expires_at and one.expires_at.date() for one in store.view("ana").list()}
    assert ends.pop("never").year > 8000 and ends == {"none": None, "tomorrow": today + timedelta(1)}
