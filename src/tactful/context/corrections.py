"""Later words that may correct a memory, whoever said them: "make it 8 instead".

Few turns tell of a change, and learning marks them. Each line of a block is weighed against those, by a
logistic model that benchmarks/fit_context.py fits.
"""

import json
from collections.abc import Iterable
from functools import cache
from math import log
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tactful.access.model import SECRET
from tactful.context import related_words
from tactful.context.association import Associations
from tactful.index.arrays import NO_ROWS, Array, distinct, largest
from tactful.index.layout import layout_of
from tactful.index.snapshot import Snapshot
from tactful.index.vectors import products
from tactful.text.wording import HAS_NUMBER

WEIGHTS_FILE = Path(__file__).with_name("corrections.json")
NAMES = (
    *("alike", "alike.changes", "related", "numbers", "matter"),
    *("old.usual", "old.assistant", "old.length", "new.usual", "new.hint", "bias"),
)

_LATEST, _WEIGHED, _NO_HINT = 512, 32, 0.03
# In log-odds: what is enough for a line to bring another, and what breaks a tie that learning made.
_ENOUGH, _ENOUGH_UNASKED, _TOO_LITTLE = -4.3, -3.5, -4.5
_OF_RIVALS, _MOST, _FEW, _SOON = 0.5, 2, 60, 8


class Pairs(NamedTuple):
    old: Array
    new: Array
    """Positions. The new are among the old, since a change may be changed."""
    is_later: Array
    features: dict[str, Array]
    """Each has a row for each old one, or a column for each new one, or both."""


class Corrections:
    """Those of one block. Memories are named by their ids, and a learned one by its source's."""

    def __init__(self, snapshot: Snapshot, allowed: Array, associations: Associations) -> None:
        self._snapshot, self._allowed, self._associations = snapshot, allowed, associations
        self._suspects: list[int] = []
        self._waiting: dict[int, None] = {}
        self._weighed: dict[int, tuple[list[int], list[int], Array]] = {}
        """By an id, those that it was weighed with, the old and the new, and the odds of every pair."""
        self._later: dict[int, list[tuple[float, int]]] = {}

    def suspect(self, ids: Iterable[int]) -> None:
        """These may be changes too, though they are not among the latest that are marked."""
        self._suspects += ids

    def expect(self, ids: Iterable[int]) -> None:
        """These may be shown. Of any other, nothing is known."""
        self._waiting |= dict.fromkeys(id for id in ids if id not in self._weighed)

    def of(self, id: int, *, is_unasked: bool = False) -> list[int]:
        """Its corrections, and theirs. It takes more for a line that is there whatever the message."""
        if id in self._waiting:
            self._weigh()
        least = _ENOUGH_UNASKED if is_unasked else _ENOUGH
        found = [new for score, new in self._later.get(id, ()) if score >= least]
        found += [new for one in found for score, new in self._later.get(one, ()) if score >= _ENOUGH_UNASKED]
        return found

    def are_unrelated(self, old: int, new: int) -> bool:
        if old in self._waiting:
            self._weigh()
        rows, columns, odds = self._weighed.get(old, ([], [], NO_ROWS))
        return new in columns and odds[rows.index(old), columns.index(new)] < _TOO_LITTLE

    def _weigh(self) -> None:
        """All that are expected at once, which costs little more than one."""
        ids, self._waiting = list(self._waiting), {}
        if (pairs := self.pairs(ids)) is None:
            return
        old, new = (self._snapshot.column("id")[some].tolist() for some in (pairs.old, pairs.new))
        odds = sum((weight * pairs.features[name] for name, weight in _weights().items()), np.float32(0))
        # Among a few memories, a change has fewer things to be about than in the chats of the fit.
        odds += max(log(_FEW / layout_of(self._snapshot).counted), 0)
        odds = np.where(pairs.is_later, odds.round(3), -np.inf)
        self._weighed = dict.fromkeys(old, (old, new, odds)) | self._weighed
        # A change is mostly to the one thing that it is most like.
        scores = odds - _OF_RIVALS * np.log1p(np.exp(odds).sum(axis=0))
        scores -= self._remoteness(pairs.old, pairs.new)
        found: dict[int, list[tuple[float, int]]] = {}
        enough = (scores >= _ENOUGH).nonzero()
        for score, row, column in zip(*(one.tolist() for one in (scores[enough], *enough)), strict=True):
            found.setdefault(old[row], []).append((score, new[column]))
        best = {id: sorted(some, key=lambda one: -one[0])[:_MOST] for id, some in found.items()}
        self._later = best | self._later

    def pairs(self, ids: list[int]) -> Pairs | None:
        snapshot, column = self._snapshot, self._snapshot.column
        hints, matters = snapshot.shared(_learned)
        old, suspects = np.split(snapshot.positions([*ids, *self._suspects]), [len(ids)])
        old = old[old >= 0]
        new = distinct(np.concatenate([self._likeliest(old), suspects]))
        new = new[(new >= 0) & self._allowed[new] & ~column("assistant")[new]]
        new = new[column("sensitivity")[new] < SECRET]  # A secret waits to be asked for.
        if not (count := len(new)):
            return None
        new = new[column("written")[new].argsort()]
        old = np.concatenate([new, old[(old[:, None] != new).all(axis=1)]])
        centred, words = self._associations.of(old), related_words.subjects(snapshot, old)
        alike, related = 8 * products(centred, centred[:count]), 4 * products(words, words[:count])
        # Long turns, and those of one form, are related to everything.
        usual = related.sum(axis=1, keepdims=True) / (count + 10)
        at, written = column("at")[old, None], column("written")[old, None]
        has_number = column("traits")["flags"][old, None] & HAS_NUMBER > 0
        features = {
            "alike": alike,
            "alike.changes": alike * hints[old, None],
            "related": related,
            "numbers": has_number & has_number[:count].T,
            "matter": matters[old, None] & matters[new] > 0,
            "old.usual": usual,
            "old.assistant": column("assistant")[old, None],
            "old.length": np.log1p(column("length")[old, None]),
            "new.usual": usual[:count].T,
            "new.hint": np.log(np.maximum(hints[new], _NO_HINT)),
            "bias": np.float32(3),
        }
        is_later = np.where(at == at[:count].T, written < written[:count].T, at < at[:count].T)
        return Pairs(old, new, is_later, features)

    def _likeliest(self, old: Array) -> Array:
        """The marked changes that are worth weighing against these."""
        new, at = self._snapshot.shared(_latest), self._snapshot.column("at")
        if len(new) <= _WEIGHED or not len(old):
            return new[:_WEIGHED]
        scores = 12 * products(self._associations.of(old), self._associations.of(new))
        scores -= self._remoteness(old, new)
        scores[(at[old, None] > at[new]) | (old[:, None] == new)] = -np.inf
        best = scores.max(axis=0) + np.log(self._snapshot.shared(_learned)[0][new])
        found: Array = new[np.argsort(-best.round(3), kind="stable")[:_WEIGHED]]
        return found

    def _remoteness(self, old: Array, new: Array) -> Array:
        """In log-odds. Most corrections come soon, and among many changes one is like any line by chance."""
        at = self._snapshot.column("at")
        changes = at[self._snapshot.shared(_latest)[::-1]]
        before, until = (changes.searchsorted(at[some]).astype(np.float32) for some in (old, new))
        found: Array = np.log(np.maximum((until - before[:, None]) / _SOON, 1))
        return found


@cache
def _weights() -> dict[str, np.float32]:
    return {name: np.float32(weight) for name, weight in json.loads(WEIGHTS_FILE.read_bytes()).items()}


def _learned(snapshot: Snapshot) -> tuple[Array, Array]:
    """For each memory, how likely it is to tell of a change, and a bit for each matter that it tells of."""
    layout = layout_of(snapshot)
    filed = snapshot.column("filing")[layout.learned]
    hints, matters = np.zeros(len(snapshot), np.float32), np.zeros(len(snapshot), np.uint32)
    np.maximum.at(hints, layout.sources, filed["hint"] / np.float32(100))
    np.bitwise_or.at(matters, layout.sources, np.uint32(1) << filed["matter"] >> 1)
    return hints, matters


def _latest(snapshot: Snapshot) -> Array:
    found = snapshot.shared(_learned)[0].nonzero()[0]
    latest: Array = found[largest([snapshot.column(name)[found] for name in ("at", "written")], _LATEST)]
    return latest
