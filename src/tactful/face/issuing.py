"""The store's calls for tokens."""

import secrets
from dataclasses import asdict, dataclass, field
from typing import Annotated

from pydantic import Field

from tactful import units
from tactful.engine.change import changing
from tactful.errors import Forbidden, NotFound
from tactful.face.base import StoreBase
from tactful.inputs import MAX_ITEMS, Duration, Kinds, Name, checked
from tactful.storage import tokens
from tactful.storage.tokens import Token

_Allowed = Annotated[list[Name], Field(max_length=MAX_ITEMS)]


@dataclass(frozen=True, slots=True, kw_only=True)
class NewToken(Token):
    """A token with its `secret`, which is shown this once and is not stored."""

    secret: str = field(repr=False)


def _found(token: Token | None) -> Token:
    if token is None:
        raise NotFound("No token has that id. `tactful token list` shows the ids.", code="token_not_found")
    return token


class Issuing(StoreBase):
    @checked
    def create_token(
        self,
        person: Name,
        *,
        name: Name | None = None,
        host: bool = False,
        read_only: bool = False,
        agents: _Allowed | None = None,
        rooms: _Allowed | None = None,
        kinds: Kinds | None = None,
        ttl: Duration | None = None,
    ) -> NewToken:
        """Let an app act as a person or, with `host`, as anyone. An empty list allows nothing."""
        now = units.moment(units.now())
        token = Token(
            id=secrets.token_hex(6),
            person=person,
            name=name,
            host=host,
            read_only=read_only,
            agents=agents,
            rooms=rooms,
            kinds=kinds,
            created_at=now,
            expires_at=now + ttl if ttl else None,
            state="active",
        )
        secret = f"tactful_{secrets.token_hex(32)}"
        with changing(self._engine, None) as change:
            tokens.add(change.tx, token, secret)
            change.record("token", detail=f"create {token.id}")
        return NewToken(**asdict(token), secret=secret)

    def tokens(self) -> list[Token]:
        """Every token of the space, oldest first, without its secret."""
        with self._engine.space.read() as (tx, _):
            return tokens.every(tx)

    @checked
    def token(self, id: Name) -> Token:
        """One token, as it stands now."""
        with self._engine.space.read() as (tx, _):
            return _found(tokens.with_id(tx, id))

    @checked
    def revoke_token(self, id: Name) -> Token:
        """End a token. That holds for its next request, on every server."""
        with changing(self._engine, None) as change:
            tokens.revoke(change.tx, id)
            token = _found(tokens.with_id(change.tx, id))
            change.record("token", detail=f"revoke {id}")
        return token

    def authenticate(self, secret: str) -> Token:
        """The active token with this secret. Nothing is cached, so a revocation holds at once."""
        with self._engine.space.read() as (tx, _):
            token = tokens.with_secret(tx, secret)
        if token is None or token.state != "active":
            why = "is not one of this store's" if token is None else f"is {token.state}"
            raise Forbidden(f"The token {why}. Make one with `tactful token create`.", code="invalid_token")
        return token
