"""A space's secrets: the key of its hashes, and the seal on its content."""

import hashlib
import os
from collections.abc import Sequence

from pydantic_core import to_json

from tactful.errors import InvalidInput, Unavailable
from tactful.storage.keys import Key

KEY_BYTES = 32
_SALT_BYTES = 16
_NONCE_BYTES = 12


class Vault:
    """The vault of a space that is not encrypted. What it stores is its hash key."""

    encrypted = False

    def __init__(self, hash_key: bytes) -> None:
        self.stored = self.hash_key = hash_key
        self._hash = hashlib.blake2b(key=hash_key, digest_size=8)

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


class _Cipher:
    """AES-256-GCM, with a random nonce before each value."""

    def __init__(self, key: bytes) -> None:
        from cryptography.exceptions import InvalidTag
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        self._aes, self._failures = AESGCM(key), (InvalidTag, ValueError)

    def encrypt(self, value: bytes, bound_to: str) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._aes.encrypt(nonce, value, bound_to.encode())

    def decrypt(self, value: bytes, bound_to: str) -> bytes | None:
        try:
            return self._aes.decrypt(value[:_NONCE_BYTES], value[_NONCE_BYTES:], bound_to.encode())
        except self._failures:
            return None


class _Encrypting(Vault):
    """What it stores is a salt, then its hash key and data key, encrypted under the operator's key."""

    encrypted = True

    def __init__(self, stored: bytes, keys: bytes) -> None:
        super().__init__(keys[:KEY_BYTES])
        self.stored = stored
        self._cipher = _Cipher(keys[KEY_BYTES:])

    def seal(self, value: bytes, column: str, row: int) -> bytes:
        return value and self._cipher.encrypt(value, f"{column} {row}")

    def unseal(self, value: bytes, column: str, row: int) -> bytes:
        if (plain := value and self._cipher.decrypt(value, f"{column} {row}")) is None:
            message = f"The {column} of {row:016x} is damaged or was tampered with. Restore a backup."
            raise Unavailable(message, code="damaged")
        return plain

    def unseal_all(
        self, values: Sequence[bytes | None], column: str, rows: Sequence[int]
    ) -> Sequence[bytes | None]:
        return [value and self.unseal(value, column, row) for value, row in zip(values, rows, strict=True)]


def create(key: Key | None, hash_key: bytes | None = None) -> Vault:
    """A vault with a new data key. Ids derive from the hash key, so a space keeps its own for life."""
    hash_key = hash_key or os.urandom(KEY_BYTES)
    if key is None:
        return Vault(hash_key)
    salt, keys = os.urandom(_SALT_BYTES), hash_key + os.urandom(KEY_BYTES)
    return _Encrypting(salt + _Cipher(key.stretch(salt)).encrypt(keys, "keys"), keys)


def is_encrypted(stored: bytes) -> bool:
    return len(stored) != KEY_BYTES


def unlock(stored: bytes, key: Key | None, space: str) -> Vault:
    """Refuses any key but the space's own, and so also a key for a space that has none."""
    if not is_encrypted(stored):
        if key is None:
            return Vault(stored)
        raise InvalidInput(
            f"A key was given, but the space {space!r} is not encrypted. Encrypt it with `tactful key` "
            "(in Python, `tactful.rekey`), or open it without a key.",
            code="not_encrypted",
        )
    if key is None:
        message = f"The space {space!r} is encrypted. Give its key as `key` or TACTFUL_KEY."
        raise InvalidInput(message, code="key_required")
    keys = _Cipher(key.stretch(stored[:_SALT_BYTES])).decrypt(stored[_SALT_BYTES:], "keys")
    if keys is None:
        message = f"Wrong key for the space {space!r}. If its key was changed, open it with the new one."
        raise InvalidInput(message, code="wrong_key")
    return _Encrypting(stored, keys)
