import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from storage import sample
from support import say, texts

import tactful
from tactful.engine.change import changing


def test_both_databases_give_the_same_ranking(open_store, postgres_url):
    words = ["launch", "budget", "tea", "Porto", "机房", "密钥", "March", "plan", "rival", "locker"]
    turns = [
        {
            "role": "user",
            "name": ("alice", "bob")[n % 2],
            "content": " ".join(words[n * k % 10] for k in range(1, 3 + n % 4)) + f" n{n}",
            "at": sample.NOW - timedelta(hours=n),
        }
        for n in range(120)
    ]

    def ranking(store):
        store.view("alice", "team").observe(turns)
        view = store.view("alice", "team")
        return [[(hit.text, hit.score) for hit in view.recall(word, now=sample.NOW)] for word in words]

    on_sqlite = ranking(open_store())
    assert all(on_sqlite) and ranking(open_store(postgres_url)) == on_sqlite


def test_a_restart_gives_unavailable_then_recovery_with_no_duplicate(open_store, postgres, postgres_url):
    store = open_store(postgres_url)
    alice, done, failures = store.view("alice"), [], []
    restarted = threading.Event()

    def write():
        deadline, left = time.monotonic() + 60, 5
        while left and time.monotonic() < deadline:
            try:
                say(alice, f"turn {len(done)}", request_id=str(len(done)))
            except tactful.Unavailable as error:
                failures.append(error)
            else:
                done.append(f"turn {len(done)}")
                left -= restarted.is_set()

    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(write)
        while len(done) < 5 and not writing.done():
            alice.list()
        postgres.stop()
        try:
            with pytest.raises(tactful.Unavailable, match="Cannot reach") as caught:
                alice.list()
            assert store.health().status == "down"
        finally:
            postgres.start()
            restarted.set()
        writing.result()
    assert failures and postgres.password not in str(caught.value)
    assert sorted(texts(alice.list(limit=10_000))) == sorted(done)
    assert store.health().status == "ok" and store.check() == []


def test_connections_that_died_while_idle_cost_no_call(open_store, postgres, postgres_url):
    alice = open_store(f"{postgres_url}&application_name=doomed").view("alice")
    say(alice, "before")
    postgres.run("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'doomed'")
    time.sleep(0.1)
    say(alice, "after")
    assert len(alice.list()) == 2


def test_a_cache_does_not_outlive_a_restore_of_the_database(open_store, postgres, postgres_url):
    alice = open_store(postgres_url).view("alice")
    say(alice, "kept")
    schema = postgres_url.rpartition("%3D")[2]
    names = [
        name for (name,) in postgres.run(f"SELECT tablename FROM pg_tables WHERE schemaname = '{schema}'")
    ]
    copy = "CREATE TABLE saved.{0} (LIKE {1}.{0} INCLUDING ALL); INSERT INTO saved.{0} TABLE {1}.{0};"
    postgres.run("CREATE SCHEMA saved;" + "".join(copy.format(name, schema) for name in names))
    say(alice, "rolled back")
    assert alice.stats().total == 2
    postgres.run(f"DROP SCHEMA {schema} CASCADE; ALTER SCHEMA saved RENAME TO {schema}")
    say(alice, "written since")
    assert sorted(texts(alice.list())) == ["kept", "written since"]


def test_writers_in_different_homes_do_not_wait_for_each_other(open_store, postgres_url):
    store = open_store(postgres_url)
    say(store.view("alice"), "first")
    with ThreadPoolExecutor(2) as threads, changing(store._engine, None) as change:
        change.lock_home("alice", None)
        same_home = threads.submit(say, store.view("alice"), "waits")
        assert threads.submit(say, store.view("bob"), "goes ahead").result(timeout=30)
        assert not same_home.done()
    assert same_home.result()


def test_a_deadlock_rolls_one_write_back_with_a_code_that_views_retry(open_store, postgres_url):
    store, barrier = open_store(f"{postgres_url}%20-cdeadlock_timeout%3D20"), threading.Barrier(2)

    def lock(people):
        try:
            with changing(store._engine, None) as change:
                change.lock_home(people[0], None)
                barrier.wait(30)
                change.lock_home(people[1], None)
        except tactful.Unavailable as error:
            return error.code
        return "committed"

    with ThreadPoolExecutor(2) as threads:
        assert sorted(threads.map(lock, ["ab", "ba"])) == ["committed", "deadlock"]


def test_closing_leaves_no_thread_and_later_calls_say_so(open_store, postgres_url):
    before = set(threading.enumerate())
    store = open_store(postgres_url, background=True)
    say(store.view("alice"), "hello")
    store.close()
    assert set(threading.enumerate()) <= before
    with pytest.raises(tactful.Unavailable, match="closed"):
        store.view("alice").list()


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://tactful:{password}@127.0.0.1:{port}/postgres",
        "postgresql://tactful@127.0.0.1:{port}/postgres?password={password}",
        "postgresql://tactful:x@{password}@127.0.0.1:{port}/postgres",
        "postgresql://tactful:{password}/x@127.0.0.1:{port}/postgres",
        "postgresql://tactful:{password}%zz@127.0.0.1:{port}/postgres",
        "postgresql+psycopg://tactful:{password}@127.0.0.1:{port}/postgres",
        "mysql://tactful:{password}@127.0.0.1:{port}/postgres",
        "http://tactful:{password}@127.0.0.1:{port}",
        "host=127.0.0.1 password={password}",
    ],
)
def test_a_bad_url_is_a_clear_error_without_its_password(url, postgres, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    password = "hunter" + "2"
    with pytest.raises(tactful.Error, match=r"postgresql://") as caught:
        tactful.open(url.format(password=password, port=postgres.port))
    assert password not in "".join(traceback.format_exception(caught.value))
    assert not any(tmp_path.iterdir())


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "tactful.storage.postgres", raising=False)
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(tactful.Unavailable, match=r'pip install "\.\[postgres\]"'):
        tactful.open("postgresql://127.0.0.1/memory")


def test_another_programs_tables_are_left_alone(postgres, postgres_url):
    schema = postgres_url.rpartition("%3D")[2]
    postgres.run(f"CREATE TABLE {schema}.accounts (name text)")
    with pytest.raises(tactful.InvalidInput, match="search_path"):
        tactful.open(postgres_url)
    assert postgres.run(f"SELECT tablename FROM pg_tables WHERE schemaname = '{schema}'") == [("accounts",)]
