"""Keeping an import's record up to date while it runs."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from tactful import units
from tactful.errors import Conflict
from tactful.sources.records import Message, Note
from tactful.sources.results import Import
from tactful.sources.speakers import Cast, display_name
from tactful.storage import import_runs
from tactful.storage.import_runs import Run
from tactful.storage.spaces import Tx


class RunRecord:
    """It is first written with the first memories, so an import that stores nothing leaves none."""

    def __init__(self, cast: Cast, name: str, report: Import) -> None:
        self.id, self._started = units.new_id(), units.now()
        self._cast, self._name, self._report = cast, name, report
        self._voices: defaultdict[str, set[int]] = defaultdict(set)

    def begin_batch(self, tx: Tx, records: Iterable[Message | Note]) -> None:
        """In the transaction that stores these records."""
        for record in {one.speaker: one for one in records}.values():
            if record.speaker and (name := display_name(record.speaker)):
                # So that whoever says later that this was them is also erased as this speaker.
                known_as = tx.vault.digest("speaker", self._cast.identities(record)[0])
                self._voices[import_runs.voice(tx, name)].add(known_as)
        if self._report.id is None:
            body = {"name": self._name, "finished": False, "linked": [], **self._so_far()}
            import_runs.add(tx, Run(self.id, self._cast.person, self._started, body))
        elif (run := import_runs.find(tx, self.id)) is None or run.body.get("undoing"):
            raise Conflict("The import was undone while it was running.", code="undone")

    def save(self, tx: Tx, *, finished: bool) -> None:
        import_runs.update(tx, self.id, finished=finished, **self._so_far())

    def _so_far(self) -> dict[str, Any]:
        """Other people's names are left out: this record outlasts their erasure."""
        rooms = [replace(room, members=[]) for room in self._report.rooms]
        report = replace(self._report, id=units.show_id(self.id), speakers={}, rooms=rooms)
        return {"report": report, "voices": self._voices}
