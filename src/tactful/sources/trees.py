"""Opening files read-only, on the disk or inside a zip."""

import zipfile
from dataclasses import dataclass, field
from pathlib import Path, PurePath, PurePosixPath
from typing import IO

import apsw

from tactful.errors import InvalidInput
from tactful.sources import source
from tactful.sources.files import fingerprint, wanted_members

MAX_ZIPPED_DATABASE_BYTES = 256 * 2**20
_SQLITE_MAGIC = b"SQLite format 3\0"
_UTF8_NAME_FLAG = 0x800
_ENCRYPTED_FLAG = 0x1


@dataclass(frozen=True)
class Disk:
    _streams: dict[PurePath, IO[bytes]] = field(default_factory=dict, compare=False)

    def open(self, path: PurePath) -> IO[bytes]:
        stream = self._streams[path] = self._stream(path)
        return stream

    def _stream(self, path: PurePath) -> IO[bytes]:
        return Path(path).open("rb")

    def position(self, path: PurePath) -> int:
        """How far the latest pass over a file has come, for a progress bar."""
        stream = self._streams.get(path)
        return 0 if stream is None or stream.closed else stream.tell()

    def fingerprint(self, path: PurePath) -> str | None:
        return fingerprint(Path(path)) if Path(path).is_file() else None

    def database(self, path: PurePath) -> apsw.Connection | None:
        # SQLite is asked, not the header: closing a file that this process also has open as a
        # database would drop its locks.
        real = Path(path).resolve()
        live = any(Path(f"{real}{suffix}").exists() for suffix in ("-wal", "-journal"))
        # Even a read-only connection leaves -wal and -shm files beside a database at rest.
        uri = real.as_uri() + ("" if live else "?immutable=1")
        connection = apsw.Connection(uri, flags=apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI)
        connection.set_busy_timeout(5000)
        try:
            # One snapshot for the whole read, whatever the agent writes meanwhile.
            connection.execute("BEGIN")
            if connection.execute("SELECT count(*) FROM sqlite_schema").get:
                return connection
        except apsw.NotADBError:
            pass
        connection.close()
        return None


class Archive:
    """A zip, read in place. zipfile never returns more than a member's stated size."""

    def __init__(self, archive: zipfile.ZipFile, location: PurePath, allowance: int) -> None:
        self._archive = archive
        members = {_member_path(info): info for info in archive.infolist() if not info.is_dir()}
        self._members = {location / name: info for name, info in members.items()}
        self.paths = [location / name for name in wanted_members(members)]
        self.size = sum(self._members[path].file_size for path in self.paths)
        if self.size > allowance:
            raise source.too_large(source.MAX_UNPACKED_BYTES)

    def open(self, path: PurePath) -> IO[bytes]:
        info = self._members[path]
        if info.flag_bits & _ENCRYPTED_FLAG:
            raise InvalidInput("It is encrypted. Unpack the zip yourself and import the folder.")
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # zipfile inflates the other methods without a bound on memory.
            raise InvalidInput("Its compression is not Deflate. Unpack the zip and import the folder.")
        return self._archive.open(info)

    def fingerprint(self, path: PurePath) -> str | None:
        return str(self._members[path].CRC) if path in self._members else None

    def database(self, path: PurePath) -> apsw.Connection | None:
        with self.open(path) as stream:
            connection = database_in_memory(stream, self._members[path].file_size)
        log = self._members.get(path.with_name(f"{path.name}-wal"))
        if connection is not None and log and log.file_size:
            raise InvalidInput(
                "Its newest rows are in a -wal file, which cannot be read inside a zip. "
                "Unpack the zip and import the folder."
            )
        return connection


def database_in_memory(stream: IO[bytes], size: int) -> apsw.Connection | None:
    """A database that has no file of its own. None if the stream is not one."""
    if stream.read(len(_SQLITE_MAGIC)) != _SQLITE_MAGIC:
        return None
    if size > MAX_ZIPPED_DATABASE_BYTES:
        raise source.too_large(MAX_ZIPPED_DATABASE_BYTES)
    data = bytearray(_SQLITE_MAGIC + stream.read())
    # These header bytes select WAL mode, which a database in memory cannot use.
    data[18:20] = b"\1\1"
    connection = apsw.Connection(":memory:")
    connection.deserialize("main", data)
    return connection


def _member_path(info: zipfile.ZipInfo) -> PurePosixPath:
    name = info.filename
    if not info.flag_bits & _UTF8_NAME_FLAG:
        # Slack and macOS write UTF-8 names without saying so.
        name = name.encode("cp437", "replace").decode(errors="surrogateescape")
    return PurePosixPath(name.replace("\\", "/").lstrip("/"))
