"""Invariants that hold in a sound store."""

from tactful.storage.spaces import Tx

_ORPHAN = "t.space = ? AND NOT EXISTS (SELECT 1 FROM memories m WHERE m.space = t.space AND m.id"
_CHECKS = {
    "memories have no label": "memories t WHERE t.space = ? AND NOT EXISTS"
    " (SELECT 1 FROM labels l WHERE l.space = t.space AND l.home = t.home AND l.id = t.label)",
    "memories are ahead of their home's clock": "memories t WHERE t.space = ? AND NOT EXISTS"
    " (SELECT 1 FROM homes h WHERE h.space = t.space AND h.id = t.home AND h.clock >= t.changed)",
    "learned memories have lost a source": f"sources t WHERE {_ORPHAN} = t.source)",
    "sources belong to no memory": f"sources t WHERE {_ORPHAN} = t.memory)",
    "earlier wordings outlive their memory": f"revisions t WHERE {_ORPHAN} = t.memory)",
}


def problems(tx: Tx) -> list[str]:
    counts = {
        what: tx.db.run(f"SELECT count(*) FROM {sql}", [tx.space])[0][0] for what, sql in _CHECKS.items()
    }
    return [f"{count} {what}" for what, count in counts.items() if count]
