"""What a line of a block must not stand without: the later statements that change it, or may."""

import re
from collections.abc import Iterable, Sequence

from tactful.context.corrections import Corrections
from tactful.context.packing import TO_FOLLOW, UNASKED, Choice
from tactful.engine.reader import Reader
from tactful.facts.claims import Claim
from tactful.facts.labels import SINGLE
from tactful.facts.reconcile import Claims
from tactful.storage.rows import Row
from tactful.text.blocks import count_tokens

_TOKENS, _WHOLE_TOKENS, _MOST_TIED = 45, 70, 3
_ATTRIBUTED = ("facts", "experiences", "upcoming")
"""Beside Relevant, the sections whose lines say who spoke. On a card, they would read as its owner's."""
_LETTERS = re.compile(r"\w+")


class Sequels:
    """Learning ties a speaker's changes to their own facts. `Corrections` checks those, and finds others."""

    def __init__(
        self, reader: Reader, claims: Claims, corrections: Corrections, in_prompt: Sequence[str]
    ) -> None:
        self._reader, self._claims, self._corrections = reader, claims, corrections
        self._in_prompt = set(map(_plain, in_prompt))
        self._prompt = "\0".join(self._in_prompt)
        self._longest = 2 * max(map(len, in_prompt), default=0) + 8

    def expect(self, ids: Iterable[int]) -> None:
        """Say that these may be shown, so that all are checked at once."""
        self._corrections.expect(ids)

    def expected(self, choices: Iterable[Choice]) -> list[Choice]:
        """The same for lines that come whatever the message. What is tied to them is checked too."""
        listed = list(choices)
        self.expect(_source_id(one.row) for one in listed)
        tied = (new for one in listed for _, new in self._ties(one.row.id, doubtful=True))
        self._corrections.suspect(id for new in tied for id in new.sources[:1])
        return listed

    def fetch(self, ids: list[int]) -> None:
        """Get these and all that may come with them in one query, which is much faster than many."""
        tied = [new for id in ids for new in self._tied(id, doubtful=False)]
        corrections = (later for id in ids for later in self._corrections.of(id))
        self._reader.rows([*ids, *corrections, *(id for new in tied for id in (new.id, *new.sources[:1]))])

    def added(self, chosen: list[Choice], *, doubtful: bool = True) -> list[Choice]:
        """These with their sequels, and without what the prompt holds already.

        `doubtful` ones are on the same matter, but speak of no change.
        """
        chosen = [one for one in chosen if not self._is_in_prompt(one.row)]
        for one in list(chosen):
            for row in self._new_rows(new.shown_as for new in self._tied(one.row.id, doubtful)):
                source = self._whole_turn(row) if one.section not in UNASKED else row
                reason = "it changes, or may change, another line"
                chosen.append(one._replace(row=source, reason=reason, beside=one.row, is_sequel=True))
        told = {_source_id(one.row) for one in chosen}
        for one in [one for one in chosen if one.section not in TO_FOLLOW]:  # Only their maker changes those.
            later = self._corrections.of(_source_id(one.row), is_unasked=one.section in UNASKED)
            for row in self._new_rows(id for id in later if id not in told):
                told.add(row.id)
                section = one.section if one.section in _ATTRIBUTED else "relevant"
                chosen.append(Choice(row, section, "it may correct another line", _TOKENS, beside=one.row))
        return chosen

    def _new_rows(self, ids: Iterable[int]) -> list[Row]:
        rows = self._reader.rows(wanted) if (wanted := dict.fromkeys(ids)) else ()
        return [row for row in rows if not row.archived and not self._is_in_prompt(row)]

    def _is_in_prompt(self, row: Row) -> bool:
        if len(row.text) > self._longest:
            return False
        said = _plain(row.text)
        return said in self._in_prompt or (len(said) > 20 and said in self._prompt)

    def _ties(self, id: int, doubtful: bool) -> list[tuple[Claim, Claim]]:
        """Each fact of a memory, with each later one that learning has tied to it.

        Of a long turn only an excerpt is shown, so only its sure changes are worth their room.
        """
        claims = self._claims.within(id)
        doubtful &= len(claims) == 1
        return [(old, new) for old in claims for new in self._claims.sequels(old, doubtful=doubtful)]

    def _tied(self, id: int, doubtful: bool) -> list[Claim]:
        return [new for old, new in self._ties(id, doubtful) if self._bears(new, old)][-_MOST_TIED:]

    def _bears(self, new: Claim, old: Claim) -> bool:
        """In running chat, many of the ties that end nothing are mere chance."""
        is_sure = (
            old.fact.matter in SINGLE or new.fact.shift or new.fact.refers or self._claims.successor(old)
        )
        if is_sure or not (old.sources and new.sources):
            return True
        return not self._corrections.are_unrelated(old.sources[0], new.sources[0])

    def _whole_turn(self, fact: Row) -> Row:
        """A short turn says more than the sentence that was learned from it."""
        sources = self._reader.rows(fact.details.get("sources", ())[:1]) if fact.version == 1 else []
        whole = (row for row in sources if fact.text in row.text and count_tokens(row.text) <= _WHOLE_TOKENS)
        return next(whole, fact)


def _plain(text: str) -> str:
    """The form in which two sayings of one thing are equal."""
    return "".join(_LETTERS.findall(text.casefold())) or text


def _source_id(row: Row) -> int:
    """That of the memory which it was learned from, or else its own."""
    return (row.details.get("sources") or [row.id])[0]
