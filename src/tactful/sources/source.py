"""One file as a reader sees it, whether it lies in a folder or in a zip."""

import codecs
import io
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property
from pathlib import PurePath
from typing import IO, Any, Protocol

import apsw
import zstandard

from tactful.errors import InvalidInput

MAX_UNPACKED_BYTES = 4 * 2**30
MAX_LINE_CHARS = 64 * 2**20
HEAD_CHARS = 64 * 2**10

# Stands for bytes that are not UTF-8, so that only the record that holds them is refused.
# U+FFFF is a noncharacter, whereas U+FFFD occurs in real chats.
UNDECODABLE = "\uffff"
_MARK_UNDECODABLE = "tactful.undecodable"
codecs.register_error(_MARK_UNDECODABLE, lambda error: (UNDECODABLE, error.end))


class Tree(Protocol):
    """The disk, or a zip."""

    def __hash__(self) -> int: ...

    def open(self, path: PurePath) -> IO[bytes]: ...

    def fingerprint(self, path: PurePath) -> str | None:
        """Changes when the file does. None if there is no such file."""

    def database(self, path: PurePath) -> apsw.Connection | None:
        """The file as a read-only database. None if it is not one."""


@dataclass(frozen=True)
class Source:
    tree: Tree
    path: PurePath
    zone: tzinfo
    date_order: str | None = None

    def text(self) -> IO[str]:
        stream = self.tree.open(self.path)
        if self._is_zstandard:
            frames = zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True)
            stream = io.BufferedReader(_Limited(frames))
        return io.TextIOWrapper(stream, encoding="utf-8-sig", errors=_MARK_UNDECODABLE)

    def lines(self) -> Iterator[tuple[str, str]]:
        """Each line with its place. One over the limit is cut short, so that it cannot fill the memory."""
        with self.text() as stream:
            for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_CHARS), ""), start=1):
                rest = line
                while rest and not rest.endswith("\n"):
                    rest = stream.readline(MAX_LINE_CHARS)
                # Files joined end to end have a BOM in the middle.
                yield f"line {number}", line.removesuffix("\n").removeprefix("\ufeff")

    @cached_property
    def head(self) -> str:
        with self.text() as stream:
            return stream.read(HEAD_CHARS)

    @cached_property
    def magic(self) -> bytes:
        with self.tree.open(self.path) as stream:
            return stream.read(4)

    @property
    def _is_zstandard(self) -> bool:
        return self.magic == zstandard.FRAME_HEADER


def decode(data: object) -> str:
    """A database value, selected as a blob, as text."""
    return data.decode(errors=_MARK_UNDECODABLE) if isinstance(data, bytes) else ""


def too_large(limit: int) -> InvalidInput:
    return InvalidInput(
        f"It unpacks to more than {limit // 2**20:,} MB. Unpack it yourself and import the result.",
        code="archive_too_large",
    )


class _Limited(io.RawIOBase):
    """Zstandard frames need not state their size, so it is counted."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._size = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        self._size += len(data)
        if self._size > MAX_UNPACKED_BYTES:
            raise too_large(MAX_UNPACKED_BYTES)
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._stream.close()
        super().close()
