"""The store's calls for imports and connected sources."""

from tactful.face.base import StoreBase


class Importing(StoreBase):
    pass
