"""Reading an export back, in one transaction."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import groupby, islice
from typing import Any

import pydantic

from tactful import units
from tactful.access.model import SENSITIVITIES, Home, Label, Membership
from tactful.engine import notes
from tactful.engine.change import Change, changing
from tactful.engine.core import Engine
from tactful.engine.embedder import Embedder, analyse_rows
from tactful.engine.filing import Filing
from tactful.errors import Conflict, InvalidInput
from tactful.facts.claims import is_readable
from tactful.inputs import invalid
from tactful.storage import (
    accounts,
    checks,
    homes,
    member_lists,
    memories,
    message_ids,
    sealed,
    spaces,
    tables,
    vault,
)
from tactful.storage.rows import Details, Row, StoredLink
from tactful.storage.spaces import State
from tactful.transfer import Moved, lines

_BATCH = 500
_FIRST, _LAST = (units.micros(one.replace(tzinfo=UTC)) for one in (datetime.min, datetime.max))  # noqa: DTZ901
_HOW = "Restore into a new space (--space) or a new store."


def _bad(why: str) -> InvalidInput:
    return InvalidInput(f"Cannot restore, and nothing was changed. {why}", code="bad_export")


def _parse(file: Iterable[bytes]) -> Iterator[lines.AnyLine]:
    """Every line but the end, whose count proves that none is missing."""
    count, ended = 0, False
    for number, raw in enumerate(file, 1):
        try:
            if not (text := raw.decode("utf-8-sig")).strip():
                continue
            line = lines.parser().validate_json(text)
        except UnicodeDecodeError:
            raise _bad(f"Line {number} is not UTF-8. Give a file that `tactful export` wrote.") from None
        except pydantic.ValidationError as error:
            raise _bad(f"Line {number} is not as `tactful export` writes it: {invalid(error)}") from None
        if ended or isinstance(line, lines.Header) != (count == 0):
            raise _bad(f"Line {number} is out of place. Give one whole export, from its first line.")
        if ended := isinstance(line, lines.End):
            if line.lines != count:
                raise _bad(f"The export was written with {line.lines} lines before its end, and has {count}.")
        else:
            count += 1
            yield line
    if not ended:
        raise _bad("The export is cut short: it has no end line." if count else "The export is empty.")


def restore(engine: Engine, file: Iterable[bytes]) -> Moved:
    parsed = _parse(file)
    header = next(parsed)
    assert isinstance(header, lines.Header)
    if not 1 <= header.format <= lines.FORMAT:
        raise _bad(
            f"The export has format {header.format}, and this Tactful reads up to {lines.FORMAT}. Upgrade it."
        )
    if engine.settings.embedder and callable(engine.settings.embedder):
        engine.embedder.query("dimension")  # Functions have no names to tell them apart by.
    try:
        with changing(engine, None, alone=True) as change:
            restorer = _Restorer(change, header)
            for kind, run in groupby(parsed, lambda line: line.type):
                while batch := list(islice(run, _BATCH)):
                    getattr(restorer, f"add_{kind}_lines")(batch)
            if header.format == 1 and not header.accounts:
                member_lists.mark_partial(change.tx.db, change.tx.space)
            if problems := checks.problems(change.tx):
                raise _bad(f"In the export, {problems[0]}.")
            spaces.drop_caches(change.tx)
            change.record("restore", detail=header.accounts[0] if header.accounts else None)
    except Conflict as error:
        if error.code != Conflict.code:
            raise
        raise _bad("A memory's id is in the export twice, or already in the space.") from None
    # If the export's model is missing here, searching says so, and how to switch.
    with suppress(InvalidInput):
        engine.embedder = Embedder(engine.settings, engine.space, replacing=True)
    return Moved(restorer.memories, len(restorer.homes))


class _Restorer:
    def __init__(self, change: Change, header: lines.Header) -> None:
        self._tx, self._header = change.tx, header
        self.homes: dict[int, Home] = {}
        self.memories = 0
        self._filing = Filing()
        if header.accounts:
            self._require_stranger(header.accounts)
        else:
            self._take_over(change.engine)
        self._keeps_vectors = self._adopt_embedder(change.engine, change.tx.state)

    def _require_stranger(self, names: list[str]) -> None:
        if homes.tied_to(self._tx, names) or accounts.same_person(self._tx, names):
            raise Conflict(f"The space already knows this person. {_HOW}", code="not_empty")

    def _take_over(self, engine: Engine) -> None:
        tx = self._tx
        if self._header.hash_key is None:
            raise _bad("Line 1 has neither `accounts` nor `hash_key`.")
        independent = {"audit", "tokens", "homes", "speakers"}
        used = tables.holding(tx.db, tx.space, {*tables.AS_RECORDS, *tables.AS_ROWS} - independent)
        if used or any(home.room is not None and home.clock for home in homes.every(tx)):
            raise Conflict(f"The space is not empty. {_HOW}", code="not_empty")
        tables.clear(tx.db, tx.space, ["homes", *tables.TRANSIENT])
        tx.vault = vault.create(engine.space.key, self._header.hash_key)
        spaces.set_vault(tx.db, tx.space, tx.vault)

    def _adopt_embedder(self, engine: Engine, state: State) -> bool:
        """The export's vectors serve unless the space has another embedder, or was opened with one."""
        name, source, dimension = self._header.embedder, self._header.embedder_source, self._header.dimension
        if name is None or dimension is None:
            return False
        if state.embedder is not None:
            return (state.embedder, state.dimension) == (name, dimension)
        ours = engine.embedder
        if engine.settings.embedder:
            if (ours.encoder.name, ours.dimension or dimension) != (name, dimension):
                return False
            source = ours.source
        elif source and "://" in source:
            raise _bad("Line 1: embedder_source is a URL, and a file may not choose where text is sent.")
        spaces.set_embedder(self._tx, name, source, dimension)
        return True

    def _home_id(self, line: lines.Placed) -> int:
        return homes.own_id(self._tx, line.home) if line.home else homes.room_id(self._tx, line.room or "")

    def add_home_lines(self, batch: list[lines.Home]) -> None:
        for line in batch:
            id, name = self._home_id(line), line.room or line.home
            if id in self.homes:
                raise _bad(f"The home {name!r} is in the export twice.")
            # Stamps mean nothing on another clock, and a room of the same name may have other members.
            if homes.lock(self._tx, id, line.room).clock:
                raise Conflict(f"The space already has a past for {name!r}. {_HOW}", code="not_empty")
            home = Home(id, line.room, **{name: getattr(line, name) for name in lines.FROM_HOME})
            if self._header.accounts:  # The export lists nobody else who is in the room.
                home.members_known, home.partial = False, home.has_list
            for person, tie in line.people.items():
                listed = tuple((start, units.FOREVER if end is None else end) for start, end in tie.listed)
                home.memberships[person] = Membership(listed, tie.spoke, tie.left)
            homes.save(self._tx, home)
            homes.save_name(self._tx, home)
            homes.save_memberships(self._tx, home, home.memberships)
            home.memberships.clear()
            self.homes[id] = home

    def add_memory_lines(self, batch: list[lines.Memory]) -> None:
        tx, rows = self._tx, [self._row(line) for line in batch]
        analyse_rows(rows)
        if self._header.format == 1:
            self._filing.file(rows)
        labels = {label: homes.label_id(tx, label) for label in dict.fromkeys(row.label for row in rows)}
        for home, some in groupby(labels, lambda label: label.home):
            homes.add_labels(tx, self.homes[home], {label: labels[label] for label in some})
        memories.insert(tx, rows, labels.__getitem__)
        if self._header.accounts:  # A space's export has them as rows.
            message_ids.add(tx, rows)
        for line in batch:
            for one in line.history:
                memories.add_revision(tx, line.id, one.version, dict(one) | {"at": units.micros(one.at)})
        self.memories += len(rows)

    def _row(self, line: lines.Memory) -> Row:
        if (home := self._home_id(line)) not in self.homes:
            raise _bad(f"The memory {units.show_id(line.id)} comes before its home.")
        if abs(line.details.get("zone", 0)) >= 86_400:
            raise _bad(f"The memory {units.show_id(line.id)} has an impossible time zone.")
        if not is_readable(line.details) or not _has_possible_numbers(line.details):
            raise _bad(f"The memory {units.show_id(line.id)} has details that cannot be read.")
        if line.vector and len(line.vector) % (self._header.dimension or 1):
            raise _bad(f"The memory {units.show_id(line.id)} has a vector of the wrong length.")
        label = Label(
            home,
            line.room,
            sensitivity=SENSITIVITIES.index(line.sensitivity),
            grants=tuple(sorted(line.grants.items())),
            **{name: getattr(line, name) for name in lines.FROM_LABEL},
        )
        line.details.pop("sources", None)
        if line.sources:
            line.details["sources"] = line.sources
        fields: dict[str, Any] = {name: getattr(line, name) for name in lines.FROM_ROW}
        fields |= {name: units.micros(time) for name in lines.TIMES if (time := getattr(line, name))}
        row = Row(id=line.id, label=label, text=line.text, details=line.details, **fields)
        row.links = [StoredLink(k.target, k.type, k.strength, units.micros(k.touched)) for k in line.links]
        row.vector = line.vector if self._keeps_vectors else None
        row.digest = notes.digest(self._tx, row) if line.is_note else None
        return row

    def add_row_lines(self, batch: list[lines.Row]) -> None:
        theirs = set(self._header.accounts or ())
        for table, some in groupby(batch, lambda line: line.table):
            if table not in (["accounts"] if theirs else tables.AS_ROWS):
                raise _bad(f"This export cannot hold rows of {table[:50]!r}.")
            try:
                rows = [dict(lines.row_model(table).model_validate(line.values)) for line in some]
            except pydantic.ValidationError as error:
                raise _bad(
                    f"A row of {table} is not as `tactful export` writes it: {invalid(error)}"
                ) from None
            if theirs and not all(theirs.issuperset(row.values()) for row in rows):
                raise _bad("It links an account that line 1 does not name.")
            if table == "tails":  # An erased person's home is not exported, but may have left some.
                rows = [row for row in rows if row["home"] in self.homes]
            tx = self._tx
            tables.add_rows(tx.db, tx.space, table, [sealed.closed(tx, table, row) for row in rows])


def _has_possible_numbers(details: Details) -> bool:
    times = details.get("due", 0), details.get("until", 0), details.get("again", 0)
    return 0 <= details.get("parent", 0) < 2**63 and all(_FIRST <= one <= _LAST for one in times)
