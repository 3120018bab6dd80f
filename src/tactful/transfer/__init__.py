"""Moving data out of a store and back: exports, restores and backups."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Moved:
    """What an export or a restore carried."""

    memories: int
    homes: int
