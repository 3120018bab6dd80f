"""Taking values out of records whose shape nobody promised."""

import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime, tzinfo
from decimal import Decimal
from typing import Any

from tactful.sources.records import Reason, Role

Json = dict[str, Any]

BAD_TIME = "its time is neither ISO 8601 nor seconds since 1970"

_SURROGATE = re.compile("[\ud800-\udfff]")
_NUMBER = re.compile(r"\d{9,}(\.\d+)?")
_TEXT_BLOCKS = ("text", "input_text", "output_text", "audio_transcription", "")


def as_dict(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: object) -> str:
    """A string that any database can hold: NUL is dropped and a lone surrogate becomes U+FFFD."""
    if not isinstance(value, str):
        return ""
    try:
        value.encode()  # Far quicker than searching.
    except UnicodeEncodeError:
        value = _SURROGATE.sub("\ufffd", value)
    return value.replace("\0", "")


def as_label(value: object) -> str | None:
    """An id or a name, which exports write as a string or a number."""
    if isinstance(value, str):
        return as_text(value).strip() or None
    return str(value).removesuffix(".0") if type(value) in (int, float, Decimal) else None


def as_role(value: object) -> Role | None:
    name = as_text(value).strip().lower()
    if name in ("user", "human"):
        return "user"
    return "assistant" if name in ("assistant", "ai") else None


def as_time(value: object, zone: tzinfo) -> datetime | None:
    """ISO 8601, or seconds or milliseconds since 1970, in UTC. `zone` applies where the value has none."""
    try:
        if isinstance(value, str) and not _NUMBER.fullmatch(value):
            moment = datetime.fromisoformat(value.strip().replace("/", "-"))
            return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
        if isinstance(value, (str, int, float, Decimal)) and (number := float(value)) > 1:
            # As seconds, 1e11 would be the year 5138.
            return datetime.fromtimestamp(number / 1000 if number > 1e11 else number, UTC)
    except (ValueError, OverflowError, OSError):
        pass
    return None


def text_blocks(content: object) -> list[str]:
    """The words in a model API's `content`: a string, or a list of strings and typed blocks."""
    texts = []
    for block in content if isinstance(content, list) else [content]:
        words = block.get("text") if isinstance(block, dict) and _block_type(block) in _TEXT_BLOCKS else block
        if (text := as_text(words)).strip():
            texts.append(text)
    return texts


def content_text(content: object) -> str:
    return "\n\n".join(text_blocks(content)).strip()


def why_no_text(content: object) -> Reason:
    types = " ".join(_block_type(as_dict(block)) for block in as_list(content))
    if "tool" in types:
        return Reason.TOOL
    return Reason.REASONING if "thinking" in types or "reasoning" in types else Reason.NO_TEXT


def why_no_role(role: object) -> Reason:
    if role in ("tool", "function"):
        return Reason.TOOL
    return Reason.INJECTED if role in ("system", "developer") else Reason.NOTICE


def without_tags(text: str, *tags: str) -> str:
    """Remove `<tag>…</tag>` blocks. A tag that is never closed, or is quoted as code, is someone's words."""
    if "</" not in text:
        return text.strip()
    for tag in tags:
        *closed, rest = text.split(f"</{tag}>")
        kept = []
        for piece in closed:
            opening = re.search(rf"(?<!`)<{tag}[\s>]", piece)
            kept.append(piece[: opening.start()] if opening else f"{piece}</{tag}>")
        text = "".join(kept) + rest
    return text.strip()


def without_reasoning(text: str) -> str:
    """Many open models write their reasoning into the reply."""
    return without_tags(text, "think", "thinking", "REASONING_SCRATCHPAD")


def ancestry(leaf: str | None, parents: Mapping[str, str | None]) -> list[str]:
    """The ids from a tree's root down to `leaf`. A cycle ends the walk."""
    path: dict[str, None] = {}
    while leaf is not None and leaf in parents and leaf not in path:
        path[leaf] = None
        leaf = parents[leaf]
    return list(reversed(path))


def _block_type(block: Json) -> str:
    return as_text(block.get("type") or block.get("content_type")).lower()


def as_object(text: str | bytes) -> Json:
    """The JSON object that a text spells; empty if it spells none."""
    try:
        return as_dict(json.loads(text))
    except (ValueError, RecursionError):
        return {}
