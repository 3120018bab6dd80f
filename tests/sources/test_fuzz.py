"""Whatever a file holds, reading it gives storable records or a Tactful error."""

import json
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sources.histories import NAMES, REPLY, SAID, hermes_rows, histories, write, write_database, write_zip

from tactful.errors import Error
from tactful.sources.detect import read
from tactful.sources.records import Skip

fuzz = settings(
    max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)

WORDS = [
    "user",
    "message",
    "text",
    "\ud83d",
    "\0",
    "9999-12-31T23:59:59-23:00",
    "0001-01-01",
    "²",
    "n1",
    "item",
]
FIELDS = [
    "type",
    "role",
    "content",
    "text",
    "id",
    "parent",
    "messages",
    "payload",
    "metadata",
    "origin",
    "source",
]
scalars = st.one_of(
    st.none(), st.booleans(), st.integers(), st.floats(), st.sampled_from(WORDS), st.text(max_size=5)
)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS), inner, max_size=2),
    max_leaves=4,
)


def assert_survives(path):
    with suppress(Error):
        for record in read(path, timezone="Asia/Shanghai"):
            if not isinstance(record, Skip):
                assert record.text.encode().strip()
                assert "\0" not in record.text
                assert record.at is None or record.at.tzinfo


def slots(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


def mutated(data, content):
    for _ in range(3):
        container, key = data.draw(st.sampled_from(list(slots(content))))
        if isinstance(container, dict):
            key = data.draw(st.just(key) | st.sampled_from(FIELDS))
        container[key] = data.draw(values)
    return content


@pytest.mark.parametrize("name", [name for name in NAMES if "json" in name])
@fuzz
@given(data=st.data())
def test_any_value_in_any_field(tmp_path, name, data):
    assert_survives(write(tmp_path / name, mutated(data, histories(SAID, REPLY)[name])))


@fuzz
@given(data=st.data())
def test_any_value_in_a_database(tmp_path, data):
    def cell(value):
        return value if isinstance(value, float | None) or str(value).isalpha() else json.dumps(value)

    def table(rows):
        return [{k: cell(v) for k, v in row.items()} for row in rows if isinstance(row, dict) and row] or [
            {"id": 1}
        ]

    sessions = [
        {"id": "s", "source": "slack", "parent_session_id": "s", "model_config": {}, "end_reason": "x"}
    ]
    chat = {
        "composerData:c": {"fullConversationHeadersOnly": [{"bubbleId": "b"}]},
        "bubbleId:c:b": {"type": 1, "text": "Hi"},
    }
    hermes, cursor = tmp_path / "hermes", tmp_path / "cursor"
    for path in (hermes, cursor):
        path.unlink(missing_ok=True)
    rows = hermes_rows(("s", "user", "Hi"), ("s", "assistant", "Hello"))
    assert_survives(
        write_database(hermes, sessions=table(mutated(data, sessions)), messages=table(mutated(data, rows)))
    )
    entries = [{"key": key, "value": json.dumps(value)} for key, value in mutated(data, chat).items()]
    assert_survives(write_database(cursor, cursorDiskKV=entries))


@pytest.mark.parametrize(
    "name", ["chatgpt.json", "telegram.json", "codex.jsonl", "whatsapp.txt", "zip", "db"]
)
def test_any_damage_to_the_bytes(tmp_path, name):
    if name == "db":
        whole = write_database(tmp_path / "db", messages=hermes_rows(("s", "user", SAID))).read_bytes()
    elif name == "zip":
        folder = write(tmp_path / "export/聊天.json", histories(SAID)["chatgpt.json"]).parent
        whole = write_zip(tmp_path / "zip", folder).read_bytes()
    else:
        whole = write(tmp_path / name, histories(SAID, REPLY)[name]).read_bytes()

    @fuzz
    @given(st.integers(0, len(whole)), st.binary(max_size=4), st.sampled_from([0, 1, 2, 4, len(whole)]))
    def check(start, noise, removed):
        assert_survives(write(tmp_path / "damaged", whole[:start] + noise + whole[start + removed :]))

    check()
