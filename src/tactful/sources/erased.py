"""Keeping what was erased out of later imports, whoever makes them."""

from collections.abc import Iterator, Sequence

from tactful import units
from tactful.sources.records import Message, Note
from tactful.sources.speakers import Cast
from tactful.storage import audit, imports
from tactful.storage.imports import State
from tactful.storage.spaces import Tx

Chat = tuple[str, str]
"""A conversation's source and id."""


def among(tx: Tx, cast: Cast, records: Sequence[Message | Note], unanswered: set[Chat]) -> set[int]:
    """The positions of the records that must stay out.

    `unanswered` holds the chats whose next reply answers such a record, and is kept up to date.
    """
    out = {*_by_erased_speakers(tx, cast, records), *_deleted_elsewhere(tx, cast, records)}
    for position, record in enumerate(records):
        if isinstance(record, Note):
            continue
        chat = (record.conversation.source, record.conversation.id)
        if record.role == "assistant" and chat in unanswered:
            out.add(position)
            unanswered.remove(chat)
        elif record.role == "user" and position in out:
            unanswered.add(chat)
    return out


def _by_erased_speakers(tx: Tx, cast: Cast, records: Sequence[Message | Note]) -> Iterator[int]:
    """What others said before they were erased. People may bring their own words afresh."""
    names = [[] if one.speaker and cast.is_me(one.speaker) else cast.identities(one) for one in records]
    erased = imports.erased_speakers(tx, {name for some in names for name in some})
    for position, (record, some) in enumerate(zip(records, names, strict=True)):
        said = units.micros(record.at) if record.at else 0
        if any(name in erased and said <= erased[name] for name in some):
            yield position


def _deleted_elsewhere(tx: Tx, cast: Cast, records: Sequence[Message | Note]) -> Iterator[int]:
    """What has gone from the chat's room, or from an account that is or was the importer's."""
    accounts = audit.ever_linked(tx, cast.person)
    positions: dict[int, int] = {}
    for position, record in enumerate(records):
        scopes = [("person", account) for account in accounts]
        if isinstance(record, Message) and record.conversation.is_group:
            scopes.append(("room", cast.room_id(record)))
        positions |= {id: position for scope in scopes for id in imports.ids_of(tx, *scope, record.keys)}
    met = [one for one in imports.known(tx, positions).values() if one.state != State.ERASED]
    alive = imports.rooms_of(tx, {one.memory for one in met if one.memory})
    return (positions[one.id] for one in met if one.memory and one.memory not in alive)


def note_speakers(tx: Tx, cast: Cast, records: Sequence[Message | Note], *, in_room: bool) -> None:
    """Record whose words these are, where a speaker's own id would not tell."""
    pairs = set()
    for record in records:
        if record.speaker and cast.is_me(record.speaker):
            pairs |= {(name, cast.person) for name in cast.identities(record)}
        elif in_room and isinstance(record, Message):
            account = cast.account(record.conversation, record.speaker)
            pairs |= {(name, account) for name in cast.identities(record) if name != account}
    imports.add_speakers(tx, pairs)
