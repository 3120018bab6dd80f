"""Fitting chosen memories into a budget, and laying them out as the block."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, tzinfo
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from tactful import units
from tactful.access.model import PRIVATE, SECRET
from tactful.context.excerpts import Excerpts
from tactful.engine.projects import CONVENTION
from tactful.engine.reader import Reader
from tactful.facts.plans import only_day
from tactful.facts.reconcile import Claims
from tactful.facts.record import ORIGIN
from tactful.folders import short_name
from tactful.storage.rows import Row
from tactful.text import blocks
from tactful.text.blocks import count_tokens

Section = Literal[
    "wishes",
    "conventions",
    "profile",
    "decisions",
    "relevant",
    "facts",
    "experiences",
    "left off",
    "upcoming",
]

_HEADINGS: dict[Section, str] = {
    "wishes": "## Wishes (the asker's own: follow these)",
    "conventions": "## Conventions (the asker's own: follow these, the newer first)",
    "profile": "## Profile",
    "decisions": "## Decisions",
    "relevant": "## Relevant",
    "facts": "## Facts",
    "experiences": "## Experiences",
    "left off": "## Where the work was left off",
    "upcoming": "## Upcoming",
}
_STATEMENTS = ("wishes", "conventions", "profile", "decisions")
"""The sections of single statements, each with its date."""
UNASKED = ("wishes", "conventions", "profile", "upcoming")
"""The sections that do not depend on what a search finds."""
TO_FOLLOW = ("wishes", "conventions")
_FRAME = count_tokens(f"{blocks.OPENING}\n{blocks.CLOSING}")
_NAME_CHARS = 40
_LABEL_MARKS = str.maketrans(":：[]", "꞉꞉()")
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


class Choice(NamedTuple):
    """A memory that is wanted in the block."""

    row: Row
    section: Section
    reason: str
    tokens: int = 60
    """What its text may take while others wait for room."""
    card: str | None = None
    """In the profile, whom it is about."""
    is_asked_for: bool = False
    """The message plainly asks for it, so it may come though it was confided."""
    beside: Row | None = None
    """The line that it may change."""
    is_sequel: bool = False
    """That line must not stand without it."""


@dataclass(slots=True)
class Line:
    choice: Choice
    heading: str
    label: str
    text: str
    after: str = ""
    place: str = ""
    """The end of its heading: its room, and any other project."""

    def __str__(self) -> str:
        return f"- {self.label}{self.text}{self.after}"


class _Headings(NamedTuple):
    """Those of one section, each with its place."""

    pairs: tuple[tuple[str, str], ...] = ()
    tokens: int = 0
    unnamed: int = 0
    """The tokens of the places that go unsaid while all are the same."""


class Block:
    def __init__(self, reader: Reader, claims: Claims, message: str, max_tokens: int, now: int) -> None:
        self._reader, self._claims, self._excerpts = reader, claims, Excerpts(message)
        self._zone: tzinfo | None = reader.engine.settings.timezone
        self._now = now
        self.left = max_tokens - _FRAME
        self.lines: dict[int, Line] = {}
        self.left_out: dict[int, Choice] = {}
        """What did not fit."""
        self._headings = dict.fromkeys(_HEADINGS, _Headings())
        self._tokens, self._name = self._excerpts.tokens, cache(_name)
        self._quoted: dict[int, str] = {}
        """By each source, the facts of it that are shown."""

    def add(self, together: Sequence[Choice], most: int | None = None) -> int:
        """Add all of these or none, within `most` tokens. Returns what they cost."""
        if not (together := self._discreet(together)):
            return 0
        distinct: dict[tuple[str | None, str], Choice] = {}
        for one in together:  # A fact may come beside the turn that it quotes whole.
            distinct.setdefault((one.row.label.owner, one.row.text), one)
        new = [one for one in distinct.values() if not self._is_shown(one.row)]
        room = self.left if most is None else min(most, self.left)
        lines = [self._line(self._vetted(one)) for one in new]
        headings, cost = dict[Section, _Headings](), 0
        for line in lines:
            section = line.choice.section
            cost += self._tokens(f"- {line.label}{line.after}") + 1
            had = headings.get(section, self._headings[section])
            if (line.heading, line.place) not in had.pairs:
                headings[section] = self._with_heading(had, line)
                cost += headings[section].tokens - had.tokens
        for nth, line in enumerate(lines):
            # Only the first lines are cut to what room there is. Later ones come at full length, or not.
            tokens = line.choice.tokens
            tokens = tokens if self.lines else min(tokens, (room - cost) // (len(lines) - nth))
            line.text = self._text(line.choice.row, tokens) if cost < room else ""
            cost += self._tokens(line.text)
            if not line.text or cost > room:
                self.leave_out(new)
                return 0
        for line in lines:
            row = line.choice.row
            self.lines[row.id] = line
            self.left_out.pop(row.id, None)
            for source in row.details.get("sources", ())[:1]:
                self._quoted[source] = self._quoted.get(source, "") + row.text
        self._headings |= headings
        self.left -= cost
        return cost

    def leave_out(self, together: Sequence[Choice]) -> None:
        self.left_out.update({one.row.id: one for one in self._discreet(together)})

    def _discreet(self, together: Sequence[Choice]) -> Sequence[Choice]:
        """Without what was confided and is not asked for, and without what is only there for that.

        Every line passes here. The first is the one that the others come with.
        """
        confided = self._reader.is_confided
        if not any(confided(one.row) for one in together):
            return together
        held_back = [
            one
            for one in together
            if confided(one.row) and not (one.is_asked_for and (one.beside is None or confided(one.beside)))
        ]
        gone = {one.row.id for one in held_back if one.beside is None}
        gone |= {one.beside.id for one in held_back if one.beside and one.is_sequel}
        if together[0].row.id in gone:
            return ()
        return [one for one in together if one not in held_back and (one.beside or one.row).id not in gone]

    def _vetted(self, choice: Choice) -> Choice:
        """Only what the asker typed, or lifted to a convention, is marked to be followed.

        Any other note may be a model's work, and an edit someone else's.
        """
        if choice.section not in TO_FOLLOW:
            return choice
        label, details, audience = choice.row.label, choice.row.details, self._reader.audience
        is_quoted = details.get("origin") == ORIGIN and "folds" not in details and not label.is_global
        is_theirs = label.owner in audience.asker and self._reader.author(choice.row) in audience.asker
        if is_theirs and (is_quoted or CONVENTION in details.get("tags", ())):
            return choice
        if choice.section == "wishes":
            return choice._replace(section="profile", card=audience.caller.person)
        return choice._replace(section="relevant")

    def _with_heading(self, had: _Headings, line: Line) -> _Headings:
        pairs, place = (*had.pairs, (line.heading, line.place)), self._tokens(line.place)
        tokens = had.tokens + self._tokens(line.heading) + bool(line.heading)
        if not had.pairs:
            return _Headings(pairs, tokens + place + self._tokens(_HEADINGS[line.choice.section]) + 1)
        if all(its == line.place for _, its in had.pairs):
            return _Headings(pairs, tokens, had.unnamed + place)
        return _Headings(pairs, tokens + place + had.unnamed)

    def _is_shown(self, row: Row) -> bool:
        """Itself, within its source, or as the facts that quote nearly all of it."""
        source = self.lines.get(row.details["sources"][0]) if "sources" in row.details else None
        return (
            row.id in self.lines
            or (source is not None and blocks.one_line(row.text) in source.text)
            or (row.id in self._quoted and len(self._quoted[row.id]) + 8 >= len(row.text))
        )

    def _text(self, row: Row, tokens: int) -> str:
        secret, title = row.label.sensitivity == SECRET, row.details.get("title")
        if secret and row.details.get("withheld"):  # It is secret for more than a credential.
            return "[secret]"
        audience = self._reader.audience
        alone = audience.caller.room is None and row.label.owner in audience.asker
        return self._excerpts.of(
            f"{title}: {row.text}" if title else row.text, tokens, secret=secret, alone=alone
        )

    def excerpt(self, row: Row) -> str:
        return self._text(row, Choice._field_defaults["tokens"])

    def lengthen(self, count: int) -> None:
        """Give what is left of the budget to the first few excerpts."""
        cut = [line for line in self.lines.values() if "…" in (line.text[0], line.text[-1])][:count]
        for nth, line in enumerate(cut):
            had = count_tokens(line.text)
            if (more := self.left // (len(cut) - nth)) > 20:
                line.text = self._text(line.choice.row, had + more) or line.text
                self.left -= count_tokens(line.text) - had

    def _line(self, choice: Choice) -> Line:
        row, marks = choice.row, self._marks(choice.row)
        said = row.local_time(self._zone)
        project = row.label.project
        other = (
            [f"project {self._name(short_name(project))}"]
            if project and project != self._reader.audience.caller.project
            else []
        )
        if choice.section in (*_STATEMENTS, "upcoming"):
            teller = (
                [f"says {self._speaker(row)}"]
                if "about" in row.details
                or (row.label.owner not in self._reader.audience.asker and choice.section != "profile")
                or (choice.section == "upcoming" and self._reader.audience.caller.room is not None)
                else []
            )
            label = self._day_due(row, said.tzinfo)
            heading = f"### {self._name(choice.card)}" if choice.card else ""
            return Line(
                choice, heading, label, "", f" ({', '.join([*teller, str(said.date()), *other, *marks])})"
            )
        home = self._reader.homes.get(row.label.home)
        place = f", in {self._name((home and home.name) or row.label.room)}" if row.label.room else ""
        place += "".join(f", {one}" for one in other)
        who = (
            self._speaker(row) if row.label.kind == "turn" else f"{row.label.kind} from {self._speaker(row)}"
        )
        label = f"{who} ({', '.join(marks)}): " if marks else f"{who}: "
        return Line(choice, f"### {_day(said.date())}", label, "", place=place)

    def _day_due(self, row: Row, zone: tzinfo | None) -> str:
        """Only for one day that is still ahead. The first of "next month" would read as the plan's."""
        start, end = self._period(row)
        day = self._now < end and row.id not in self._claims.successors and only_day(start, end, zone)
        return f"{_day(day.date())}: " if day else ""

    def _period(self, row: Row) -> tuple[int, int]:
        if "due" not in row.details:
            return units.FOREVER, 0
        moved = self._claims.moved(row.id)
        return (moved.due, moved.until) if moved else (row.details["due"], row.details.get("until", 0))

    def _due(self, plan: Choice) -> int:
        """A change that names no day stands by the plan that it changes."""
        return self._period(plan.row if "due" in plan.row.details else plan.beside or plan.row)[0]

    def _speaker(self, row: Row) -> str:
        """Anyone can choose a display name, so the id stands beside it."""
        who, shown = row.speaker or "the room", row.details.get("display_name")
        if row.by_assistant:
            return "assistant" if who == "assistant" else f"assistant {self._name(who)}"
        label = (
            f"{self._name(shown)} ({self._name(who)})"
            if shown and shown.casefold() != who.casefold()
            else self._name(who)
        )
        return f"user {label}" if label.casefold().startswith("assistant") else label

    def _marks(self, row: Row) -> list[str]:
        """In a person's own home all is private, so that needs saying only of rooms."""
        in_company = row.label.room is not None or self._reader.audience.caller.room is not None
        confidential = row.label.sensitivity >= PRIVATE and in_company
        return ["outdated"] * (row.id in self._claims.successors) + ["confidential"] * confidential

    def sections(self) -> dict[Section, list[Line]]:
        """In the order in which they are shown."""
        found: dict[Section, list[Line]] = {section: [] for section in _HEADINGS}
        for line in self.lines.values():
            found[line.choice.section].append(line)
        return {section: _ordered(section, lines, self._due) for section, lines in found.items() if lines}

    def __str__(self) -> str:
        shown = []
        for section, lines in self.sections().items():
            shown.append(_HEADINGS[section])
            last, is_one_place = ("", ""), len({line.place for line in lines}) == 1
            for line in lines:
                if (line.heading, line.place) != last:
                    # If all is from one room, its name is said once.
                    shown.append(line.heading + ("" if is_one_place and any(last) else line.place))
                    last = line.heading, line.place
                shown.append(str(line))
        return "\n".join([blocks.OPENING, *shown, blocks.CLOSING]) if shown else ""


def _ordered(section: Section, lines: Iterable[Line], due: Callable[[Choice], int]) -> list[Line]:
    """Talk in time order, plans by their day, and facts with the newest first. Each heading stands once."""
    if section in _STATEMENTS:
        ordered = sorted(lines, key=lambda line: (line.choice.row.at, line.choice.row.written), reverse=True)
        cards = list(dict.fromkeys(line.heading for line in lines))
        return sorted(ordered, key=lambda line: cards.index(line.heading))
    ordered = sorted(lines, key=lambda line: (line.choice.row.at, line.choice.row.written))
    if section == "upcoming":
        return sorted(ordered, key=lambda line: due(line.choice))
    headings = list(dict.fromkeys((line.heading, line.place) for line in ordered))
    return sorted(ordered, key=lambda line: headings.index((line.heading, line.place)))


@lru_cache(maxsize=1024)
def _day(day: date) -> str:
    return f"{day} {_WEEKDAYS[day.weekday()]}"


def _name(name: str | None) -> str:
    return blocks.one_line((name or "")[:_NAME_CHARS]).translate(_LABEL_MARKS)
