"""Confirmed links between accounts. Changing them needs `write(alone=True)`."""

from tactful.access.model import Accounts
from tactful.storage import spaces
from tactful.storage.spaces import Tx


def same_person(tx: Tx, people: list[str]) -> dict[str, Accounts]:
    """For each of `people` with a link, and each account linked to them, all that person's accounts."""
    found: dict[str, Accounts] = {}
    asked: set[str] = set()
    while people:
        asked.update(people)
        sql = "SELECT account, other FROM accounts WHERE space = ? AND account IN [?]"
        for pair in tx.db.run(sql, [tx.space, people]):
            merged = frozenset(pair).union(*(found.get(account, ()) for account in pair))
            found.update(dict.fromkeys(merged, merged))
        people = [account for account in found if account not in asked]
    return found


def link(tx: Tx, account: str, other: str) -> None:
    tx.db.run_many(
        "INSERT INTO accounts VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
        [(tx.space, account, other), (tx.space, other, account)],
    )
    spaces.drop_caches(tx)


def unlink(tx: Tx, account: str) -> None:
    """Make an account its own person again. The person's other accounts stay one."""
    others = sorted(same_person(tx, [account]).get(account, frozenset()) - {account})
    group = [account, *others]
    tx.db.run("DELETE FROM accounts WHERE space = ? AND account IN [?]", [tx.space, group])
    for other in others[1:]:
        link(tx, others[0], other)
    spaces.drop_caches(tx)
