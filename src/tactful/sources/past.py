"""Past imports: listing them, saying afterwards which speaker was the importer, and undoing them."""

from collections import Counter
from collections.abc import Iterator

from pydantic import TypeAdapter

from tactful import units
from tactful.access import rights
from tactful.access.model import Caller
from tactful.engine import identity
from tactful.engine.change import changing, in_steps
from tactful.engine.core import Engine
from tactful.engine.embedder import analyse_rows
from tactful.errors import Conflict, Forbidden, InvalidInput, NotFound
from tactful.records import Erasure
from tactful.sources.results import Import, PastImport, Speaker
from tactful.storage import accounts, import_runs, imports, memories
from tactful.storage.import_runs import Run
from tactful.storage.rows import Row
from tactful.storage.spaces import Tx

_BATCH = 2_000


def _describe(run: Run) -> PastImport:
    report = TypeAdapter(Import).validate_python(run.body["report"])
    started = units.moment(run.started)
    return PastImport(
        units.show_id(run.id), run.person, run.body["name"], started, run.body["finished"], report
    )


def listing(engine: Engine, person: str | None) -> list[PastImport]:
    with engine.space.read() as (tx, _):
        return [_describe(run) for run in import_runs.newest_first(tx) if person in (None, run.person)]


def _select(engine: Engine, id: str, person: str | None) -> Run:
    with engine.space.read() as (tx, _):
        run = import_runs.find(tx, units.parse_id(id))
    if run is None or person not in (None, run.person):
        raise NotFound("No import has that id. It may have been undone.", code="import_not_found")
    if person is not None and run.body["report"]["rooms"]:
        raise Forbidden("This import made rooms, so only the host may act on it.", code="host_only")
    return run


def _turns_of_others(tx: Tx, run: Run) -> Iterator[tuple[str, Row]]:
    """Each with its speaker's id. Names are read from the turns, so that none outlasts them."""
    ids = import_runs.memories_of(tx, run.id)
    own = accounts.same_person(tx, [run.person]).get(run.person, frozenset([run.person]))
    for start in range(0, len(ids), _BATCH):
        for row in memories.fetch(tx, ids[start : start + _BATCH]).values():
            if row.label.kind == "turn" and not row.by_assistant and row.speaker and row.speaker not in own:
                yield row.speaker, row


def speakers(engine: Engine, id: str, person: str | None) -> list[Speaker]:
    run, names, turns = _select(engine, id, person), {}, Counter[str]()
    with engine.space.read() as (tx, _):
        for speaker, row in _turns_of_others(tx, run):
            names[speaker] = row.details.get("display_name", speaker)
            turns[speaker] += 1
    return [Speaker(speaker, names[speaker], count) for speaker, count in turns.most_common()]


def claim(engine: Engine, id: str, speaker: str, person: str | None) -> int:
    """In the importer's own home the turns lose their label. In a room, the two accounts are linked."""
    run = _select(engine, id, person)
    caller = Caller(run.person)
    rights.require(engine.settings, caller, "write")
    with engine.space.read() as (tx, _):
        found = [
            (who, row.id, row.label.room)
            for who, row in _turns_of_others(tx, run)
            if speaker in (who, row.details.get("display_name"))
        ]
    if not found:
        raise InvalidInput(f"Nobody else in this import is called {speaker!r}.", code="unknown_speaker")
    owners = sorted({who for who, _, room in found if room is not None})
    if len(owners) > 1:
        message = f"Several speakers are called {speaker!r}. Give your id: {', '.join(owners)}."
        raise InvalidInput(message, code="ambiguous_speaker")
    with changing(engine, caller) as change:
        change.lock_home(run.person, None)
        import_runs.update(change.tx, run.id, linked=[*run.body["linked"], *owners])
        known_as = run.body["voices"].get(import_runs.voice(change.tx, speaker), [])
        imports.add_hashed_speakers(change.tx, known_as, run.person)
    for account in owners:
        identity.link(engine, run.person, account)
    for step in in_steps(engine, [id for _, id, room in found if room is None]):
        with changing(engine, caller) as change:
            rows = list(change.lock_rows(memories.fetch(change.tx, step).values()).values())
            for row in rows:
                row.details.pop("speaker", None)
                row.details.pop("display_name", None)
            analyse_rows(rows)  # Their vectors held the name.
            change.revise(rows)
            change.record("update", [row.id for row in rows], "speaker")
    return len(found)


def undo(engine: Engine, id: str, person: str | None) -> Erasure:
    """In short steps. One that is cut short stays listed, and can be undone again."""
    run = _select(engine, id, person)
    caller, gone = Caller(run.person), list[int]()
    with changing(engine, caller) as change:
        change.lock_home(run.person, None)  # A run that is still storing takes the same lock, and stops.
        import_runs.update(change.tx, run.id, finished=False, undoing=True)
        ids = import_runs.memories_of(change.tx, run.id)
    for step in in_steps(engine, ids):
        with changing(engine, caller) as change:
            rows = change.lock_rows(memories.fetch(change.tx, step).values())
            change.remove(list(rows.values()))
            # What had been forgotten keeps its keys, and so stays out of the next import too.
            import_runs.release(change.tx, run.id, list(rows))
            change.record("forget", change.deleted, "undo import")
        gone += change.deleted
    if engine.background.stopping.is_set():
        raise Conflict("The store was closed. Undo the import again to go on.", code="closed")
    for account in run.body["linked"]:
        if account in identity.accounts_of(engine, run.person):
            identity.unlink(engine, None, account)
    with changing(engine, caller) as change:
        import_runs.drop(change.tx, run.id)
        change.record("source", detail=f"undo {id}")
    return Erasure(list(map(units.show_id, gone)), pending=not engine.scrub())
