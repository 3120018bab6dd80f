"""The calls for running a store in production."""

import io
import os
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import IO, Any, Literal

from tactful import settings as configuration
from tactful import units
from tactful.engine import auditing, chores, switching, vectors, vitals
from tactful.engine.auditing import Action, Events
from tactful.engine.core import Engine
from tactful.engine.switching import Rekeyed
from tactful.engine.vitals import Health, Metrics
from tactful.errors import InvalidInput, Unavailable
from tactful.face.base import StoreBase
from tactful.inputs import Count, Id, Name, When, checked
from tactful.moving import Moved, files
from tactful.records import Event
from tactful.settings import Settings
from tactful.storage import checks, keys, spaces
from tactful.storage.database import connect

Location = str | os.PathLike[str]


class Operating(StoreBase):
    def check(self) -> list[str]:
        """The problems found in the store; none if it is sound."""
        return checks.everything(self._engine.space)

    def health(self) -> Health:
        """Whether the store works right now. It is cheap, and never raises."""
        return vitals.health(self._engine)

    def metrics(self) -> Metrics:
        """Call times, cache, storage, connections and queues."""
        return vitals.metrics(self._engine)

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
        """The audit log, newest first. `person` is who acted, and `until` is exclusive."""
        period = (units.micros(since) if since else 0, units.micros(until) if until else units.FOREVER)
        equal = {"person": person, "action": action, "room": room}
        return auditing.page(self._engine, equal, memory, period, limit, cursor)

    def export(
        self, to: Location | IO[bytes], *, person: str | None = None, overwrite: bool = False
    ) -> Moved:
        """Write the space, or what one person owns, as unencrypted JSON Lines to a path or a binary file."""
        from tactful.moving import exporting

        person = _person(person)
        if isinstance(to, str | os.PathLike):
            with files.whole_or_absent(to, overwrite=overwrite) as draft, draft.open("wb") as file:
                return exporting.export(self._engine, file, person)
        try:
            return exporting.export(self._engine, _binary(to), person)
        except BrokenPipeError:
            raise  # The reader has had enough, which a command takes quietly.
        except OSError as error:
            raise Unavailable(f"Cannot write the export: {error}.", code="disk_error") from error

    def restore(self, source: Location | IO[bytes]) -> Moved:
        """Read an export back whole: a space's into an empty space, a person's where they are new."""
        from tactful.moving import restoring

        if isinstance(source, str | os.PathLike):
            try:
                with Path(source).expanduser().open("rb") as file:
                    return self.restore(file)
            except OSError as error:
                raise InvalidInput(f"Cannot read {source}: {error.strerror}.") from error
        moved = restoring.restore(self._engine, _binary(source))
        self._engine.background.attempt("embed stored text", lambda: vectors.backfill(self._engine))
        return moved

    def backup(self, to: Location, *, overwrite: bool = False) -> Path:
        """Copy every space of the database, as it is stored, into a SQLite store. Writers do not wait."""
        auditing.write_down_reads(self._engine)
        return files.back_up(self._engine.space.database, to, overwrite=overwrite)


@checked
def _person(person: Name | None) -> str | None:
    return person


def _binary(file: IO[bytes]) -> IO[bytes]:
    if isinstance(file, io.TextIOBase) or not hasattr(file, "read"):
        raise InvalidInput("Give a path, or a file opened in binary mode.")
    return file


def _existing(location: Location | None, given: dict[str, Any], *, any_space: bool = False) -> Settings:
    settings = configuration.load(given | ({} if location is None else {"db": os.fspath(location)}))
    spaces.require(settings.db, None if any_space else settings.space)
    return settings


def backup(location: Location | None, to: Location, *, overwrite: bool = False) -> Path:
    """`store.backup` without opening the store, so it needs no key."""
    with closing(connect(_existing(location, {}, any_space=True).db)) as database:
        return files.back_up(database, to, overwrite=overwrite)


def rekey(
    location: Location | None = None,
    *,
    key: str | Path | None = None,
    new_key: str | Path | None = None,
    decrypt: bool = False,
    space: str | None = None,
) -> Rekeyed:
    """Encrypt every space, or the one named, with new data keys under `new_key` (by default, `key`).

    Each space changes all or nothing. If the run is interrupted, repeat it.
    """
    settings = _existing(location, {"key": key, "space": space}, any_space=True)
    only = settings.space if "space" in settings.model_fields_set else None
    spaces.require(settings.db, only)
    old = keys.load(settings.key)
    if decrypt and new_key is not None:
        raise InvalidInput("Give new_key or decrypt, not both.")
    new = old if new_key is None else keys.load(configuration.load({"key": new_key}).key)
    if new is None and not decrypt:
        raise InvalidInput(
            "There is no key to encrypt with. Set TACTFUL_KEY, or give a new key.", code="bad_key"
        )
    with closing(connect(settings.db)) as database:
        return switching.rekey(database, only, old, None if decrypt else new)


def reembed(
    location: Location | None = None,
    *,
    embedder: Any,
    progress: Callable[[int, int], object] | None = None,
    **settings: Any,
) -> int:
    """Switch a space to another embedder, and return how many memories were embedded.

    Nothing changes unless the embedder works. If the run is interrupted, repeat it: it goes on where it
    stopped. `progress` is told the size of each finished batch, and the total.
    """
    chosen = _existing(location, {**settings, "embedder": embedder, "background": False})
    engine = Engine(chosen, replacing_embedder=True)
    try:
        return switching.reembed(engine, progress)
    finally:
        chores.close(engine)
