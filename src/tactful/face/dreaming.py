"""The store's calls for learning and for accounts."""

from tactful.face.base import StoreBase


class Dreaming(StoreBase):
    def _schedule_dreaming(self) -> None:
        pass
