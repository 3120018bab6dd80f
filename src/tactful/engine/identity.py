"""Accounts that are one person: linked by the host or by a code, and suggested on strict evidence."""

import hashlib
import secrets
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta

from tactful import units
from tactful.access import rights
from tactful.access.model import Caller, Limits
from tactful.engine.change import Change, changing
from tactful.engine.core import Engine
from tactful.errors import Forbidden, InvalidInput, NotFound
from tactful.facts.record import HANDLE
from tactful.storage import accounts

_ALPHABET = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"
_LIFETIME = timedelta(minutes=10)


@dataclass(frozen=True, slots=True)
class LinkCode:
    """Whoever confirms it becomes one person with the account that asked for it."""

    code: str
    expires_at: datetime


@dataclass(frozen=True, slots=True)
class Suggestion:
    """Two accounts that each named the other as their own."""

    accounts: tuple[str, str]
    evidence: tuple[str, ...]
    """The ids of the turns or notes that say so."""


def accounts_of(engine: Engine, account: str) -> list[str]:
    with engine.space.read() as (tx, _):
        return sorted(accounts.same_person(tx, [account]).get(account, [account]))


def link(engine: Engine, account: str, other: str) -> list[str]:
    if account == other:
        raise InvalidInput("other: name a different account.")
    with changing(engine, None, alone=True) as change:
        _link(change, account, other)
    return accounts_of(engine, account)


def _link(change: Change, account: str, other: str) -> None:
    accounts.link(change.tx, account, other)
    change.record("account", detail=f"link {account} {other}")


def unlink(engine: Engine, caller: Caller | None, account: str) -> bool:
    with changing(engine, caller, alone=True) as change:
        if not accounts.same_person(change.tx, [account]):
            accounts.drop_code(change.tx, account)
            return False
        accounts.unlink(change.tx, account)
        change.record("account", detail=f"unlink {account}")
    return True


def require_whole_person(engine: Engine, caller: Caller, *, writing: bool = True) -> None:
    """A link opens all of a person's memory, so a room or a narrowed view has no part in one."""
    rights.require(engine.settings, caller, "write" if writing else "read")
    if caller.room is not None:
        raise Forbidden("Accounts are linked in private. Use a view with no room.", code="private_only")
    if caller.limits != Limits(caller.limits.host, caller.limits.read_only):
        raise Forbidden("This view is limited to some agents, rooms or kinds.", code="outside_limits")


def _hashed(code: str) -> str:
    """With 80 random bits behind it, a plain hash cannot be reversed."""
    return hashlib.sha256("".join(filter(str.isalnum, code.upper())).encode()).hexdigest()


def offer(engine: Engine, caller: Caller) -> LinkCode:
    require_whole_person(engine, caller)
    code = "-".join("".join(secrets.choice(_ALPHABET) for _ in range(4)) for _ in range(4))
    expires = units.now() + _LIFETIME // units.MICROSECOND
    with changing(engine, caller) as change:
        accounts.add_code(change.tx, caller.person, _hashed(code), expires)
        change.record("account", detail="code")
    return LinkCode(code, units.moment(expires))


def confirm(engine: Engine, caller: Caller, code: str) -> list[str]:
    require_whole_person(engine, caller)
    with changing(engine, caller, alone=True) as change:
        first = accounts.code_owner(change.tx, _hashed(code), units.now())
        if first is None:
            raise NotFound("That code is wrong, used or expired. Ask for a new one.", code="code_not_found")
        if first == caller.person:
            raise InvalidInput("code: confirm it from your other account.")
        accounts.drop_code(change.tx, first)
        _link(change, first, caller.person)
    return accounts_of(engine, caller.person)


def suggestions(engine: Engine) -> list[Suggestion]:
    """A handle names the account with that id, or with that id after a service, as in `telegram:ana`."""
    now = units.now()
    with engine.space.read() as (tx, _):
        rows = [
            r
            for r in accounts.handles(tx)
            if r.details["value"] == "own" and (r.expires or units.FOREVER) > now
        ]
        owners = sorted({row.label.owner for row in rows if row.label.owner})
        linked = accounts.same_person(tx, owners)
    named: defaultdict[str, set[str]] = defaultdict(set)
    for owner in owners:
        for name in (owner, owner.rpartition(":")[2]):
            named[name.casefold().lstrip("@")].add(owner)
    claims: dict[tuple[str, str], str] = {}
    for row in sorted(rows, key=lambda row: row.written):
        speaker = row.label.owner or ""
        if len(meant := named[row.details["key"].removeprefix(HANDLE).casefold()] - {speaker}) == 1:
            claims[speaker, meant.pop()] = units.show_id(row.details["sources"][0])
    return [
        Suggestion((a, b), (said, claims[b, a]))
        for (a, b), said in sorted(claims.items())
        if a < b and (b, a) in claims and b not in linked.get(a, ())
    ]
