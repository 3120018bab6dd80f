"""Times and ids are 64-bit integers inside, and datetimes and strings outside."""

import re
import secrets
import threading
import time
from datetime import UTC, datetime, timedelta, timezone

FOREVER = 2**63 - 1
MICROSECOND = timedelta(microseconds=1)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ID = re.compile(r"[0-7][0-9a-f]{15}")
_lock = threading.Lock()
_latest = 0


def micros(moment: datetime) -> int:
    return (moment - _EPOCH) // MICROSECOND


def moment(micros: int, zone: int = 0) -> datetime:
    """The datetime, `zone` seconds east of UTC."""
    utc = _EPOCH + timedelta(0, 0, micros)
    return utc.astimezone(timezone(timedelta(seconds=zone))) if zone else utc


def now() -> int:
    """The time. No two calls in a process give the same, so it also orders writes."""
    global _latest
    with _lock:
        _latest = max(_latest + 1, time.time_ns() // 1000)
        return _latest


def new_id() -> int:
    """Random, because the gaps in a sequence would count other people's writes."""
    return secrets.randbits(63)


def show_id(id: int) -> str:
    return f"{id:016x}"


def parse_id(id: str) -> int:
    """The number of an id, or -1, which no memory has."""
    return int(id, 16) if _ID.fullmatch(id) else -1
