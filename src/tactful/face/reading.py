"""A view's calls that read."""

import builtins  # From Python 3.14 on, `list` in an annotation of this class would be its method.
from typing import Annotated, Unpack

from pydantic import Field

from tactful import units
from tactful.engine import auditing, browsing, hearers, prompting, search
from tactful.engine.search import Order, Search
from tactful.face.base import ViewBase, call
from tactful.inputs import MAX_ITEMS, Count, Filters, Id, Ids, Signed, Text, Weights, When
from tactful.recall.selection import Sort
from tactful.records import Day, Hearers, Hits, Memory, Method, Page, Reach, Revision, Stats

_TOKENS_A_HIT = 40


class Reading(ViewBase):
    @call
    def recall(
        self,
        query: Text,
        *,
        limit: Count = 10,
        offset: Annotated[int, Field(ge=0, le=MAX_ITEMS)] = 0,
        now: When | None = None,
        reach: Reach = "auto",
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
            auditing.write_down_reads(self._engine)
        vector = search.embed(self._engine, wanted)
        with self._reading("recall", reach, query) as reader:
            return search.find(reader, wanted, vector)[0]

    @call
    def context(
        self,
        query: Text,
        *,
        max_tokens: Annotated[int, Field(ge=1, le=1_000_000)] = 1000,
        now: When | None = None,
        reach: Reach = "auto",
        profile: bool = True,
        **filters: Unpack[Filters],
    ) -> str:
        """A block for the prompt, with the asker's profile and what is relevant; "" if there is neither."""
        limit = min(max(max_tokens // _TOKENS_A_HIT, 5), 200)
        wanted = Search(query, limit, now=now, relevant_only=True, filters=filters)
        vector = search.embed(self._engine, wanted)
        with self._reading("context", reach, query) as reader:
            return prompting.build(reader, wanted, vector, max_tokens, profile)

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
            return browsing.history(reader, id)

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
            return browsing.recent(reader, filters, limit, max_chars)

    @call
    def stats(self, *, reach: Reach | None = None) -> Stats:
        """Totals over what this view can see."""
        with self._reading("stats", reach) as reader:
            return browsing.stats(reader)

    @call
    def activity(self, *, days: Count = 30, reach: Reach | None = None) -> builtins.list[Day]:
        """How many visible memories date from each of the last days, oldest first."""
        with self._reading("activity", reach) as reader:
            return browsing.activity(reader, days)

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
        sort: Sort = "time",
        reach: Reach | None = None,
        **filters: Unpack[Filters],
    ) -> Page:
        """One page of memories, the newest first unless sorted otherwise."""
        if sort == "use":
            auditing.write_down_reads(self._engine)
        with self._reading("list", reach) as reader:
            return browsing.page(reader, filters, sort, limit, cursor)
