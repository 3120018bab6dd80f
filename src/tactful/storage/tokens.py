"""Apps' tokens."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic_core import from_json, to_json

from tactful import units
from tactful.access.model import Limits
from tactful.records import Kind
from tactful.storage.database import Values
from tactful.storage.spaces import Tx

_LIMITS = ("host", "read_only", "agents", "rooms", "kinds")


@dataclass(frozen=True, slots=True, kw_only=True)
class Token:
    """What an app has been granted. Where a list is None, there is no limit of that sort."""

    id: str
    person: str
    name: str | None
    host: bool
    read_only: bool
    agents: list[str] | None
    rooms: list[str] | None
    kinds: list[Kind] | None
    created_at: datetime
    expires_at: datetime | None
    state: Literal["active", "expired", "revoked"]

    @property
    def limits(self) -> Limits:
        return Limits(self.host, self.read_only, self.agents, self.rooms, self.kinds)

    @property
    def narrowed(self) -> bool:
        """Whether it is limited to some agents, rooms or kinds."""
        return (self.agents, self.rooms, self.kinds) != (None, None, None)


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def add(tx: Tx, token: Token, secret: str) -> None:
    limits = to_json({name: getattr(token, name) for name in _LIMITS}).decode()
    times = [one and units.micros(one) for one in (token.created_at, token.expires_at)]
    tx.db.run(
        "INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL)",
        [tx.space, token.id, _digest(secret), token.person, token.name, limits, *times],
    )


def _select(tx: Tx, rest: str, values: Values = ()) -> list[Token]:
    sql = f"SELECT id, person, name, limits, created, expires, revoked FROM tokens WHERE space = ? {rest}"
    now = units.now()
    return [
        Token(
            id=id,
            person=person,
            name=name,
            created_at=units.moment(created),
            expires_at=expires and units.moment(expires),
            state="revoked" if revoked else "expired" if expires and expires <= now else "active",
            **from_json(limits),
        )
        for id, person, name, limits, created, expires, revoked in tx.db.run(sql, [tx.space, *values])
    ]


def every(tx: Tx) -> list[Token]:
    return _select(tx, "ORDER BY created")


def with_id(tx: Tx, id: str) -> Token | None:
    return next(iter(_select(tx, "AND id = ?", [id])), None)


def with_secret(tx: Tx, secret: str) -> Token | None:
    return next(iter(_select(tx, "AND digest = ?", [_digest(secret)])), None)


def revoke(tx: Tx, id: str) -> None:
    sql = "UPDATE tokens SET revoked = ? WHERE space = ? AND id = ? AND revoked IS NULL"
    tx.db.run(sql, [units.now(), tx.space, id])


def erase(tx: Tx, people: Iterable[str]) -> None:
    """Delete these people's tokens, which stop working at once."""
    tx.db.run("DELETE FROM tokens WHERE space = ? AND person IN [?]", [tx.space, list(people)])
