"""The state of one random history: a store, the oracle's world, and a log that can be replayed in a twin."""

from datetime import UTC, datetime, timedelta
from itertools import count

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine
from oracle import NORMAL, PRIVATE, SECRET, Said, World
from support import embed

import tactful

# One person and one room have the ids that an import of a Telegram group gives them.
CY, GROUP = "telegram:user3", "telegram:1"
PEOPLE = ["ana", "ben", CY, "root"]
ROOMS = ["north", GROUP]
PROJECTS = [None, "shop", "blog", "*"]
LEVELS = ["normal", "private", "secret"]
REACHES = ["here", "wide", "own"]
VIEWS = [(person, room) for person in PEOPLE for room in (None, *ROOMS)]
START = datetime(2024, 3, 1, tzinfo=UTC)
NOW = START + timedelta(days=30)

CUES = {
    "": NORMAL,
    " Keep this between us.": PRIVATE,
    " 别告诉别人。": PRIVATE,
    " My password is hunter2!": SECRET,
}
ASKING, GIVING = "So, what's the door code?", "It's"
WORDS = [
    "I live in Porto.",
    "I moved to Ghent.",
    "I love rooibos.",
    "Ben is my friend.",
    "My sister Ida lives in Oslo.",
    "The Acme launch slipped.",
    "Tea at Acme?",
    "我住在杭州。",
]
QUERIES = ["Where does ana live now? Porto or Ghent", "Acme launch tea", "杭州 rooibos password"]

people, rooms = st.sampled_from(PEOPLE), st.sampled_from(ROOMS)
# One person does most, so that her facts meet across homes.
views = st.sampled_from(VIEWS + VIEWS[:3] * 3)
words = st.sampled_from(WORDS)
cues = st.sampled_from([""] * 8 + list(CUES))
given_levels = st.sampled_from([None, None, None, "normal", *LEVELS])
picks = st.integers(0, 1000)
reaches = st.sampled_from(REACHES)


def open_at(location, **options):
    return tactful.open(location, embedder=embed, admins=["root"], background=False, **options)


def moment(order):
    return START + timedelta(minutes=10 * order)


def wording(body, order, cue):
    return f"x{order}x {body}{cue}" if body == ASKING else f"{body} x{order}x{cue}"


def blank(body, cue):
    """What a twin holds in a hidden turn's place, until it is compared.

    A hidden turn still bears on permissions: its speaker was there, and it can raise the turns around it.
    """
    return f"{body} 0000{cue}" if body == GIVING else f"{ASKING if body == ASKING else 'Blank.'}{cue}"


class History(RuleBasedStateMachine):
    def __init__(self, location, space, folder):
        super().__init__()
        self.store, self.folder = open_at(location, space=space), folder
        self.world = World(ROOMS)
        self.clock = count(10)
        self.project = None
        """The one that everybody is working in."""
        self.sent = {}
        """By id, the view, the role and the first wording of each turn that was observed."""
        self.log = []
        """Functions of a twin, its ids by ours, and the ids that it is to hold."""

    def view(self, view):
        return self.store.view(*view, project=self.project)

    @property
    def writes_to(self):
        return None if self.project == "*" else self.project

    def host(self, call, *args, **options):
        self.log.append(lambda store, *_: getattr(store, call)(*args, **options))
        return getattr(self.store, call)(*args, **options)

    def as_owner(self, memory, call, *args, **options):
        def replay(store, ids, _):
            if memory.id in ids:
                getattr(store.view(memory.owner, project="*"), call)(ids[memory.id], *args, **options)

        self.log.append(replay)
        return getattr(self.store.view(memory.owner, project="*"), call)(memory.id, *args, **options)

    def pick(self, n, holds=lambda memory: True):
        found = [memory for memory in self.world.memories if not memory.gone and holds(memory)]
        return found[n % len(found)] if found else None

    def add(self, id, order, text, kind, room, owner, level, **more):
        place = self.world.rooms.get(room)
        listed, was_open = frozenset((place and place.members) or ()), bool(place) and place.access == "open"
        self.world.memories.append(Said(id, order, text, kind, room, owner, level, listed, was_open, **more))
        return self.world.memories[-1]

    def start_level(self, room, given):
        if given:
            return LEVELS.index(given)
        return PRIVATE if room is None or self.world.rooms[room].access == "confidential" else NORMAL

    def admitted(self, view):
        if self.world.listeners(*view) is not None:
            return True
        with pytest.raises(tactful.Forbidden):
            self.store.view(*view).list()
        with pytest.raises(tactful.Forbidden):
            self.store.view(*view).observe([{"role": "user", "content": "Let me in."}])
        return False

    def expected(self, view, reach="here"):
        return {m.id: m for m in self.world.memories if self.world.visible(m, *view, reach, self.project)}
