"""An encoder behind a disk cache, so that repeated runs skip the minutes spent embedding."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import apsw
import numpy as np
from numpy.typing import NDArray

from tactful.embedding.encoders import DEFAULT_MODEL, load_encoder


def cached_embedder(path: Path, model: str = DEFAULT_MODEL) -> Callable[[Sequence[str]], NDArray[np.float32]]:
    """A function for `tactful.open(embedder=...)` that remembers its vectors in the SQLite file at `path`."""
    cache = apsw.Connection(str(path))
    cache.set_busy_timeout(60_000)
    cache.execute(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;"
        " CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)"
    ).fetchall()
    encoder, lock = load_encoder(model), threading.Lock()

    def embed(texts: Sequence[str]) -> NDArray[np.float32]:
        with lock:
            return look_up(texts)

    def look_up(texts: Sequence[str]) -> NDArray[np.float32]:
        keys = {text: hashlib.blake2b(f"{model}\n{text}".encode(), digest_size=16).digest() for text in texts}
        found = {
            text: cache.execute("SELECT vector FROM vectors WHERE key = ?", (key,)).get
            for text, key in keys.items()
        }
        if missing := [text for text, vector in found.items() if vector is None]:
            found |= {text: row.tobytes() for text, row in zip(missing, encoder.encode(missing), strict=True)}
            with cache:
                rows = [(keys[text], found[text]) for text in missing]
                cache.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
        return np.stack([np.frombuffer(found[text], np.float32) for text in texts])

    embed.name = encoder.name  # type: ignore[attr-defined]
    return embed
