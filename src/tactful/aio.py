"""The same calls for asyncio. Each runs its synchronous twin in a thread.

A cancelled call still runs to its end, so give writes that you may repeat a `request_id`.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Generator, Iterator
from functools import wraps
from itertools import islice
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from tactful import store
from tactful.access.model import UNLIMITED, Limits
from tactful.store import Location, Store
from tactful.view import View

P = ParamSpec("P")
R = TypeVar("R")


def _awaitable(
    method: Callable[Concatenate[Any, P], R],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, R]]:
    @wraps(method)
    async def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> R:
        twin: Callable[P, R] = getattr(self.sync, method.__name__)
        return await asyncio.to_thread(twin, *args, **kwargs)

    return call


def _streaming(
    method: Callable[Concatenate[Any, P], Iterator[R]],
) -> Callable[Concatenate[Any, P], AsyncIterator[R]]:
    @wraps(method)
    async def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> AsyncIterator[R]:
        pieces = iter(await _awaitable(method)(self, *args, **kwargs))
        while taken := await asyncio.to_thread(list, islice(pieces, 1)):
            yield taken[0]

    return call


class AsyncView:
    """A local or remote view whose calls are awaited."""

    def __init__(self, view: View) -> None:
        self.sync = view
        self.person, self.room, self.project = view.person, view.room, view.project

    accounts = _awaitable(View.accounts)
    activity = _awaitable(View.activity)
    ask = _awaitable(View.ask)
    ask_stream = _streaming(View.ask_stream)
    audience = _awaitable(View.audience)
    briefing = _awaitable(View.briefing)
    cleanup = _awaitable(View.cleanup)
    confirm_link = _awaitable(View.confirm_link)
    context = _awaitable(View.context)
    conversation = _awaitable(View.conversation)
    explain_context = _awaitable(View.explain_context)
    conversations = _awaitable(View.conversations)
    facets = _awaitable(View.facets)
    forget = _awaitable(View.forget)
    forget_many = _awaitable(View.forget_many)
    get = _awaitable(View.get)
    get_many = _awaitable(View.get_many)
    graph = _awaitable(View.graph)
    grouped = _awaitable(View.grouped)
    history = _awaitable(View.history)
    learn = _awaitable(View.learn)
    lift = _awaitable(View.lift)
    link = _awaitable(View.link)
    link_code = _awaitable(View.link_code)
    links = _awaitable(View.links)
    list = _awaitable(View.list)
    observe = _awaitable(View.observe)
    patterns = _awaitable(View.patterns)
    permissions = _awaitable(View.permissions)
    profile = _awaitable(View.profile)
    profile_versions = _awaitable(View.profile_versions)
    projects = _awaitable(View.projects)
    recall = _awaitable(View.recall)
    receipt = _awaitable(View.receipt)
    recent = _awaitable(View.recent)
    relations = _awaitable(View.relations)
    relink = _awaitable(View.relink)
    remember = _awaitable(View.remember)
    remember_many = _awaitable(View.remember_many)
    revoke = _awaitable(View.revoke)
    search = _awaitable(View.search)
    share = _awaitable(View.share)
    stats = _awaitable(View.stats)
    summary = _awaitable(View.summary)
    unlearn = _awaitable(View.unlearn)
    unlink = _awaitable(View.unlink)
    unlink_account = _awaitable(View.unlink_account)
    update = _awaitable(View.update)


class AsyncStore:
    """A local or remote store whose calls are awaited."""

    def __init__(self, store: Store) -> None:
        self.sync = store

    def view(
        self, person: str, room: str | None = None, *, project: str | None = None, limits: Limits = UNLIMITED
    ) -> AsyncView:
        narrowed = {} if limits is UNLIMITED else {"limits": limits}
        return AsyncView(self.sync.view(person, room, project=project, **narrowed))

    account_suggestions = _awaitable(Store.account_suggestions)
    accounts = _awaitable(Store.accounts)
    audit = _awaitable(Store.audit)
    authenticate = _awaitable(Store.authenticate)
    backup = _awaitable(Store.backup)
    check = _awaitable(Store.check)
    claim_speaker = _awaitable(Store.claim_speaker)
    cleanup = _awaitable(Store.cleanup)
    close = _awaitable(Store.close)
    connect_source = _awaitable(Store.connect_source)
    create_token = _awaitable(Store.create_token)
    delete_messages = _awaitable(Store.delete_messages)
    disconnect_source = _awaitable(Store.disconnect_source)
    discover_sources = _awaitable(Store.discover_sources)
    dream = _awaitable(Store.dream)
    edit_message = _awaitable(Store.edit_message)
    erase = _awaitable(Store.erase)
    export = _awaitable(Store.export)
    health = _awaitable(Store.health)
    import_history = _awaitable(Store.import_history)
    import_speakers = _awaitable(Store.import_speakers)
    import_upload = _awaitable(Store.import_upload)
    imports = _awaitable(Store.imports)
    jobs = _awaitable(Store.jobs)
    join = _awaitable(Store.join)
    keep_sources_in_step = _awaitable(Store.keep_sources_in_step)
    leave = _awaitable(Store.leave)
    link_accounts = _awaitable(Store.link_accounts)
    metrics = _awaitable(Store.metrics)
    people = _awaitable(Store.people)
    restore = _awaitable(Store.restore)
    revoke_token = _awaitable(Store.revoke_token)
    room = _awaitable(Store.room)
    rooms = _awaitable(Store.rooms)
    set_room = _awaitable(Store.set_room)
    sources = _awaitable(Store.sources)
    sync_sources = _awaitable(Store.sync_sources)
    token = _awaitable(Store.token)
    tokens = _awaitable(Store.tokens)
    undo_import = _awaitable(Store.undo_import)
    unlink_account = _awaitable(Store.unlink_account)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class _Opening:
    def __init__(self, location: Location | None, settings: dict[str, Any]) -> None:
        self._location, self._settings = location, settings

    async def __aenter__(self) -> AsyncStore:
        self._store = AsyncStore(await asyncio.to_thread(store.open, self._location, **self._settings))
        return self._store

    async def __aexit__(self, *_: object) -> None:
        await self._store.close()

    def __await__(self) -> Generator[Any, None, AsyncStore]:
        return self.__aenter__().__await__()


def open(location: Location | None = None, **settings: Any) -> _Opening:
    """`tactful.open`, for `await` or `async with`."""
    return _Opening(location, settings)
