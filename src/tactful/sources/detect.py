"""From a path to records: recognise each file, run its reader, and report what goes wrong."""

import os
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import datetime, tzinfo
from typing import NamedTuple, TypeVar
from zoneinfo import ZoneInfo

import apsw
import tzlocal
import zstandard

from tactful.errors import InvalidInput
from tactful.sources import source as limits
from tactful.sources.database import Database
from tactful.sources.files import SourceFile, list_files, printable
from tactful.sources.formats.hermes_memory import NOTEBOOKS
from tactful.sources.formats.whatsapp_dates import DATE_ORDERS
from tactful.sources.jsonfile import JsonFile
from tactful.sources.readers import DATABASE_READERS, FORMATS, JSON_READERS, TEXT_READERS, Reader
from tactful.sources.records import Message, Reason, Record, Skip
from tactful.sources.source import UNDECODABLE, Source
from tactful.sources.trees import Archive, Disk

T = TypeVar("T")

_ZIP_MAGIC = (b"PK\3\4", b"PK\5\6")
_MAX_ZIP_DEPTH = 2
_UNKNOWN = "unknown_format"
_DAMAGE = (
    *(OSError, EOFError, UnicodeDecodeError, NotImplementedError),
    *(apsw.Error, zipfile.BadZipFile, zlib.error, zstandard.ZstdError),
)


class Failure(NamedTuple):
    """Why a file could not be read."""

    name: str
    message: str
    code: str
    after: datetime | None = None

    @property
    def is_unknown(self) -> bool:
        return self.code == _UNKNOWN


class Unreadable(InvalidInput):
    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message, code=failure.code)
        self.failure = failure


def explain(failures: Sequence[Failure], *, fatal: bool) -> list[Skip]:
    """Failures as skips or, if nothing else was read, as the error."""
    if failures and fatal:
        _, message, code, _ = min(failures, key=lambda failure: failure.is_unknown)
        others = f" None of the {len(failures)} files could be read." if len(failures) > 1 else ""
        raise InvalidInput(message + others, code=code)
    return [
        Skip(
            Reason.UNKNOWN_FILE if one.is_unknown else Reason.UNREADABLE,
            one.name,
            one.message.removeprefix(f"{one.name}: "),
            one.after,
        )
        for one in failures
    ]


def read(
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    timezone: str | tzinfo | None = None,
    date_order: str | None = None,
) -> Iterator[Record]:
    """Stream the records of a file, a folder or a zip.

    `format` is one of `FORMATS`. `timezone` applies to times that state none, and defaults to the machine's.
    `date_order` ("dmy", "mdy" or "ymd") settles dates that could be read in two ways.
    Copies of a message share a key and are all yielded.
    """
    files = files_to_read(path)
    zone = check_options(format, timezone, date_order)
    return _Run(format).several(Source(Disk(), file.path, zone, date_order) for file in files)


def files_to_read(path: str | os.PathLike[str]) -> list[SourceFile]:
    return worth_reading(list_files(path), path)


def worth_reading(files: list[SourceFile], path: str | os.PathLike[str]) -> list[SourceFile]:
    if not files:
        raise InvalidInput(f"{printable(path)} holds no files to import.", code=_UNKNOWN)
    # An agent empties its file of notes on purpose.
    if all(file.is_empty and file.path.name.lower() not in NOTEBOOKS for file in files):
        raise InvalidInput(f"{printable(path)} is empty. Export it again.", code=_UNKNOWN)
    return files


def read_file(
    file: SourceFile,
    *,
    format: str | None = None,
    timezone: str | tzinfo | None = None,
    date_order: str | None = None,
    disk: Disk | None = None,
) -> Iterator[Record]:
    """One file's records. `Unreadable` is raised if it cannot be read, perhaps after some records.

    Its code is `unknown_format`, `ambiguous_dates`, `archive_too_large` or `unreadable_source`.
    """
    zone = check_options(format, timezone, date_order)
    return _Run(format).one(Source(disk or Disk(), file.path, zone, date_order))


def check_options(format: str | None, timezone: str | tzinfo | None, date_order: str | None) -> tzinfo:
    if format is not None and format not in FORMATS:
        raise InvalidInput(f"Unknown format {format!r}. Use one of: {', '.join(FORMATS)}.")
    if date_order is not None and date_order not in DATE_ORDERS:
        raise InvalidInput(f"Unknown date order {date_order!r}. Use one of: {', '.join(DATE_ORDERS)}.")
    if isinstance(timezone, tzinfo):
        return timezone
    try:
        return tzlocal.get_localzone() if timezone is None else ZoneInfo(timezone)
    except (KeyError, ValueError, OSError) as error:
        what = "The machine's time zone is unknown" if timezone is None else f"Unknown time zone {timezone!r}"
        raise InvalidInput(
            f"{what}. Give --timezone a name such as Europe/Lisbon.", code="unknown_timezone"
        ) from error


class _Run:
    """One call's choice of format, and what is left of the size limit while zips nest."""

    def __init__(self, format: str | None) -> None:
        self._format = format
        self._allowance = limits.MAX_UNPACKED_BYTES

    def several(self, sources: Iterable[Source], depth: int = 0) -> Iterator[Record]:
        # Failures are held back until some file is read, since otherwise they are the answer.
        failures: list[Failure] = []
        any_read = False
        for source in sources:
            try:
                for record in self.one(source, depth):
                    any_read = True
                    yield record
            except Unreadable as error:
                failures.append(error.failure)
        yield from explain(failures, fatal=not any_read)

    def one(self, source: Source, depth: int = 0) -> Iterator[Record]:
        name, after = printable(source.path), None
        try:
            for record in self._records(source, name, depth):
                if isinstance(record, Message):
                    after = record.at
                elif isinstance(record, Skip) and record.place.startswith(f"{name}, "):
                    record = replace(record, after=after)
                yield record
        except InvalidInput as error:
            code = "unreadable_source" if error.code == InvalidInput.code else error.code
            message = str(error) if str(error).startswith(name) else f"{name}: {error}"
            raise Unreadable(Failure(name, message, code, after)) from None
        except _DAMAGE as error:
            message = f"{name}: It is damaged or cannot be opened ({error}). Check it, or export it again."
            raise Unreadable(Failure(name, message, "unreadable_source", after)) from error

    def _records(self, source: Source, name: str, depth: int) -> Iterator[Record]:
        if (connection := source.tree.database(source.path)) is not None:
            with closing(connection):
                yield from _placed(self._database(Database(source, connection)), name)
        elif source.magic in _ZIP_MAGIC:
            yield from self._zip(source, depth)
        elif source.head.strip():
            yield from _placed(self._text(source), name)

    def _zip(self, source: Source, depth: int) -> Iterator[Record]:
        if depth == _MAX_ZIP_DEPTH:
            raise InvalidInput("Zips are nested too deeply. Unpack the outer one and import the folder.")
        if depth == 0:
            self._allowance = limits.MAX_UNPACKED_BYTES
        with source.tree.open(source.path) as stream, zipfile.ZipFile(stream) as opened:
            archive = Archive(opened, source.path, self._allowance)
            self._allowance -= archive.size
            if not archive.paths:
                raise InvalidInput("It holds no files to import.", code=_UNKNOWN)
            members = (replace(source, tree=archive, path=path) for path in archive.paths)
            yield from self.several(members, depth + 1)

    def _database(self, database: Database) -> Iterator[Record]:
        if read := self._choose(DATABASE_READERS, database):
            return read(database)
        raise self._unknown()

    def _text(self, source: Source) -> Iterator[Record]:
        document = JsonFile(source)
        if read_json := self._choose(JSON_READERS, document):
            return read_json(document)
        if read_text := self._choose(TEXT_READERS, source):
            return read_text(source)
        raise self._unknown()

    def _choose(self, readers: Iterable[Reader[T]], file: T) -> Callable[[T], Iterator[Record]] | None:
        for reader in readers:
            if self._format is None and reader.recognise(file):
                return reader.read
            if self._format == reader.format and (reader.accept or reader.recognise)(file):
                return reader.read
        return None

    def _unknown(self) -> InvalidInput:
        if self._format:
            problem = f"It is not in the {self._format} format. Try without --format."
        else:
            problem = f"It is in no known format ({', '.join(FORMATS)})."
        return InvalidInput(
            f"{problem} Text must be UTF-8, and JSON valid from its first line.", code=_UNKNOWN
        )


def _placed(records: Iterable[Record], name: str) -> Iterator[Record]:
    for record in records:
        if isinstance(record, Skip):
            yield replace(record, place=f"{name}, {record.place}") if record.place else record
        elif UNDECODABLE in record.text or (isinstance(record, Message) and _has_garbled_speaker(record)):
            yield Skip(Reason.BROKEN, f"{name}, {record.place}", "not UTF-8; save the file as UTF-8")
        else:
            yield record


def _has_garbled_speaker(message: Message) -> bool:
    return message.speaker is not None and UNDECODABLE in (message.speaker.name or "")
