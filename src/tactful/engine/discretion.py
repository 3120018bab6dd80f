"""What a turn does to the sensitivity of the turns around it.

"Don't tell anyone" covers its speaker's run of turns. "What's the door code?" makes a secret of the answer.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from tactful.access.model import PRIVATE, SECRET
from tactful.engine.change import Change
from tactful.storage import tails, threads
from tactful.storage.rows import Row
from tactful.storage.spaces import Tx
from tactful.text.credentials import calls_for_credential, is_bare_value
from tactful.text.cues import changes_the_subject

_MINUTE = 60_000_000
_PAUSE = 30 * _MINUTE
"""A longer silence ends a run."""
_AFTERTHOUGHT = 6 * 60 * _MINUTE
"""A request may come this long after the run that it is about."""
_INTERJECTIONS = 5
"""More turns than this by other people, in a row, end a run. The assistant's do not count."""
_ANSWERED_WITHIN = 3


def cover_runs(change: Change, requests: Iterable[Row], ongoing: Iterable[Row] = ()) -> None:
    """Make private the runs around stored requests for discretion, and after turns of runs that go on."""
    tx = change.tx
    covered: dict[int, Row] = {}
    ends = []
    for turn, is_request in (*((one, True) for one in requests), *((one, False) for one in ongoing)):
        if turn.id in covered:
            continue
        place = (tx, turn.label.home, turn.details.get("session"), turn.stamp)
        earlier = _run(turn, threads.before(*place), _AFTERTHOUGHT) if is_request else ()
        later = list(_run(turn, threads.after(*place), _PAUSE))
        covered.update((row.id, row) for row in chain(earlier, later))
        ends += later[-1:]
    change.raise_to(covered.values(), PRIVATE)
    for row in ends:
        tails.keep_hushed(tx, row)


def _run(turn: Row, onwards: Iterable[Row], first_pause: int) -> Iterator[Row]:
    """The turns by the same speaker that go with this one, in one direction."""
    pause, interjections = first_pause, 0
    for row in onwards:
        if row.by_assistant:
            continue
        if row.label.owner != turn.label.owner:
            interjections += 1
            if interjections > _INTERJECTIONS:
                return
            continue
        if abs(row.at - turn.at) > pause or changes_the_subject(
            (row if row.stamp > turn.stamp else turn).text
        ):
            return
        yield row
        turn, pause, interjections = row, _PAUSE, 0


def gives_a_credential(tx: Tx, home: int, turn: Row, unstored: Iterable[Row] = ()) -> bool:
    """Whether a turn is only a value, which one of the last few of its session asked for.

    `unstored` has the turns that its own write puts before it, the latest first.
    """
    if not is_bare_value(turn.text):
        return False
    session = turn.details.get("session")
    stored = (
        threads.before(tx, home, session, turn.stamp) if turn.stamp else threads.before(tx, home, session)
    )
    earlier = chain((row for row in unstored if row.details.get("session") == session), stored)
    return any(calls_for_credential(row.text) for row in islice(earlier, _ANSWERED_WITHIN))


def hide_answers(change: Change, question: Row) -> None:
    """For a stored turn that was edited, perhaps into a question for a credential."""
    if calls_for_credential(question.text):
        later = threads.after(change.tx, question.label.home, question.details.get("session"), question.stamp)
        change.raise_to([row for row in islice(later, _ANSWERED_WITHIN) if is_bare_value(row.text)], SECRET)
