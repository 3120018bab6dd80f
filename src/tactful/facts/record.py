"""What a learned fact keeps beside its sentence, so that it can be reconciled without reading any text."""

import hashlib
from collections.abc import Iterable
from math import cos, pi
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from tactful.facts.labels import matter_of_key
from tactful.storage.rows import Details
from tactful.text.gist import gist

EXTRACTOR = 4
"""Raise it when the classifier or what is kept changes, and every store learns its facts again."""
ORIGIN = "rules"
"""The `origin` of what is learned with no language model."""
HANDLE = "handle:"
"""Opens the key of a fact in which someone names another account of theirs."""
UNKEYED = "said:"
"""Opens the key of a fact that fills no slot, which only its own repeats share."""

_SKETCH_BITS = 384


class Fact(msgspec.Struct, frozen=True, gc=False):
    extractor: int = 1
    matter: str | None = None
    near: tuple[str, ...] = ()
    """For a change, other matters that it may be to."""
    handles: tuple[str, ...] = ()
    """If it tells of someone else: their name and their relation, as far as it gives them."""
    change: bool = False
    ends: bool = False
    past: bool = False
    delicate: bool = False
    tentative: bool = False
    """It counts only if it changes another claim."""
    in_family: bool = False
    """It tells of a relative, and so of the speaker's own family too."""
    lists: bool = False
    """It names several things, so the end of one is not the end of all."""
    words: tuple[int, ...] = ()
    """Its `subject_words`."""
    hint: float = 0
    """How likely it is to change something that anyone said."""
    sketch: str = ""
    """The signs of its centred vector, in hexadecimal."""
    refers: int = 0
    """For a change that names no subject, the turn that it follows."""
    shift: tuple[int, int] | None = None
    """For news that a plan has moved, with no new day: the least and the most days later that it may be."""
    further: bool = False
    """That is on top of an earlier shift, even of one as long."""
    verdict: tuple[Any, ...] = ()
    """A language model's: its action, the id of the earlier fact, and that of the later."""

    @classmethod
    def of(cls, details: Details) -> "Fact":
        """A keyed note, or a fact of the first extractor, has only its key to go by."""
        if "fact" in details:
            return msgspec.convert(details["fact"], cls)
        return cls(matter=matter_of_key(details.get("key", "")))

    def stored(self) -> dict[str, Any]:
        return {name: value for name, value in msgspec.structs.asdict(self).items() if value}

    def likenesses(self, others: Iterable["Fact"]) -> list[float]:
        """About the cosine of its centred vector with each; 0 if either is unknown."""
        size, ours = len(self.sketch), int(self.sketch or "0", 16)
        return [
            cos(pi * (ours ^ int(one.sketch, 16)).bit_count() / (4 * size))
            if 0 < size == len(one.sketch)
            else 0.0
            for one in others
        ]


def sketch(centred: NDArray[np.float32]) -> str:
    return np.packbits(centred[:_SKETCH_BITS] > 0).tobytes().hex()


def unkeyed(text: str) -> str:
    return UNKEYED + hashlib.blake2b(gist(text).encode(), digest_size=8).hexdigest()
