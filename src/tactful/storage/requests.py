"""Receipts by `request_id`. A request id is one view's own, so it tells nothing about other views."""

from dataclasses import asdict

from pydantic_core import from_json, to_json

from tactful import units
from tactful.access.model import Caller
from tactful.records import Receipt
from tactful.storage.spaces import Tx


def _key(tx: Tx, caller: Caller, request_id: str) -> list[int]:
    limits = caller.limits
    narrowed = [None if one is None else sorted(one) for one in (limits.agents, limits.rooms, limits.kinds)]
    project = [caller.writes_to] if caller.writes_to else []
    id = tx.vault.digest("request", caller.room, narrowed, request_id, *project)
    return [tx.space, tx.vault.digest("requester", caller.person), id]


def find(tx: Tx, caller: Caller, request_id: str) -> tuple[int | None, Receipt] | None:
    """The hash of the request's content, and its receipt."""
    sql = "SELECT content, receipt FROM requests WHERE space = ? AND person = ? AND id = ?"
    found = tx.db.run(sql, _key(tx, caller, request_id))
    return (found[0][0], Receipt(**from_json(found[0][1]))) if found else None


def add(tx: Tx, caller: Caller, request_id: str, content: int, receipt: Receipt) -> None:
    values = [*_key(tx, caller, request_id), content, to_json(asdict(receipt)).decode()]
    tx.db.run("INSERT INTO requests VALUES (?, ?, ?, ?, ?)", values)


def drop_content(tx: Tx, memory: int) -> None:
    """Drop the hash of the write that stored a secret, since a short one could be guessed from it."""
    sql = "UPDATE requests SET content = NULL WHERE space = ? AND receipt LIKE ?"
    tx.db.run(sql, [tx.space, f"%{units.show_id(memory)}%"])


def blank(tx: Tx, person: str) -> None:
    """Empty a person's receipts. The ids stay, so that a replay stores nothing."""
    tx.db.run(
        "UPDATE requests SET content = NULL, receipt = ? WHERE space = ? AND person = ?",
        [to_json(asdict(Receipt([], {}))).decode(), tx.space, tx.vault.digest("requester", person)],
    )
