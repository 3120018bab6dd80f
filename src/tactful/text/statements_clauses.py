"""Cuts a turn into the sentences and clauses that its speaker asserts in their own voice."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from tactful.text.cues import Phrasebook, ascii_words, fold, has_chinese

BOOK = Phrasebook("statements.txt")

# Longer runs without a stop are pasted data, and the limit keeps every later pattern cheap.
_LONGEST_SENTENCE = 600
_LONGEST_CLAUSE = 240
_LONGEST_TITLE = 50
# Nobody says more of themselves in one turn, and each sentence read costs up to a millisecond.
_MOST_SENTENCES = 500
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


def own_sentences(text: str, folded: str, topic: str) -> Iterator[Clause]:
    """Sentences with a trigger of the topic, as far as they assert: no code, quotation or role-play."""
    if not _touches(folded, topic):
        return
    suffixes = ("", "_zh") if has_chinese(folded) else ("",)
    if BOOK.pattern["quote_mark"].search(folded):
        folded = BOOK.pattern["quoted"].sub(lambda quoted: _blanked(quoted[0]), folded)
    checked = 0
    sentences = BOOK.pattern["sentence"].finditer(folded)
    telling = (one for one in sentences if len(one[0]) <= _LONGEST_SENTENCE and _touches(one[0], topic))
    for sentence in islice(telling, _MOST_SENTENCES):
        start, end = sentence.span()
        if any(BOOK.pattern["pretence" + suffix].search(folded, checked, end) for suffix in suffixes):
            return
        checked = end
        if not BOOK.pattern["taken_back"].search(folded, start, end + _AFTERTHOUGHT):
            doubt = BOOK.pattern["doubt" + suffixes[-1]].search(folded, start, end)
            end = doubt.start() + 1 if doubt else end
            # The clause in doubt ends in a question mark, so that it is passed over like any question.
            yield Clause(
                text[start:end], folded[start : end - 1] + ("?" if doubt else folded[end - 1]), start
            )


def _touches(folded: str, topic: str) -> bool:
    if has_chinese(folded) and BOOK.pattern[topic + "_trigger_zh"].search(folded):
        return True
    words = ascii_words(folded)
    return not (BOOK.words[topic + "_triggers"].isdisjoint(words) or BOOK.words["self"].isdisjoint(words))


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
        if len(clause.text) > _LONGEST_CLAUSE or "?" in clause.folded:
            yield clause.cut(0, 0), True
        elif clause.text:
            yield clause, BOOK.pattern["subject" + suffix].match(clause.folded) is not None
