"""What speakers say about themselves, found by rule. Where a sentence is in doubt it yields nothing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from tactful.errors import InvalidInput
from tactful.text.cues import field_spans, fields, fold
from tactful.text.dates import Period, find_periods
from tactful.text.statements_clauses import BOOK, Clause, clauses, own_sentences
from tactful.text.statements_people import find_handles, find_relations
from tactful.text.statements_values import READERS, Reading, normalised

__all__ = ["Statement", "find_handles", "find_relations", "find_statements"]

_Kind = Literal["profile", "preference", "fact", "intention"]
_KINDS: dict[str, _Kind] = {"allergy": "fact", "likes": "preference", "style": "preference"}
_CONFIDENCE: dict[_Kind, float] = {"profile": 0.9, "fact": 0.9, "preference": 0.8, "intention": 0.7}
# A date with no year that falls further ahead than this is more likely one just gone.
_FURTHEST_UNSTATED_YEAR = timedelta(days=300)


@dataclass(frozen=True)
class Statement:
    kind: _Kind
    key: str
    """The slot in which a newer value supersedes an older one, such as `location` or `likes:tea`."""
    value: str
    """Normalised, so that a repeat compares equal. "I no longer work at Acme" gives `not acme`."""
    text: str
    """A sentence that stands alone, in the third person and in the language of the turn."""
    confidence: float
    valence: float
    due: Period | None = None


def find_statements(text: str, *, speaker: str, at: datetime) -> list[Statement]:
    """The facts, preferences and dated plans that `speaker` states of themself in a turn said at `at`."""
    if at.tzinfo is None:
        raise InvalidInput("`at` has no time zone. Pass an aware datetime, such as datetime.now(UTC).")

    def read(clause: Clause) -> list[Statement]:
        return _facts(clause, speaker) or _plan(clause, speaker, at)

    found = (
        each
        for sentence in own_sentences(text, fold(text), "statement")
        for each in _in_sentence(sentence, read)
    )
    return list({statement.key: statement for statement in found}.values())


def _in_sentence(sentence: Clause, read: Callable[[Clause], list[Statement]]) -> Iterator[Statement]:
    """A clause with no subject is the speaker's only straight after one that stated something of them."""
    carried = False
    for clause, has_subject in clauses(sentence):
        if has_subject:
            found = read(clause)
        elif carried:
            subjects = ["我"] if clause.chinese else ["i ", "i am "]
            found = next(filter(None, (read(clause.after(subject)) for subject in subjects)), [])
        else:
            found = []
        carried = bool(found) and not BOOK.pattern["other_person"].search(clause.folded)
        yield from found


def _facts(clause: Clause, speaker: str) -> list[Statement]:
    for rule in BOOK.patterns["rules_zh" if clause.chinese else "rules"]:
        match = rule.match(clause.folded)
        if not match:
            continue
        said = fields(match)
        readings = [
            reading
            for slot, span in field_spans(match).items()
            if slot in READERS
            for reading in READERS[slot](clause.cut(*span), said)
        ]
        if readings:
            return [_statement(reading, speaker, clause.chinese) for reading in readings]
    return []


def _statement(reading: Reading, speaker: str, chinese: bool) -> Statement:
    kind = _KINDS.get(reading.key.partition(":")[0], "profile")
    text = _sentence(reading.wording, speaker, reading.shown, chinese)
    return Statement(kind, reading.key, reading.value, text, _CONFIDENCE[kind], reading.valence)


def _sentence(wording: str, speaker: str, shown: str, chinese: bool, when: str = "") -> str:
    lines = BOOK.lines["sentences_zh" if chinese else "sentences"]
    template = next(line for line in lines if line.startswith(wording + "=")).partition("=")[2]
    return template.format(who=speaker, what=shown, when=when)


def _plan(clause: Clause, speaker: str, at: datetime) -> list[Statement]:
    suffix = "_zh" if clause.chinese else ""
    if not BOOK.pattern["plan_trigger" + suffix].search(clause.folded):
        return []
    periods = find_periods(clause.text, at, prefer="future")
    if len(periods) != 1 or periods[0].end <= at:
        return []
    due = periods[0]
    before, date, after = clause.cut(0, due.span[0]), clause.cut(*due.span), clause.cut(due.span[1], None)
    if (
        due.start - at > _FURTHEST_UNSTATED_YEAR
        and due.relative
        and not BOOK.pattern["far"].search(date.folded)
    ):
        return []
    lead = BOOK.pattern["date_lead"].search(before.folded)
    tail = BOOK.pattern["date_tail"].match(after.folded)
    if not lead or not tail or lead.lastgroup == "unfit" or tail.lastgroup == "unfit":
        return []
    rest = after.cut(tail.end(), None).after(before.text[: lead.start()]).stripped()
    match = BOOK.pattern["plan" + suffix].fullmatch(rest.folded)
    if not match:
        return []
    [(wording, span)] = field_spans(match).items()
    what = rest.cut(*span)
    if BOOK.pattern["vague_plan" + suffix].search(what.folded):
        return []
    if wording == "doing" and due.start <= at and not BOOK.pattern["later_today"].search(clause.folded):
        return []
    shown = BOOK.pattern["my"].sub("their", what.text)
    value, when = _dated(due, lead[0].strip(), clause.chinese)
    text = _sentence(wording, speaker, shown, clause.chinese, when + after.text[slice(*tail.span("clock"))])
    span = (clause.offset + due.span[0], clause.offset + due.span[1])
    due = Period(due.start, due.end, span, due.relative)
    return [
        Statement(
            "intention", "plan:" + normalised(what.folded), value, text, _CONFIDENCE["intention"], 0.0, due
        )
    ]


def _dated(due: Period, preposition: str, chinese: bool) -> tuple[str, str]:
    """A plan's days as a value, and in words."""
    first, last = due.start.date(), due.end.date() - timedelta(days=1)
    value = str(first) if first == last else f"{first}/{last}"
    if chinese:
        return value, value.replace("/", "至")
    if preposition in ("by", "before"):
        return value, f"by {last}" if preposition == "by" else f"before {first}"
    return value, f"on {first}" if first == last else f"between {first} and {last}"
