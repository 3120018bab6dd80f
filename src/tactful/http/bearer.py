"""What a token opens. The audience rule does the rest, through the token's `Limits`."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

import tzlocal

from tactful.access import rights
from tactful.access.model import Caller
from tactful.engine import journal
from tactful.errors import Forbidden
from tactful.storage.tokens import Token
from tactful.store import Store
from tactful.view import View


@dataclass(frozen=True, slots=True)
class Bearer:
    """Whoever presented an active token."""

    _store: Store
    token: Token

    def whoami(self) -> Token:
        """The token that made this request: its person, its limits and its expiry."""
        return self.token

    def timezone(self) -> str:
        """The zone in which the store counts days, such as Asia/Shanghai."""
        return str(self._store.settings.timezone or tzlocal.get_localzone())

    def acting(self) -> AbstractContextManager[None]:
        """Meanwhile the audit log names this token's person, beside the person whose view is used."""
        return journal.acting(self.token.person, self.token.id)

    def view(self, person: str | None = None, room: str | None = None, project: str | None = None) -> View:
        """The view of the token's own person or, for a host token, of anyone."""
        return self._store.view(self._acting_for(person), room, project=project, limits=self.token.limits)

    def _acting_for(self, person: str | None) -> str:
        token = self.token
        if person is not None and person != token.person and not token.host:
            message = f"This token acts for {token.person!r} alone. Only a host token may act for others."
            raise Forbidden(message, code="host_only")
        return token.person if person is None else person

    def store(self, *, writing: bool) -> Store:
        """The host's handle. It sees past every limit, so a token that has any does not get it."""
        if not self.token.host:
            raise Forbidden("This needs a host token: `tactful token create --host`.", code="host_only")
        self.require_whole(writing=writing)
        return self._store

    def store_for(self, person: str | None, *, writing: bool) -> tuple[Store, str | None]:
        """The host's handle for a call about one person, and whom to name in it. Only a host names nobody."""
        self.require_whole(writing=writing)
        if not self.token.host:
            person = self._acting_for(person)
            rights.require(self._store.settings, Caller(person), "write" if writing else "read")
        return self._store, person

    def require_whole(self, *, writing: bool) -> None:
        """For what no view's limits would narrow."""
        if self.token.narrowed:
            message = "This needs a token that is not limited to some agents, rooms or kinds."
            raise Forbidden(message, code="outside_limits")
        if writing and self.token.read_only:
            raise Forbidden("This token is limited to reading.", code="read_only")
