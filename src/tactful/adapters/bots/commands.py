"""What anyone may ask of a bot about their own memories."""

import re
import time
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import resources
from typing import Any, NamedTuple

from tactful.adapters.bots.events import Said
from tactful.adapters.bots.recorder import Shared
from tactful.errors import Forbidden, NotFound
from tactful.text.blocks import one_line

_LONGEST_COMMAND, _LONGEST_LINE, _LONGEST_MESSAGE = 80, 300, 1_800
_LOOKED_BACK = 500


class Command(NamedTuple):
    name: str
    says: dict[str, str]
    """The answers, in the language in which it was asked."""


class Outcome(NamedTuple):
    text: str
    personal: bool = True


def _plain(text: str) -> str:
    return re.sub(r"[^\w/]", "", text.casefold()).removesuffix("吧")


@cache
def _commands() -> dict[str, Command]:
    languages: dict[str, Any] = tomllib.loads(
        (resources.files(__package__) / "commands.toml").read_text("utf-8")
    )
    return {
        _plain(wording): Command(name, language["says"])
        for language in languages.values()
        for name, wordings in language["asks"].items()
        for wording in wordings
    }


def find(said: Said) -> Command | None:
    if said.person is None or said.borrowed or len(said.text) > _LONGEST_COMMAND:
        return None
    words = _plain(said.text)
    if words.startswith("/"):
        return _commands().get(words) or _commands().get(words[1:])
    return _commands().get(words) if said.addressed else None


def carry_out(shared: Shared, command: Command, said: Said) -> Outcome:
    """It blocks."""
    assert said.person is not None
    says, person = command.says, said.person
    match command.name:
        case "show":
            return Outcome(_known(shared, person, says))
        case "forget_that":
            return Outcome(says["forgotten" if _forget(shared, person, said) else "nothing"], personal=False)
        case "erase":
            shared.erased.update(dict.fromkeys(shared.store.accounts(person), time.monotonic()))
            shared.store.erase(person)
            return Outcome(says["erased"], personal=False)
        case "stop":
            shared.opt_outs.add(person)
            return Outcome(says["stopped"], personal=False)
        case "resume":
            shared.opt_outs.remove(person)
            return Outcome(says["resumed"], personal=False)
    return Outcome(says["confirm"], personal=False)


def _known(shared: Shared, person: str, says: dict[str, str]) -> str:
    view = shared.store.view(person)
    entries = [one for some in view.profile(limit=100).by_topic().values() for one in some]
    lines = [f"{one.at:%Y-%m-%d}  {one_line(one.text)[:_LONGEST_LINE]}" for one in entries]
    count = 0
    for account in view.accounts():
        count += len(page := view.list(kinds=["turn"], speaker=account, limit=10_000))
        while page.cursor:
            count += len(page := view.list(kinds=["turn"], speaker=account, limit=10_000, cursor=page.cursor))
    return "\n".join([says["known" if lines else "unknown"], *lines, says["held"].format(count=count)])


def _forget(shared: Shared, person: str, said: Said) -> bool:
    """The message that they reply to, or else their latest in this chat. Never someone else's."""
    store, (room, alone_with) = shared.store, said.place
    if said.reply_to and said.quoted and said.quoted.person == person:
        return store.delete_messages([said.reply_to], room=room, person=alone_with).matched
    # Alone, they see all of their own, also what this chat may no longer hear.
    alone = store.view(person)
    own = [one for one in alone.list(kinds=["turn"], speaker=person, limit=_LOOKED_BACK) if one.room == room]
    if not said.reply_to:
        return alone.forget_many([one.id for one in own[:1]]).matched
    targets, went = {said.reply_to}, False
    with suppress(NotFound, Forbidden):
        (answer,) = store.view(person, room).conversation(said.reply_to, before=0, after=0)
        if answer.role == "assistant":
            targets.add(answer.reply_to or "")
            went = alone.forget_many([answer.id]).matched
    return alone.forget_many([one.id for one in own if one.message_id in targets]).matched or went


def pieces(text: str) -> Iterator[str]:
    """Whole lines, in messages that every platform takes."""
    piece = ""
    for line in text.splitlines():
        if len(piece) + len(line) >= _LONGEST_MESSAGE:
            yield piece.strip()
            piece = ""
        piece += f"{line}\n"
    yield piece.strip()
