"""Who is signed in. A session holds a token's id and nothing more, so it can do only what the token can."""

import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from starlette.datastructures import FormData

CODE_SECONDS = 30 * 60
SESSION_SECONDS = 12 * 3600
_MAX_A_TOKEN = 20
_MAX_DRAFTS = 20


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def same(sent: str, known: str) -> bool:
    return bool(known) and secrets.compare_digest(sent.encode(errors="replace"), known.encode())


@dataclass(frozen=True, slots=True)
class Session:
    token_id: str
    owns_token: bool
    """The token was made for this session, and ends with it."""
    ends: float
    key: str = field(default_factory=new_secret, repr=False)
    csrf: str = field(default_factory=new_secret, repr=False)
    outcome: dict[str, Any] = field(default_factory=dict, repr=False)
    """What a form did, kept for the page that it leads to."""


@dataclass(frozen=True, slots=True)
class Draft:
    """A form that was sent after its sign-in had ended, kept to be shown again."""

    address: str
    form: FormData
    ends: float


class Sessions:
    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._open: dict[str, Session] = {}
        self._code, self._code_ends = "", 0.0
        self._drafts: dict[str, Draft] = {}
        self._lock = threading.Lock()

    def offer_code(self) -> str:
        """Asking again spoils no code that still works."""
        with self._lock:
            if not self._code or self._clock() >= self._code_ends:
                self._code, self._code_ends = new_secret(), self._clock() + CODE_SECONDS
            return self._code

    def redeem(self, code: str) -> bool:
        with self._lock:
            if not same(code, self._code) or self._clock() >= self._code_ends:
                return False
            self._code = ""
            return True

    def start(self, token_id: str, *, owns_token: bool) -> Session:
        now = self._clock()
        session = Session(token_id, owns_token, now + SESSION_SECONDS)
        with self._lock:
            self._open = {key: one for key, one in self._open.items() if one.ends > now}
            self._open[session.key] = session
            # Counted by token, so that nobody can crowd out another's session.
            for key in [key for key, one in self._open.items() if one.token_id == token_id][:-_MAX_A_TOKEN]:
                del self._open[key]
        return session

    def find(self, key: str) -> Session | None:
        session = self._open.get(key)
        return session if session and session.ends > self._clock() else None

    def end(self, session: Session) -> None:
        with self._lock:
            self._open.pop(session.key, None)

    def keep_draft(self, address: str, form: FormData) -> str:
        """Returns the key to it."""
        key, now = new_secret(), self._clock()
        with self._lock:
            kept = [pair for pair in self._drafts.items() if pair[1].ends > now][1 - _MAX_DRAFTS :]
            self._drafts = dict([*kept, (key, Draft(address, form, now + CODE_SECONDS))])
        return key

    def draft(self, key: str, *, take: bool = False) -> Draft | None:
        with self._lock:
            draft = self._drafts.pop(key, None) if take else self._drafts.get(key)
        return draft if draft and draft.ends > self._clock() else None
