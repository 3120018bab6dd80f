"""A person, alone or in a room. Each call validates, and leaves the work to the layers below."""

import builtins  # From Python 3.14 on, `list` in an annotation of this class would be its method.
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from datetime import datetime, tzinfo
from typing import Annotated, Unpack

from pydantic import BeforeValidator, Field

from tactful import units
from tactful.access.model import Caller, Limits
from tactful.calls import call
from tactful.context import answers, need, prompt, working
from tactful.context.answers import Answer
from tactful.context.prompt import Explanation, Prompt
from tactful.engine import (
    audit_log,
    catalogue,
    documents,
    edits,
    forgetting,
    graph,
    hearers,
    identity,
    links,
    listing,
    matches,
    notes,
    permissions,
    projects,
    search,
    turns,
)
from tactful.engine.catalogue import Conversations, Facets
from tactful.engine.core import Engine
from tactful.engine.documents import Document, DocumentFields
from tactful.engine.graph import Graph
from tactful.engine.identity import LinkCode
from tactful.engine.links import Link, LinkType
from tactful.engine.messages import conversation
from tactful.engine.reader import Reader, extent, reading
from tactful.engine.search import Order, Search
from tactful.errors import InvalidInput, NotFound
from tactful.facts import model, patterns, profile, relations, summary
from tactful.facts.patterns import Pattern
from tactful.facts.profile import Profile, ProfileVersion
from tactful.facts.relations import Relation
from tactful.facts.summary import Summary
from tactful.index.selection import Sort
from tactful.inputs import (
    MAX_ITEMS,
    Count,
    Edits,
    Filters,
    Fraction,
    Id,
    Ids,
    Message,
    Messages,
    Metadata,
    Name,
    NoteFields,
    Notes,
    Signed,
    Text,
    Title,
    Weights,
    When,
    as_text,
    checked,
    clean,
)
from tactful.records import (
    Day,
    Erasure,
    Hearers,
    Hits,
    Level,
    Matches,
    Memory,
    Method,
    Page,
    Project,
    Reach,
    Receipt,
    Revision,
    Scene,
    Sensitivity,
    Stats,
)
from tactful.storage import requests
from tactful.tools import Setting, Tools, offer

_TOKENS_A_HIT, _PROFILE_LINES = 100, 25
Tokens = Annotated[int, Field(ge=1, le=1_000_000)]

Strength = Annotated[float, Field(gt=0, le=1, allow_inf_nan=False)]
DocumentName = Annotated[Title, Field(min_length=1)]
Offset = Annotated[int, Field(ge=0, le=10**9)]
Few = Annotated[int, Field(ge=1, le=100)]
Distance = Annotated[int, Field(ge=0, le=MAX_ITEMS)]


class View:
    """Every read and write of memory goes through a view. Make one with `store.view`.

    It is cheap to make, safe to share between threads, and judged by the permissions of each moment.
    """

    def __init__(self, engine: Engine, caller: Caller) -> None:
        self._engine = engine
        self._caller = caller

    @property
    def person(self) -> str:
        return self._caller.person

    @property
    def room(self) -> str | None:
        return self._caller.room

    @property
    def project(self) -> str | None:
        return self._caller.project

    def __repr__(self) -> str:
        project = "" if self.project is None else f", project={self.project!r}"
        return f"View({self.person!r}, room={self.room!r}{project})"

    def _in_project(self, project: str) -> "View":
        return View(self._engine, replace(self._caller, project=project))

    def _reading(self, what: str, reach: Reach | None, query: str = "") -> AbstractContextManager[Reader]:
        return reading(self._engine, self._caller, extent(self._engine, self._caller, reach, query), what)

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
    def remember_many(self, items: Notes, *, request_id: Name | None = None) -> builtins.list[Memory]:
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
    def lift(self, id: Id) -> Memory:
        """Make a memory of yours hold in every project. A turn or a learned fact is copied into a note."""
        return projects.lift(self._engine, self._caller, id)

    @call
    def projects(self, *, reach: Reach | None = None) -> builtins.list[Project]:
        """The projects that this view hears, the latest in use first. With `project="*"`, that is all."""
        with self._reading("projects", reach) as reader:
            return projects.listing(reader)

    @call
    def share(self, id: Id, person: Name, level: Level = "read") -> Memory:
        """Let another person hear a memory of yours. Sharing again replaces the level."""
        return edits.set_grant(self._engine, self._caller, id, person, level)

    @call
    def revoke(self, id: Id, person: Name) -> Memory:
        """Take back a grant. A repeat is harmless, but a person who never had one is `NotFound`."""
        return edits.set_grant(self._engine, self._caller, id, person, None)

    @call
    def forget(self, id: Id, *, sources: bool = False, dry_run: bool = False) -> Erasure:
        """Delete a memory, its earlier wordings, the replies to it and all that was learned from it.

        With `sources`, what it was learned from goes too. The result names what went and was visible here.
        """
        return forgetting.forget(self._engine, self._caller, id, sources=sources, dry_run=dry_run)

    @call
    def forget_many(self, ids: Ids, *, sources: bool = False, dry_run: bool = False) -> Erasure:
        """`forget`, for all of these or none. Ids that are missing or hidden are passed over."""
        return forgetting.forget_many(self._engine, self._caller, ids, sources=sources, dry_run=dry_run)

    @call
    def cleanup(
        self, *, older_than: When | None = None, keep_important: Fraction | None = 0.7, dry_run: bool = False
    ) -> Erasure:
        """Delete your expired memories, and those before `older_than` that are below `keep_important`."""
        return forgetting.cleanup(self._engine, self._caller, older_than, keep_important, dry_run)

    @call
    def recall(
        self,
        query: Text,
        *,
        limit: Count = 10,
        offset: Annotated[int, Field(ge=0, le=MAX_ITEMS)] = 0,
        now: When | None = None,
        reach: Reach | None = "auto",
        method: Method = "hybrid",
        sort: Order = "relevance",
        weights: Weights | None = None,
        threshold: Signed | None = None,
        explain: bool = False,
        rerank: bool = False,
        **filters: Unpack[Filters],
    ) -> Hits:
        """The memories that best answer a query. `threshold` is the least `similarity` wanted."""
        wanted = Search(
            query, limit, offset, now, method, sort, weights, threshold, explain, rerank, filters=filters
        )
        if sort == "use" or (weights or {}).get("frequency"):
            audit_log.catch_up(self._engine)
        vector = search.embed(self._engine, wanted)
        with self._reading("recall", reach, query) as reader:
            return search.find(reader, wanted, vector)[0]

    @call
    def context(
        self,
        messages: Text | Messages | None = None,
        *,
        query: Text | None = None,
        max_tokens: Tokens = 1000,
        now: When | None = None,
        reach: Reach | None = "auto",
        profile: bool = True,
        **filters: Unpack[Filters],
    ) -> str:
        """A block for the prompt, with what the last message needs; "" if there is nothing to add.

        `messages` is the conversation that is in the prompt already, or one message as a string, which may
        also be given as `query`.
        """
        with self._prompt(
            _one_of(messages, query), max_tokens, now, reach, _brief(profile), filters
        ) as filled:
            return str(filled.block)

    @call
    def briefing(self, *, max_tokens: Tokens = 1500, **filters: Unpack[Filters]) -> str:
        """A block for the start of a session: the project's conventions, decisions and last turns."""
        with self._reading("context", None) as reader:
            return working.briefing(reader, filters, max_tokens)

    @call
    def explain_context(
        self,
        messages: Text | Messages,
        *,
        max_tokens: Tokens = 1000,
        now: When | None = None,
        reach: Reach | None = "auto",
        profile: bool = True,
        **filters: Unpack[Filters],
    ) -> Explanation:
        """The block that `context` gives, with why each line is in it and what was left out for room."""
        with self._prompt(messages, max_tokens, now, reach, _brief(profile), filters, is_use=False) as filled:
            return filled.explanation()

    @contextmanager
    def _prompt(
        self,
        given: str | Sequence[Message],
        max_tokens: int,
        now: datetime | None,
        reach: Reach | None,
        profile: prompt.Profile,
        filters: Filters,
        *,
        is_use: bool = True,
    ) -> Iterator[Prompt]:
        wanted = need.read(self._engine, self.person, given, now)
        with self._reading("context", reach, wanted.text if wanted.is_own else "") as reader:
            filled = Prompt(
                reader, wanted, filters, max_tokens, profile=profile, alone=isinstance(given, str)
            )
            yield filled
            if is_use:
                self._engine.journal.count_uses(filled.recalled, reader.now)

    @call
    def get(self, id: Id, *, reach: Reach | None = None) -> Memory:
        """One memory. A hidden id and a missing one give the same `NotFound`."""
        with self._reading("get", reach) as reader:
            return reader.memories([reader.row(id)])[0]

    @call
    def get_many(self, ids: Ids, *, reach: Reach | None = None) -> builtins.list[Memory]:
        """The memories among `ids` that this view can see, in order."""
        with self._reading("get", reach) as reader:
            return reader.memories(reader.rows(map(units.parse_id, ids)))

    @call
    def history(self, id: Id, *, reach: Reach | None = None) -> builtins.list[Revision]:
        """Every version of a memory, oldest first."""
        with self._reading("history", reach) as reader:
            return listing.history(reader, id)

    @call
    def recent(
        self,
        *,
        limit: Count = 100,
        max_chars: Annotated[int, Field(ge=1)] = 4000,
        reach: Reach | None = None,
        **filters: Unpack[Filters],
    ) -> builtins.list[Memory]:
        """Short-term context: the latest turns that fit both limits, oldest first."""
        with self._reading("recent", reach) as reader:
            return listing.recent(reader, filters, limit, max_chars)

    @call
    def conversation(
        self,
        id: Annotated[Id, BeforeValidator(as_text)],
        *,
        before: Distance = 5,
        after: Distance = 5,
        reach: Reach | None = None,
    ) -> builtins.list[Memory]:
        """A turn and the visible turns around it in its session, in order. `id` may be the platform's."""
        with self._reading("conversation", reach) as reader:
            return conversation(reader, clean(id), before, after)

    @call
    def stats(self, *, reach: Reach | None = None) -> Stats:
        """Totals over what this view can see."""
        with self._reading("stats", reach) as reader:
            return listing.stats(reader)

    @call
    def activity(self, *, days: Count = 30, reach: Reach | None = None) -> builtins.list[Day]:
        """How many visible memories date from each of the last days, oldest first."""
        with self._reading("activity", reach) as reader:
            return listing.activity(reader, days)

    @call
    def audience(self, id: Id) -> Hearers:
        """Who can hear a memory now. For its owner, or the host."""
        with self._reading("audience", None) as reader:
            return hearers.of(reader, id)

    @call
    def list(
        self,
        *,
        limit: Count = 100,
        cursor: str | None = None,
        offset: Offset = 0,
        sort: Sort = "time",
        reach: Reach | None = None,
        **filters: Unpack[Filters],
    ) -> Page:
        """One page of memories, the newest first unless sorted otherwise."""
        if sort == "use":
            audit_log.catch_up(self._engine)
        with self._reading("list", reach) as reader:
            return listing.page(reader, filters, sort, limit, cursor, offset)

    @call
    def search(
        self,
        query: Text,
        *,
        limit: Count = 100,
        offset: Offset = 0,
        sort: Sort | None = None,
        words_only: bool = False,
        reach: Reach | None = None,
        **filters: Unpack[Filters],
    ) -> Matches:
        """The memories that have all of a query's words or are close to it in meaning, and their `total`.

        Unlike a recall it may find nothing, looks in the archive too, and does not count as use.
        """
        if sort == "use":
            audit_log.catch_up(self._engine)
        vector = None if words_only else matches.embed(self._engine, query)
        with self._reading("search", reach) as reader:
            found = matches.find(reader, query, vector, filters, sort, slice(offset, offset + limit))
        found.partial |= vector is None and not words_only
        return found

    @call
    def conversations(
        self,
        query: Title | None = None,
        *,
        limit: Count = 100,
        offset: Offset = 0,
        reach: Reach | None = None,
        **filters: Unpack[Filters],
    ) -> Conversations:
        """The conversations with visible turns, or those with a query's words in their title or room."""
        with self._reading("conversations", reach) as reader:
            return catalogue.conversations(reader, query, filters, slice(offset, offset + limit))

    @call
    def facets(self, *, reach: Reach | None = None) -> Facets:
        """The rooms, speakers, tags and agents of what this view can see, with their names and counts."""
        with self._reading("stats", reach) as reader:
            return catalogue.facets(reader)

    @call
    def permissions(self, ids: Ids) -> dict[str, builtins.list[str]]:
        """By id, what it may do: `forget`, `share`, `revoke`, `publish`, `links`, `update`'s fields."""
        with self._reading("permissions", None) as reader:
            return permissions.of(reader, ids)

    @call
    def profile(
        self,
        *,
        about: Name | None = None,
        as_of: When | None = None,
        limit: Count | None = None,
        reach: Reach | None = None,
    ) -> Profile:
        """The asker's current facts, preferences and plans, or what this view can hear `about` someone.

        `limit` is the most of each of the three. Without it, each topic gives its foremost few.
        """
        with self._reading("profile", reach) as reader:
            return profile.profile(reader, about, as_of, limit)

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
            return summary.summary(reader, limit)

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
        with self._prompt(
            query, _TOKENS_A_HIT * (limit + _PROFILE_LINES), now, reach, "whole", filters
        ) as filled:
            return filled.groups(limit)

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
        vector = search.embed(self._engine, wanted)
        with self._reading("ask", reach, wanted.text) as reader:
            found = answers.offered(reader, wanted, vector)
        today = f"{wanted.now or self._engine.now():%A %Y-%m-%d}"
        return answers.answer(llm, self._caller, wanted.text, today, found)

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
    def unlink_account(self) -> bool:
        """Make this account its own person again, and say if it was linked. It keeps what it wrote."""
        identity.require_whole_person(self._engine, self._caller)
        return identity.unlink(self._engine, self._caller, self.person)

    @call
    def accounts(self) -> builtins.list[str]:
        """The accounts that are confirmed to be yours."""
        identity.require_whole_person(self._engine, self._caller, writing=False)
        return identity.accounts_of(self._engine, self.person)

    @property
    def _limits(self) -> Limits:
        return self._caller.limits

    def _timezone(self) -> tzinfo | None:
        return self._engine.settings.timezone

    @checked
    def tools(self, *, agent: Name | None = None, session: Name | None = None) -> Tools:
        """Memory tools for a model, bound to this view. A view limited to reading gets only those that read.

        What they remember is marked with `agent` and `session`, and `search_history` leaves that session out.
        """
        limits = self._limits
        if agent is None and limits.agents is not None and len(limits.agents) == 1:
            (agent,) = limits.agents
        return offer(Setting(self, agent, session, self._timezone), read_only=limits.read_only)


def _brief(profile: bool) -> prompt.Profile:
    return "brief" if profile else "none"


def _one_of(messages: str | list[Message] | None, query: str | None) -> str | list[Message]:
    given = [one for one in (messages, query) if one is not None]
    if len(given) != 1:
        raise InvalidInput("messages: give the conversation, or one message as a string.")
    return given[0]


def _resumed(first: str | Answer, rest: Iterator[str | Answer]) -> Iterator[str | Answer]:
    yield first
    yield from rest
