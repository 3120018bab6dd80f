"""Who has spoken in a snapshot, and which of them a query names."""

from collections import Counter, defaultdict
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
    bearers: dict[int, list[tuple[int, frozenset[int]]]] = field(default_factory=dict)
    """For each term of a name: the number of each voice with such a name, and all of the name's terms."""

    def extended(self, voices: Iterable[Voice]) -> "Voices":
        new = [voice for voice in dict.fromkeys(voices) if voice not in self.numbers]
        if not new:
            return self
        numbers = {voice: len(self.numbers) + nth for nth, voice in enumerate(new)}
        added = defaultdict(list)
        for voice, number in numbers.items():
            for name in map(_name_terms, filter(None, voice)):
                for part in name:
                    added[part].append((number, name))
        bearers = {part: self.bearers.get(part, []) + some for part, some in added.items()}
        speakers = tuple(code(speaker) for speaker, _ in new)
        return Voices(self.numbers | numbers, self.speakers + speakers, self.bearers | bearers)


class Speakers:
    def __init__(self, heard: Iterable[tuple[Voices, Array]]) -> None:
        """`heard` gives each segment's voices, with the number of the voice of each of its visible turns."""
        self._heard = [
            (one, np.bincount(turns, minlength=len(one.speakers)).tolist()) for one, turns in heard
        ]
        self._turns: Counter[int] = Counter()
        for voices, counts in self._heard:
            for speaker, count in zip(voices.speakers, counts, strict=True):
                self._turns[speaker] += count

    def named(self, terms: Sequence[int]) -> dict[int, list[int]]:
        """For each term that is part of a name, in order: the speakers whose names the terms fit best."""
        found = {}
        for part in terms:
            fits = [
                (len(name.intersection(terms)) / len(name), voices.speakers[number])
                for voices, counts in self._heard
                for number, name in voices.bearers.get(part, ())
                if counts[number]
            ]
            if fits:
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
