"""Everyone whom a space knows, for the host."""

from collections import Counter, defaultdict

from tactful import units
from tactful.engine.core import Engine
from tactful.records import Person
from tactful.storage import homes, speech


def listing(engine: Engine, query: str | None) -> list[Person]:
    rooms: defaultdict[str, set[str | None]] = defaultdict(set)
    names: defaultdict[str, dict[str, int]] = defaultdict(dict)
    counts: Counter[str] = Counter()
    latest: dict[str, int] = {}
    with engine.space.read() as (tx, _):
        found = {home.id: home for home in homes.every(tx)}
        homes.load_memberships(tx, found)
        homes.load_labels(tx, found)
        for id, label_id, stamp, at, details in speech.turns(tx, units.now()):
            home, label = found[id], found[id].labels[label_id]
            # In someone's own home, the assistant and the others in an imported chat speak too.
            if label.kind != "turn" or (person := label.owner) is None or "speaker" in details:
                continue
            if stamp >= home.erasing.get(person, 0):
                rooms[person].add(None if home.memberships[person].left else home.room)
                counts[person] += 1
                latest[person] = max(at, latest.get(person, at))
                if name := details.get("display_name"):
                    names[person][name] = max(at, names[person].get(name, at))
    for home in found.values():
        for person, membership in home.memberships.items():
            if membership.is_member:
                rooms[person].add(home.room)
        for label in home.labels.values():  # Those who only keep notes.
            if label.owner is not None and label.owner not in home.erasing:
                rooms[label.owner].add(None)
    wanted = (query or "").strip().casefold()
    people = []
    for person in sorted(rooms):
        called = sorted(names.get(person, ()), key=lambda name: -names[person][name])
        if any(wanted in name.casefold() for name in (person, *called)):
            spoke = units.moment(latest[person]) if person in latest else None
            places = sorted(filter(None, rooms[person]))
            people.append(Person(person, next(iter(called), None), called, places, counts[person], spoke))
    return people
