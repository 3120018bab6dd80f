"""LangGraph's store operations, as a view's calls."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import chain, groupby, islice, takewhile
from typing import Any

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    TTLConfig,
)

from tactful.adapters.langgraph import matching, notes
from tactful.aio import AsyncStore
from tactful.errors import InvalidInput, NotFound
from tactful.inputs import MAX_ITEMS, Note
from tactful.records import Memory
from tactful.store import Store

# A refresh is a write that history keeps, so each grants this much more, and the next reads need none.
_SLACK = 1.1
_PAGE_GROWTH = 8
_MAX_TTL_MINUTES = 400_000_000


class TactfulStore(BaseStore):
    """Keeps items in one person's own home, of a local or remote store.

    `fields` are the paths that a query searches where `put` names none; by default the whole value.
    """

    supports_ttl = True

    def __init__(
        self,
        store: Store | AsyncStore,
        *,
        person: str = "langgraph",
        fields: Sequence[str] = ("$",),
        ttl: TTLConfig | None = None,
    ) -> None:
        self._view = (store.sync if isinstance(store, AsyncStore) else store).view(person)
        self._fields = fields
        # The view also hears global, shared and room memories, and none of those may pass for an item.
        self._ours: dict[str, Any] = {"speaker": person, "agent": notes.AGENT, "kinds": ["knowledge"]}
        self.ttl_config = ttl

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Reads see the store as it was before the batch, and the last put of a key wins."""
        results: list[Result] = []
        puts: dict[str, PutOp] = {}
        for op in ops:
            if isinstance(op, PutOp):
                puts[notes.item_name(op.namespace, op.key)] = op
            results.append(self._read(op))
        self._write(puts)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def sweep_ttl(self) -> int:
        """Delete the person's expired memories, which no read returns anyway, and count them."""
        return len(self._view.cleanup().ids)

    def _read(self, op: Op) -> Result:
        if isinstance(op, SearchOp | ListNamespacesOp) and min(op.limit, op.offset) < 0:
            raise InvalidInput("limit, offset: must not be negative.")
        match op:
            case GetOp():
                return self._get(op)
            case SearchOp():
                return self._search(op)
            case ListNamespacesOp():
                return self._namespaces(op)
            case PutOp():
                return None
        raise InvalidInput(f"{type(op).__name__} is not one of LangGraph's store operations.")

    def _notes_of(self, name: str | None) -> list[Memory]:
        return list(filter(_is_ours, self._view.list(session=name, limit=MAX_ITEMS, **self._ours)))

    def _get(self, op: GetOp) -> Item | None:
        if not (held := notes.current(self._notes_of(notes.item_name(op.namespace, op.key)))):
            return None
        if op.refresh_ttl:
            self._refresh(held)
        return Item(**_fields(held))

    def _search(self, op: SearchOp) -> list[SearchItem]:
        passes, wanted = matching.value_test(op.filter), op.offset + op.limit
        ranked = self._ranked(op.namespace_prefix, op.query, wanted) if op.query and op.query.strip() else ()
        # What has no indexed text follows what has, without a score.
        unranked = ((head, None) for head in self._heads(op.namespace_prefix, wanted))

        def matches() -> Iterator[tuple[list[Memory], SearchItem]]:
            seen = set()
            for head, score in chain(ranked, unranked):
                if head.session in seen:
                    continue
                seen.add(head.session)
                whole = head.metadata["pieces"] == 1
                held = [head] if whole else notes.current(self._notes_of(head.session))
                if held and passes((item := SearchItem(**_fields(held), score=score)).value):
                    yield held, item

        found = list(islice(matches(), op.offset, wanted))
        for held, _ in found if op.refresh_ttl else ():
            self._refresh(held)
        return [item for _, item in found]

    def _ranked(self, prefix: Sequence[str], query: str, wanted: int) -> Iterator[tuple[Memory, float]]:
        tags = [notes.prefix_tag(prefix), notes.INDEXED]
        offset, limit = 0, wanted + 1
        while offset <= MAX_ITEMS:
            limit = min(limit, MAX_ITEMS)
            hits = self._view.recall(
                query, method="semantic", reach="here", limit=limit, offset=offset, tags=tags, **self._ours
            )
            yield from ((hit, hit.similarity) for hit in hits if _is_ours(hit) and not hit.outdated)
            if len(hits) < limit:
                return
            offset, limit = offset + limit, limit * _PAGE_GROWTH

    def _heads(self, prefix: Sequence[str], wanted: int) -> Iterator[Memory]:
        """The current head of each item, in the order in which the items were first put."""

        def listed() -> Iterator[Memory]:
            cursor, limit, tags = None, wanted + 2, [notes.prefix_tag(prefix)]
            while True:
                limit = min(limit, MAX_ITEMS)
                page = self._view.list(sort="oldest", limit=limit, cursor=cursor, tags=tags, **self._ours)
                yield from filter(_is_ours, page)
                if (cursor := page.cursor) is None:
                    return
                limit *= _PAGE_GROWTH

        # While a put is under way two versions stand, side by side since they share their time.
        for _, versions in groupby(listed(), key=lambda head: head.session):
            yield max(versions, key=notes.version)

    def _namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        conditions = op.match_conditions or ()
        tests = list(map(matching.namespace_test, conditions))
        pattern = next((one.path for one in conditions if one.match_type == "prefix"), ())
        prefix = tuple(takewhile(lambda label: label != "*", pattern))
        held = {notes.address(head)[0] for head in self._heads(prefix, MAX_ITEMS)}
        found = {one[: op.max_depth] for one in held if all(test(one) for test in tests)}
        return sorted(found)[op.offset : op.offset + op.limit]

    def _refresh(self, held: list[Memory]) -> None:
        head, now = held[0], datetime.now(UTC)
        if (minutes := head.metadata["ttl"]) is None or head.expires_at is None:
            return
        if head.expires_at < now + (ttl := timedelta(minutes=minutes)):
            with suppress(NotFound):  # Replaced or deleted meanwhile.
                for note in reversed(held):  # The head last, so that it never outlives the rest.
                    self._view.update(note.id, expires_at=now + ttl * _SLACK)

    def _write(self, puts: dict[str, PutOp]) -> None:
        earlier = {name: self._notes_of(name) for name in puts}
        batches: list[list[Note]] = []
        for name, op in puts.items():
            if op.value is None:
                continue
            if op.ttl is not None and not 0 < op.ttl <= _MAX_TTL_MINUTES:
                raise InvalidInput(f"ttl: give minutes, above 0 and up to {_MAX_TTL_MINUTES:,}, or None.")
            laid = notes.lay_out(op, self._fields, earlier[name])
            if not batches or len(batches[-1]) + len(laid) > MAX_ITEMS:
                batches.append([])
            batches[-1] += laid
        for batch in batches:
            self._view.remember_many(batch)
        for name, op in puts.items():
            if op.value is None:
                self._forget(earlier[name])
            # Read again, so that of writers who raced, the last to finish leaves one version.
            elif held := self._notes_of(name):
                latest = max(map(notes.version, held))
                self._forget([note for note in held if notes.version(note) < latest])

    def _forget(self, held: list[Memory]) -> None:
        """The oldest version first, so that none comes back in between."""
        for note in sorted(held, key=lambda note: (notes.version(note), note.metadata["nth"])):
            with suppress(NotFound):
                self._view.forget(note.id)


def _is_ours(note: Memory) -> bool:
    return note.room is None and note.metadata.keys() >= {"version", "nth", "json"}


def _fields(held: list[Memory]) -> dict[str, Any]:
    head = held[0]
    namespace, key = notes.address(head)
    times = {"created_at": head.at, "updated_at": head.created_at}
    return {"namespace": namespace, "key": key, "value": notes.value(held), **times}
