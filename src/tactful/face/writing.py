"""A view's calls that store, change and delete."""

from typing import Unpack

from tactful.engine import edits, erasure, notes, turns
from tactful.errors import NotFound
from tactful.face.base import ViewBase, call
from tactful.inputs import Edits, Fraction, Id, Messages, Metadata, Name, NoteFields, Notes, Text, When
from tactful.records import Erasure, Level, Memory, Receipt, Scene, Sensitivity
from tactful.storage import requests


class Writing(ViewBase):
    @call
    def observe(
        self,
        messages: Messages,
        *,
        session: Name | None = None,
        at: When | None = None,
        scene: Scene | None = None,
        agent: Name | None = None,
        metadata: Metadata | None = None,
        sensitivity: Sensitivity | None = None,
        request_id: Name | None = None,
    ) -> Receipt:
        """Store OpenAI-style messages word for word. In a room, `name` is the speaker and owner."""
        common = turns.Turn(
            at=at, session=session, scene=scene, agent=agent, metadata=metadata, sensitivity=sensitivity
        )
        return turns.observe(self._engine, self._caller, messages, common, request_id)

    @call
    def remember(self, text: Text, *, request_id: Name | None = None, **fields: Unpack[NoteFields]) -> Memory:
        """Store a note. One with a `key` supersedes the earlier value of that key."""
        return notes.remember(self._engine, self._caller, [{"text": text, **fields}], request_id)[0]

    @call
    def remember_many(self, items: Notes, *, request_id: Name | None = None) -> list[Memory]:
        """Store notes in one transaction, and return one memory for each."""
        return notes.remember(self._engine, self._caller, items, request_id)

    @call
    def receipt(self, request_id: Name) -> Receipt:
        """What this view's write with this `request_id` stored."""
        with self._reading("receipt", None) as reader:
            found = requests.find(reader.tx, self._caller, request_id)
        if found is None:
            raise NotFound("This view has made no write with that request_id.", code="request_not_found")
        return found[1]

    @call
    def update(self, id: Id, *, expected_version: int | None = None, **changes: Unpack[Edits]) -> Memory:
        """Change the given fields. If the memory is not at `expected_version`, that is a `Conflict`."""
        return edits.update(self._engine, self._caller, id, changes, expected_version)

    @call
    def share(self, id: Id, person: Name, level: Level = "read") -> Memory:
        """Let another person hear a memory of yours. Sharing again replaces the level."""
        return edits.set_grant(self._engine, self._caller, id, person, level)

    @call
    def revoke(self, id: Id, person: Name) -> Memory:
        """Take back a grant."""
        return edits.set_grant(self._engine, self._caller, id, person, None)

    @call
    def forget(self, id: Id) -> Erasure:
        """Delete a memory, its earlier wordings and all that was learned from it."""
        return erasure.forget(self._engine, self._caller, id)

    @call
    def cleanup(
        self, *, older_than: When | None = None, keep_important: Fraction | None = 0.7, dry_run: bool = False
    ) -> Erasure:
        """Delete your expired memories, and those before `older_than` that are below `keep_important`."""
        return erasure.cleanup(self._engine, self._caller, older_than, keep_important, dry_run)
