"""Opening a store, and the host's handle on it."""

import atexit
import io
import os
from collections.abc import Callable
from io import IOBase
from pathlib import Path
from typing import IO, Annotated, Any, Literal, Self, cast

from pydantic import BeforeValidator, Field, InstanceOf

from tactful import settings as configuration
from tactful import units
from tactful.access.model import UNLIMITED, Caller, Limits
from tactful.engine import (
    audit_log,
    erasure,
    filing,
    forgetting,
    health,
    identity,
    messages,
    people,
    reanalysis,
    rooms,
    tokens,
    vectors,
)
from tactful.engine.audit_log import Action, Events
from tactful.engine.core import Engine
from tactful.engine.health import Health, Metrics
from tactful.engine.identity import Suggestion
from tactful.engine.tokens import NewToken
from tactful.errors import InvalidInput, Unavailable
from tactful.inputs import (
    MAX_ITEMS,
    Count,
    Duration,
    Fraction,
    Id,
    Kinds,
    MessageId,
    MessageIds,
    Name,
    Names,
    Tags,
    Title,
    When,
    bounded,
    checked,
)
from tactful.jobs import chores
from tactful.jobs.dreamer import Dream, Dreamer, Job
from tactful.records import Erasure, Event, Person, Room, RoomAccess
from tactful.settings import Settings
from tactful.sources.results import (
    ConnectedSource,
    DateOrder,
    DiscoveredSource,
    Import,
    OnProgress,
    PastImport,
    Speaker,
    Sync,
)
from tactful.storage import checks
from tactful.storage.database import BRIEF_SECONDS
from tactful.storage.tokens import Token
from tactful.transfer import Moved, files
from tactful.view import View

Location = str | os.PathLike[str]

_UNCHANGED: Any = rooms.Unchanged.UNCHANGED


_Allowed = Annotated[list[Name], Field(max_length=MAX_ITEMS)]


def _usable(path: Any) -> Any:
    if isinstance(path, str | os.PathLike) and (not (name := os.fsencode(path)) or b"\0" in name):
        raise ValueError("is empty, or has a NUL" if name else "is empty")
    return Path(path) if isinstance(path, str) else path


SourcePath = Annotated[str | Path, BeforeValidator(_usable)]


def open(location: Location | None = None, **settings: Any) -> "Store":
    """Open the store at a path, ":memory:" or a postgresql:// URL, and create it if it is new.

    Keywords are settings, such as `space`, `embedder`, `key` and `admins`. Those not given come from
    `TACTFUL_*` variables and `tactful.toml`.
    """
    return Store(_settings(location, settings))


def _settings(location: Location | None, given: dict[str, Any]) -> Settings:
    if location is not None:
        if not isinstance(location, str | os.PathLike) or not os.fspath(location):
            raise InvalidInput('location: give a path, ":memory:" or a postgresql:// URL.')
        given = {**given, "db": os.fspath(location)}
    return configuration.load(given)


class Store:
    """The host's trusted handle on one space. Safe to share between threads."""

    def __init__(self, settings: Settings) -> None:
        self._engine = Engine(settings)
        try:
            filing.file_transcripts(self._engine)
        except BaseException:
            self._engine.space.database.close()
            raise
        chores.schedule(self._engine)
        reanalysis.begin(self._engine)
        erasure.schedule(self._engine)
        forgetting.schedule(self._engine)
        self._dreamer = Dreamer(self._engine)
        self._dreamer.schedule()
        self._engine.queues["learning"] = self._dreamer.count_pending
        self._engine.background.start()
        atexit.register(self.close)  # So that reads are recorded, and no chore is cut short.

    @property
    def settings(self) -> Settings:
        return self._engine.settings

    @checked
    def view(
        self,
        person: Name,
        room: Name | None = None,
        *,
        project: Name | None = None,
        limits: InstanceOf[Limits] = UNLIMITED,
    ) -> View:
        """A person alone with the agent or, given a room, asking while the whole room listens.

        It writes to `project`, and hears that one's memories and those of no project. "*" hears all.
        """
        return View(self._engine, Caller(person, room, limits, project))

    def close(self) -> None:
        atexit.unregister(self.close)
        self._engine.space.database.patience = BRIEF_SECONDS
        self._dreamer.stop()
        chores.close(self._engine)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @checked
    def set_room(
        self,
        id: Name,
        members: Names | None = _UNCHANGED,
        access: RoomAccess | None = None,
        *,
        name: Title | None = _UNCHANGED,
        complete: bool | None = None,
    ) -> Room:
        """Create or change a room, leaving alone what is not given.

        `members` is everyone in it, or None if they are unknown. With `complete=False` they are only some,
        and a stranger is listening too. `name` is what people call it.
        """
        return rooms.set_room(self._engine, id, members, access, name, complete)

    @checked
    def join(self, room: Name, person: Name) -> bool:
        """Add a person to a room's list, or undo a `leave` where it has none. False if nothing changed."""
        return rooms.join(self._engine, room, person)

    @checked
    def leave(self, room: Name, person: Name) -> bool:
        """Take a person out of a room, and say if they were in it. They keep only what they own."""
        return rooms.leave(self._engine, room, person)

    @checked
    def room(self, id: Name) -> Room:
        """A room's members and access. One never set has unknown members."""
        return next(iter(rooms.listing(self._engine, id)), Room(id, None, "closed"))

    def rooms(self) -> list[Room]:
        """Every room of the space."""
        return rooms.listing(self._engine)

    @checked
    def people(self, query: Title | None = None) -> list[Person]:
        """Everyone who has spoken, keeps a note or is on a list. `query` is part of an id or a name."""
        return people.listing(self._engine, query)

    @checked
    def edit_message(
        self,
        id: MessageId,
        text: Annotated[str, BeforeValidator(bounded)],
        *,
        room: Name | None = None,
        person: Name | None = None,
    ) -> bool:
        """Follow an edit on the platform, in a room or a person's own chat. False if it is not stored."""
        return messages.edit(self._engine, id, text, room, person)

    @checked
    def delete_messages(
        self, ids: MessageIds, *, room: Name | None = None, person: Name | None = None
    ) -> Erasure:
        """Follow deletions on the platform. The replies go too, and none of these is ever stored again."""
        return messages.delete(self._engine, ids, room, person)

    @checked
    def erase(self, person: Name) -> Erasure:
        """Delete all that a person owns, the replies to them, and what was learned from either."""
        return erasure.erase(self._engine, person)

    @checked
    def cleanup(
        self, *, older_than: When | None = None, keep_important: Fraction | None = 0.7, dry_run: bool = False
    ) -> Erasure:
        """`view.cleanup`, for everyone in the space."""
        return forgetting.cleanup(self._engine, None, older_than, keep_important, dry_run)

    @checked
    def dream(self, *, skip_unreadable: bool = False) -> Dream:
        """Learn from everything stored so far, do the upkeep, and report what changed and what failed.

        `skip_unreadable` moves the language model past any turn for which it gives no valid output.
        """
        forgetting.drop_expired(self._engine, units.now())
        return self._dreamer.dream(skip_unreadable)

    def jobs(self) -> list[Job]:
        """The learning that is unfinished, failures first."""
        return self._dreamer.jobs()

    @checked
    def link_accounts(self, account: Name, other: Name) -> list[str]:
        """Confirm that two accounts are one person, and return all of theirs."""
        return identity.link(self._engine, account, other)

    @checked
    def unlink_account(self, account: Name) -> bool:
        """Make an account its own person again, and say if it was linked. It keeps what it wrote."""
        return identity.unlink(self._engine, None, account)

    @checked
    def accounts(self, account: Name) -> list[str]:
        """All the accounts of the person who has this one."""
        return identity.accounts_of(self._engine, account)

    def account_suggestions(self) -> list[Suggestion]:
        """Pairs of accounts that each named the other as their own. A suggestion changes nothing."""
        return identity.suggestions(self._engine)

    def check(self) -> list[str]:
        """The problems found in the store; none if it is sound."""
        return checks.everything(self._engine.space)

    def health(self) -> Health:
        """Whether the store works right now. It is cheap, and never raises."""
        return health.health(self._engine)

    def metrics(self) -> Metrics:
        """Call times, cache, storage, connections and queues."""
        return health.metrics(self._engine)

    @checked
    def on(self, event: Literal[Action, "*"], callback: Callable[[Event], object]) -> Callable[[], None]:
        """Call back after each such event on this handle, or after any with "*". Returns what stops that."""
        return self._engine.journal.on(event, callback)

    @checked
    def audit(
        self,
        *,
        person: Name | None = None,
        action: Action | None = None,
        room: Name | None = None,
        memory: Id | None = None,
        since: When | None = None,
        until: When | None = None,
        limit: Count = 100,
        cursor: str | None = None,
    ) -> Events:
        """The audit log, newest first. `person` acted, `memory` may be cut short, `until` is exclusive."""
        period = (units.micros(since) if since else 0, units.micros(until) if until else units.FOREVER)
        equal = {"person": person, "action": action, "room": room}
        return audit_log.page(self._engine, equal, memory, period, limit, cursor)

    def export(
        self, to: Location | IO[bytes], *, person: str | None = None, overwrite: bool = False
    ) -> Moved:
        """Write the space, or what one person owns, as unencrypted JSON Lines to a path or a binary file."""
        from tactful.transfer import export

        person = _person(person)
        erasure.finish(self._engine)
        if isinstance(to, str | os.PathLike):
            with files.whole_or_absent(to, overwrite=overwrite) as file:
                return export.export(self._engine, file, person)
        try:
            return export.export(self._engine, _binary(to), person)
        except BrokenPipeError:
            raise  # The reader has had enough, which a command takes quietly.
        except OSError as error:
            raise Unavailable(f"Cannot write the export: {error}.", code="disk_error") from error

    def restore(self, source: Location | IO[bytes]) -> Moved:
        """Read an export back whole: a space's into an empty space, a person's where they are new."""
        from tactful.transfer import restore

        if isinstance(source, str | os.PathLike):
            try:
                with Path(source).expanduser().open("rb") as file:
                    return self.restore(file)
            except OSError as error:
                raise InvalidInput(f"Cannot read {source}: {error.strerror}.") from error
        moved = restore.restore(self._engine, _binary(source))
        self._engine.background.attempt("embed stored text", lambda: vectors.backfill(self._engine))
        return moved

    def backup(self, to: Location, *, overwrite: bool = False) -> Path:
        """Copy every space of the database, as it is stored, into a SQLite store. Writers do not wait."""
        audit_log.catch_up(self._engine)
        return files.back_up(self._engine.space.database, to, overwrite=overwrite)

    @checked
    def create_token(
        self,
        person: Name,
        *,
        name: Name | None = None,
        host: bool = False,
        read_only: bool = False,
        agents: _Allowed | None = None,
        rooms: _Allowed | None = None,
        kinds: Kinds | None = None,
        ttl: Duration | None = None,
    ) -> NewToken:
        """Let an app act as a person or, with `host`, as anyone. An empty list allows nothing."""
        return tokens.create(
            self._engine,
            person,
            name,
            ttl,
            host=host,
            read_only=read_only,
            agents=agents,
            rooms=rooms,
            kinds=kinds,
        )

    def tokens(self) -> list[Token]:
        """Every token of the space, oldest first, without its secret."""
        return tokens.every(self._engine)

    @checked
    def token(self, id: Name) -> Token:
        """One token, as it stands now."""
        return tokens.get(self._engine, id)

    @checked
    def revoke_token(self, id: Name) -> Token:
        """End a token. That holds for its next request, on every server."""
        return tokens.revoke(self._engine, id)

    def authenticate(self, secret: str) -> Token:
        """The active token with this secret. Nothing is cached, so a revocation holds at once."""
        return tokens.authenticate(self._engine, secret)

    @checked
    def import_history(
        self,
        path: SourcePath,
        person: Name,
        *,
        format: Name | None = None,
        timezone: Name | None = None,
        date_order: DateOrder | None = None,
        me: Tags | None = None,
        as_rooms: bool = False,
        project: Name | None = None,
        dry_run: bool = False,
        embed: bool = True,
        progress: OnProgress | None = None,
    ) -> Import:
        """Store what is new in a file, a folder or a zip, in a person's own home.

        `me` has the names or ids under which they speak in it. With `as_rooms`, group chats become rooms.
        A coding agent's conversations go to the project of their folder, unless `project` names another.
        With `embed=False`, vectors are left to the store's background work.
        """
        from tactful.sources import importer

        options = importer.Options(format, timezone, date_order, me or (), project)
        report = importer.import_path(
            self._engine, Path(path), person, options, progress, as_rooms=as_rooms, dry_run=dry_run
        )
        report.partial = embed and not dry_run and not importer.embed(self._engine, progress)
        return report

    @checked
    def import_upload(
        self,
        /,
        content: InstanceOf[IOBase],
        name: Name,
        person: Name,
        *,
        format: Name | None = None,
        timezone: Name | None = None,
        date_order: DateOrder | None = None,
        me: Tags | None = None,
        as_rooms: bool = False,
        project: Name | None = None,
        dry_run: bool = False,
        embed: bool = True,
        progress: OnProgress | None = None,
    ) -> Import:
        """`import_history`, for an open binary file and the name that it was sent under."""
        from tactful.sources import importer

        options, file = (
            importer.Options(format, timezone, date_order, me or (), project),
            cast(IO[bytes], content),
        )
        report = importer.import_upload(
            self._engine, file, name, person, options, progress, as_rooms=as_rooms, dry_run=dry_run
        )
        report.partial = embed and not dry_run and not importer.embed(self._engine, progress)
        return report

    @checked
    def imports(self, person: Name | None = None) -> list[PastImport]:
        """The imports that stored something, of a person or of everyone, the newest first."""
        from tactful.sources import past

        return past.listing(self._engine, person)

    @checked
    def import_speakers(self, id: Id, *, person: Name | None = None) -> list[Speaker]:
        """Who speaks in an import, other than its importer. With `person`, as for `undo_import`."""
        from tactful.sources import past

        return past.speakers(self._engine, id, person)

    @checked
    def claim_speaker(self, id: Id, speaker: Name, *, person: Name | None = None) -> int:
        """Say which speaker of an import is its importer, as `me` would have. Returns how many turns."""
        from tactful.sources import past

        return past.claim(self._engine, id, speaker, person)

    @checked
    def undo_import(self, id: Id, *, person: Name | None = None) -> Erasure:
        """Delete what an import stored, and what was learned from that. It can then be imported again.

        With `person`, it must be one of theirs that made no rooms.
        """
        from tactful.sources import past

        return past.undo(self._engine, id, person)

    def discover_sources(self) -> list[DiscoveredSource]:
        """The folders of the agents on this machine. No file is opened."""
        from tactful.sources import connected

        return connected.discover(self._engine)

    @checked
    def connect_source(
        self,
        path: SourcePath,
        person: Name,
        *,
        format: Name | None = None,
        timezone: Name | None = None,
        date_order: DateOrder | None = None,
        me: Tags | None = None,
    ) -> ConnectedSource:
        """Have `sync_sources` read a folder into a person's own home. Connecting again sets its options."""
        from tactful.sources import connected, importer

        options = importer.Options(format, timezone, date_order, me or ())
        return connected.connect(self._engine, Path(path), person, options)

    @checked
    def sources(self, person: Name | None = None) -> list[ConnectedSource]:
        """The connected sources of a person, or of everyone."""
        from tactful.sources import connected

        return connected.listing(self._engine, person)

    @checked
    def sync_sources(
        self,
        source: SourcePath | None = None,
        *,
        person: Name | None = None,
        embed: bool = True,
        progress: OnProgress | None = None,
    ) -> list[Sync]:
        """Read the files that have changed: in every source, a person's, or the one with this id or path."""
        from tactful.sources import connected, importer

        results = connected.sync(self._engine, Path(source) if source else None, person, progress)
        if embed and not importer.embed(self._engine, progress):
            for result in results:
                result.imported.partial = True
        return results

    @checked
    def disconnect_source(
        self, source: SourcePath, *, person: Name | None = None, erase: bool = False
    ) -> Erasure:
        """Stop reading the source with this id or path. With `erase`, delete what came from it."""
        from tactful.sources import connected

        return connected.disconnect(self._engine, Path(source), person, erase=erase)

    @checked
    def keep_sources_in_step(self, every: Duration | None = None) -> None:
        """Make syncing part of the store's background work: by default, every 10 seconds."""

        def sync() -> None:
            # The reason holds a path, which does not belong in a log.
            if failed := [one.source.id for one in self.sync_sources(embed=False) if one.error]:
                raise Unavailable(
                    f"Source {failed[0]} cannot be read. Run `tactful sources sync` to see why."
                )

        self._engine.background.every(every.total_seconds() if every else 10, "sync the sources", sync)


@checked
def _person(person: Name | None) -> str | None:
    return person


def _binary(file: IO[bytes]) -> IO[bytes]:
    if isinstance(file, io.TextIOBase) or not hasattr(file, "read"):
        raise InvalidInput("Give a path, or a file opened in binary mode.")
    return file
