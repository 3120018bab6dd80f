"""What turns and notes share on their way in: defaults, cues, and replay by `request_id`."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, cast

from pydantic_core import to_json

from tactful import units
from tactful.access import rights, rule
from tactful.access.model import NORMAL, PRIVATE, SECRET, SENSITIVITIES, Caller, Home, Label
from tactful.engine.change import Change
from tactful.engine.core import Engine
from tactful.errors import Conflict
from tactful.records import Receipt, Sensitivity
from tactful.storage import accounts, homes, requests
from tactful.storage.rows import Details, Row
from tactful.text.credentials import has_credential
from tactful.text.cues import asks_for_discretion

_DEFAULTS = {"scene": "chat", "role": "user", "confidence": 1.0, "valence": 0.0, "zone": 0}

# The turns of one conversation share their metadata.
_holds_credential = lru_cache(maxsize=1)(has_credential)


def new_row(engine: Engine, label: Label, text: str, at: datetime | None, **details: Any) -> Row:
    """A row of this moment, unless it is dated. Its details leave out what is absent or has its default."""
    written = units.write_time()
    row = Row(id=units.new_id(), label=label, text=text, details={}, at=written, written=written)
    if at is not None:
        row.at, row.details["zone"] = units.micros(at), _offset(at)
    row.details = pruned(details | {"zone": _offset(row.local_time(engine.settings.timezone))})
    return row


def _offset(moment: datetime) -> int:
    return int((moment.utcoffset() or timedelta()).total_seconds())


def pruned(values: Mapping[str, Any]) -> Details:
    kept = {name: v for name, v in values.items() if (v or v == 0) and v != _DEFAULTS.get(name)}
    return cast(Details, kept)


def expiry(ttl: timedelta | None) -> int | None:
    return None if ttl is None else units.now() + ttl // units.MICROSECOND


def cued(row: Row, beside: Iterable[str] = ("metadata", "tags", "keywords")) -> tuple[int, bool]:
    """The least sensitivity that a row's words call for, and whether they ask for discretion."""
    words = f"{row.details['title']}\n{row.text}" if "title" in row.details else row.text
    hushed = asks_for_discretion(words)
    attached = [to_json(row.details.get(name)).decode() for name in beside if name in row.details]
    if "key" in row.details:
        attached.append(f"{row.details['key']}: {row.text}")
    if has_credential(words):
        return SECRET, hushed
    if any(map(_holds_credential, attached)):
        row.details["withheld"] = True
        return SECRET, hushed
    return PRIVATE if hushed else NORMAL, hushed


def settle(row: Row, home: Home, given: Sensitivity | None, *floors: int) -> None:
    """Put a row in its home. Its label comes with what its cues call for; `floors` may raise that."""
    default = PRIVATE if home.room is None or home.access == "confidential" else NORMAL
    level = max([default if given is None else SENSITIVITIES.index(given), *floors])
    if level == SECRET:
        row.details["withheld"] = True
    level = max(level, row.label.sensitivity)
    row.label = row.label._replace(home=home.id, sensitivity=level, was_open=home.access == "open")


def enter(change: Change, caller: Caller, *, own_home_too: bool = False) -> Home:
    """Lock the view's home for writing, if its person may write there."""
    tx = change.tx
    rights.require(change.engine.settings, caller, "write")
    if caller.room is not None and own_home_too:
        change.lock({homes.own_id(tx, caller.person): None, homes.room_id(tx, caller.room): caller.room})
    home = change.lock_home(caller.person, caller.room)
    if caller.room is not None:
        asker = accounts.same_person(tx, [caller.person]).get(caller.person, frozenset([caller.person]))
        homes.load_memberships(tx, {home.id: home}, people=asker)
        rule.admit(caller, asker, home)
    return home


class Request:
    """A write's `request_id`, checked while its home is locked."""

    def __init__(self, change: Change, caller: Caller, id: str | None, content: object) -> None:
        self._tx, self._caller, self._id = change.tx, caller, id
        self._content = 0 if id is None else change.tx.vault.digest("content", _canonical(content))

    def first_receipt(self) -> Receipt | None:
        if self._id is None or (found := requests.find(self._tx, self._caller, self._id)) is None:
            return None
        if found[0] not in (None, self._content):
            raise Conflict(
                "This request_id was used with other content. Use a new one.", code="request_reused"
            )
        return found[1]

    def keep(self, receipt: Receipt) -> None:
        if self._id is not None:
            requests.add(self._tx, self._caller, self._id, self._content, receipt)


def _canonical(value: object) -> object:
    """The same for the same content, in whatever order its keys came."""
    if isinstance(value, dict):
        return [(key, _canonical(item)) for key, item in sorted(value.items()) if item is not None]
    return [_canonical(item) for item in value] if isinstance(value, list | tuple) else value
