"""A view's calls for what has been learned."""

import builtins
from collections.abc import Iterator
from itertools import chain
from typing import Annotated, Unpack

from pydantic import Field

from tactful.engine import prompting, search
from tactful.engine.search import Search
from tactful.errors import NotFound
from tactful.face.base import call
from tactful.face.reading import Reading
from tactful.face.writing import Writing
from tactful.inputs import Count, Filters, Id, Name, Text, Title, When
from tactful.learning import asking, documents, graph, identity, links, model, patterns, profile, relations
from tactful.learning.asking import Answer
from tactful.learning.documents import Document, DocumentFields
from tactful.learning.graph import Graph
from tactful.learning.identity import LinkCode
from tactful.learning.links import Link, LinkType
from tactful.learning.patterns import Pattern
from tactful.learning.profile import Profile, ProfileVersion, Summary
from tactful.learning.relations import Relation
from tactful.records import Memory, Reach

Strength = Annotated[float, Field(gt=0, le=1, allow_inf_nan=False)]
DocumentName = Annotated[Title, Field(min_length=1)]
Few = Annotated[int, Field(ge=1, le=100)]


class Knowing(Writing, Reading):
    @call
    def profile(
        self, *, as_of: When | None = None, limit: Count = 100, reach: Reach | None = None
    ) -> Profile:
        """The asker's current facts, preferences and plans, up to `limit` of each."""
        with self._reading("profile", reach) as reader:
            return profile.profile(reader, as_of, limit)

    @call
    def profile_versions(
        self, *, limit: Count = 100, reach: Reach | None = None
    ) -> builtins.list[ProfileVersion]:
        """Each change to the profile, the newest first."""
        with self._reading("profile", reach) as reader:
            return profile.versions(reader, limit)

    @call
    def summary(self, *, limit: Few = 5, reach: Reach | None = None) -> Summary:
        """An overview by kind, with the `limit` most important memories of each."""
        with self._reading("summary", reach) as reader:
            return profile.summary(reader, limit)

    @call
    def grouped(
        self,
        query: Text,
        *,
        limit: Count = 10,
        now: When | None = None,
        reach: Reach = "auto",
        **filters: Unpack[Filters],
    ) -> dict[str, builtins.list[Memory]]:
        """What `context` packs: profile, relevant and upcoming; for work, profile, facts and experiences."""
        return self._grouped(
            "recall", Search(query, limit, now=now, relevant_only=True, filters=filters), reach
        )

    def _grouped(self, what: str, wanted: Search, reach: Reach) -> dict[str, builtins.list[Memory]]:
        vector = search.embed(self._engine, wanted)
        with self._reading(what, reach, wanted.text) as reader:
            return prompting.groups(reader, wanted, vector, True)[0]

    @call
    def ask(
        self,
        question: Text,
        *,
        limit: Few = 10,
        now: When | None = None,
        reach: Reach = "auto",
        **filters: Unpack[Filters],
    ) -> Answer:
        """A language model's answer from the best `limit` memories and the profile, citing those it used."""
        *_, whole = self._answer(Search(question, limit, now=now, filters=filters), reach)
        assert isinstance(whole, Answer)
        return whole

    @call
    def ask_stream(
        self,
        question: Text,
        *,
        limit: Few = 10,
        now: When | None = None,
        reach: Reach = "auto",
        **filters: Unpack[Filters],
    ) -> Iterator[str | Answer]:
        """`ask`, as pieces of text and then the whole `Answer`. It returns once the first piece is there."""
        pieces = self._answer(Search(question, limit, now=now, filters=filters), reach)
        return _resumed(next(pieces), pieces)

    def _answer(self, wanted: Search, reach: Reach) -> Iterator[str | Answer]:
        llm = model.configured(self._engine.settings)
        found = [*chain.from_iterable(self._grouped("ask", wanted, reach).values())]
        today = f"{wanted.now or self._engine.now():%A %Y-%m-%d}"
        return asking.answer(llm, self._caller, wanted.text, today, found)

    @call
    def link(self, source: Id, target: Id, type: LinkType = "semantic", *, strength: Strength = 1.0) -> Link:
        """Link two memories. Linking them again with the same type replaces the strength."""
        return links.put(self._engine, self._caller, source, target, type, strength, only=False)

    @call
    def relink(
        self, source: Id, target: Id, *, type: LinkType | None = None, strength: Strength | None = None
    ) -> Link:
        """Change a link's type or strength. It becomes the only link from this source to this target."""
        with self._reading("links", None) as reader:
            old = graph.between(reader, source, target, None)
        new = (type or old.type, strength or old.strength or 1.0)
        return links.put(self._engine, self._caller, source, target, *new, only=True)

    @call
    def unlink(self, source: Id, target: Id, type: LinkType | None = None) -> None:
        """Remove the link of one type, or of all. An automatic link does not come back."""
        with self._reading("links", None) as reader:
            graph.between(reader, source, target, type)
        links.remove(self._engine, self._caller, source, target, type)

    @call
    def links(
        self, id: Id, *, type: LinkType | None = None, reach: Reach | None = None
    ) -> builtins.list[Link]:
        """The links from and to a memory: those that people made, then the automatic ones."""
        with self._reading("links", reach) as reader:
            return graph.links(reader, id, type)

    @call
    def graph(
        self,
        id: Id | None = None,
        *,
        depth: Annotated[int, Field(ge=1, le=5)] = 2,
        limit: Annotated[int, Field(ge=1, le=1000)] = 100,
        reach: Reach | None = None,
    ) -> Graph:
        """The memories within `depth` links of one, or else the foremost of all, and their links."""
        with self._reading("graph", reach) as reader:
            return graph.graph(reader, id, depth, limit)

    @call
    def patterns(self, *, reach: Reach | None = None) -> builtins.list[Pattern]:
        """The asker's habits, from their latest visible turns, the surest first."""
        with self._reading("patterns", reach) as reader:
            return patterns.patterns(reader)

    @call
    def relations(self, person: Name | None = None, *, reach: Reach | None = None) -> builtins.list[Relation]:
        """Whom the asker, or another person, talks with or has named, by visible turns. Listeners first."""
        with self._reading("relations", reach) as reader:
            return relations.relations(reader, person)

    @call
    def learn(self, text: Text, name: DocumentName, **fields: Unpack[DocumentFields]) -> Document:
        """Store a Markdown or text document by section, in place of your document of that name here."""
        return documents.learn(self._engine, self._caller, name, text, **fields)

    @call
    def unlearn(self, name: DocumentName) -> Document:
        """Delete your document of that name here."""
        done = documents.learn(self._engine, self._caller, name, "")
        if not done.removed:
            raise NotFound("You have no document of that name here.", code="document_not_found")
        return done

    @call
    def link_code(self) -> LinkCode:
        """A code for your other account to confirm, once and within ten minutes. Show it to nobody else."""
        return identity.offer(self._engine, self._caller)

    @call
    def confirm_link(self, code: Name) -> builtins.list[str]:
        """Become one person with the account that asked for this code, and return all your accounts."""
        return identity.confirm(self._engine, self._caller, code)

    @call
    def unlink_account(self) -> None:
        """Make this account its own person again. It keeps what it wrote."""
        identity.require_whole_person(self._engine, self._caller)
        identity.unlink(self._engine, self._caller, self.person)

    @call
    def accounts(self) -> builtins.list[str]:
        """The accounts that are confirmed to be yours."""
        identity.require_whole_person(self._engine, self._caller, writing=False)
        return identity.accounts_of(self._engine, self.person)


def _resumed(first: str | Answer, rest: Iterator[str | Answer]) -> Iterator[str | Answer]:
    yield first
    yield from rest
