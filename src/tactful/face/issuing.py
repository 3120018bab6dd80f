"""The store's calls for tokens."""

from tactful.face.base import StoreBase


class Issuing(StoreBase):
    pass
