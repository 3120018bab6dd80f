"""Conversations, by title and room, and as transcripts."""

from starlette.responses import Response

from tactful.http.console.visit import ROWS_A_PAGE, Pages, Visit

pages = Pages()

_TURNS_A_PAGE, _TURNS_BEFORE = 100, 20


@pages.get("/conversations")
def conversations(visit: Visit) -> Response:
    room = visit.asked("room")
    found = visit.view.conversations(
        visit.asked("q"), limit=ROWS_A_PAGE, offset=visit.number("offset"), rooms=[room] if room else None
    )
    return visit.render("conversations.html", found=found)


@pages.get("/conversations/{id}")
def transcript(visit: Visit) -> Response:
    """The page that starts at a turn, ends at it, or by default has it near the top."""
    before = {"start": 0, "end": _TURNS_A_PAGE - 1}.get(visit.asked("at"), _TURNS_BEFORE)
    after = _TURNS_A_PAGE - 1 - before
    # One more on each side tells whether there is another page.
    turns = visit.view.conversation(visit.id, before=before + 1, after=after + 1)
    nth = next((n for n, turn in enumerate(turns) if turn.id == visit.id), min(before + 1, len(turns) - 1))
    earlier = turns.pop(0) if nth > before else None
    later = turns.pop() if len(turns) - 1 - (nth - bool(earlier)) > after else None
    return visit.render("transcript.html", turns=turns, earlier=earlier, later=later)
