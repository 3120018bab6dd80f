"""The console's languages. Pages are written in English, and `locale/` has the rest."""

import re
import tomllib
from datetime import date, datetime
from functools import cache
from pathlib import Path
from typing import Any

from markupsafe import Markup

from tactful.errors import Error, InvalidInput
from tactful.inputs import clean

TAGS = ("en", "zh")

_LOCALE = Path(__file__).with_name("locale")
_PREFERENCE = re.compile(r"\s*([a-z]+)[\w-]*\s*(?:;\s*q=([01](?:\.\d+)?))?\s*", re.IGNORECASE)
_FOR_THE_SHELL = re.compile(r"(?<!\S)--[a-z]|`--|`tactful ")


def preferred(accept_language: str) -> str:
    """The browser's first choice among `TAGS`."""
    asked = filter(None, map(_PREFERENCE.fullmatch, accept_language.split(",")))
    weighed = [(float(one[2] or 1), one[1].lower()) for one in asked]
    known = [(weight, tag) for weight, tag in weighed if weight and tag in TAGS]
    return max(known, key=lambda one: one[0])[1] if known else TAGS[0]


def plain(message: str) -> str:
    """A message of the library, without its advice for the command line."""
    sentences = re.split(r"(?<=\.) +", clean(message))
    kept = " ".join(one for one in sentences if not _FOR_THE_SHELL.search(one))
    kept = re.sub(r"^([a-z_]+): (?=is |must |has )", r"\1 ", kept)
    return kept[:1].upper() + kept[1:] if " " in kept[:20] and "." not in kept.split()[0] else kept


class Refusal(InvalidInput):
    """What a page itself finds wrong with a form, already in the reader's language."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


@cache
def _read(name: str) -> dict[str, Any]:
    return tomllib.loads((_LOCALE / f"{name}.toml").read_text(encoding="utf-8"))


class Language:
    def __init__(self, tag: str) -> None:
        self.tag = tag
        self._texts: dict[str, str] = {} if tag == TAGS[0] else _read(tag)

    def _form(self, text: str, values: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        forms = self._texts.get(text, text).split("|")
        shown = {name: f"{value:,}" if type(value) is int else value for name, value in values.items()}
        return forms[0 if values.get("n") == 1 else -1], shown

    def say(self, text: str, /, **values: Any) -> str:
        """`text` has {names} for the values, and may be "singular|plural" for the count `n`."""
        form, shown = self._form(text, values)
        return form.format_map(shown)

    def html(self, text: str, /, **values: Any) -> Markup:
        """`say`, for a template. The values are escaped."""
        form, shown = self._form(text, values)
        return Markup(form).format(**shown)

    def word(self, value: str, table: str) -> str:
        """What people call one of the library's own values, such as a kind. A key may have one {} in it."""
        words: dict[str, list[str]] = _read("words")[table]
        if value in words:
            return words[value][TAGS.index(self.tag)]
        for key, forms in words.items():
            before, is_pattern, after = key.partition("{}")
            if is_pattern and value.startswith(before) and value.endswith(after):
                return forms[TAGS.index(self.tag)].format(value.removeprefix(before).removesuffix(after))
        return value

    def error(self, error: Error) -> str:
        if isinstance(error, Refusal):
            return str(error)
        if error.code in _read("words")["error"]:
            return self.word(error.code, "error")
        return self.say("That did not work. {why}", why=plain(str(error)))

    def day(self, day: date) -> str:
        return self.say(
            "{day} {month_name} {year}",
            day=day.day,
            month=day.month,
            month_name=f"{day:%b}",
            year=str(day.year),
        )

    def moment(self, local: datetime, clock: str) -> str:
        return f"{self.day(local)} {local.strftime(clock)}".rstrip()
