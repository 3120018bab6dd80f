"""Who has spoken in a snapshot, and which of them a query names."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tactful.index.arrays import Array
from tactful.index.snapshot import Snapshot
from tactful.text.terms import has_han, term, word_terms, words

_MOST_NAMESAKES = 4


class Speakers:
    def __init__(self) -> None:
        self._turns: Counter[int] = Counter()
        self._seen: set[tuple[int, int]] = set()
        self._bearers: dict[int, set[tuple[int, frozenset[int]]]] = {}
        """For each term of a name: the code of each speaker with such a name, and all of its terms."""

    def extend(self, snapshot: Snapshot, turns: Array) -> None:
        speakers, shown = snapshot.column("speaker")[turns], snapshot.column("display_name")[turns]
        _, firsts, counts = np.unique(speakers ^ (shown >> 1), return_index=True, return_counts=True)
        for first, count in zip(firsts.tolist(), counts.tolist(), strict=True):
            pair, position = (int(speakers[first]), int(shown[first])), int(turns[first])
            self._turns[pair[0]] += count
            if pair not in self._seen:
                self._seen.add(pair)
                for name in map(_name_terms, snapshot.speaker_names(position)):
                    for part in name:
                        self._bearers.setdefault(part, set()).add((pair[0], name))

    def named(self, terms: Sequence[int]) -> dict[int, list[int]]:
        """For each term that is part of a name, in order: the speakers whose names the terms fit best."""
        found = {}
        for part in terms:
            if bearers := self._bearers.get(part):
                fits = [(len(name.intersection(terms)) / len(name), speaker) for speaker, name in bearers]
                fullest = max(fits)[0]
                speakers = list({speaker for fit, speaker in fits if fit == fullest})
                # A part that many names share, as in "user-17", names nobody.
                if len(speakers) <= _MOST_NAMESAKES:
                    found[part] = speakers
        return found

    def turns_by(self, speakers: Sequence[int]) -> int:
        return sum(self._turns[speaker] for speaker in speakers)


def spoken_by(codes: Array, speakers: Sequence[int]) -> Array:
    """A mask of the codes that are among `speakers`."""
    found: Array = codes == speakers[0]
    for speaker in speakers[1:]:
        found |= codes == speaker
    return found


def _name_terms(name: str) -> frozenset[int]:
    """The parts by which a name can be told: not one Chinese character, an initial or a short number."""
    found: list[int] = []
    for word in words(name):
        if has_han(word):
            found += [term(first + second) for first, second in pairwise(word)]
        elif len(word) > (4 if word.isdigit() else 1):
            found += word_terms(word)
    return frozenset(found)
