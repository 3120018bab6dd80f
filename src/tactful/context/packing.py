"""Fitting chosen memories into a budget, and laying them out as the block."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Literal, NamedTuple

from tactful import units
from tactful.access.model import PRIVATE, SECRET
from tactful.context.excerpts import Excerpts
from tactful.engine.reader import Reader
from tactful.facts.reconcile import Claims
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
    "wishes": "## Wishes (an exception: the asker's own, so follow them)",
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


@dataclass(slots=True)
class Line:
    choice: Choice
    heading: str
    label: str
    text: str
    after: str = ""

    def __str__(self) -> str:
        return f"- {self.label}{self.text}{self.after}"


@dataclass(slots=True)
class _Draft:
    lines: list[Line] = field(default_factory=list)
    cost: int = 0
    headings: set[tuple[Section, str]] = field(default_factory=set)


class Block:
    def __init__(self, reader: Reader, claims: Claims, message: str, max_tokens: int) -> None:
        self._reader, self._claims, self._excerpts = reader, claims, Excerpts(message)
        self._zone: tzinfo | None = reader.engine.settings.timezone
        self.left = max_tokens - _FRAME
        self.lines: dict[int, Line] = {}
        self.left_out: dict[int, Choice] = {}
        """What did not fit."""
        self._headings: set[tuple[Section, str]] = set()
        self._quoted: dict[int, str] = {}
        """By each source, the facts of it that are shown."""

    def add(self, together: Sequence[Choice], most: int | None = None) -> int:
        """Add all of these or none, within `most` tokens. Returns what they cost."""
        if not together:
            return 0
        distinct: dict[tuple[str | None, str], Choice] = {}
        for one in together:  # A fact may come beside the turn that it quotes whole.
            distinct.setdefault((one.row.label.owner, one.row.text), one)
        new = [one for one in distinct.values() if not self._is_shown(one.row)]
        room = self.left if most is None else min(most, self.left)
        draft = _Draft()
        for nth, choice in enumerate(new):
            if not self._draft(
                choice, draft, (room - draft.cost) // (len(new) - nth) if room < 200 else room
            ):
                break
        if len(draft.lines) < len(new) or draft.cost > room:
            self.left_out.update({one.row.id: one for one in new})
            return 0
        for line in draft.lines:
            row = line.choice.row
            self.lines[row.id] = line
            self.left_out.pop(row.id, None)
            for source in row.details.get("sources", ())[:1]:
                self._quoted[source] = self._quoted.get(source, "") + row.text
        self._headings |= draft.headings
        self.left -= draft.cost
        return draft.cost

    def _is_shown(self, row: Row) -> bool:
        """Itself, within its source, or as the facts that quote nearly all of it."""
        source = self.lines.get(row.details["sources"][0]) if "sources" in row.details else None
        return (
            row.id in self.lines
            or (source is not None and blocks.one_line(row.text) in source.text)
            or (row.id in self._quoted and len(self._quoted[row.id]) + 8 >= len(row.text))
        )

    def _draft(self, choice: Choice, draft: _Draft, room: int) -> bool:
        line = self._line(choice)
        headings = (
            {(choice.section, _HEADINGS[choice.section]), (choice.section, line.heading)}
            - self._headings
            - draft.headings
        )
        fixed = count_tokens(str(line)) + 1 + sum(count_tokens(text) + 1 for _, text in headings if text)
        # Only the first line is cut to what room there is. Later ones come at their full length, or not.
        tokens = choice.tokens if self.lines else min(choice.tokens, room - fixed)
        line.text = self._text(choice.row, tokens) if room > fixed else ""
        if not line.text:
            return False
        draft.lines.append(line)
        draft.headings |= headings
        draft.cost += fixed + count_tokens(line.text)
        return True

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
            [f"project {_name(short_name(project))}"]
            if project and project != self._reader.audience.caller.project
            else []
        )
        if choice.section in (*_STATEMENTS, "upcoming"):
            due = units.moment(row.details["due"]).astimezone(said.tzinfo) if "due" in row.details else None
            teller = (
                [f"says {speaker(row)}"]
                if "about" in row.details
                or (row.label.owner not in self._reader.audience.asker and choice.section != "profile")
                or (choice.section == "upcoming" and self._reader.audience.caller.room is not None)
                else []
            )
            label = f"{due:%Y-%m-%d} {_WEEKDAYS[due.weekday()]}: " if due else ""
            heading = f"### {_name(choice.card)}" if choice.card else ""
            return Line(
                choice, heading, label, "", f" ({', '.join([*teller, f'{said:%Y-%m-%d}', *other, *marks])})"
            )
        home = self._reader.homes.get(row.label.home)
        place = f", in {_name((home and home.name) or row.label.room)}" if row.label.room else ""
        place += "".join(f", {one}" for one in other)
        who = speaker(row) if row.label.kind == "turn" else f"{row.label.kind} from {speaker(row)}"
        label = f"{who} ({', '.join(marks)}): " if marks else f"{who}: "
        return Line(choice, f"### {said:%Y-%m-%d} {_WEEKDAYS[said.weekday()]}{place}", label, "")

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
        return {section: _ordered(section, lines) for section, lines in found.items() if lines}

    def __str__(self) -> str:
        shown = []
        for section, lines in self.sections().items():
            shown.append(_HEADINGS[section])
            heading = ""
            for line in lines:
                if line.heading != heading:
                    shown.append(heading := line.heading)
                shown.append(str(line))
        return "\n".join([blocks.OPENING, *shown, blocks.CLOSING]) if shown else ""


def _ordered(section: Section, lines: Iterable[Line]) -> list[Line]:
    """Talk in time order, plans by their day, and facts with the newest first. Each heading stands once."""
    if section in _STATEMENTS:
        ordered = sorted(lines, key=lambda line: (line.choice.row.at, line.choice.row.written), reverse=True)
        cards = list(dict.fromkeys(line.heading for line in lines))
        return sorted(ordered, key=lambda line: cards.index(line.heading))
    ordered = sorted(lines, key=lambda line: (line.choice.row.at, line.choice.row.written))
    if section == "upcoming":
        return sorted(ordered, key=lambda line: line.choice.row.details.get("due", units.FOREVER))
    headings = list(dict.fromkeys(line.heading for line in ordered))
    return sorted(ordered, key=lambda line: headings.index(line.heading))


def speaker(row: Row) -> str:
    """Anyone can choose a display name, so the id stands beside it."""
    who, shown = row.speaker or "the room", row.details.get("display_name")
    if row.by_assistant:
        return "assistant" if who == "assistant" else f"assistant {_name(who)}"
    label = f"{_name(shown)} ({_name(who)})" if shown and shown.casefold() != who.casefold() else _name(who)
    return f"user {label}" if label.casefold().startswith("assistant") else label


def _name(name: str | None) -> str:
    return blocks.one_line((name or "")[:_NAME_CHARS]).translate(_LABEL_MARKS)
