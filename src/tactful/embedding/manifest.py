"""Noticing that a converted model's files are missing or damaged, quickly enough to look at every start."""

import json
import os
import zlib
from pathlib import Path

_NAME = "manifest.json"
_BLOCK = 2**20


def write_manifest(folder: Path) -> None:
    files = {path.name: [*_state(path), _checksum(path)] for path in folder.iterdir()}
    (folder / _NAME).write_text(json.dumps(files))


def is_intact(folder: Path) -> bool:
    """A file is read whole only if it has been written since, or copied."""
    try:
        files = json.loads((folder / _NAME).read_bytes())
        return bool(files) and all(
            _state(folder / name) == state or _checksum(folder / name) == checksum
            for name, (*state, checksum) in files.items()
        )
    except (OSError, ValueError):
        return False


def _state(path: Path) -> list[int]:
    """Its size, its time to the second, as archives keep it, and a checksum of samples spread over it."""
    with path.open("rb", buffering=0) as file:
        status, checksum = os.fstat(file.fileno()), 0
        for step in range(16):
            file.seek(status.st_size * step // 16)
            checksum = zlib.crc32(file.read(4096), checksum)
    return [status.st_size, int(status.st_mtime), checksum]


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            checksum = zlib.crc32(block, checksum)
    return checksum
