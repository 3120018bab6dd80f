import json
from datetime import UTC, datetime

import pytest
import zstandard
from sources.histories import NAMES, REPLY, SAID, T, histories, kept, keys, skips, texts, write, write_zip

from tactful.errors import InvalidInput
from tactful.sources.records import Message, Reason

each_format = pytest.mark.parametrize("name", NAMES)
LOGS = ["claude-code.jsonl", "codex.jsonl", "cursor.jsonl", "hermes.jsonl"]


def saved(folder, name, *words):
    return write(folder / name, histories(*words or (SAID, REPLY))[name])


@each_format
def test_is_recognised_and_gives_what_was_said_at_its_time(tmp_path, name):
    path = saved(tmp_path, name)
    first, second = kept(path)
    assert (first.text, second.text) == (SAID, REPLY)
    assert (first.conversation.source if isinstance(first, Message) else first.source) == path.stem
    if name not in ("cursor.jsonl", "hermes.md", "openai.json", "openai.jsonl", "mem0.json"):
        assert abs((first.at - datetime.fromtimestamp(T, UTC)).total_seconds()) < 60
    assert kept(path, format=path.stem) == [first, second]


@each_format
@pytest.mark.parametrize(
    "resave",
    [
        lambda data: data,
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
        lambda data: b"\n\n" + data.replace(b"\n", b"\n \n"),
        lambda data: zstandard.compress(data[:40]) + zstandard.compress(data[40:]),
    ],
    ids=["as it is", "BOM and CRLF", "blank lines", "zstandard"],
)
def test_a_renamed_and_resaved_file_gives_the_same_records(tmp_path, name, resave):
    clean = saved(tmp_path, name)
    other = write(tmp_path / "backup", resave(clean.read_bytes()))
    assert kept(other) == kept(clean)


@each_format
def test_a_zip_gives_what_its_folder_does(tmp_path, name):
    folder = saved(tmp_path / "export/inner", name).parents[1]
    assert kept(write_zip(tmp_path / "download", folder)) == kept(folder)


@each_format
def test_a_grown_file_keeps_its_keys_and_repeated_words_get_new_ones(tmp_path, name):
    before = keys(saved(tmp_path, name, "yes", "ok"))
    after = keys(saved(tmp_path, name, "yes", "ok", "yes", "ok", "bye"))
    assert after[:2] == before
    assert len(set(after)) == (3 if name == "hermes.md" else 5)


@pytest.mark.parametrize("name", [name for name in NAMES if "json" in name])
def test_nul_and_lone_surrogates_lose_nothing_else(tmp_path, name):
    path = saved(tmp_path, name, "a\0b \ud83dé \ude00 😀 \\ud83d", REPLY)
    assert texts(path) == ["ab \ufffdé \ufffd 😀 \\ud83d", REPLY]


def test_escapes_survive_wherever_a_chunk_ends(tmp_path):
    words = ["x" * pad + '😀\\"[\ud83d' * 9000 for pad in range(24)]
    assert texts(saved(tmp_path, "openai.json", *words)) == [w.replace("\ud83d", "\ufffd") for w in words]


@pytest.mark.parametrize("name", LOGS)
def test_broken_lines_are_reported_with_their_place_and_the_rest_goes_on(tmp_path, name):
    path = saved(tmp_path, name)
    clean = kept(path)
    first, *rest = path.read_bytes().splitlines(keepends=True)
    half_written = '{"type": "user", "text": "波'.encode()[:-1]
    write(path, b"".join([b'{"cut": 1,\n', first, b"[]\n", *rest, half_written]))
    assert kept(path) == clean
    places = [skip.place for skip in skips(path) if skip.reason is Reason.BROKEN]
    assert places == [f"{path}, line {number}" for number in (1, 3, len(rest) + 4)]


@pytest.mark.parametrize("name", LOGS)
def test_unknown_record_types_are_passed_over(tmp_path, name):
    lines = histories(SAID, REPLY)[name]
    assert texts(write(tmp_path / name, [*lines, {"type": "new-in-2030", "text": "no"}])) == [SAID, REPLY]


@pytest.mark.parametrize("name", ["chatgpt.json", "claude-ai.json", "slack.json", "openai.json"])
def test_an_array_goes_on_past_a_broken_element_and_keeps_what_precedes_a_cut(tmp_path, name):
    text = json.dumps([7, *histories(SAID, REPLY)[name]], indent=1)
    path = write(tmp_path / name, text.removesuffix("]") + ', {"cut": "her')
    assert texts(path) == [SAID, REPLY]
    assert [skip.reason for skip in skips(path)] == [Reason.BROKEN, Reason.BROKEN]


@each_format
def test_text_that_is_not_utf8_is_reported_and_not_stored_garbled(tmp_path, name):
    path = saved(tmp_path, name, "cafe", REPLY)
    write(path, path.read_bytes().replace(b"cafe", b"caf\xe9"))
    assert texts(path) == [REPLY]
    assert any("UTF-8" in skip.detail for skip in skips(path))


@pytest.mark.parametrize(
    ("ending", "cause"), [("[" * 3000, "nested"), ("9" * 5000 + "]", "digits")], ids=["deep", "long"]
)
def test_json_that_would_bring_the_parser_down_is_reported(tmp_path, ending, cause):
    good = json.dumps({"role": "user", "content": "x" * 1000}) + ",\n"
    path = write(tmp_path / "deep.json", "[\n" + good * 100 + ending)
    assert cause in skips(path)[0].detail


@pytest.mark.parametrize("option", [{"format": "fax"}, {"timezone": "Mars/Base"}, {"date_order": "dym"}])
def test_a_wrong_option_is_named(tmp_path, option):
    with pytest.raises(InvalidInput, match=next(iter(option.values()))):
        kept(saved(tmp_path, "openai.json"), **option)


def test_a_file_that_is_not_in_the_named_format_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match="not in the slack format"):
        kept(saved(tmp_path, "chatgpt.json"), format="slack")


def test_a_time_with_no_zone_takes_the_given_one_and_keeps_its_key(tmp_path):
    for name in ("whatsapp.txt", "hermes.jsonl"):
        path = saved(tmp_path, name)
        assert kept(path, timezone="Asia/Shanghai")[0].at.astimezone(UTC).hour == 6
        assert keys(path, timezone="Asia/Shanghai") == keys(path)
