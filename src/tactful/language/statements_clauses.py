"""Cuts a turn into the sentences and clauses that its speaker asserts in their own voice."""

from collections.abc import Iterator
from dataclasses import dataclass

from tactful.language.cues import Phrasebook, fold, has_chinese

BOOK = Phrasebook("statements.txt")

# Longer runs without a stop are pasted data, and the limit keeps every later pattern cheap.
_LONGEST_SENTENCE = 600
_LONGEST_CLAUSE = 240
_LONGEST_TITLE = 50
_AFTERTHOUGHT = 20


@dataclass(frozen=True, slots=True)
class Clause:
    """A piece of a turn, as written and folded, and where in the turn it starts."""

    text: str
    folded: str
    offset: int = 0

    @property
    def chinese(self) -> bool:
        return has_chinese(self.folded) and not self.folded.startswith(("i ", "i'", "my "))

    def cut(self, start: int, end: int | None) -> "Clause":
        return Clause(self.text[start:end], self.folded[start:end], self.offset + start)

    def after(self, prefix: str) -> "Clause":
        return Clause(prefix + self.text, fold(prefix) + self.folded, self.offset - len(prefix))

    def stripped(self) -> "Clause":
        return self.cut(
            len(self.folded) - len(self.folded.lstrip(" ,")), len(self.folded.rstrip(" \t\r,.!。~"))
        )


def own_sentences(text: str, folded: str) -> Iterator[Clause]:
    """Sentences up to where they stop being assertions, less code, quotations and role-play."""
    suffixes = ("", "_zh") if has_chinese(folded) else ("",)
    folded = BOOK.pattern["quoted"].sub(lambda quoted: _blanked(quoted[0]), folded)
    for sentence in BOOK.pattern["sentence"].finditer(folded):
        start, end = sentence.span()
        for suffix in suffixes:
            if BOOK.pattern["pretence" + suffix].search(folded, start, end):
                return
        if end - start > _LONGEST_SENTENCE or not BOOK.pattern["about_self"].search(folded, start, end):
            continue
        if not BOOK.pattern["taken_back"].search(folded, start, end + _AFTERTHOUGHT):
            for suffix in suffixes:
                doubt = BOOK.pattern["doubt" + suffix].search(folded, start, end)
                end = doubt.end() if doubt else end
            yield Clause(text[start:end], folded[start:end], start)


def _blanked(quoted: str) -> str:
    """A short quotation is a title or a name, and stays. No rule reads through the NULs of a long one."""
    if quoted[0] in "\"'" and len(quoted) < _LONGEST_TITLE and not BOOK.pattern["speech"].search(quoted):
        return quoted
    return "\0" * (len(quoted) - 1) + ("\n" if "\n" in quoted else "\0")


def clauses(sentence: Clause) -> Iterator[tuple[Clause, bool]]:
    """Each clause without its opening words, and whether it names the speaker or addresses the listener."""
    suffix = "_zh" if has_chinese(sentence.folded) else ""
    folded = sentence.folded
    start = 0
    ends = [found.span() for found in BOOK.pattern["clause_break" + suffix].finditer(folded)]
    for end, following in [*ends, (len(folded), 0)]:
        opening = BOOK.pattern["opening" + suffix].match(folded, start, end)
        clause = sentence.cut(opening.end() if opening else start, end).stripped()
        if BOOK.pattern["only_a_date"].fullmatch(clause.folded):
            continue
        start = following
        if len(clause.text) > _LONGEST_CLAUSE or _is_unasserted(clause.folded, suffix):
            yield clause.cut(0, 0), True
        elif clause.text:
            yield clause, BOOK.pattern["subject" + suffix].match(clause.folded) is not None


def _is_unasserted(folded: str, suffix: str) -> bool:
    return "?" in folded or BOOK.pattern["doubt" + suffix].search(folded) is not None
