"""Storing one batch of records: each only once, in the same transaction as the keys that say so."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from tactful import inputs, units
from tactful.access.model import SECRET, Caller, Home
from tactful.engine import drafts, notes, turns
from tactful.engine.change import Change, changing
from tactful.engine.core import Engine
from tactful.engine.embedder import analyse_rows
from tactful.engine.turns import Draft
from tactful.errors import Conflict
from tactful.sources import erased, normalise
from tactful.sources.records import Message, Note
from tactful.sources.run_record import RunRecord
from tactful.sources.speakers import Cast
from tactful.storage import imports, memories
from tactful.storage.imports import Entry, State
from tactful.storage.rows import Row
from tactful.storage.spaces import Tx


@dataclass(slots=True)
class Item:
    """A record on its way in."""

    record: Message | Note
    text: str
    at: datetime
    project: str | None = None
    ids: tuple[list[int], list[int]] | None = None
    """Its keys' hashes, for the importer and for its room."""
    turns: list[Draft] = field(default_factory=list)
    notes: list[tuple[inputs.Note, Row]] = field(default_factory=list)

    @property
    def rows(self) -> list[Row]:
        return [one.row for one in self.turns] or [row for _, row in self.notes]


@dataclass(slots=True)
class _Verdict:
    new: list[tuple[Item, list[int]]] = field(default_factory=list)
    """Each with the ids to remember it by."""
    entries: list[Entry] = field(default_factory=list)
    """What is now known of copies: another key, or another source that holds them."""
    kept_out: int = 0
    unanswered: set[erased.Chat] = field(default_factory=set)
    """The chats whose next reply answers a message that was kept out."""


class Landing:
    def __init__(
        self, engine: Engine, cast: Cast, connection: int | None, record: RunRecord | None, *, dry_run: bool
    ) -> None:
        self._record = record
        self._engine, self._cast, self._connection, self._dry_run = engine, cast, connection, dry_run
        self._previewed: set[int] = set()
        self._unanswered: set[erased.Chat] = set()

    def store(self, room: str | None, items: Sequence[Item]) -> tuple[list[Item], int]:
        """Store those that are new. Returns them, and how many more were kept out as erased."""
        # Judged first without a lock, so that what is known costs neither analysis nor a write.
        with self._engine.space.read() as (tx, _):
            verdict = self._judge(tx, room, items)
        if self._dry_run:
            self._previewed.update(id for _, ids in verdict.new for id in ids)
        elif verdict.new or verdict.entries:
            caller = Caller(self._cast.person, room)
            for item, _ in verdict.new:
                self._draft(caller, item)
            with changing(self._engine, caller) as change:
                verdict = self._write(change, caller, items)
        self._unanswered = verdict.unanswered
        return [item for item, _ in verdict.new], verdict.kept_out

    def _hashes(self, tx: Tx, room: str | None, item: Item) -> tuple[list[int], list[int]]:
        item.ids = item.ids or (
            imports.ids_of(tx, "person", self._cast.person, item.record.keys),
            imports.ids_of(tx, "room", room, item.record.keys) if room else [],
        )
        return item.ids

    def _judge(self, tx: Tx, room: str | None, items: Sequence[Item]) -> _Verdict:
        hashed = [self._hashes(tx, room, item) for item in items]
        known = imports.known(tx, (id for mine, ours in hashed for id in mine + ours))
        # A private copy does not keep a message out of its room. One that was forgotten does.
        places = imports.rooms_of(tx, {one.memory for one in known.values() if one.memory}) if room else {}
        private = {memory for memory, place in places.items() if place is None}
        verdict = _Verdict(unanswered=set(self._unanswered))
        out = erased.among(tx, self._cast, [item.record for item in items], verdict.unanswered)
        met: dict[int, list[int]] = {}
        for position, (item, (mine, ours)) in enumerate(zip(items, hashed, strict=True)):
            ids = mine + ours
            if any(id in known and known[id].memory not in private for id in ids):
                verdict.entries += [*self._learn(mine, known), *self._learn(ours, known)]
            elif position in out:
                verdict.kept_out += 1
            elif first := next((met[id] for id in ids if id in met), None):
                first += set(ids) - set(first)
                met.update(dict.fromkeys(ids, first))
            elif self._previewed.isdisjoint(ids):
                verdict.new.append((item, ids))
                met.update(dict.fromkeys(ids, ids))
                # The private copy gives up its keys, and must still be found when its source is erased.
                displaced = (known[id] for id in mine if id in known)
                verdict.entries += [one._replace(id=tx.vault.digest("copy", one.id)) for one in displaced]
        return verdict

    def _learn(self, ids: list[int], known: dict[int, Entry]) -> Iterator[Entry]:
        if (copy := next((known[id] for id in ids if id in known), None)) is None:
            return
        for id in ids:
            entry = known.get(id) or copy._replace(id=id)
            if self._connection is not None and entry.state != State.ERASED:
                entry = entry._replace(connection=self._connection)
            if entry != known.get(id):
                yield entry

    def _draft(self, caller: Caller, item: Item) -> None:
        engine, record = self._engine, item.record
        for text in normalise.pieces(item.text):
            if isinstance(record, Note):
                note = normalise.note(record, text, item.at, self._cast)
                row = notes.draft(engine, caller, note, record.source)
                row.expires = units.micros(record.expires) if record.expires else row.expires
                item.notes.append((note, row))
            else:
                turn = normalise.turn(record, text, item.at, self._cast, in_room=caller.room is not None)
                item.turns.append(turns.draft(engine, caller, turn))
        for row in item.rows if item.project else ():
            row.label = row.label._replace(project=item.project, imported=True)
        if len(rows := item.rows) > 1:
            # A cue in one part speaks for the whole message.
            level = max(row.label.sensitivity for row in rows)
            for row in rows:
                row.label = row.label._replace(sensitivity=level)
                if level == SECRET:
                    row.details["withheld"] = True
        analyse_rows(rows)

    def _write(self, change: Change, caller: Caller, items: Sequence[Item]) -> _Verdict:
        tx = change.tx
        home = self.enter(change, caller)
        verdict = self._judge(tx, caller.room, items)
        for item, _ in verdict.new:
            if not item.rows:
                self._draft(caller, item)
        turns.store(change, caller, home, [one for item, _ in verdict.new for one in item.turns], apart=True)
        noted = [pair for item, _ in verdict.new for pair in item.notes]
        notes.store(change, caller, [note for note, _ in noted], [row for _, row in noted])
        run = self._record.id if self._record else None
        if self._record and verdict.new:
            self._record.begin_batch(tx, [item.record for item, _ in verdict.new])
        for item, ids in verdict.new:
            # A note that repeats one already there was not stored, and so has no stamp.
            first, *rest = (row.id if row.stamp else None for row in item.rows)
            verdict.entries += [Entry(id, first, self._connection, run=run) for id in ids]
            verdict.entries += [
                Entry(tx.vault.digest("part", ids[0], n), part, self._connection, run=run)
                for n, part in enumerate(rest)
            ]
        imports.save(tx, verdict.entries)
        erased.note_speakers(tx, self._cast, [item.record for item in items], in_room=caller.room is not None)
        return verdict

    def enter(self, change: Change, caller: Caller) -> Home:
        """Lock the homes whose keys are at stake. Disconnecting takes the same lock."""
        home = drafts.enter(change, caller, own_home_too=True)
        if self._connection is not None and not imports.is_connected(change.tx, self._connection):
            raise Conflict("The source was disconnected while it was being read.", code="disconnected")
        return home

    def follow_notebook(self, path: str, present: Sequence[Note]) -> int:
        """Archive the notes that have left a file which its agent rewrites, and count them.

        One that returns is restored. One that its owner has edited is theirs, and stays.
        """
        caller = Caller(self._cast.person)
        if self._dry_run:
            with self._engine.space.read() as (tx, _):
                return len(self._compare(tx, path, present)[1])
        with changing(self._engine, caller) as change:
            self.enter(change, caller)
            entries, gone, back = self._compare(change.tx, path, present)
            imports.save(change.tx, entries)
            if rows := [*gone, *back]:
                for row in rows:
                    row.archived = not row.archived
                change.revise(rows, reworded=True)
                change.record("update", [row.id for row in rows], "import")
        return len(gone)

    def _compare(
        self, tx: Tx, path: str, present: Sequence[Note]
    ) -> tuple[list[Entry], list[Row], list[Row]]:
        """The entries to save, the rows to archive, and the rows to restore."""
        notebook = tx.vault.digest("notebook", self._cast.person, path)
        here = imports.known(
            tx, (imports.ids_of(tx, "person", self._cast.person, one.keys)[0] for one in present)
        )
        left = [one for one in imports.in_notebook(tx, notebook) if one.id not in here]
        gone = [one for one in left if one.state == State.KEPT]
        back = [one for one in here.values() if one.state == State.RETIRED]
        entries = [
            *(one._replace(notebook=notebook) for one in here.values() if one.notebook != notebook),
            *(one._replace(state=State.RETIRED) for one in gone),
            *(one._replace(notebook=notebook, state=State.KEPT) for one in back),
        ]

        def rows(of: list[Entry], *, archived: bool) -> list[Row]:
            found = memories.fetch(tx, (one.memory for one in of if one.memory)).values()
            return [row for row in found if row.archived == archived and row.version == 1]

        return entries, rows(gone, archived=False), rows(back, archived=True)
