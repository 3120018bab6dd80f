"""The projects that a view can hear, and lifting a memory out of one."""

from dataclasses import replace

from tactful import units
from tactful.access import rights
from tactful.access.model import SENSITIVITIES, Caller
from tactful.engine import edits, notes
from tactful.engine.core import Engine
from tactful.engine.reader import Reader, as_now_seen
from tactful.folders import short_name
from tactful.index import selection
from tactful.index.speakers import code
from tactful.inputs import Note
from tactful.records import Memory, Project
from tactful.storage.scans import Depth

CONVENTION = "convention"
"""The tag of a procedural note that its owner means as a standing rule. No tool can give it."""


def listing(reader: Reader) -> list[Project]:
    """The latest in use first."""
    snapshot = reader.snapshot(Depth.HEADS)
    listed = selection.allowed(snapshot, {}, snapshot.claims)
    codes, times = snapshot.column("project")[listed], snapshot.column("at")[listed]
    found = []
    for id in {label.project for home in reader.homes.values() for label in home.labels.values()}:
        if id is not None and len(own := times[codes == code(id)]):
            found.append(Project(id, short_name(id), len(own), units.moment(int(own.max()))))
    return sorted(found, key=lambda one: (one.last_at, one.id), reverse=True)


def lift(engine: Engine, caller: Caller, id: str) -> Memory:
    """A note moves. A turn or a learned fact stays with its conversation, and a note repeats its words."""
    with edits.holding(engine, caller, id) as (change, audience, row):
        rights.require_owner(audience, row.label, "lift it to all projects")
        label, is_note = row.label, row.digest is not None and "origin" not in row.details
        if label.project is not None and is_note:
            row.label = label._replace(project=None, imported=False)
            if label.kind == "procedural":
                row.details["tags"] = list(dict.fromkeys([*row.details.get("tags", ()), CONVENTION]))
            row.digest = notes.digest(change.tx, row)
            change.revise([row])
            change.record("update", [row.id], "project")
    if label.project is None or is_note:
        return as_now_seen(engine, caller, [row])[0]
    copy: Note = {
        "text": row.text,
        "kind": "procedural" if label.kind == "turn" else label.kind,
        "agent": label.agent,
        "sensitivity": SENSITIVITIES[label.sensitivity],
        "scope": "room" if label.room is not None and label.room == caller.room else "private",
    }
    if copy["kind"] == "procedural":
        copy["tags"] = [CONVENTION]
    return notes.remember(engine, replace(caller, project=None), [copy], None)[0]
