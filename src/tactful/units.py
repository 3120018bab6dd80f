"""Times and ids are 64-bit integers inside, and datetimes and strings outside."""

import re
import secrets
import threading
import time
from datetime import UTC, datetime, timedelta, timezone

FOREVER = 2**63 - 1
MICROSECOND = timedelta(microseconds=1)
SLIP = timedelta(hours=2) // MICROSECOND
"""How far back the clock may step without upsetting the order of writes."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ID = re.compile(r"[0-7][0-9a-f]{15}")


def micros(moment: datetime) -> int:
    return (moment - _EPOCH) // MICROSECOND


def moment(micros: int, zone: int = 0) -> datetime:
    """The datetime, `zone` seconds east of UTC."""
    utc = _EPOCH + timedelta(0, 0, micros)
    return utc.astimezone(timezone(timedelta(seconds=zone))) if zone else utc


def not_before(moment: int, latest: int, slip: int = SLIP) -> int:
    """`moment`, or just after `latest` if the clock has slipped back. A `latest` far ahead was the error."""
    return latest + 1 if 0 <= latest - moment < slip else moment


class _Rising:
    """The machine's time, made to rise with each reading while it is less than `slip` behind the last."""

    def __init__(self, slip: int) -> None:
        self._slip, self._latest, self._lock = slip, 0, threading.Lock()

    def __call__(self) -> int:
        with self._lock:
            self._latest = not_before(time.time_ns() // 1000, self._latest, self._slip)
            return self._latest


now = _Rising(slip=1_000_000)
"""The time, by which things expire. It follows the clock back, so one wrong reading does not last."""

write_time = _Rising(SLIP)
"""The time of a write. It orders what a process writes, even when the clock is set back a little."""


def new_id() -> int:
    """Random, because the gaps in a sequence would count other people's writes."""
    return secrets.randbits(63)


def show_id(id: int) -> str:
    return f"{id:016x}"


def parse_id(id: str) -> int:
    """The number of an id, or -1, which no memory has."""
    return int(id, 16) if _ID.fullmatch(id) else -1
