"""Invariants that hold in a sound store."""

from tactful.errors import Unavailable
from tactful.storage import sealed
from tactful.storage.spaces import Space, Tx

_ORPHAN = "t.space = ? AND NOT EXISTS (SELECT 1 FROM memories m WHERE m.space = t.space AND m.id"
_CHECKS = {
    "memories have no label": "memories t WHERE t.space = ? AND NOT EXISTS"
    " (SELECT 1 FROM labels l WHERE l.space = t.space AND l.home = t.home AND l.id = t.label)",
    "memories are ahead of their home's clock": "memories t WHERE t.space = ? AND NOT EXISTS"
    " (SELECT 1 FROM homes h WHERE h.space = t.space AND h.id = t.home AND h.clock >= t.changed)",
    "learned memories have lost a source": f"sources t WHERE {_ORPHAN} = t.source)",
    "sources belong to no memory": f"sources t WHERE {_ORPHAN} = t.memory)",
    "earlier wordings outlive their memory": f"revisions t WHERE {_ORPHAN} = t.memory)",
    "memories were committed after their last change": "memories t WHERE t.space = ? AND stamp > changed",
    "memories lack an earlier wording": "memories t WHERE t.space = ? AND version > 1 AND version - 1 <>"
    " (SELECT count(*) FROM revisions r WHERE r.space = t.space AND r.memory = t.id)",
    **{
        f"rows of {table} are ahead of their home's clock": f"{table} t WHERE t.space = ? AND NOT EXISTS"
        f" (SELECT 1 FROM homes h WHERE h.space = t.space AND h.id = t.home AND h.clock >= t.{tick})"
        for table, tick in {
            **dict.fromkeys(("ties", "labels", "tombstones"), "changed"),
            "tails": "stamp",
        }.items()
    },
    "links between accounts go only one way": "accounts t WHERE t.space = ? AND NOT EXISTS"
    " (SELECT 1 FROM accounts a WHERE a.space = t.space AND a.account = t.other AND a.other = t.account)",
}


def problems(tx: Tx) -> list[str]:
    counts = {
        what: tx.db.run(f"SELECT count(*) FROM {sql}", [tx.space])[0][0] for what, sql in _CHECKS.items()
    }
    return [f"{count} {what}" for what, count in counts.items() if count]


def everything(space: Space) -> list[str]:
    """Damage to the database, broken invariants, and values that fail to decrypt."""
    try:
        found = space.database.problems()
        with space.read() as (tx, _):
            damaged = sealed.count_damaged(tx)
            return found + problems(tx) + ([f"{damaged} encrypted values are damaged"] if damaged else [])
    except Unavailable as error:
        if error.code != "damaged":
            raise
        return [str(error)]
