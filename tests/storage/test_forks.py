import multiprocessing
import os
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import pytest
from support import say, texts

import tactful

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]


def forked(work):
    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    return child


def finish(*children):
    for child in children:
        child.join(60)
    assert [child.exitcode for child in children] == [0] * len(children)


def kept(store, person):
    return sorted(texts(store.view(person).list(kinds=["turn"], limit=1000)))


@pytest.mark.parametrize("handle", ["inherited", "its own"])
def test_a_child_that_outlives_the_parents_store_loses_no_write(open_store, location, handle):
    parent = open_store(location)
    say(parent.view("ana"), "before the fork")
    opened, closed = (multiprocessing.get_context("fork").Event() for _ in range(2))

    def work():
        view = (parent if handle == "inherited" else open_store(location)).view("ben")
        view.list()
        opened.set()
        assert closed.wait(60)
        for n in range(10):
            say(view, f"turn {n}")

    child = forked(work)
    assert opened.wait(20)
    say(parent.view("ana"), "after the fork")
    parent.close()
    closed.set()
    finish(child)
    store = open_store(location)
    assert kept(store, "ben") == [f"turn {n}" for n in range(10)]
    assert kept(store, "ana") == ["after the fork", "before the fork"] and store.check() == []


def test_forks_among_busy_threads_leave_every_process_working(open_store, location):
    store, stop = open_store(location, background=True), threading.Event()

    def keep_busy(person):
        count = 0
        while not stop.is_set():
            say(store.view(person), f"busy {count}")
            store.view(person).recall("busy")
            count += 1
        return count

    def work():
        say(store.view("child"), f"from {os.getpid()}")
        assert store.view("child").recall("from")
        store.close()

    with ThreadPoolExecutor(2) as threads:
        counts = threads.map(keep_busy, ["ana", "ben"])
        try:
            children = [forked(work) for _ in range(6)]
        finally:
            stop.set()
        assert list(counts) == [len(kept(store, "ana")), len(kept(store, "ben"))]
    finish(*children)
    assert len(kept(store, "child")) == 6 and store.check() == []


def test_a_child_embeds_does_its_chores_and_logs_only_its_own_reads(open_store):
    store = open_store(embedder=None, background=True)
    ana = store.view("ana")
    ana.remember_many([{"text": "The violin needs new strings."}, {"text": "Rent is due on Monday."}])
    ana.recall("music")

    def work():
        ana.remember_many([{"text": "The cat sleeps all day."}, {"text": "The train leaves at nine."}])
        hits = store.view("ana").recall("a drowsy pet", method="semantic")
        assert not hits.partial and "cat" in hits[0].text
        deadline = time.monotonic() + 30
        while store.metrics().queues["audit"]:
            assert time.monotonic() < deadline
            time.sleep(0.05)
        store.close()  # The events have been taken, but may not be written yet.

    finish(forked(work))
    assert len(store.audit(action="read")) == 2


def test_a_child_forked_inside_a_transaction_refuses_to_write(open_store):
    store = open_store()

    def work():
        for attempt in (lambda: say(store.view("ana"), "lost"), open_store):
            with pytest.raises(tactful.Unavailable, match="forked"):
                attempt()

    with store._engine.space.read():
        finish(forked(work))


_APP = """
import os, tactful
from support import embed, say

store = tactful.open(os.environ["STORE"], embedder=embed)
say(store.view("ana"), "preloaded")

def app(environ, start_response):
    say(store.view("ana"), environ["PATH_INFO"])
    start_response("200 OK", [])
    return [str(os.getpid()).encode()]
"""


def test_gunicorn_with_preload_and_four_workers_loses_no_write(open_store, location, tmp_path):
    (tmp_path / "web.py").write_text(_APP)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        # Workers are replaced as it runs, so some are forked while others write.
        options = f"--preload --workers 4 --max-requests 12 --bind fd://{listener.fileno()} web:app".split()
        server = subprocess.Popen(
            [sys.executable, "-m", "gunicorn", "--pythonpath", Path(__file__).parents[1], *options],
            cwd=tmp_path,
            env={**os.environ, "STORE": location, "HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)},
            pass_fds=[listener.fileno()],
        )
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    paths = [f"/{n}" for n in range(60)]
    try:
        with (
            httpx2.Client(base_url=url, timeout=60, trust_env=False) as client,
            ThreadPoolExecutor(8) as threads,
        ):
            workers = {answer.raise_for_status().text for answer in threads.map(client.get, paths)}
    finally:
        server.terminate()
        server.wait(60)
    store = open_store(location)
    assert len(workers) >= 4 and kept(store, "ana") == sorted([*paths, "preloaded"]) and store.check() == []
