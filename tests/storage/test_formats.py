import gzip
import json

import pytest
from storage import sample
from support import say, texts

import tactful
from tactful.storage import migrations

_SHAPE = {
    "sqlite": [
        'SELECT t.name, c.name, c.type, c."notnull", c.pk FROM sqlite_schema t, pragma_table_info(t.name) c',
        "SELECT name, sql FROM sqlite_schema WHERE type = 'index'",
    ],
    "postgresql": [
        "SELECT table_name::text, column_name::text, data_type::text, is_nullable::text"
        " FROM information_schema.columns WHERE table_schema = current_schema()",
        "SELECT replace(indexdef, schemaname, '') FROM pg_indexes WHERE schemaname = current_schema()",
    ],
}


def shape(store):
    database = store._engine.space.database
    with database.read() as connection:
        return [sorted(connection.run(sql)) for sql in [*_SHAPE[database.kind], "SELECT format FROM tactful"]]


def without_new_fields(now, then):
    if isinstance(now, dict) and isinstance(then, dict) and then.keys() & {"id", "version"}:
        return {name: now[name] for name in then}
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: without_new_fields(value, then.get(name)) for name, value in now.items()}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(without_new_fields, now, then))
    return now


@pytest.mark.parametrize(
    "format", sorted(int(file.name.split(".")[0]) for file in sample.FORMATS.glob("[0-9].db.gz"))
)
def test_a_store_of_each_format_opens_whole_and_equals_a_fresh_one(format, open_store, tmp_path):
    path = tmp_path / "old.db"
    path.write_bytes(gzip.decompress((sample.FORMATS / f"{format}.db.gz").read_bytes()))
    shown = json.loads(gzip.decompress((sample.FORMATS / f"{format}.json.gz").read_bytes()))
    for space, key in (("plain", None), ("encrypted", "sample passphrase")):
        store = open_store(path, space=space, key=key)
        assert shape(store) == shape(open_store()), "The schema changed. Add a migration."
        assert without_new_fields(sample.appearance(store, ranked=False), shown[space]) == shown[space]
        assert "locker" in store.view("alice").recall("locker number")[0].text
        assert store.check() == []


def test_a_migration_is_all_or_nothing_and_ends_as_a_fresh_store(open_store, location, request, monkeypatch):
    with open_store(location) as store:
        say(store.view("alice"), "from the old format")
        old = shape(store)
    change, schema, failures = "ALTER TABLE homes ADD COLUMN colour TEXT", migrations.statements, [1]

    def migrate(database, connection):
        connection.run(change)
        if failures and failures.pop():
            connection.run("SELECT no_such_column")

    def next_release(patch):
        patch.setattr(migrations, "MIGRATIONS", [*migrations.MIGRATIONS, migrate])
        patch.setattr(migrations, "statements", lambda types: [*schema(types), change])

    with monkeypatch.context() as patch, pytest.raises(tactful.Unavailable):
        next_release(patch)
        open_store(location)
    assert shape(open_store(location)) == old
    with monkeypatch.context() as patch:
        next_release(patch)
        migrated = open_store(location)
        fresh = request.getfixturevalue("postgres").fresh_url() if "://" in location else ":memory:"
        assert shape(migrated) == shape(open_store(fresh)) != old
        assert texts(migrated.view("alice").list()) == ["from the old format"]
    with pytest.raises(tactful.InvalidInput, match="Upgrade"):
        open_store(location)
