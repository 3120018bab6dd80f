"""A space's secrets: the key of its hashes, and the seal on its content."""

import hashlib
import secrets
from collections.abc import Sequence

from pydantic_core import to_json


class Vault:
    def __init__(self, stored: bytes) -> None:
        self.stored = stored
        self._hash = hashlib.blake2b(key=stored, digest_size=8)

    @classmethod
    def new(cls) -> "Vault":
        return cls(secrets.token_bytes(32))

    def digest(self, *parts: object) -> int:
        """A keyed 63-bit hash of JSON-like values. Without the key, nobody can aim for a collision."""
        hasher = self._hash.copy()
        hasher.update(to_json(parts))
        return int.from_bytes(hasher.digest()) >> 1

    def seal(self, value: bytes, column: str, row: int) -> bytes:
        return value

    def unseal(self, value: bytes, column: str, row: int) -> bytes:
        return value

    def unseal_all(
        self, values: Sequence[bytes | None], column: str, rows: Sequence[int]
    ) -> Sequence[bytes | None]:
        """`unseal` for a column of values. None and empty values are never sealed."""
        return values
