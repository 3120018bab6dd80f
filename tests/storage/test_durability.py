from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from io import BytesIO

import pytest
from storage import sample, workers
from support import say, sees, texts

import tactful


def test_killed_writers_lose_no_acknowledged_write(location):
    acknowledged, wrong = workers.kill_writers(location, kills=4)
    assert acknowledged >= 4 * workers.BATCH
    assert wrong == []


@contextmanager
def failing(store, nth=None, commit=True):
    """The database itself refuses the nth statement of this handle's writes. Yields the statements run."""
    database, statements = store._engine.space.database, []
    write = database.write

    @contextmanager
    def sabotaged(**options):
        with write(**options) as connection:
            run = connection.run

            def counted(method, sql, *values):
                statements.append(sql)
                return run("SELECT no_such_column") if len(statements) == nth else method(sql, *values)

            connection.run, connection.run_many = partial(counted, run), partial(counted, connection.run_many)
            yield connection
            if not commit:
                run("SELECT no_such_column")

    database.write = sabotaged
    try:
        yield statements
    finally:
        del database.write


def each_statement_fails(store, write):
    """Returns what the write gives once nothing fails."""

    def state():
        return sample.rows(store), [(m.id, m.text) for m in store.view("bob").list()]

    store.audit(limit=1)  # Writes down the reads, so that none is written in the middle.
    before = state()
    with failing(store, commit=False) as statements, pytest.raises(tactful.Unavailable):
        write()
    for nth in range(1, len(statements) + 1):
        with failing(store, nth), pytest.raises(tactful.Unavailable):
            write()
    assert state() == before
    with failing(store) as committed:
        result = write()
    assert len(committed) == len(statements), "It took more than one transaction."
    assert state() != before and store.check() == []
    return result


def test_failing_each_statement_of_each_write_leaves_all_or_nothing(open_store, location):
    store = open_store(location)
    alice, team = store.view("alice"), store.view("alice", "team")
    say(alice, "I live in Porto.")
    store.dream()
    turn = alice.list(kinds=["turn"])[0].id

    def step(write):
        return each_statement_fails(store, write)

    step(lambda: store.set_room("team", members=["alice", "bob"]))
    step(lambda: store.join("team", "carol"))
    step(lambda: store.leave("team", "carol"))
    step(lambda: say(team, "The launch is in March.", request_id="once"))
    step(lambda: say(team, "Keep this between us: it may slip."))
    notes = step(lambda: team.remember_many([{"text": "one"}, {"text": "two", "scope": "private"}]))
    step(lambda: team.update(notes[0].id, text="uno"))
    step(lambda: team.update(notes[0].id, scope="private"))
    step(lambda: alice.link(notes[0].id, notes[1].id))
    step(lambda: alice.share(turn, "bob"))
    step(lambda: alice.revoke(turn, "bob"))
    step(lambda: store.link_accounts("alice", "alice-phone"))
    step(lambda: store.create_token("alice"))
    step(lambda: alice.forget(turn))
    store.export(exported := BytesIO())
    alice.remember("long ago", at=datetime(2001, 1, 1, tzinfo=UTC))
    step(lambda: store.cleanup(older_than=datetime(2002, 1, 1, tzinfo=UTC)))
    step(lambda: store.erase("alice"))
    copy = open_store(location, space="copy")
    each_statement_fails(copy, lambda: copy.restore(BytesIO(exported.getvalue())))


def test_eight_processes_create_write_read_and_dream_at_once(open_store, location):
    barrier, results = workers.processes.Barrier(8), workers.processes.Queue()
    children = [
        workers.processes.Process(
            target=workers.work_alongside, args=(location, f"p{n}", 3, barrier, results)
        )
        for n in range(8)
    ]
    for child in children:
        child.start()
    outcomes = [results.get(timeout=120) for _ in children]
    for child in children:
        child.join()
    assert [outcome for outcome in outcomes if isinstance(outcome, str)] == []
    store = open_store(location)
    stored = store.view("reader", "team").list(kinds=["turn"], limit=100)
    assert sorted(memory.id for memory in stored) == sorted(id for kept in outcomes for id in kept)
    assert store.check() == []


def test_a_warm_reader_sees_another_processs_write_revocation_and_deletion(open_store, location):
    store = open_store(location)
    alice, bob = store.view("alice"), store.view("bob")
    assert alice.recall("locker") == bob.recall("locker") == []
    with workers.processes.Pool(1) as pool:

        def as_alice(*args):
            return pool.apply(workers.call, (location, "alice", *args))

        id = as_alice("remember", "my locker is 12").id
        assert texts(alice.recall("locker")) == ["my locker is 12"]
        as_alice("share", id, "bob")
        assert texts(bob.recall("locker")) == ["my locker is 12"]
        as_alice("revoke", id, "bob")
        assert bob.recall("locker") == [] and not sees(bob, id)
        assert sees(alice, id)
        as_alice("forget", id)
        assert alice.recall("locker") == [] and alice.stats().total == 0


def test_a_full_disk_is_a_typed_error_with_nothing_half_written(open_store, tmp_path):
    code, acknowledged = workers.elsewhere(workers.fill_the_disk, tmp_path / "memory.db")
    assert code in ("disk_full", "disk_error") and len(acknowledged) > 1
    store = open_store()
    assert sorted(texts(workers.every_memory(store.view("alice")))) == sorted(acknowledged)
    assert store.check() == []


def test_threads_share_one_handle(open_store, location):
    store = open_store(location)

    def work(n):
        view = store.view(f"p{n}", "team")
        ids = [say(view, f"thread {n} step {k}") for k in range(5)]
        return len(view.get_many(ids))

    with ThreadPoolExecutor(12) as threads:
        assert list(threads.map(work, range(12))) == [5] * 12
    assert store.view("p0", "team").stats().total == 60


def test_check_finds_broken_invariants(open_store, location):
    store = open_store(location)
    alice = store.view("alice")
    alice.update(alice.remember("one").id, text="two")
    with store._engine.space.write() as tx:
        tx.db.run("DELETE FROM labels")
        tx.db.run("DELETE FROM revisions")
    assert store.check() == ["1 memories have no label", "1 memories lack an earlier wording"]
