"""A large scan is shared among threads, and must give what one plain product would."""

import subprocess
import sys

import numpy as np
import pytest

from tactful import cores
from tactful.index.vectors import Vectors


@pytest.mark.parametrize("count", [1, 3, 8])
def test_a_shared_scan_gives_every_row_its_exact_cosine(count, monkeypatch):
    monkeypatch.setattr(cores, "count", lambda: count)
    rows = np.random.default_rng(0).integers(-127, 128, (25_001, 384), np.int8)
    vectors = Vectors.empty(384).extended([row.tobytes() for row in rows])
    units = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    assert np.abs(vectors.cosines(rows[-1]) - units @ units[-1]).max() < 1e-6


def test_a_failure_in_any_part_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        cores.each(lambda part: 1 / part, [1, 2, 0])


def test_all_parts_are_done_after_a_fork_and_at_exit():
    program = """
import atexit, os
from tactful import cores
def show():
    done = []
    cores.each(done.append, [1, 2, 3])
    print(sorted(done), flush=True)
show()
if not os.fork():
    show()
    os._exit(0)
os.wait()
atexit.register(show)
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert result.stdout == "[1, 2, 3]\n" * 3
