"""Split English and Chinese text into sentences."""

import re
from collections.abc import Iterator

from tactful.text.terms import HAN

_CLOSERS = "\"'”’)\\]）」』》】*_"
_END = re.compile(
    r"(?P<address>://[^\s。！？；，]*[^\s。！？；，.!?])"
    rf"|\n|[。！？；][。！？!?{_CLOSERS}]*+"
    rf"|(?<![.!?…])(?P<mark>[.!?…]++)[{_CLOSERS}]*+(?=\s++(?P<next>.))"
    rf"|(?<=[{HAN}])[!?]++"
)
# What comes before a full stop that never ends a sentence: a title, an initial, the number of a list's item.
_NEVER_LAST = re.compile(
    r"(?:(?<![\w.'’/-])(?:(?i:mrs?|dr|prof|rev|capt|sgt|lt|mt|vs|cf|viz|e\.g|i\.e)|Ms|St|[A-HJ-Z])"
    r"|(?:^|\n)[ \t#*]*\d{1,3})\Z"
)
# And before one that ends a sentence only if a capital follows.
_SOMETIMES_LAST = re.compile(
    r"(?<![\w.])(?:(?:[a-z]\.)+[a-z]|etc|inc|ltd|co|corp|jr|sr|st|ave|rd|apt|dept|approx|al|ph\.d"
    r"|oz|lbs?|ft|tsp|tbsp)\Z",
    re.IGNORECASE,
)
_BEFORE_A_NUMBER = re.compile(
    r"\b(?:no|nr|pp?|fig|vol|ch|ext|tel|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\Z", re.IGNORECASE
)
_LOOK_BACK = 12


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of each sentence, without the space around it. A line break always ends one."""
    spans, start = [], 0
    for end in (*sentence_ends(text), len(text)):
        stretch = text[start:end]
        if size := len(stretch.strip()):
            first = end - len(stretch.lstrip())
            spans.append((first, first + size))
        start = end
    return spans


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def sentence_ends(text: str) -> Iterator[int]:
    """The offset just past each sentence but, perhaps, the last."""
    return (found.end() for found in _END.finditer(text) if not found["address"] and not _goes_on(found))


def _goes_on(found: re.Match[str]) -> bool:
    mark, following = found["mark"], found["next"]
    if mark is None:
        return False
    if mark != ".":
        # As in: "Really?" she asked. Or: well... maybe.
        return following.islower() and (found[0] != mark or mark[-1] in ".…")
    before = found.string, max(found.start() - _LOOK_BACK, 0), found.start()
    return bool(
        _NEVER_LAST.search(*before)
        or (not following.isupper() and _SOMETIMES_LAST.search(*before))
        or (following.isdigit() and _BEFORE_A_NUMBER.search(*before))
    )
