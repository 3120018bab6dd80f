"""Giving transcripts from format 1 their projects. A migration cannot, since their folders are sealed."""

from collections.abc import Iterable

from tactful.engine.change import changing
from tactful.engine.core import Engine
from tactful.folders import Workspaces
from tactful.storage import backlog, memories
from tactful.storage.rows import Row

_BATCH = 1000


def file_transcripts(engine: Engine) -> None:
    """Whoever opens the space finishes this first, so no view ever hears an unfiled transcript."""
    with engine.space.read() as (tx, _):
        if (ids := backlog.unfiled(tx)) is None:
            return
    clerk = Filing()
    for start in range(0, len(ids), _BATCH):
        with changing(engine, None) as change:
            found = change.lock_rows(memories.fetch(change.tx, ids[start : start + _BATCH]).values())
            rows = clerk.file(sorted(found.values(), key=lambda row: (row.stamp, row.written)))
            while rows:
                change.save(rows)
                rows = clerk.file(memories.learned_from(change.tx, [row.id for row in rows]))
    with changing(engine, None) as change:
        backlog.mark_filed(change.tx)


class Filing:
    def __init__(self) -> None:
        self._workspaces = Workspaces()
        self._projects: dict[int, str] = {}

    def file(self, rows: Iterable[Row]) -> list[Row]:
        """Label turns by their folders, and what was learned by its sources. Returns those that changed."""
        changed = []
        for row in rows:
            details = row.details
            folder = details.get("metadata", {}).get("workspace") if row.label.kind == "turn" else None
            own = self._workspaces.project(details.get("origin"), details.get("session"), folder)
            inherited = (self._projects[id] for id in details.get("sources", ()) if id in self._projects)
            if row.label.project is None and (project := own or next(inherited, None)):
                row.label = row.label._replace(project=project, imported=True)
                self._projects[row.id] = project
                changed.append(row)
        return changed
