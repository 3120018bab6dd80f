"""WhatsApp's text export, from iOS or Android."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files

from tactful.sources.formats.whatsapp_dates import INVISIBLE, Header, decide_order, parse_header, to_date
from tactful.sources.records import Conversation, Keys, Message, Person, Reason, Record, Skip, digest
from tactful.sources.source import Source
from tactful.sources.values import as_text

_MARK = "\u200e"
_SENDER = re.compile(r"([^\n]{1,100}?)(?::(?:\s|$)|：)")
_LOG_LEVEL = re.compile(r"\b(DEBUG|INFO|WARN|WARNING|ERROR|CRITICAL|TRACE)\b")


@dataclass(frozen=True, slots=True)
class _Entry:
    place: str
    header: Header
    sender: str | None
    body: str


def recognise(source: Source) -> bool:
    lines = [line for line in source.head.split("\n") if line.strip()]
    if not any(map(parse_header, lines[:5])):
        return False
    # A program's log can start its lines in the same way.
    senders = [
        match[1]
        for header in map(parse_header, lines[:200])
        if header and (match := _SENDER.match(header.rest))
    ]
    if not senders:
        return any(_phrases("encryption").search(line) for line in lines[:5])
    return not any(map(_LOG_LEVEL.search, senders))


def accept(source: Source) -> bool:
    return any(map(parse_header, source.head.split("\n")))


def read(source: Source) -> Iterator[Record]:
    # A first pass settles what holds for the whole file.
    dates: list[tuple[int, int, int]] = []
    senders: set[str] = set()
    opening: tuple[object, ...] = ()
    is_group = False
    for entry in _entries(source):
        if isinstance(entry, Skip):
            continue
        if dates[-1:] != [entry.header.fields]:
            dates.append(entry.header.fields)
        said = _words(entry)
        if said is Reason.NOTICE:
            is_group = is_group or _phrases("group").search(entry.body) is not None
        elif entry.sender:
            senders.add(entry.sender)
            opening = opening or (sorted(entry.header.fields), entry.header.clock, entry.sender, said)
    order = decide_order(dates, source.date_order)
    # The export has no id for the chat, and people rename the file.
    conversation = Conversation(
        "whatsapp", digest(opening), _title(source), is_group=is_group or len(senders) > 2
    )
    keys = Keys("whatsapp")
    for entry in _entries(source):
        yield entry if isinstance(entry, Skip) else _record(entry, order, conversation, keys, source)


def _record(entry: _Entry, order: str, conversation: Conversation, keys: Keys, source: Source) -> Record:
    text = _words(entry)
    if isinstance(text, Reason) or entry.sender is None:
        return Skip(Reason(text))
    day, clock = to_date(entry.header.fields, order), entry.header.clock
    if day is None or clock is None:
        return Skip(Reason.BROKEN, entry.place, f"no such date or time, reading dates as {order}")
    at = datetime.combine(day, clock, source.zone).astimezone(UTC)
    # As written and to the minute, so that neither --timezone nor a change of phone makes it new.
    key = keys.next(day.toordinal(), clock.hour, clock.minute, entry.sender, text)
    return Message(key, conversation, "user", text, at, Person(entry.sender, entry.sender), place=entry.place)


def _entries(source: Source) -> Iterator[_Entry | Skip]:
    header, start, lines = None, "", []
    for place, line in source.lines():
        # A file keeps to one layout; a line in another was pasted into a message.
        if following := parse_header(line, header.layout if header else None):
            if header:
                yield _entry(start, header, lines)
            header, start, lines = following, place, [following.rest]
        elif header:
            lines.append(line)
        elif line.strip():
            yield Skip(Reason.BROKEN, place, "text before the first dated line")
    if header:
        yield _entry(start, header, lines)


def _entry(place: str, header: Header, lines: list[str]) -> _Entry:
    body = as_text("\n".join(lines))
    match = _SENDER.match(body)
    if match is None or (header.layout != "ios" and _phrases("notice").search(match[1])):
        return _Entry(place, header, None, body)
    # iOS puts "~" before the name of someone who is not a contact.
    sender = " ".join(INVISIBLE.sub("", match[1]).removeprefix("~").split())
    return _Entry(place, header, sender or None, body[match.end() :])


def _words(entry: _Entry) -> str | Reason:
    if entry.sender is None:
        return Reason.NOTICE
    is_marked = entry.header.layout == "ios" and entry.body.startswith(_MARK)
    lines = [_without_media(line) for line in entry.body.split("\n")]
    text = "\n".join(lines).strip()
    if text.endswith(">"):
        text = _phrases("edited").sub("", text).strip()
    if not text:
        return Reason.NO_TEXT
    if _phrases("deleted").fullmatch(text):
        return Reason.WITHDRAWN
    return Reason.NOTICE if (is_marked and lines[0]) or _phrases("encryption").match(text) else text


def _without_media(line: str) -> str:
    # On iOS a placeholder follows its caption, after a mark.
    caption, _, last = line.rpartition(_MARK)
    if _phrases("media").fullmatch(INVISIBLE.sub("", last).strip()):
        line = caption
    return INVISIBLE.sub("", line).rstrip()


def _title(source: Source) -> str | None:
    for name in (source.path.stem, source.path.parent.name.removesuffix(".zip")):
        if match := _phrases("title").fullmatch(INVISIBLE.sub("", as_text(name))):
            return match[match.lastindex or 0].strip()
    return None


@cache
def _phrases(kind: str) -> re.Pattern[str]:
    phrases = tomllib.loads(files(__package__).joinpath("whatsapp_phrases.toml").read_text(encoding="utf-8"))
    return re.compile("|".join(phrases[kind]), re.IGNORECASE)
