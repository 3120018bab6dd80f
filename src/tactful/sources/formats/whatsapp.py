"""WhatsApp's text export, from iOS or Android."""

import re
import tomllib
from collections.abc import Iterator, Sequence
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

_Burst = tuple[tuple[int, int, int], tuple[int, int] | None, str | None]
"""What one sender wrote in a row within one minute: its date as written, the minute, and the sender."""


@dataclass(frozen=True, slots=True)
class _Entry:
    place: str
    header: Header
    sender: str | None
    body: str

    @property
    def is_marked(self) -> bool:
        """iOS marks all that it writes itself, and some of what people write."""
        return self.header.layout == "ios" and self.body.startswith(_MARK)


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
    # A contact may be called "Hotel INFO", but then there are other senders too.
    return 3 * sum(not _LOG_LEVEL.search(sender) for sender in senders) >= len(senders)


def accept(source: Source) -> bool:
    return any(map(parse_header, source.head.split("\n")))


def read(source: Source) -> Iterator[Record]:
    # A first pass settles what holds for the whole file.
    dates: list[tuple[int, int, int]] = []
    bursts: list[_Burst] = []
    opening: str | None = None
    is_group, announcer = False, _announcer(source)
    for entry in _entries(source):
        if isinstance(entry, Skip):
            continue
        if dates[-1:] != [entry.header.fields]:
            dates.append(entry.header.fields)
        if (said := _words(entry, announcer)) is Reason.NOTICE:
            is_group = is_group or _phrases("group").search(entry.body) is not None
        elif _is_landmark(entry, said) and bursts[-1:] != [burst := _burst(entry)]:
            bursts.append(burst)
            opening = opening or str(said)
    order = decide_order(dates, source.date_order)
    stamps = [(to_date(fields, order), minute, sender) for fields, minute, sender in bursts]
    is_group = is_group or len({sender for *_, sender in bursts}) > 2
    # The export has no id for the chat, and people rename the file.
    conversation = Conversation("whatsapp", digest(stamps[:2], opening), _title(source), is_group=is_group)
    yield from _records(source, order, conversation, stamps, announcer)


def _announcer(source: Source) -> str | None:
    """On iOS a group's notices come under its own name, which opens the file and never writes unmarked."""
    entries = (one for one in _entries(source) if isinstance(one, _Entry))
    if (first := next(entries, None)) is None or not first.is_marked:
        return None
    others = set()
    for entry in entries:
        if entry.sender != first.sender:
            others.add(entry.sender)
        elif not entry.is_marked:
            return None
    return first.sender if len(others) > 1 else None


def _is_landmark(entry: _Entry, said: str | Reason) -> bool:
    """Whether its neighbours' keys may rest on it. Stored keys do, so no new phrase may change the answer."""
    is_doubtful = entry.is_marked and _without_media(entry.body.split("\n")[0], "media")
    return said is Reason.WITHDRAWN or (said is not Reason.NOTICE and not is_doubtful)


def _burst(entry: _Entry) -> _Burst:
    clock = entry.header.clock
    return entry.header.fields, (clock.hour, clock.minute) if clock else None, entry.sender


def _records(
    source: Source, order: str, chat: Conversation, stamps: Sequence[object], announcer: str | None
) -> Iterator[Record]:
    """A message's keys are its words with the burst before it, and with the burst after it.

    So the same words sent to two chats stay two, while an export that starts or ends elsewhere still matches.
    Times count as written and to the minute, so that neither --timezone nor a change of phone makes them new.
    """
    keys, current, nth = Keys("whatsapp"), None, -1
    for entry in _entries(source):
        if isinstance(entry, Skip):
            yield entry
            continue
        text = _words(entry, announcer)
        if _is_landmark(entry, text) and current != (burst := _burst(entry)):
            current, nth = burst, nth + 1
        day, clock = to_date(entry.header.fields, order), entry.header.clock
        if isinstance(text, Reason) or entry.sender is None:
            yield Skip(Reason(text))
        elif day is None or clock is None:
            yield Skip(Reason.BROKEN, entry.place, f"no such date or time, reading dates as {order}")
        else:
            said = keys.next(day.toordinal(), clock.hour, clock.minute, entry.sender, text)
            key = digest(said, "after", stamps[nth - 1 : nth] or chat.title)
            alias = digest(said, "before", following) if (following := stamps[nth + 1 : nth + 2]) else None
            at = datetime.combine(day, clock, source.zone).astimezone(UTC)
            yield Message(key, chat, "user", text, at, Person(entry.sender, entry.sender), alias, entry.place)


def _entries(source: Source) -> Iterator[_Entry | Skip]:
    header, start, lines = None, "", []
    for place, line in source.lines():
        # A file keeps to one layout; a line in another was pasted into a message.
        if following := parse_header(line, like=header):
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


def _words(entry: _Entry, announcer: str | None) -> str | Reason:
    if entry.sender is None:
        return Reason.NOTICE
    lines = [_without_media(line, "media", "placeholder") for line in entry.body.split("\n")]
    text = "\n".join(lines).strip()
    if text.endswith(">"):
        text = _phrases("edited").sub("", text).strip()
    if text in ("", "null"):  # Android's placeholder for what it cannot export.
        return Reason.NO_TEXT
    if _phrases("deleted").fullmatch(text):
        return Reason.WITHDRAWN
    is_notice = entry.is_marked and (entry.sender == announcer or _phrases("marked").fullmatch(lines[0]))
    return Reason.NOTICE if is_notice or _phrases("encryption").match(text) else text


def _without_media(line: str, *kinds: str) -> str:
    # On iOS a placeholder follows its caption, after a mark.
    caption, _, last = line.rpartition(_MARK)
    if any(_phrases(kind).fullmatch(INVISIBLE.sub("", last).strip()) for kind in kinds):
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
