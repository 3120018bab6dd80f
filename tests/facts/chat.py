"""Scripts of chat, for tables of cases: " >> " parts turns, " || " sessions, and "bot: " marks a reply."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

START = datetime.now(UTC) - timedelta(hours=20)


def rows(table):
    return [line.replace("\\n", "\n") for line in table.strip().splitlines()]


def cases(section):
    text = Path(__file__).with_name("cases.txt").read_text(encoding="utf-8")
    return rows(text.partition(f"[{section}]\n")[2].partition("\n\n")[0])


def play(view, script, start=START, apart=timedelta(hours=1)):
    for nth, session in enumerate(script.split(" || ")):
        messages = [
            {
                "role": "assistant" if text.startswith("bot: ") else "user",
                "content": text.removeprefix("bot: "),
                "at": start + nth * apart + timedelta(seconds=20 * n),
            }
            for n, text in enumerate(session.split(" >> "))
        ]
        view.observe(messages, session=str(nth))


def entries(view, **options):
    profile = view.profile(**options)
    return [*profile.facts, *profile.preferences, *profile.upcoming]


def known(view, **options):
    return sorted(one.text for one in entries(view, **options))
