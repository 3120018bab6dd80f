"""One bit for each dimension of a vector. They are scanned several times faster, and hint at its cosines."""

import numkong
import numpy as np

from tactful.index.arrays import Array

_WORD = 512
"""The scan is slow unless the bits fill whole words of this size."""
_STEP = 4096
_GROWTH = 4
# A query's dimensions below this share of the typical one say more noise than they say of it.
_FAINT = 0.55


def _compared(dimension: int) -> int:
    """How many pairs of dimensions are compared as well, to use the room in the last word."""
    return min(-dimension % _WORD, dimension // 2)


def _packed(bits: Array) -> Array:
    found = np.zeros((len(bits), -(-bits.shape[1] // _WORD) * _WORD // 8), np.uint8)
    found[:, : -(-bits.shape[1] // 8)] = np.packbits(bits, axis=1)
    return found


def _signs(vectors: Array) -> Array:
    pairs = _compared(vectors.shape[1])
    return _packed(np.hstack([vectors > 0, vectors[:, :pairs] > vectors[:, pairs : 2 * pairs]]))


def sketch(query: Array) -> Array:
    """Two rows of bits. They differ where the query is faint, so that there a bit counts for nothing."""
    pairs = _compared(len(query))
    weights = np.concatenate([query, (query[:pairs] - query[pairs : 2 * pairs]) * 0.5**0.5])
    faint = _FAINT * (weights.dot(weights) / len(weights)) ** 0.5
    return _packed(weights > np.array([[faint], [-faint]]))


class Signs:
    """Those of a matrix that only grows. They are made when first needed, in blocks that its copies share."""

    def __init__(self) -> None:
        self._blocks: tuple[tuple[int, int, numkong.PackedMatrix], ...] = ()

    def memory(self) -> list[numkong.PackedMatrix]:
        return [block for _, _, block in self._blocks]

    def distances(self, vectors: Array, sketch: Array) -> Array:
        """For each vector, the sum of its Hamming distances from the rows of the sketch."""
        found = np.empty(len(vectors), np.int32)
        for start, end, block in self._covering(vectors):
            first, second = np.asarray(numkong.hammings_packed(sketch, block)).view(np.int32)
            np.add(first, second, out=found[start:end])
        return found

    def _covering(self, vectors: Array) -> tuple[tuple[int, int, numkong.PackedMatrix], ...]:
        blocks, end = self._blocks, len(vectors)
        if (start := blocks[-1][1] if blocks else 0) < end:
            # A block cannot grow. Each is kept several times as large as the next, so that they stay few.
            while blocks and start - blocks[-1][0] < _GROWTH * (end - start):
                blocks, start = blocks[:-1], blocks[-1][0]
            bits = np.concatenate([_signs(vectors[at : at + _STEP]) for at in range(start, end, _STEP)])
            self._blocks = blocks = (*blocks, (start, end, numkong.hammings_pack(bits, dtype="uint1")))
        return blocks
