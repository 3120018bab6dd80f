"""Connected sources: folders that are kept in step."""

import os
from dataclasses import asdict, replace
from pathlib import Path

from tactful import units
from tactful.access import rights
from tactful.access.model import Caller
from tactful.engine.change import changing
from tactful.engine.core import Engine
from tactful.errors import Conflict, Forbidden, InvalidInput, NotFound
from tactful.records import Erasure
from tactful.sources import detect, discovery
from tactful.sources.discovery import ConnectedRoot
from tactful.sources.files import SourceFile, list_files, printable, resolve
from tactful.sources.importer import Importer, Options
from tactful.sources.results import ConnectedSource, DiscoveredSource, Import, OnProgress, Sync
from tactful.storage import imports, memories
from tactful.storage.imports import Connection, State
from tactful.storage.spaces import Tx

_ERASE_BATCH = 2_000


def _path(connection: Connection) -> Path:
    # A path is bytes, which JSON could not always hold as text.
    return Path(os.fsdecode(bytes.fromhex(connection.body["path"])))


def _describe(connection: Connection) -> ConnectedSource:
    id, person, body, synced = connection
    at = None if synced is None else units.moment(synced)
    return ConnectedSource(
        units.show_id(id), person, printable(_path(connection)), body["format"], at, body.get("error")
    )


def _select(engine: Engine, source: Path | None, person: str | None) -> list[Connection]:
    """The connections of a person or of everyone, or the one among them with this id or path."""
    with engine.space.read() as (tx, _):
        found = [one for one in imports.connections(tx) if person in (None, one.person)]
    if source is not None:
        named = [one for one in found if units.show_id(one.id) == str(source)]
        paths = (Path(os.path.abspath(source)), resolve(source))  # noqa: PTH100 (links stay unresolved)
        if not (found := named or [one for one in found if _path(one) in paths]):
            raise NotFound(
                "No connected source has that id or path. See `tactful sources list`.",
                code="source_not_found",
            )
    return sorted(found, key=lambda one: (one.person, _path(one)))


def listing(engine: Engine, person: str | None) -> list[ConnectedSource]:
    return [_describe(one) for one in _select(engine, None, person)]


def discover(engine: Engine) -> list[DiscoveredSource]:
    taken = {_path(one) for one in _select(engine, None, None)}
    return [
        DiscoveredSource(one.format, printable(one.path), one.profile, resolve(one.path) in taken)
        for one in discovery.discover()
    ]


def connect(engine: Engine, path: Path, person: str, options: Options) -> ConnectedSource:
    caller = Caller(person)
    rights.require(engine.settings, caller, "write")
    detect.check_options(options.format, options.timezone or engine.settings.timezone, options.date_order)
    if not os.path.exists(resolve(path)):  # noqa: PTH110 (never raises)
        raise InvalidInput(f"There is nothing at {printable(path)}.", code="unreadable_source")
    format = options.format or discovery.guess_format(path)
    with changing(engine, caller, alone=True) as change:
        tx = change.tx
        others = (
            ConnectedRoot(one.person, one.body["format"], _path(one)) for one in imports.connections(tx)
        )
        root = os.fsencode(discovery.check_root(ConnectedRoot(person, format, path), others)).hex()
        id = tx.vault.digest("connection", person, root)
        body = {"path": root, "format": format, "options": asdict(options)}
        imports.connect(tx, id, person, body)
        change.record("source", detail=f"connect {units.show_id(id)}")
    return _describe(Connection(id, person, body, None))


def disconnect(engine: Engine, source: Path, person: str | None, *, erase: bool) -> Erasure:
    connection = _select(engine, source, person)[0]
    with changing(engine, Caller(connection.person)) as change:
        tx = change.tx
        change.lock_home(connection.person, None)
        imports.disconnect(tx, connection.id)
        change.record("source", detail=f"disconnect {units.show_id(connection.id)}")
        entries = imports.in_connection(tx, connection.id) if erase else []
        ids = list({one.memory for one in entries if one.memory})
        for start in range(0, len(ids), _ERASE_BATCH):
            rows = memories.fetch(tx, ids[start : start + _ERASE_BATCH]).values()
            # A room's copy belongs to its speakers.
            change.remove([row for row in rows if row.label.room is None])
        if deleted := set(change.deleted):
            imports.save(tx, (one._replace(state=State.ERASED) for one in entries if one.memory in deleted))
            change.record("forget", change.deleted, "disconnect")
    done = not change.deleted or engine.scrub()
    return Erasure(list(map(units.show_id, change.deleted)), pending=not done)


def sync(engine: Engine, source: Path | None, person: str | None, progress: OnProgress | None) -> list[Sync]:
    """One source's failure does not hold up the others."""
    results = []
    for connection in _select(engine, source, person):
        described = _describe(connection)
        try:
            report = _sync(engine, connection, progress)
        except (InvalidInput, Forbidden, Conflict) as error:
            _note_error(engine, connection, str(error))
            results.append(Sync(replace(described, error=str(error)), Import(), str(error)))
            continue
        _note_error(engine, connection, None)
        with engine.space.write(quiet=True) as tx:
            imports.note_sync(tx, connection.id, now := units.now())
        results.append(Sync(replace(described, synced_at=units.moment(now), error=None), report))
    return results


def _note_error(engine: Engine, connection: Connection, error: str | None) -> None:
    if error != connection.body.get("error"):
        with engine.space.write(quiet=True) as tx:
            imports.note_error(tx, connection.id, error)


def _fingerprint(tx: Tx, file: SourceFile) -> int:
    return tx.vault.digest("file", ascii(str(file.path)), file.fingerprint)


def _sync(engine: Engine, connection: Connection, progress: OnProgress | None) -> Import:
    root = _path(connection)
    if resolve(root) != root:
        # It was checked against other people's folders where it was then.
        raise InvalidInput(f"{printable(root)} has become a link. Connect it again.", code="source_moved")
    files = list_files(root)
    with engine.space.read() as (tx, _):
        read = imports.fingerprints(tx, connection.id)
        current = {_fingerprint(tx, file): file for file in files}
    options = Options(**connection.body["options"])
    importer = Importer(engine, connection.person, options, progress, connection=connection.id)
    stale = read - current.keys()

    def done(finished: list[SourceFile]) -> None:
        with changing(engine, caller := Caller(connection.person)) as change:
            importer.landing.enter(change, caller)
            imports.add_fingerprints(change.tx, connection.id, (_fingerprint(change.tx, f) for f in finished))
            imports.drop_fingerprints(change.tx, connection.id, stale)
        stale.clear()

    return importer.run([file for id, file in current.items() if id not in read], done=done)
