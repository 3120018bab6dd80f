"""Links between accounts, and the codes and hints that lead to them. Linking needs `write(alone=True)`."""

from collections.abc import Iterable

from tactful.access.model import Accounts
from tactful.storage import memories
from tactful.storage.rows import Row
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


def linked_in(tx: Tx, home: int) -> list[str]:
    """Those with a tie to this home who have a link."""
    sql = (
        "SELECT person FROM ties WHERE space = ? AND home = ?"
        " AND EXISTS (SELECT 1 FROM accounts a WHERE a.space = ties.space AND a.account = ties.person)"
    )
    return [person for (person,) in tx.db.run(sql, [tx.space, home])]


def link(tx: Tx, account: str, other: str) -> None:
    tx.db.run_many(
        "INSERT INTO accounts VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
        [(tx.space, account, other), (tx.space, other, account)],
    )
    _tell_homes(tx, same_person(tx, [account])[account])


def unlink(tx: Tx, account: str) -> None:
    """Make an account its own person again. The person's other accounts stay one."""
    others = sorted(same_person(tx, [account]).get(account, frozenset()) - {account})
    group = [account, *others]
    tx.db.run("DELETE FROM accounts WHERE space = ? AND account IN [?]", [tx.space, group])
    drop_code(tx, account)
    for other in others[1:]:
        link(tx, others[0], other)
    _tell_homes(tx, group)


def _tell_homes(tx: Tx, people: Iterable[str]) -> None:
    """Who hears what has changed in these people's homes, so caches must judge those again."""
    tx.db.run(
        "UPDATE homes SET clock = clock + 1, version = clock + 1 WHERE space = ?"
        " AND id IN (SELECT home FROM ties WHERE space = ? AND person IN [?])",
        [tx.space, tx.space, list(people)],
    )


def add_code(tx: Tx, account: str, hashed: str, expires: int) -> None:
    """An account has one code at a time."""
    tx.db.run(
        "INSERT INTO link_codes VALUES (?, ?, ?, ?) ON CONFLICT (space, account) DO UPDATE SET"
        " code = excluded.code, expires = excluded.expires",
        [tx.space, account, hashed, expires],
    )


def code_owner(tx: Tx, hashed: str, now: int) -> str | None:
    tx.db.run("DELETE FROM link_codes WHERE space = ? AND expires <= ?", [tx.space, now])
    found = tx.db.run("SELECT account FROM link_codes WHERE space = ? AND code = ?", [tx.space, hashed])
    return found[0][0] if found else None


def drop_code(tx: Tx, account: str) -> None:
    tx.db.run("DELETE FROM link_codes WHERE space = ? AND account = ?", [tx.space, account])


def note_handles(tx: Tx, ids: Iterable[int]) -> None:
    tx.db.run_many("INSERT INTO handles VALUES (?, ?) ON CONFLICT DO NOTHING", [(tx.space, id) for id in ids])


def handles(tx: Tx) -> list[Row]:
    """The facts in which someone names another account of theirs."""
    return memories.select(tx, "m.id IN (SELECT memory FROM handles WHERE space = ?)", [tx.space])
