"""The store's calls for running it in production."""

from tactful.face.base import StoreBase
from tactful.storage import checks


class Operating(StoreBase):
    def check(self) -> list[str]:
        """The problems found in the store; none if it is sound."""
        space = self._engine.space
        damage = space.database.problems()
        with space.read() as (tx, _):
            return damage + checks.problems(tx)
