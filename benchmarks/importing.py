"""Import speed and memory, on invented histories. Embedding is left out.

    python benchmarks/importing.py [--megabytes 500] [--search-results 20] [--db URL]

Each case runs in a process of its own, and is timed by the CPU that it uses, since machines are shared.
"""

import argparse
import json
import multiprocessing
import random
import resource
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import accumulate
from pathlib import Path
from typing import Any

import tactful

START = 1_750_000_000
COMMON = """
the to and a of I you it is that in for we on this with can be not have are your if or but will as
do what so at use should when from how need about one more time work make first new then also why
plan file test meeting team week Friday tomorrow Porto Alice March budget error report trip key
"""
CHINESE = "我们 明天 开会 项目 已经 可以 问题 时间 这个 需要 上海 计划 因为 所以 测试 喜欢"


class Writer:
    """Sentences with a natural spread of common and rare words. One in ten is Chinese."""

    def __init__(self) -> None:
        self.random = rng = random.Random(0)
        syllables = [c + v for c in "bcdfglmnprstv" for v in "aeiou"]
        words = COMMON.split() + ["".join(rng.choices(syllables, k=rng.randint(2, 4))) for _ in range(30_000)]
        weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
        self.english = [
            " ".join(rng.choices(words, cum_weights=weights, k=rng.randint(5, 18))).capitalize() + "."
            for _ in range(50_000)
        ]
        self.chinese = [
            "".join(rng.choices(CHINESE.split(), k=rng.randint(5, 12))) + "。" for _ in range(5_000)
        ]

    def text(self, sentences: int) -> str:
        pool = self.chinese if self.random.random() < 0.1 else self.english
        return " ".join(self.random.choices(pool, k=self.random.randint(1, 2 * sentences - 1)))

    def id(self) -> str:
        return str(uuid.UUID(int=self.random.getrandbits(128)))


def write_chatgpt(path: Path, writer: Writer, megabytes: int, reply_sentences: int, results: int = 0) -> None:
    """Conversations of 20 turns. Each reply carries this many search results of 1 KB in its metadata."""
    found = [{"url": "https://example.org/", "snippet": "A line of a page. " * 54}] * results
    with path.open("w", encoding="utf-8") as file:
        file.write("[")
        while file.tell() < megabytes * 10**6:
            parent, at = writer.id(), START + file.tell() // 100
            mapping: dict[str, Any] = {parent: {"id": parent, "message": None, "parent": None}}
            for n in range(20):
                id, role = writer.id(), ("user", "assistant")[n % 2]
                message = {
                    "id": id,
                    "author": {"role": role, "name": None, "metadata": {}},
                    "create_time": at + n + 0.5,
                    "content": {
                        "content_type": "text",
                        "parts": [writer.text(reply_sentences if n % 2 else 2)],
                    },
                    "status": "finished_successfully",
                    "metadata": {
                        "request_id": writer.id(),
                        "model_slug": "gpt-4o",
                        "citations": found * (n % 2),
                    },
                    "recipient": "all",
                }
                mapping[parent]["children"] = [id]
                mapping[id], parent = {"id": id, "message": message, "parent": parent}, id
            chat = {
                "id": writer.id(),
                "title": writer.text(1)[:40],
                "mapping": mapping,
                "current_node": parent,
            }
            file.write("," * (file.tell() > 1) + json.dumps(chat))
        file.write("]")


def claude_code_lines(writer: Writer, exchanges: int) -> str:
    """Each exchange has a question, five tool results of 4 KB, and a reply."""
    session, lines = writer.id(), []
    tool = [{"type": "tool_result", "content": "x = compute(y)\n" * 270}]
    for _ in range(exchanges):
        for role, content in (("user", writer.text(2)), *[("user", tool)] * 5, ("assistant", writer.text(4))):
            line = {
                "type": role,
                "uuid": writer.id(),
                "parentUuid": None,
                "sessionId": session,
                "cwd": "/app",
            }
            message = {"role": role, "content": content}
            lines.append(json.dumps(line | {"timestamp": "2026-01-05T10:00:00Z", "message": message}) + "\n")
    return "".join(lines)


def timed(work: Callable[[], Any]) -> tuple[Any, float, float]:
    cpu, wall = time.process_time(), time.perf_counter()
    return work(), time.process_time() - cpu, time.perf_counter() - wall


def open_store(db: str) -> tactful.Store:
    return tactful.open(db, space=uuid.uuid4().hex, background=False)


def export(db: str, path: Path) -> str:
    with open_store(db) as store:
        report, cpu, wall = timed(lambda: store.import_history(path, "me", embed=False))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (10**6 if sys.platform == "darwin" else 976.6)
    return (
        f"{path.stat().st_size / 10**6:.0f} MB, {report.turns:,} turns: {report.turns / cpu:,.0f} turns a "
        f"CPU second ({cpu:.1f} s CPU, {wall:.1f} s wall), peak {peak:.0f} MB for the whole process"
    )


def quiet_sync(db: str, folder: Path) -> str:
    with open_store(db) as store:
        store.connect_source(folder, "me")
        (first,), first_cpu, _ = timed(lambda: store.sync_sources(embed=False))
        (second,), cpu, wall = timed(lambda: store.sync_sources(embed=False))
    assert (first.imported.files, second.imported.files) == (1_000, 0)
    return f"{cpu:.3f} s CPU, {wall:.3f} s wall (the first sync: {first_cpu:.1f} s CPU)"


def grown_file(db: str, path: Path, more: str) -> str:
    with open_store(db) as store:
        store.import_history(path, "me", embed=False)
        with path.open("a", encoding="utf-8") as file:
            file.write(more)
        report, cpu, wall = timed(lambda: store.import_history(path, "me", embed=False))
    return (
        f"{path.stat().st_size / 10**6:.0f} MB, {report.turns} new turns: {cpu:.3f} s CPU, {wall:.3f} s wall"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--search-results", type=int, default=20, help="For each reply of the large export.")
    parser.add_argument("--db", help="A PostgreSQL URL. By default, a new SQLite file for each case.")
    args, writer = parser.parse_args(), Writer()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def run(title: str, case: Callable[..., str], *values: object) -> None:
            db = args.db or str(folder / f"{writer.id()}.db")
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                print(f"{title}: {pool.submit(case, db, *values).result()}", flush=True)

        (folder / "project").mkdir()
        for _ in range(1_000):
            (folder / f"project/{writer.id()}.jsonl").write_text(
                claude_code_lines(writer, 2), encoding="utf-8"
            )
        run("Sync with nothing new, 1,000 files", quiet_sync, folder / "project")
        (folder / "long.jsonl").write_text(claude_code_lines(writer, 500), encoding="utf-8")
        run("A transcript that grew", grown_file, folder / "long.jsonl", claude_code_lines(writer, 1))
        for sentences in (2, 15):
            write_chatgpt(folder / "export.json", writer, 15, sentences)
            run(f"ChatGPT export, replies of {sentences} sentences", export, folder / "export.json")
        write_chatgpt(folder / "export.json", writer, args.megabytes, 15, args.search_results)
        run("A large ChatGPT export", export, folder / "export.json")


if __name__ == "__main__":
    main()
