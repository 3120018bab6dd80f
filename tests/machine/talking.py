"""What people and the assistant do: speak, answer, note, edit, share and forget."""

from itertools import takewhile

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import rule
from machine.history import (
    ASKING,
    CUES,
    GIVING,
    LEVELS,
    START,
    WORDS,
    History,
    blank,
    cues,
    given_levels,
    moment,
    people,
    picks,
    views,
    wording,
    words,
)
from oracle import NORMAL, PRIVATE, SECRET

import tactful

talk = st.sampled_from([*WORDS, ASKING, GIVING])


def asks(turn):
    return ASKING in turn.text and "hunter2" not in turn.text


def gives(turn):
    return turn.text == f"{GIVING} {turn.mark}"


class Talking(History):
    def observe(self, view, role, body, cue, given, quoted=None, **more):
        order, project = next(self.clock), self.project
        text = wording(body, order, cue)

        def write(store, text):
            message = {"role": role, "content": text, "id": order, "reply_to": quoted and quoted.order}
            return (
                store.view(*view, project=project)
                .observe([message], at=moment(order), session="s", sensitivity=given)
                .ids[0]
            )

        def replay(store, ids, visible):
            ids[id] = write(store, text if id in visible else blank(body, cue))

        id = write(self.store, text)
        self.log.append(replay)
        (person, room), level = view, max(self.start_level(view[1], given), CUES[cue])
        owner = None if room and role == "assistant" else person
        turn = self.add(id, order, text, "turn", room, owner, level, project=self.writes_to, **more)
        self.sent[id] = view, role, text
        if self.answers_a_question(turn) or (quoted and asks(quoted) and gives(turn)):
            turn.level = SECRET
        return turn

    def beside(self, turn):
        """The turns that are left of its conversation: those before it, and those after it."""
        turns = [one for one in self.world.turns(turn.owner, turn.room) if not one.gone]
        return turns[: turns.index(turn)], turns[turns.index(turn) + 1 :]

    def answers_a_question(self, turn):
        return gives(turn) and any(map(asks, self.beside(turn)[0][-3:]))

    def human_turns(self, view):
        return [turn for turn in self.world.turns(*view) if not turn.is_reply]

    @rule(view=views, lines=st.lists(st.tuples(talk, cues), min_size=1, max_size=3), given=given_levels)
    def speak(self, view, lines, given, quoted=None):
        world, (person, room) = self.world, view
        for body, cue in lines if self.admitted(view) else ():
            earlier = self.human_turns(view)
            for last in earlier[-1:]:
                last.peak = last.level
            turn = self.observe(view, "user", body, cue, given, quoted, hushed=CUES[cue] == PRIVATE)
            for own in [one for one in earlier if one.owner == person][-1:]:
                if own.hushed or (own.in_run and own.gone):
                    world.raise_to(turn, PRIVATE)
                    turn.in_run = own.gone
                if (own.hushed or own.in_run) and not own.gone:
                    world.hush_run(own, backwards=False)
                if turn.hushed:
                    world.raise_to(own, PRIVATE)
            if turn.hushed:
                world.hush_run(turn, backwards=True)
            if room:
                world.rooms[room].spoke[person] = turn.order

    @rule(view=views, body=talk)
    def answer(self, view, body, n=None):
        if self.admitted(view):
            turns = self.human_turns(view)
            earlier = list(takewhile(lambda turn: not turn.replied_to, turns[-2::-1]))
            links = {"answers": (turns or [None])[-1], "asked": earlier + turns[-1:], "is_reply": True}
            older = [turn for turn in turns if not turn.gone and turn not in links["asked"]]
            quoted = older[n % len(older)] if older and n is not None else None
            reply = self.observe(view, "assistant", body, "", None, quoted, **links)
            if quoted:
                reply.asked.append(quoted)
                reply.level = max(reply.level, quoted.level)
            for turn in turns[-1:]:
                reply.level = max(reply.level, turn.level, *(one.peak for one in earlier))
                turn.replied_to = True

    @rule(n=picks, person=people, body=talk)
    def reply_from_afar(self, n, person, body):
        if quoted := self.pick(n, lambda one: one.id in self.sent):
            view = (person if quoted.room else quoted.owner, quoted.room)
            self.speak(view, [(body, "")], None, quoted)
            self.answer(view, body, n)

    @rule(n=picks)
    def replay_a_message(self, n):
        """Whatever has become of it, nothing is stored."""
        if sent := [one for one in self.world.memories if one.id in self.sent]:
            view, role, text = self.sent[(turn := sent[n % len(sent)]).id]
            if self.admitted(view):
                message = {"role": role, "content": text, "id": turn.order}
                assert self.view(view).observe([message], session="s").skipped == {"repeat": 1}

    @rule(n=picks)
    def delete_on_the_platform(self, n):
        if turn := self.pick(n, lambda one: one.id in self.sent):
            self.host(
                "delete_messages", [turn.order], room=turn.room, person=None if turn.room else turn.owner
            )
            self.world.forget(turn)

    @rule(
        view=views,
        body=words,
        cue=cues,
        given=given_levels,
        scope=st.sampled_from([None, None, "private", "global"]),
        key=st.sampled_from([None, "drink", "drink"]),
    )
    def remember(self, view, body, cue, given, scope, key):
        person, room = view
        if not self.admitted(view):
            return
        if scope == "global" and person != "root":
            with pytest.raises(tactful.Forbidden):
                self.view(view).remember(body, scope=scope)
            return
        order, project = next(self.clock), self.project
        text = wording(body, order, cue)
        options = {"sensitivity": given, "scope": scope, "key": key, "at": moment(order)}

        def replay(store, ids, visible):
            if id in visible:
                ids[id] = store.view(*view, project=project).remember(text, **options).id

        id = self.view(view).remember(text, **options).id
        self.log.append(replay)
        home = None if scope == "private" else room
        level = max(self.start_level(home, given), CUES[cue])
        self.add(
            id,
            order,
            text,
            "fact",
            home,
            person,
            level,
            is_global=scope == "global",
            key=key,
            project=self.writes_to,
        )

    @rule(n=picks, body=talk, cue=cues)
    def edit(self, n, body, cue):
        memory = self.pick(n, lambda one: not (one.is_reply or one.imported or one.is_global))
        if not memory:
            return
        world, text = self.world, wording(body, memory.order, cue)

        def replay(store, ids, visible):
            if memory.id in ids:
                store.view(memory.owner, project="*").update(
                    ids[memory.id], text=text if memory.id in visible else blank(body, cue)
                )

        self.store.view(memory.owner, project="*").update(memory.id, text=text)
        self.log.append(replay)
        memory.text = text
        level = SECRET if memory.kind == "turn" and self.answers_a_question(memory) else CUES[cue]
        if level > memory.level:
            world.raise_to(memory, level)
        if memory.kind == "turn":
            for later in filter(gives, self.beside(memory)[1][:3]) if asks(memory) else ():
                world.raise_to(later, SECRET)
            if CUES[cue] == PRIVATE:
                self.hush_around(memory)

    def hush_around(self, turn):
        theirs = [
            one
            for one in self.world.memories
            if (one.kind, one.owner, one.room, one.gone) == ("turn", turn.owner, turn.room, False)
        ]
        nth, turn.hushed = theirs.index(turn), True
        for neighbour in (*theirs[:nth][-1:], *theirs[nth + 1 : nth + 2]):
            self.world.raise_to(neighbour, PRIVATE)
        for backwards in (True, False):
            self.world.hush_run(turn, backwards=backwards)

    @rule(n=picks, m=picks)
    def link(self, n, m):
        source = self.pick(n, lambda memory: memory.owner and not memory.is_global)
        target = source and self.pick(
            m, lambda one: one is not source and self.world.visible(one, source.owner, None, project="*")
        )

        def replay(store, ids, _):
            if source.id in ids and target.id in ids:
                store.view(source.owner, project="*").link(ids[source.id], ids[target.id], "causal")

        if target:
            self.store.view(source.owner, project="*").link(source.id, target.id, "causal")
            self.log.append(replay)

    @rule(n=picks, person=people, level=st.sampled_from(["read", "write", "full", None]))
    def share_or_revoke(self, n, person, level):
        theirs = self.world.accounts(person)
        memory = self.pick(
            n, lambda one: one.owner not in (None, person) and (level or theirs & one.grants.keys())
        )
        if memory:
            self.as_owner(memory, *(("share", person, level) if level else ("revoke", person)))
            memory.grants = {p: held for p, held in memory.grants.items() if p not in theirs}
            memory.grants |= {person: level} if level else {}

    @rule(n=picks, level=st.sampled_from([NORMAL, PRIVATE, SECRET]))
    def change_sensitivity(self, n, level):
        if memory := self.pick(n, lambda memory: memory.owner):
            self.as_owner(memory, "update", sensitivity=LEVELS[level])
            if level > memory.level:
                self.world.raise_to(memory, level)
            memory.level = level

    @rule(n=picks, expires=st.booleans())
    def forget_or_expire(self, n, expires):
        memory = self.pick(n, lambda m: m.owner and not m.is_global and not (expires and m.kind == "turn"))
        if memory and expires:
            self.as_owner(memory, "update", expires_at=START)
            memory.gone = True
        elif memory:
            written = {one.id for one in self.world.memories}
            before = {
                m.id: m for m in self.world.memories if self.world.visible(m, memory.owner, None, project="*")
            }
            went = self.as_owner(memory, "forget").ids
            self.world.forget(memory)
            assert written.intersection(went) == {id for id, one in before.items() if one.gone}

    @rule(n=picks, view=views)
    def meddle(self, n, view):
        """Only the owner shares, and others learn only whether they can see it."""
        memory = self.pick(n, lambda memory: memory.owner not in self.world.accounts(view[0]))
        if memory and self.admitted(view):
            meddler, sees = self.view(view), self.world.visible(memory, *view, project=self.project)
            with pytest.raises(tactful.Forbidden if sees else tactful.NotFound):
                meddler.share(memory.id, "eve")
            with pytest.raises(tactful.Forbidden if sees else tactful.NotFound):
                meddler.update(memory.id, sensitivity="normal")
            if not sees:
                hidden, missing = (meddler.tools().call("forget", {"id": id}) for id in (memory.id, "0" * 16))
                assert hidden == missing
