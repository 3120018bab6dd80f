"""Postings that grow a few rows at a time find what a count over all rows finds."""

from collections import Counter

import numpy as np

from tactful.index.postings import Postings


def test_every_term_is_found_once_however_the_blocks_were_cut(monkeypatch):
    monkeypatch.setattr("tactful.index.postings._FEW_ROWS", 2)
    rng, postings, held, depths = np.random.default_rng(0), Postings.empty(), Counter(), set()
    wanted = np.array([3, 7, 99], np.uint32)
    for count in (400, *rng.integers(1, 3, 60)):
        sizes, first = rng.integers(0, 6, count), len(postings.starts) - 1
        terms = rng.integers(0, 10, sizes.sum()).astype(np.uint32)
        held.update(zip(terms, np.arange(first, first + count).repeat(sizes), strict=True))
        postings = postings.extended(terms, sizes, 0).indexed()
        depths.add(len(postings.blocks))
        which, rows, counts = postings.find(wanted)
        expected = [(term, row, times) for (term, row), times in held.items() if term in wanted]
        assert sorted(zip(wanted[which], rows, counts, strict=True)) == sorted(expected)
    assert max(depths) >= 3
