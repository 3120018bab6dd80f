"""What other processes do to a store, for the tests and the benchmarks."""

import io
import itertools
import multiprocessing
import os
import random
import resource
import signal
import time
from collections import Counter
from contextlib import suppress

from support import embed, say

import tactful
from tactful.maintenance import rekey
from tactful.storage import sealed
from tactful.transfer import export

# Children are forked from one clean process that has already paid for the imports.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(["tactful.store", "tactful.text.analysis", "psycopg_pool", "pytest"])

BATCH = 3
_WARM_UP = 6
"""Acknowledgements before a kill: by then a writer has made each kind of write, and has all its imports."""


def open_quickly(location, **settings):
    return tactful.open(location, **{"embedder": embed, "background": False, **settings})


def elsewhere(function, *args):
    """The result of a call in another process."""
    with processes.Pool(1) as pool:
        return pool.apply(function, args)


def every_memory(view):
    page = view.list(limit=10_000)
    found = list(page)
    while page.cursor:
        found += (page := view.list(limit=10_000, cursor=page.cursor))
    return found


def write_until_killed(location, name, pipe):
    """Write, edit and forget, saying what is about to happen and what has been acknowledged."""
    view = open_quickly(location).view(name, "team")
    for n in itertools.count():
        group = f"{name} {n}"
        ids = view.observe([{"role": "user", "content": f"{group} part {k}"} for k in range(BATCH)]).ids
        pipe.send({id: f"{group} part {k}" for k, id in enumerate(ids)})
        note = view.remember(f"draft {group}")
        pipe.send({note.id: ...})
        if n % 2:
            view.forget(note.id)
            pipe.send({note.id: None})
        else:
            view.update(note.id, text=f"final {group}")
            pipe.send({note.id: f"final {group}"})


def kill_writers(location, kills, seed=0, at_once=2):
    """Kill writers at random moments. Returns how many writes were acknowledged, and what is wrong."""
    chance, promised = random.Random(seed), {}
    for first in range(0, kills, at_once):
        running = []
        for n in range(first, min(first + at_once, kills)):
            ours, theirs = processes.Pipe(duplex=False)
            child = processes.Process(target=write_until_killed, args=(location, f"w{n}", theirs))
            child.start()
            theirs.close()
            running.append((child, ours))
        for _, pipe in running * _WARM_UP:
            promised.update(pipe.recv())
        for child, _ in running:
            time.sleep(chance.uniform(0, 0.08))
            child.kill()
        for child, pipe in running:
            child.join()
            assert child.exitcode == -signal.SIGKILL
            try:
                while True:
                    promised.update(pipe.recv())
            except EOFError:
                pipe.close()
    with open_quickly(location) as store:
        stored = {memory.id: memory.text for memory in every_memory(store.view("reader", "team"))}
        wrong = [
            f"{id} should be {text}" for id, text in promised.items() if text not in (..., stored.get(id))
        ]
        parts = Counter(text.split(" part ")[0] for text in stored.values() if " part " in text)
        wrong += [f"{group} is half written" for group, count in parts.items() if count != BATCH]
        return len(promised), wrong + store.check()


def work_alongside(location, name, rounds, barrier, results):
    try:
        barrier.wait(60)
        with open_quickly(location, background=True) as store:
            alone, team, kept = store.view(name), store.view(name, "team"), []
            for n in range(rounds):
                kept.append(say(team, f"{name} reports step{n}"))
                say(alone, f"I live in City{n}.")
                assert kept[-1] in [hit.id for hit in team.recall(f"{name} reports step{n}")]
                note = team.remember(f"scratch {name} {n}")
                team.update(note.id, scope="private")
                alone.forget(note.id)
                store.dream()
            assert not store._engine.background.failures
        results.put(kept)
    except BaseException as error:
        results.put(repr(error))


def call(location, person, method, *args):
    with open_quickly(location) as store:
        return getattr(store.view(person), method)(*args)


def die_while_rekeying(location, key, new_key):
    """Die when the rows have been rewritten, just before the commit."""
    reseal = sealed.reseal
    sealed.reseal = lambda *args: (reseal(*args), os.kill(os.getpid(), signal.SIGKILL))
    rekey(location, key=key, new_key=new_key)


def fill_the_disk(location):
    """Write until files may not grow, and again once they may. Returns the error's code and the texts."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
    stored = []
    with open_quickly(location) as store:
        view = store.view("alice")
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, unlimited[1]))
        try:
            for n in itertools.count():
                stored += view.remember_many([{"text": f"{n} {k} " + "word " * 2_000} for k in range(BATCH)])
        except tactful.Unavailable as error:
            code = error.code
        assert len(view.list(limit=10_000)) == len(stored)
        resource.setrlimit(resource.RLIMIT_FSIZE, unlimited)
        stored.append(view.remember("there is room again"))
    return code, [memory.text for memory in stored]


def export_and_die(path, folder):
    def die_midway(tx, *rest):
        for count, line in enumerate(lines(tx, *rest)):
            if count == 15:
                os.kill(os.getpid(), signal.SIGKILL)
            yield line

    lines, export._lines = export._lines, die_midway
    tactful.open(path, key="passphrase", embedder=embed).export(folder / "export.jsonl")


def copy_from_a_full_disk(path):
    """No file may grow past the size of the store's WAL, which is far larger than a copy of the store."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    with open_quickly(path) as store:
        ana, wal = store.view("ana"), path.with_name(f"{path.name}-wal")
        while wal.stat().st_size < 1_000_000:
            ana.observe([{"role": "user", "content": "Tea"}])
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (wal.stat().st_size, usual[1]))
        with suppress(tactful.Unavailable):
            ana.remember("Coffee")
        health = [store.health().status]
        ana.recall("tea")
        store.export(path.with_name("export.jsonl"))
        store.backup(path.with_name("backup.db"))
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        exports = len(store.audit(action="export"))
        return [*health, store.health().status], exports


def export_with_no_room_to_open(path):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
    with open_quickly(path) as store, io.BytesIO() as elsewhere:
        return store.export(elsewhere).memories
