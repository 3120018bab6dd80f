"""Who has spoken in a snapshot, and which of them a query names."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from tactful.index.arrays import Array
from tactful.text.terms import has_han, term, word_terms, words

_MOST_NAMESAKES = 4

Voice = tuple[str | None, str | None]
"""A speaker's id, and the display name that came with it."""


def code(name: str | None) -> int:
    """How a name appears in a column; 0 for none. Codes mean nothing outside this process."""
    return 0 if name is None else hash(name) or 1


@dataclass(frozen=True, slots=True)
class Voices:
    """Those of a segment's rows."""

    numbers: dict[Voice, int] = field(default_factory=dict)
    speakers: tuple[int, ...] = ()
    """The code of each one's speaker."""
    bearers: dict[int, tuple[tuple[int, ...], ...]] = field(default_factory=dict)
    """For each term of a name: the number of each voice with such a name, followed by the name's terms.

    The garbage collector passes over plain tuples of numbers.
    """

    def extended(self, voices: Iterable[Voice]) -> "Voices":
        new = [voice for voice in dict.fromkeys(voices) if voice not in self.numbers]
        if not new:
            return self
        numbers = {voice: len(self.numbers) + nth for nth, voice in enumerate(new)}
        added = defaultdict(list)
        for voice, number in numbers.items():
            for name in map(_name_terms, filter(None, voice)):
                for part in name:
                    added[part].append((number, *name))
        bearers = {part: (*self.bearers.get(part, ()), *some) for part, some in added.items()}
        speakers = tuple(code(speaker) for speaker, _ in new)
        return Voices(self.numbers | numbers, self.speakers + speakers, self.bearers | bearers)


class Speakers:
    """It looks only for those that a query asks about, since a room may have thousands."""

    def __init__(self, speakers: Array, turns: Array, heard: Sequence[tuple[Voices, Array, Array]]) -> None:
        """`turns` is a mask. `heard` has each segment's voices, and its part of `voice` and of that mask."""
        self._speakers, self._turns, self._heard = speakers, turns, heard
        self._said: dict[int, tuple[Array, int]] = {}
        self._spoke: dict[tuple[int, int], bool] = {}

    def named(self, terms: Sequence[int]) -> dict[int, list[int]]:
        """For each term that is part of a name, in order: the speakers whose names the terms fit best."""
        found = {}
        for part in terms:
            fits = [
                (sum(one in terms for one in name) / len(name), nth, number)
                for nth, (voices, _, _) in enumerate(self._heard)
                for number, *name in voices.bearers.get(part, ())
            ]
            if fits and (speakers := self._fittest(fits)):
                found[part] = speakers
        return found

    def _fittest(self, fits: list[tuple[float, int, int]]) -> list[int]:
        speakers, fullest = set[int](), 0.0
        for fit, nth, number in sorted(fits, reverse=True):
            if fit < fullest:
                break
            voices, numbers, turns = self._heard[nth]
            if (nth, number) not in self._spoke:
                self._spoke[nth, number] = bool(((numbers == number) & turns).any())
            if self._spoke[nth, number]:
                speakers.add(voices.speakers[number])
                fullest = fit
                if len(speakers) > _MOST_NAMESAKES:  # A part that many share, as in "user-17", names nobody.
                    return []
        return list(speakers)

    def _of(self, speaker: int) -> tuple[Array, int]:
        if speaker not in self._said:
            positions = (self._speakers == speaker).nonzero()[0]
            self._said[speaker] = positions, int(np.count_nonzero(self._turns[positions]))
        return self._said[speaker]

    def positions(self, speaker: int) -> Array:
        """Of their turns, and of all else that has them as its speaker."""
        return self._of(speaker)[0]

    def turns_by(self, speakers: Sequence[int]) -> int:
        return sum(self._of(speaker)[1] for speaker in speakers)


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
