"""One import: from files, through batches, to a report."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Literal

from tactful import units
from tactful.access import rights
from tactful.access.model import EVERY_PROJECT, Caller
from tactful.engine import vectors
from tactful.engine.change import changing
from tactful.engine.core import Engine
from tactful.errors import InvalidInput, Unavailable
from tactful.folders import Workspaces, exclusions, is_excluded
from tactful.inputs import clean
from tactful.sources import detect, groups, live, normalise
from tactful.sources.files import SourceFile, printable, resolve
from tactful.sources.formats.hermes_memory import NOTEBOOKS
from tactful.sources.records import Message, Note, Reason, Record, Skip
from tactful.sources.results import Import, OnProgress, Problem, Progress
from tactful.sources.run_record import RunRecord
from tactful.sources.speakers import Cast, display_name
from tactful.sources.trees import Disk
from tactful.sources.uploads import Upload, spool
from tactful.sources.write import Item, Landing
from tactful.storage import memories
from tactful.text.blocks import strip_blocks, strip_reasoning

_BATCH_RECORDS = 2_000
_BATCH_CHARS = 2**21
_PROGRESS_RECORDS = 500
_MAX_PROBLEMS = 100
_MAX_SPEAKERS = 20


@dataclass(frozen=True, slots=True)
class Options:
    """How to read a history."""

    format: str | None = None
    timezone: str | None = None
    date_order: str | None = None
    me: Sequence[str] = ()
    project: str | None = None
    """For its conversations, in place of that of their working folders."""


class Importer:
    def __init__(
        self,
        engine: Engine,
        person: str,
        options: Options,
        progress: OnProgress | None,
        *,
        dry_run: bool = False,
        connection: int | None = None,
        name: str = "",
        upload: Upload | None = None,
    ) -> None:
        """A sync has a `connection`. Any other import is recorded under its `name`."""
        rights.require(engine.settings, Caller(person), "write")
        self._engine, self._options, self._progress = engine, options, progress
        self._zone = detect.check_options(
            options.format, options.timezone or engine.settings.timezone, options.date_order
        )
        self._cast = Cast(person, options.me)
        self._workspaces, self._exclusions = Workspaces(), exclusions()
        self._in_exclusions = cache(lambda folder: is_excluded(folder, self._exclusions))
        self._is_sync = connection is not None
        self._upload = upload
        self.report = Import(dry_run)
        self._record = None if self._is_sync or dry_run else RunRecord(self._cast, name, self.report)
        self.landing = Landing(engine, self._cast, connection, self._record, dry_run=dry_run)
        self._batch: dict[str | None, list[Item]] = {}
        self._records = self._chars = 0
        self._finished: list[SourceFile] = []
        self._formats: set[str] = set()
        self._conversations: set[tuple[str, str]] = set()
        self._speakers: Counter[str] = Counter()
        self._closed_rooms: set[str | None] = set()

    def run(
        self,
        files: Sequence[SourceFile],
        *,
        as_rooms: bool = False,
        done: Callable[[list[SourceFile]], object] = lambda files: None,
    ) -> Import:
        """Store what is new. `done` is told of files that need not be read again, once they are stored."""
        self._done = done
        if as_rooms or self._options.me:
            self._survey(files, as_rooms=as_rooms)
        failures: list[detect.Failure] = []
        for file, records in self._read(files, "storing"):
            try:
                self._take(file, records)
            except detect.Unreadable as error:
                failures.append(error.failure)
                if not error.failure.is_unknown:
                    continue
            self._finished.append(file)
        self._flush()
        report = self.report
        for skip in detect.explain(failures, fatal=not (self._is_sync or report.files)):
            self._skip(skip)
        report.speakers = dict(self._speakers.most_common(_MAX_SPEAKERS))
        report.skipped = dict(Counter(report.skipped).most_common())
        self._save_record(finished=True)
        return report

    def _save_record(self, *, finished: bool) -> None:
        self.report.formats, self.report.conversations = sorted(self._formats), len(self._conversations)
        if self._record and self.report.id:
            with changing(self._engine, None) as change:
                change.lock_home(self._cast.person, None)  # As all who change the record do.
                self._record.save(change.tx, finished=finished)

    def _read(
        self, files: Sequence[SourceFile], stage: Literal["surveying", "storing"]
    ) -> Iterator[tuple[SourceFile, Iterator[Record]]]:
        options, total, before = self._options, sum(file.size for file in files), 0
        tell = self._progress or (lambda progress: None)

        def records(file: SourceFile, start: int) -> Iterator[Record]:
            disk = self._upload or Disk()
            found = detect.read_file(
                file, format=options.format, timezone=self._zone, date_order=options.date_order, disk=disk
            )
            for count, record in enumerate(found, 1):
                if count % _PROGRESS_RECORDS == 0:
                    if self._engine.background.stopping.is_set():
                        raise Unavailable("The store was closed. Import again to go on.", code="closed")
                    tell(Progress(stage, start + min(disk.position(file.path), file.size), total))
                yield record

        for file in files:
            tell(Progress(stage, before, total))
            yield file, records(file, before)
            before += file.size
        if files:
            tell(Progress(stage, total, total))

    def _survey(self, files: Sequence[SourceFile], *, as_rooms: bool) -> None:
        failures: list[detect.Failure] = []

        def messages() -> Iterator[Message | Note]:
            any_read = False
            for _, records in self._read(files, "surveying"):
                try:
                    for record in records:
                        any_read = True
                        if not isinstance(record, Skip):
                            yield record
                except detect.Unreadable as error:
                    failures.append(error.failure)
            detect.explain(failures, fatal=not (self._is_sync or any_read))

        self._cast.survey(messages(), as_rooms=as_rooms, whole=not self._is_sync)
        for group in self._cast.groups.values():
            room = groups.open_room(self._engine, self._cast.person, group, dry_run=self.report.dry_run)
            self.report.rooms.append(room)
            if room.outcome == "private":
                self._closed_rooms.add(room.id)

    def _take(self, file: SourceFile, records: Iterator[Record]) -> None:
        is_notebook, present = file.path.name.lower() in NOTEBOOKS, []
        periods = live.of(file.path, self._engine.settings)
        for count, record in enumerate(records):
            self.report.files += count == 0
            if isinstance(record, Skip):
                self._skip(record)
                is_notebook &= record.reason is not Reason.BROKEN
            elif isinstance(record, Note) and record.expires and record.expires <= self._engine.now():
                self._skip(Skip(Reason.EXPIRED))
            elif live.covers(periods, record):
                self._skip(Skip(Reason.LIVE))
            elif isinstance(record, Message) and self._is_excluded(record):
                self._skip(Skip(Reason.EXCLUDED))
            elif not (text := strip_blocks(record.text)):
                self._skip(Skip(Reason.INJECTED))
            elif (
                isinstance(record, Message)
                and record.role == "assistant"
                and not (text := strip_reasoning(text))
            ):
                self._skip(Skip(Reason.REASONING))
            else:
                at = normalise.moment(record.at, file.modified, self._zone)
                self._add(Item(record, text, at, self._project(record)))
                if is_notebook and isinstance(record, Note):
                    present.append(record)
        if is_notebook:
            self._flush()
            self.report.retired += self.landing.follow_notebook(ascii(str(file.path)), present)

    def _is_excluded(self, message: Message) -> bool:
        chat = message.conversation
        if not self._exclusions or not chat.workspace:
            return False
        project = self._workspaces.project(chat.source, chat.id, chat.workspace)
        return any(map(self._in_exclusions, filter(None, (chat.workspace, project))))

    def _project(self, record: Message | Note) -> str | None:
        if isinstance(record, Note):
            return None
        chat = record.conversation
        if self._options.project not in (None, EVERY_PROJECT):
            return self._options.project
        return self._workspaces.project(chat.source, chat.id, chat.workspace)

    def _skip(self, skip: Skip) -> None:
        report = self.report
        report.skipped[skip.reason.value] = report.skipped.get(skip.reason.value, 0) + 1
        if skip.reason in (Reason.BROKEN, Reason.UNREADABLE) and len(report.problems) < _MAX_PROBLEMS:
            place = self._upload.bare(skip.place) if self._upload else skip.place
            report.problems.append(Problem(place, clean(skip.detail), skip.after))

    def _add(self, item: Item) -> None:
        record = item.record
        if isinstance(record, Message):
            self._cast.room_id(record)  # A chat's first message may settle it.
        self._formats.add(record.source if isinstance(record, Note) else record.conversation.source)
        room = None if isinstance(record, Note) else self._cast.room(record.conversation)
        self._batch.setdefault(None if room in self._closed_rooms else room, []).append(item)
        self._records += 1
        self._chars += len(item.text)
        if self._records >= _BATCH_RECORDS or self._chars >= _BATCH_CHARS:
            self._flush()

    def _flush(self) -> None:
        for room, items in self._batch.items():
            new, kept_out = self.landing.store(room, items)
            self.report.known += len(items) - len(new) - kept_out
            for _ in range(kept_out):
                self._skip(Skip(Reason.ERASED))
            for item in new:
                self._count(item.record)
            if new and self._record:
                self.report.id = units.show_id(self._record.id)
        self._save_record(finished=False)
        if self._finished:
            self._done(self._finished)
        self._batch, self._records, self._chars, self._finished = {}, 0, 0, []

    def _count(self, record: Message | Note) -> None:
        if isinstance(record, Note):
            self.report.notes += 1
            return
        self.report.turns += 1
        self._conversations.add((record.conversation.source, record.conversation.id))
        if record.speaker and not self._cast.is_me(record.speaker):
            self._speakers[display_name(record.speaker) or record.speaker.id] += 1


def import_path(
    engine: Engine,
    path: Path,
    person: str,
    options: Options,
    progress: OnProgress | None,
    *,
    as_rooms: bool,
    dry_run: bool,
) -> Import:
    importer = Importer(
        engine, person, options, progress, dry_run=dry_run, name=printable(resolve(path).name)
    )
    return importer.run(detect.files_to_read(path), as_rooms=as_rooms)


def import_upload(
    engine: Engine,
    content: IO[bytes],
    name: str,
    person: str,
    options: Options,
    progress: OnProgress | None,
    *,
    as_rooms: bool,
    dry_run: bool,
) -> Import:
    with spool(content) as copy:
        upload = Upload.of(copy, name)
        path = upload.file.path
        importer = Importer(engine, person, options, progress, dry_run=dry_run, name=path.name, upload=upload)
        try:
            return importer.run(detect.worth_reading([upload.file], path), as_rooms=as_rooms)
        except InvalidInput as error:
            raise InvalidInput(upload.bare(str(error)), code=error.code) from None


def embed(engine: Engine, progress: OnProgress | None) -> bool:
    """Give vectors to all that lacks them, including what an interrupted run left. False on failure."""
    with engine.space.read() as (tx, _):
        total, done = memories.count_unembedded(tx), 0

    def advance(count: int) -> None:
        nonlocal done
        done += count
        if progress:
            progress(Progress("embedding", done, max(done, total)))

    if total:
        advance(0)
        try:
            vectors.backfill(engine, advance)
        except Unavailable:
            return False
    return True
