import json
import zipfile
from pathlib import Path

import pytest
import zstandard
from sources.histories import REPLY, SAID, histories, kept, skips, texts, write, write_zip

from tactful.errors import Conflict, InvalidInput
from tactful.sources import jsonfile, source
from tactful.sources.detect import read_file
from tactful.sources.discovery import Candidate, ConnectedRoot, check_root, discover
from tactful.sources.files import list_files
from tactful.sources.records import Reason

CHAT = histories(SAID, REPLY)["openai.json"]


def test_a_hermes_home_is_read_without_its_profiles_at_any_depth_or_through_links(tmp_path):
    home = tmp_path / "home"
    write(home / "memories/USER.md", "Mine")
    theirs = write(home / "profiles/bo/memories/USER.md", "Bo's")
    write(home / "sessions/old/profiles/cy/memories/USER.md", "Cy's")
    assert texts(write_zip(tmp_path / "home.zip", home)) == ["Mine"]
    (home / "memories/MEMORY.md").symlink_to(theirs)
    (home / "sessions/linked").symlink_to(theirs.parent)
    (home / "sessions/outside.json").symlink_to(write(tmp_path / "outside.json", CHAT))
    assert texts(home) == ["Mine"]
    assert texts(home / "profiles/bo") == ["Bo's"]
    with pytest.raises(InvalidInput) as refusal:
        kept(home / "profiles")
    assert refusal.value.code == "hermes_root_is_profiles_container"


def test_only_the_history_in_an_agents_home_is_listed(tmp_path):
    for name in ("auth.json", "history.jsonl", "skills/example.json", "sessions/2026/rollout.jsonl"):
        write(tmp_path / name, "{}")
    assert [file.path for file in list_files(tmp_path)] == [tmp_path / "sessions/2026/rollout.jsonl"]


def test_a_listed_file_is_read_on_its_own_and_its_fingerprint_follows_writes(tmp_path):
    write(tmp_path / "a.json", CHAT[:1])
    (before,) = list_files(tmp_path)
    assert list_files(tmp_path) == [before]
    write(tmp_path / "a.json", CHAT)
    (after,) = list_files(tmp_path)
    assert after.fingerprint != before.fingerprint
    assert [record.text for record in read_file(after)] == [SAID, REPLY]


def test_files_that_cannot_be_read_are_reported_and_the_others_go_on(tmp_path):
    write(tmp_path / "a.zip", b"PK\3\4 cut short")
    write(tmp_path / "b.txt", "01/02/26, 10:00 - Ana: Hi")
    write(tmp_path / "c.txt", "A shopping list")
    write(tmp_path / "d.json", CHAT)
    assert texts(tmp_path) == [SAID, REPLY]
    assert [(Path(skip.place).name, skip.reason) for skip in skips(tmp_path)] == [
        ("a.zip", Reason.UNREADABLE),
        ("b.txt", Reason.UNREADABLE),
        ("c.txt", Reason.UNKNOWN_FILE),
    ]


def test_a_path_with_nothing_to_read_is_an_error(tmp_path):
    for path in (tmp_path / "missing", tmp_path):
        with pytest.raises(InvalidInput, match=path.name):
            kept(path)


def test_a_zip_inside_a_zip_is_read(tmp_path):
    (tmp_path / "outer").mkdir()
    write_zip(tmp_path / "outer/inner.zip", write(tmp_path / "inner/a.json", CHAT).parent)
    assert texts(write_zip(tmp_path / "outer.zip", tmp_path / "outer")) == [SAID, REPLY]


def test_archives_over_the_size_limit_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MAX_UNPACKED_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.json", "x" * 600)
        archive.writestr("b.json", "x" * 600)
    for path in (tmp_path / "big.zip", write(tmp_path / "big.zst", zstandard.compress(b"x" * 2000))):
        with pytest.raises(InvalidInput) as refusal:
            kept(path)
        assert refusal.value.code == "archive_too_large"


def test_discovery_lists_each_agent_and_each_hermes_profile(tmp_path):
    for name in (".hermes/profiles/bo", ".claude/projects", "elsewhere", ".codex", ".config/Cursor/User"):
        (tmp_path / name).mkdir(parents=True)
    assert discover(home=tmp_path, environ={"CODEX_HOME": str(tmp_path / "elsewhere")}, platform="linux") == [
        Candidate("hermes", tmp_path / ".hermes"),
        Candidate("hermes", tmp_path / ".hermes/profiles/bo", "bo"),
        Candidate("claude-code", tmp_path / ".claude/projects"),
        Candidate("codex", tmp_path / "elsewhere"),
        Candidate("cursor", tmp_path / ".config/Cursor/User"),
    ]


@pytest.fixture
def root(tmp_path):
    (tmp_path / "home/profiles/bo").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "home/profiles/bo")
    (tmp_path / "all").symlink_to(tmp_path / "home/profiles")
    return lambda person, path, format="hermes": ConnectedRoot(person, format, tmp_path / path)


@pytest.mark.parametrize("path", ["home/profiles", "all", "home/profiles/bo/.."])
def test_the_profiles_container_cannot_be_connected(root, path):
    with pytest.raises(InvalidInput) as refusal:
        check_root(root("local", path), [])
    assert refusal.value.code == "hermes_root_is_profiles_container"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (("ana", "link"), ("bo", "home/profiles/bo")),
        (("ana", "home"), ("bo", "home/profiles/bo")),
        (("local", "home"), ("bo", "home")),
        (("local", "home"), ("bo", "home/sessions")),
        (("local", "."), ("bo", "home/profiles/bo")),
        (("local", "home/profiles/bo"), ("ana", "home")),
        (("ana", "link/sessions", "openai"), ("bo", "home/profiles/bo")),
    ],
)
def test_two_peoples_roots_may_not_overlap_in_either_order(root, one, other):
    for new, old in ((one, other), (other, one)):
        with pytest.raises(Conflict) as refusal:
            check_root(root(*new), [root(*old)])
        assert refusal.value.code == "hermes_root_overlaps_other_user"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (("local", "home"), ("robert", "link")),
        (("ana", "home"), ("ana", "home/profiles/bo")),
        (("bo", "home/profiles/bo"), ("bob", "home/profiles/bob")),
    ],
)
def test_roots_that_share_no_history_are_allowed_in_either_order(root, one, other):
    for new, old in ((one, other), (other, one)):
        assert check_root(root(*new), [root(*old)]) == root(*new).path.resolve()


def test_a_line_over_the_limit_is_reported_as_that(tmp_path, monkeypatch):
    for module in (source, jsonfile):
        monkeypatch.setattr(module, "MAX_LINE_CHARS", 100)
    lines = (json.dumps({"role": "user", "content": text}) for text in ("Before", "x" * 500, "After"))
    path = write(tmp_path / "chat.jsonl", "\n".join(lines))
    assert texts(path) == ["Before", "After"]
    assert [skip.detail for skip in skips(path)] == ["over the limit of 100 characters"]
