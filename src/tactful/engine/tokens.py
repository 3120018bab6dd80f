"""Issuing, checking and ending the tokens of apps."""

import secrets
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from typing import Any

from tactful import units
from tactful.engine.change import changing
from tactful.engine.core import Engine
from tactful.errors import Forbidden, NotFound
from tactful.storage import tokens
from tactful.storage.tokens import Token


@dataclass(frozen=True, slots=True, kw_only=True)
class NewToken(Token):
    """A token with its `secret`, which is shown this once and is not stored."""

    secret: str = field(repr=False)


def _found(token: Token | None) -> Token:
    if token is None:
        raise NotFound("No token has that id. `tactful token list` shows the ids.", code="token_not_found")
    return token


def create(engine: Engine, person: str, name: str | None, ttl: timedelta | None, **limits: Any) -> NewToken:
    now = units.moment(units.now())
    token = Token(
        id=secrets.token_hex(6),
        person=person,
        name=name,
        created_at=now,
        expires_at=now + ttl if ttl else None,
        state="active",
        **limits,
    )
    secret = f"tactful_{secrets.token_hex(32)}"
    with changing(engine, None) as change:
        tokens.add(change.tx, token, secret)
        change.record("token", detail=f"create {token.id}")
    return NewToken(**asdict(token), secret=secret)


def every(engine: Engine) -> list[Token]:
    with engine.space.read() as (tx, _):
        return tokens.every(tx)


def get(engine: Engine, id: str) -> Token:
    with engine.space.read() as (tx, _):
        return _found(tokens.with_id(tx, id))


def revoke(engine: Engine, id: str) -> Token:
    with changing(engine, None) as change:
        tokens.revoke(change.tx, id)
        token = _found(tokens.with_id(change.tx, id))
        change.record("token", detail=f"revoke {id}")
    return token


def authenticate(engine: Engine, secret: str) -> Token:
    with engine.space.read() as (tx, _):
        token = tokens.with_secret(tx, secret)
    if token is None or token.state != "active":
        why = "is not one of this store's" if token is None else f"is {token.state}"
        raise Forbidden(f"The token {why}. Make one with `tactful token create`.", code="invalid_token")
    return token
