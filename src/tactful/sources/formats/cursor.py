"""What Cursor's three stores share. One conversation can be in all of them, and gets the same keys."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from tactful.sources.records import Conversation, Keys, Message, Reason, Record, Role, Skip
from tactful.sources.values import as_role, content_text, why_no_role, why_no_text, without_reasoning

_CONTEXT = re.compile(
    r"\s*+<(user_info|rules|attached_files|additional_data|system_reminder|dynamic_tool_catalog|image_files"
    r"|timestamp|git_status|project_layout|agent_transcripts|agent_skills|open_and_recently_viewed_files"
    r"|system_notification|external_links|cursor_commands|manually_attached_skills)[\s>]"
)
_HOST_STARTS = ("Briefly inform the user about the task result", "Perform any necessary follow-up actions")
_SUMMARY_STARTS = ("[Previous conversation summary]", "Your conversation was summarized due to")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_TIMESTAMP = re.compile(
    r"<timestamp>\s*(?:\w+, )?(\w{3})\w* (\d\d?), (\d{4}),? (?:at )?(\d\d?):(\d\d)(?::\d\d)?\s?([AP]M)?"
    r" \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)"
)


@dataclass(frozen=True, slots=True)
class Turn:
    role: Role
    text: str
    at: datetime | None
    place: str


def turn(role_name: object, content: object, place: str, at: datetime | None = None) -> Turn | Skip:
    if (role := as_role(role_name)) is None:
        return Skip(why_no_role(role_name))
    if not (text := content_text(content)):
        return Skip(why_no_text(content))
    if role == "assistant":
        text = without_reasoning(text).removesuffix("[REDACTED]").strip()
        return Turn(role, text, at, place) if text else Skip(Reason.REASONING)
    if text.startswith(_SUMMARY_STARTS):
        return Skip(Reason.SUMMARY)
    start = text.find("<user_query>", _end_of_context(text))
    context, opened = text[:start], start >= 0
    if opened:
        query = text[start:].removeprefix("<user_query>")
        text = (query.rpartition("</user_query>")[0] or query).strip()
    if not text or text.startswith(_HOST_STARTS) or (not opened and _CONTEXT.match(text)):
        return Skip(Reason.INJECTED)
    return Turn(role, text, at or (_stated_time(context) if opened else None), place)


def _end_of_context(text: str) -> int:
    """Where the blocks that open a message end. An attached file may itself hold any tag."""
    end = 0
    while (block := _CONTEXT.match(text, end)) and (close := text.find(f"</{block[1]}>", block.end())) >= 0:
        end = close + len(f"</{block[1]}>")
    return end


def messages(
    conversation: Conversation,
    turns: Iterable[Turn | Skip],
    at: datetime | None = None,
    alias: str | None = None,
) -> Iterator[Record]:
    """A turn with no time takes the last one known, starting from `at`."""
    keys, aliases = Keys("cursor", conversation.id), Keys("cursor", alias)
    for entry in turns:
        if isinstance(entry, Skip):
            yield entry
            continue
        at = entry.at or at
        # The stores differ in white space.
        said = (entry.role, "".join(entry.text.split()))
        second = aliases.next(*said) if alias else None
        yield Message(keys.next(*said), conversation, entry.role, entry.text, at, None, second, entry.place)


def _stated_time(context: str) -> datetime | None:
    if match := _TIMESTAMP.search(context):
        month, day, year, hour, minute, half, sign, hours, minutes = match.groups("0")
        clock = int(hour) if half == "0" else int(hour) % 12 + 12 * (half == "PM")
        offset = timedelta(hours=int(hours), minutes=int(minutes)) * (-1 if sign == "-" else 1)
        with suppress(ValueError, OverflowError):
            local = datetime(int(year), _MONTHS.index(month) + 1, int(day), clock, int(minute), tzinfo=UTC)
            return local - offset
    return None
