"""The people and rooms that a visitor knows of, and what they are called."""

import re
import unicodedata
from collections import Counter
from functools import cached_property
from typing import Literal

from tactful.engine.catalogue import Facets
from tactful.errors import Forbidden
from tactful.http.console.language import Language, Refusal
from tactful.records import Person
from tactful.store import Store
from tactful.view import View

What = Literal["person", "room"]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().lstrip("#@").strip().casefold()


class Names:
    """For the host, all of the space. For anyone else, what their view tells."""

    def __init__(self, view: View, host: Store | None, language: Language) -> None:
        self._view, self._host, self._say = view, host, language.say

    @cached_property
    def facets(self) -> Facets:
        try:
            return self._view.facets()
        except Forbidden:
            return Facets([], [], [], [], [])

    @cached_property
    def everyone(self) -> list[Person]:
        """With those who so far only have a token or a source."""
        if self._host is None:
            return []
        found = {one.id: one for one in self._host.people()}
        tokens = [token for token in self._host.tokens() if token.state == "active"]
        for person in {one.person for one in tokens} | {one.person for one in self._host.sources()}:
            found.setdefault(person, Person(person, None, [], [], 0, None))
        return sorted(found.values(), key=lambda one: (one.display_name or one.id).casefold())

    @cached_property
    def rooms(self) -> dict[str, str]:
        if self._host:
            return {room.id: room.name or room.id for room in self._host.rooms()}
        return {room.id: room.name or room.id for room in self.facets.rooms}

    @cached_property
    def people(self) -> dict[str, str]:
        if self._host:
            return {one.id: one.display_name or one.id for one in self.everyone}
        return {self._view.person: self._view.person} | self._spoken_with

    @cached_property
    def _spoken_with(self) -> dict[str, str]:
        return {one.id: one.name or one.id for one in self.facets.people}

    def room(self, id: str) -> str:
        return self.rooms.get(id, id)

    def person(self, id: str) -> str:
        """The host's list takes a pass over the whole space, so it is asked last."""
        return self._spoken_with.get(id) or (id if id == self._view.person else self.people.get(id, id))

    def _apart(self, id: str) -> str:
        """What tells namesakes apart. The id of one imported by name alone starts with a room's."""
        room = id.rpartition(":")[0]
        return f"#{self.rooms[room]}" if room in self.rooms else id

    def _of(self, what: What) -> dict[str, str]:
        return self.people if what == "person" else self.rooms

    def options(self, what: What) -> list[tuple[str, str]]:
        """Ids and labels for a picker. Anyone may take any display name, so namesakes also show their ids."""
        known = self._of(what)
        bearers = Counter(name for pair in known.items() for name in set(map(_folded, pair)))
        labels = {
            id: name if bearers[_folded(name)] == 1 or id == name else f"{name} ({self._apart(id)})"
            for id, name in known.items()
        }
        return sorted(labels.items(), key=lambda pair: pair[1].casefold())

    def _alike(self, what: What, typed: str) -> list[str]:
        return [id for id, name in self._of(what).items() if _folded(typed) in (_folded(id), _folded(name))]

    def known(self, field: str, what: What, typed: str) -> str:
        """The id that was picked or, where the list is too long to pick from, the one that was meant."""
        if typed in self._of(what):
            return typed
        if len(alike := self._alike(what, typed)) == 1:
            return alike[0]
        if alike:
            raise Refusal(
                field, self._say("Several are called “{name}”: {ids}.", name=typed, ids=", ".join(alike[:10]))
            )
        if what == "room":
            raise Refusal(
                field, self._say("No room is called “{name}”. Choose one from the list.", name=typed)
            )
        raise Refusal(
            field, self._say("Nobody here is called “{name}”. Choose one person from the list.", name=typed)
        )

    def fresh(self, field: str, what: What, typed: str) -> str:
        """An id for someone or somewhere new, unless it looks like a slip for one that is known."""
        if re.search("[,，、;；]", typed):
            raise Refusal(field, self._say("Give one id at a time."))
        if alike := [id for id in self._of(what) if _folded(id) == _folded(typed)]:
            raise Refusal(field, self._say("“{id}” exists already. Choose it from the list.", id=alike[0]))
        return typed
