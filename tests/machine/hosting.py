"""What the host does: rooms, accounts, imports and erasures."""

import json

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import initialize, rule
from machine.history import CY, GROUP, PROJECTS, History, moment, people, rooms, words
from sources.histories import telegram_message

import tactful


class Hosting(History):
    @initialize(north=st.none() | st.sets(people, min_size=2), group=people | st.sets(people, min_size=1))
    def begin(self, north, group):
        self.set_members("north", north, True)
        if isinstance(group, str):
            self.import_group(group, "Tea at Acme?", False)
        else:
            self.set_members(GROUP, group, True)

    @rule(room=rooms, members=st.none() | st.sets(people), complete=st.sampled_from([True, True, False]))
    def set_members(self, room, members, complete):
        place = self.world.rooms[room]
        if members is None and place.access == "confidential":
            with pytest.raises(tactful.InvalidInput):
                self.store.set_room(room, members=None)
            return
        listed = None if members is None else sorted(members)
        self.host("set_room", room, members=listed, **({} if complete else {"complete": False}))
        place.complete = complete and members is not None
        if place.complete:
            place.left |= (place.members or set()) | place.spoke.keys()
        place.left -= members or set()
        place.members = members if members is None else set(members)

    @rule(project=st.sampled_from(PROJECTS))
    def work_in(self, project):
        self.project = project

    @rule(room=rooms, access=st.sampled_from(["closed", "open", "confidential"]))
    def set_access(self, room, access):
        if access != "confidential" or self.world.rooms[room].members is not None:
            self.host("set_room", room, access=access)
            self.world.rooms[room].access = access

    @rule(room=rooms, person=people, joins=st.booleans())
    def join_or_leave(self, room, person, joins):
        changed, place = self.host("join" if joins else "leave", room, person), self.world.rooms[room]
        inside = person in (place.members or ()) or person in place.spoke.keys() - place.left
        if joins:
            assert changed == (
                person in place.left or (place.members is not None and person not in place.members)
            )
            place.left.discard(person)
        else:
            assert changed == inside
            place.left |= {person} if inside or not place.complete else set()
        if place.members is not None:
            place.members = place.members | {person} if joins else place.members - {person}

    @rule(account=people, other=people)
    def link_or_unlink_accounts(self, account, other):
        world = self.world
        if account == other or len(world.accounts(account)) > 1:
            assert self.host("unlink_account", account) == (len(world.accounts(account)) > 1)
            world.groups = [group - {account} for group in world.groups]
        else:
            self.host("link_accounts", account, other)
            joined = world.accounts(other) | {account}
            world.groups = [*(group for group in world.groups if not group & joined), joined]

    @rule(person=people)
    def erase(self, person):
        self.host("erase", person)
        self.world.erase(person)
        self.erased = self.erased | self.world.accounts(person)

    erased = frozenset()

    @rule(person=people, body=words, by_cy=st.booleans())
    def import_group(self, person, body, by_cy):
        """One more message of a group, by the importer or by someone else."""
        if self.erased:  # What they said before stays out of later imports.
            return
        order, speaker = next(self.clock), CY if by_cy else person
        text, path = f"{body} x{order}x", self.folder / "result.json"
        project = self.writes_to

        def write(store, text):
            sender = {
                "from_id": "user3" if speaker == CY else "user1",
                "from": "Cy" if speaker == CY else "Me",
            }
            message = (
                telegram_message(order, text, date_unixtime=str(int(moment(order).timestamp()))) | sender
            )
            path.write_text(
                json.dumps({"id": 1, "name": "Trip", "type": "private_group", "messages": [message]})
            )
            me = [sender["from"]] if speaker == person else None
            (room,) = store.import_history(path, person, me=me, as_rooms=True, project=project).rooms
            return room.outcome, store.audit(action="write", limit=1)[0].ids[0]

        def replay(store, ids, visible):
            ids[id] = write(store, text if id in visible else "Blank.")[1]

        outcome, id = write(self.store, text)
        self.log.append(replay)
        place = self.world.rooms[GROUP]
        if outcome == "created":
            assert not place.members
            place.members = {person, speaker}
            place.left -= place.members
        if outcome == "private":
            self.add(
                id,
                order,
                text,
                "turn",
                None,
                person,
                self.start_level(None, None),
                imported=True,
                project=project,
            )
        else:
            assert self.world.accounts(person) & place.members
            self.add(
                id,
                order,
                text,
                "turn",
                GROUP,
                speaker,
                self.start_level(GROUP, None),
                imported=True,
                project=project,
            )
            place.spoke[speaker] = order
