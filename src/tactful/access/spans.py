"""Sets of moments on a home's commit clock, as sorted half-open intervals."""

from collections.abc import Iterable

from tactful.units import FOREVER

Spans = tuple[tuple[int, int], ...]

NEVER: Spans = ()
ALWAYS: Spans = ((0, FOREVER),)


def union(spans: Iterable[tuple[int, int]]) -> Spans:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return tuple(merged)


def intersection(left: Spans, right: Spans) -> Spans:
    return tuple((max(a, c), min(b, d)) for a, b in left for c, d in right if max(a, c) < min(b, d))


def contains(spans: Spans, stamp: int) -> bool:
    return any(start <= stamp < end for start, end in spans)
