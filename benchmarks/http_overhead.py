"""What HTTP adds to a recall, 64 clients on one token, and whether two servers agree at once.

    python benchmarks/http_overhead.py [--db postgresql://...] [--embedder MODEL]

The same queries go, in alternating rounds, to the library in this process and to a real `tactful serve` on
loopback. What HTTP adds is the difference between their medians. CPU time is shown too, since it holds up
better on a busy machine. A --db must be empty.
"""

import argparse
import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import tactful

PEOPLE = ["Ana", "Ben", "Chen", "Dara", "Emil", "Fumi"]
DEEDS = ["booked", "postponed", "reviewed", "paid for", "asked about", "wrote up"]
THINGS = ["the launch", "a flight", "the budget", "a dentist visit", "the database move", "a team dinner"]
PLACES = ["Porto", "Ghent", "Hangzhou", "Oslo", "Lima", "Accra"]
ROUND = 20


def sentence(dice):
    who, did, what, where = (dice.choice(words) for words in (PEOPLE, DEEDS, THINGS, PLACES))
    return f"{who} {did} {what} in {where}, ticket {dice.randrange(10_000)}."


@contextmanager
def serving(db):
    command = [sys.executable, "-m", "tactful", "serve", "--db", db, "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())["url"]
        finally:
            process.terminate()


class Client:
    """The standard library's client on one connection, so that the time measured is mostly the server's."""

    def __init__(self, url, token):
        self._connection = HTTPConnection(url.removeprefix("http://"))
        self._headers = {"Authorization": f"Bearer {token}"}
        self.close = self._connection.close

    def send(self, verb, path, **body):
        self._connection.request(verb, path, json.dumps(body).encode() if body else None, self._headers)
        response = self._connection.getresponse()
        return response.status, response.read()

    def recall(self, query):
        status, body = self.send("POST", "/v1/recall", query=query)
        assert status == 200, body
        return json.loads(body)["hits"]

    def server_cpu(self):
        found = re.search(rb"^process_cpu_seconds_total (\S+)", self.send("GET", "/metrics")[1], re.MULTILINE)
        return float(found[1]) if found else float("nan")


def overhead(store, url, token, queries):
    with closing(Client(url, token)) as client, tactful.connect(url, token) as remote:
        ways = {"library": store.view("alice").recall, "HTTP": client.recall, "connect()": remote.recall}
        for recall in ways.values():
            assert all(len(recall(query)) == 10 for query in queries[:ROUND])
        times = {name: [] for name in ways}
        here, there = dict.fromkeys(ways, 0.0), dict.fromkeys(ways, 0.0)
        for start in range(0, len(queries), ROUND):
            for name, recall in ways.items():
                there[name] -= client.server_cpu()
                here[name] -= time.process_time()
                for query in queries[start : start + ROUND]:
                    began = time.perf_counter()
                    recall(query)
                    times[name].append((time.perf_counter() - began) * 1000)
                here[name] += time.process_time()
                there[name] += client.server_cpu()
    print(f"{'ms a recall':<12}{'median':>8}{'p95':>8}{'added':>8}{'caller CPU':>12}{'server CPU':>12}")
    for name, took in times.items():
        median, p95 = statistics.median(took), statistics.quantiles(took, n=20)[-1]
        added = median - statistics.median(times["library"])
        cpu = "".join(f"{spent[name] * 1000 / len(queries):>12.2f}" for spent in (here, there))
        print(f"{name:<12}{median:>8.2f}{p95:>8.2f}{added:>8.2f}{cpu}")


def crowd(url, token, each, clients=64):
    """One request in ten is a write."""

    def work(seed):
        dice, errors = random.Random(seed), 0
        with closing(Client(url, token)) as client:
            for nth in range(each):
                path, field = ("/v1/memories", "text") if (seed + nth) % 10 == 9 else ("/v1/recall", "query")
                try:
                    errors += client.send("POST", path, **{field: sentence(dice)})[0] >= 300
                except OSError:
                    errors += 1
                    client.close()
        return errors

    began = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        errors = sum(pool.map(work, range(clients)))
    rate = clients * each / (time.perf_counter() - began)
    print(f"{clients} clients: {clients * each:,} requests, {errors} errors, {rate:.0f} a second")


def agreement(first, second, token, rounds):
    """A write and a deletion on one server, each looked for on the other by the very next request."""
    stale = 0
    with tactful.connect(first, token) as one, tactful.connect(second, token) as other:
        for nth in range(rounds):
            id = one.remember(f"marker{nth}").id
            stale += id not in [hit.id for hit in other.recall(f"marker{nth}", method="keyword")]
            one.forget(id)
            stale += id in [hit.id for hit in other.recall(f"marker{nth}", method="keyword")]
    print(f"two servers: {stale} stale answers in {2 * rounds}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--db")
    parser.add_argument("--embedder")
    parser.add_argument("--memories", type=int, default=2_000)
    parser.add_argument("--queries", type=int, default=1_000)
    parser.add_argument("--rounds", type=int, default=50, help="for each of the 64, and for the two servers")
    options, dice = parser.parse_args(), random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        db = options.db or str(Path(folder) / "memory.db")
        with tactful.open(db, embedder=options.embedder) as store:
            messages = [{"role": "user", "content": sentence(dice)} for _ in range(options.memories)]
            store.view("alice").observe(messages)
            store.dream()
            token = store.create_token("alice", host=True).secret
            with serving(db) as url:
                overhead(store, url, token, [sentence(dice) for _ in range(options.queries)])
                crowd(url, token, options.rounds)
                with serving(db) as second:
                    agreement(url, second, token, options.rounds)


if __name__ == "__main__":
    main()
