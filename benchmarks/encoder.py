"""Measure local models alone, and the calls that wait for them, on the turns and questions of LoCoMo.

python benchmarks/encoder.py FOLDER [--models NAME ...]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import median
from typing import Any

from eval_sets import read_sets

import tactful
from tactful.embedding.encoders import DEFAULT_MODEL, load_encoder

_LONG_REPLY = 4000


def seconds(work: Callable[[Any], object], inputs: Iterable[Any]) -> float:
    """The median over the inputs."""
    times = []
    for one in inputs:
        start = time.perf_counter()
        work(one)
        times.append(time.perf_counter() - start)
    return median(times)


def measure(model: str, turns: list[str], questions: list[str], path: Path) -> dict[str, str]:
    encoder, prose = load_encoder(model), " ".join(turns)
    encoder.encode(["warm"])
    query = seconds(lambda text: encoder.encode([text], query=True), questions)
    bulk = seconds(encoder.encode, [turns[start : start + 250] for start in range(0, 750, 250)])
    history = [
        {"role": role, "content": content}
        for nth, turn in enumerate(turns[:40])
        for role, content in (("user", turn), ("assistant", prose[nth * _LONG_REPLY :][:_LONG_REPLY]))
    ]
    with tactful.open(path, embedder=model, background=False) as store:
        view = store.view("reader")
        replies = seconds(view.observe, [history] * 3)
        huge = seconds(view.observe, [[{"role": "user", "content": prose[:200_000]}]] * 3)
    command = [sys.executable, "-m", "tactful", "recall", "--db", str(path), "--as", "reader"]
    cold = seconds(
        lambda text: subprocess.run([*command, text], check=True, capture_output=True), questions[:5]
    )
    return {
        "A question's vector": f"{query * 1000:.2f} ms",
        "Turns embedded a second": f"{250 / bulk:.0f}",
        "`observe` of 80 turns, half of them 4 KB replies": f"{replies:.2f} s",
        "`observe` of one 200 KB turn": f"{huge:.2f} s",
        "`tactful recall`, from start to exit": f"{cold:.2f} s",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", nargs="+", default=[DEFAULT_MODEL])
    options = parser.parse_args()
    spaces = read_sets(options.folder, ["locomo"])["locomo"]
    turns = [turn.text for space in spaces for session in space.sessions for turn in session.turns]
    questions = [question.text for space in spaces for question in space.questions][:200]
    with tempfile.TemporaryDirectory() as folder:
        columns = [
            measure(model, turns, questions, Path(folder, f"{nth}.db"))
            for nth, model in enumerate(options.models)
        ]
    print("| | " + " | ".join(options.models) + " |\n|---" + "|---:" * len(columns) + "|")
    for name in columns[0]:
        print(f"| {name} | " + " | ".join(column[name] for column in columns) + " |")


if __name__ == "__main__":
    main()
