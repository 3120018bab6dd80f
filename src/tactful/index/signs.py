"""One bit for each dimension of a vector. They are scanned several times faster, and hint at its cosines."""

import threading

import numkong
import numpy as np

from tactful import cores
from tactful.index.arrays import Array, Column

_WORD = 512
"""The scan is slow unless the bits fill whole words of this size."""
_ROWS_A_STEP = 1024
# A query's dimensions below this share of the typical one say more noise than they say of it.
_FAINT = 0.55


def _compared(dimension: int) -> int:
    """How many pairs of dimensions are compared as well, to use the room in the last word."""
    return min(-dimension % _WORD, dimension // 2)


def _blank(rows: int, dimension: int) -> Array:
    return np.zeros((rows, -(-dimension // _WORD) * _WORD), bool)


def _packed(bits: Array) -> Array:
    return np.packbits(bits).reshape(len(bits), -1)


def _signs(vectors: Array) -> Array:
    bits, dimension, pairs = _blank(*vectors.shape), vectors.shape[1], _compared(vectors.shape[1])
    bits[:, :dimension] = vectors > 0
    bits[:, dimension : dimension + pairs] = vectors[:, :pairs] > vectors[:, pairs : 2 * pairs]
    return _packed(bits)


def sketch(query: Array) -> numkong.PackedMatrix:
    """Masks of where a query is clearly positive and clearly negative, for two vectors side by side.

    The kernel takes four masks in the time of one.
    """
    pairs = _compared(len(query))
    weights = np.concatenate([query, (query[:pairs] - query[pairs : 2 * pairs]) * 0.5**0.5])
    faint, masks = _FAINT * (weights.dot(weights) / len(weights)) ** 0.5, _blank(8, len(query))
    masks[0, : len(weights)] = masks[5, : len(weights)] = weights > faint
    masks[2, : len(weights)] = masks[7, : len(weights)] = weights < -faint
    return numkong.dots_pack(_packed(masks.reshape(4, -1)), dtype="uint1")


class Signs:
    """Those of a matrix that only grows. They are made when first needed, and its copies go on from them."""

    def __init__(self, dimension: int) -> None:
        self.bits = Column(_packed(_blank(1, dimension)))
        """After one spare row, which makes an odd number even."""
        self._extending = threading.Lock()

    def agreements(self, vectors: Array, sketch: numkong.PackedMatrix) -> Array:
        """For each vector, its set bits where the query is positive, less those where it is negative."""
        count = len(vectors)
        if len(self.bits) <= count:
            with self._extending:
                for start in range(len(self.bits) - 1, count, _ROWS_A_STEP):
                    self.bits = self.bits.extended(_signs(vectors[start : start + _ROWS_A_STEP]), count + 1)
        bits = self.bits.values[1 - count % 2 :]
        pairs = bits.reshape(-1, 2 * bits.shape[1])
        found = np.empty((len(pairs), 2), np.float32)

        def agree(some: slice) -> None:
            counts = np.asarray(numkong.dots_packed(pairs[some], sketch)).view(np.int32).ravel()
            found[some] = (counts[::2] - counts[1::2]).reshape(-1, 2)

        cores.scan(agree, len(pairs), pairs.size)
        return found.ravel()[-count:]
