"""Small helpers that many tests share."""

import json
import re
import subprocess
import sys
import zlib

import numpy as np


def embed(texts):
    """A quick embedder for tests that are not about meaning: texts are alike when their words are."""
    vectors = np.zeros((len(texts), 64), np.float32)
    for row, text in enumerate(texts):
        for word in re.findall(r"[a-z0-9]+|\w", text.lower()):
            hashed = zlib.crc32(word.encode())
            vectors[row, hashed % 64] += 1 if hashed & 64 else -1
    return vectors


def say(view, text, name=None, **options):
    """Observe one human turn and return its id."""
    return view.observe([{"role": "user", "content": text, "name": name}], **options).ids[0]


def reply(view, text, **options):
    return view.observe([{"role": "assistant", "content": text}], **options).ids[0]


def texts(memories):
    return [memory.text for memory in memories]


def sees(view, id, **options):
    return bool(view.get_many([id], **options))


def run(*args, stdin=None, code=0, **options):
    """Run the real command, check its exit code, and return the finished process."""
    command = [sys.executable, "-m", "tactful", *map(str, args)]
    done = subprocess.run(command, input=stdin or "", capture_output=True, encoding="utf-8", **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == code, done.stderr
    return done


def run_json(*args, **options):
    return json.loads(run(*args, "--json", **options).stdout)
