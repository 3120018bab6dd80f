"""An uploaded export, as the readers open it. Its copy has no name on the disk, so no crash leaves it."""

import io
import os
import re
import secrets
import shutil
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path, PurePath
from typing import IO, Any

import apsw

from tactful.errors import Unavailable
from tactful.sources.files import SourceFile
from tactful.sources.trees import Disk, database_in_memory

_MAX_NAME_BYTES = 200


def spool(content: IO[bytes]) -> IO[bytes]:
    """A copy that can be read again, and that goes when it is closed or the process ends."""
    try:
        copy = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
        shutil.copyfileobj(content, copy)
        copy.flush()
    except OSError as error:
        raise Unavailable(f"Cannot keep the upload in a temporary file: {error.strerror}.") from error
    return copy


class _Pass(io.RawIOBase):
    """One reader's own position in a file that others read too."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._position = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._file.seek(self._position)
        self._position = self._file.seek(offset, whence)
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._position)
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


@dataclass(frozen=True, kw_only=True)
class Upload(Disk):
    """A folder of one file, under the upload's own name, which is all that titles some exports."""

    content: IO[bytes]
    file: SourceFile

    @classmethod
    def of(cls, content: IO[bytes], name: str) -> "Upload":
        name = (
            re.split(r"[/\\:]", name)[-1].encode(errors="ignore")[-_MAX_NAME_BYTES:].decode(errors="ignore")
        )
        # No two uploads share a path, or one file of notes would be taken for a rewrite of another.
        path = Path(secrets.token_hex(8), "upload", name if name.strip(". ") else "upload")
        size = content.seek(0, os.SEEK_END)
        return cls(content=content, file=SourceFile(path, size, datetime.now(UTC), str(size)))

    def _stream(self, path: PurePath) -> IO[bytes]:
        if path != self.file.path:
            raise FileNotFoundError(path.name)
        return io.BufferedReader(_Pass(self.content))

    def fingerprint(self, path: PurePath) -> str | None:
        return self.file.fingerprint if path == self.file.path else None

    def database(self, path: PurePath) -> apsw.Connection | None:
        with self._stream(path) as stream:
            return database_in_memory(stream, self.file.size)

    def bare(self, text: str) -> str:
        """The text, with paths that start at the upload's name."""
        return text.replace(f"{self.file.path.parent}{os.sep}", "")
