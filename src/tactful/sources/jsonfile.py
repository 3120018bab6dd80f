"""JSON and JSON Lines behind one interface, so that each format may come in either."""

import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from io import StringIO
from itertools import accumulate, islice
from typing import IO, Any

import ijson

from tactful.sources.records import Reason, Record, Skip
from tactful.sources.source import MAX_LINE_CHARS, Source
from tactful.sources.values import Json

_MAX_DEPTH = 200
_PROBE_CHARS = 4 * 2**20
_PROBE_LINES = 20
_PROBE_EVENTS = 20_000
_TELLING_VALUES = ("type", "role")

_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r"))
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_ZEROS = bytes.maketrans(b"123456789", b"000000000")
# Under half of Python's limit of 4,300 digits, so that it is seen even when split between two reads.
_LONG_NUMBER = b"0" * 2000
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_SURROGATES = re.compile(
    rb"\\u(?:([dD][89abAB]..\\u[dD][c-fC-F]..)|[dD][89a-fA-F][0-9a-fA-F]{2})",
)
_OPEN_ESCAPE = re.compile(r"\\[^\\]{0,11}\Z")

# Recognising a file reads far ahead, and damage there must not cost the records before it.
_ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError)
_SYNTAX_ERRORS = (ijson.JSONError, ArithmeticError, UnicodeDecodeError)


class JsonFile:
    """Paths are ijson's prefixes: keys joined by dots, with `item` for the elements of an array."""

    def __init__(self, source: Source) -> None:
        self.source = source

    @cached_property
    def shape(self) -> frozenset[str]:
        """The paths near the start of the file, and `path=value` for types and roles."""
        paths = set()
        for path, event, value in islice(self._first_events(), _PROBE_EVENTS):
            paths.add(path)
            if event == "string" and path.endswith(_TELLING_VALUES):
                paths.add(f"{path}={value}")
        return frozenset(paths)

    def find(self, *keys: str, under: Iterable[str] = ("", "item")) -> str | None:
        """The first of the paths `under` whose objects have all these keys."""
        return next((path for path in under if all(join(path, key) in self.shape for key in keys)), None)

    def read(self, path: str | None, convert: Callable[[Json, str], Iterable[Record]]) -> Iterator[Record]:
        """The records that `convert` makes of each object at `path` and its place."""
        for place, value in self.objects(path):
            if isinstance(value, Skip):
                yield value
            else:
                yield from convert(value, place)

    def objects(self, path: str | None) -> Iterator[tuple[str, Json | Skip]]:
        if path is None:
            path = "item" if self.source.head.lstrip().startswith("[") else ""
        for place, value in self.values(path):
            usable = isinstance(value, dict | Skip)
            yield place, value if usable else Skip(Reason.BROKEN, place, "not a JSON object")

    def values(self, path: str) -> Iterator[tuple[str, Any]]:
        """Each value at `path` with its place, or a Skip in place of what cannot be parsed."""
        return self._from_lines(path) if self.is_lines else self._from_document(path)

    def events(self) -> Iterator[tuple[str, str, Any]]:
        """ijson's events, up to the first syntax error or damage; `values` reports that."""
        with self.source.text() as stream, suppress(*_ZIP_DAMAGE):
            yield from _events(stream)

    @cached_property
    def _first_lines(self) -> list[str]:
        lines: list[str] = []
        with self.source.text() as stream, suppress(*_ZIP_DAMAGE):
            allowance = _PROBE_CHARS
            while len(lines) < _PROBE_LINES and (line := stream.readline(allowance)):
                allowance -= len(line)
                if line.strip():
                    lines.append(line)
        return lines

    @cached_property
    def is_lines(self) -> bool:
        lines = self._first_lines
        at_margin = (line for line in lines if line == lines[0] or line.startswith(("{", "[")))
        whole = len(list(islice((line for line in at_margin if isinstance(parse(line), dict | list)), 2)))
        # The last element of an array spread over lines is whole JSON too.
        opens_document = whole and lines[0].rstrip().endswith(("[", "{", ","))
        return whole > bool(opens_document) and lines[0].strip() not in ("[", "{")

    def _first_events(self) -> Iterator[tuple[str, str, Any]]:
        if not self.is_lines:
            yield from self.events()
            return
        for line in self._first_lines:
            yield from _events(StringIO(line))

    def _from_lines(self, path: str) -> Iterator[tuple[str, Any]]:
        for place, line in self.source.lines():
            if not line.strip(" \t\0"):
                continue
            value = parse(line.strip("\0"))
            if value is None:
                long = f"over the limit of {MAX_LINE_CHARS:,} characters" * (len(line) >= MAX_LINE_CHARS)
                yield place, Skip(Reason.BROKEN, place, long or "not valid JSON, or cut short")
            elif not path:
                yield place, value
            elif (found := _descend(value, path)) is None:
                yield place, Skip(Reason.BROKEN, place, "not shaped like the other lines")
            else:
                yield from ((f"{place}, record {number}", item) for number, item in enumerate(found, 1))

    def _from_document(self, path: str) -> Iterator[tuple[str, Any]]:
        number = 0
        with self.source.text() as stream:
            try:
                for number, value in enumerate(ijson.items(_Feed(stream), path, multiple_values=True), 1):
                    yield f"record {number}", value
            except _SYNTAX_ERRORS as error:
                place, cause = f"record {number + 1}", str(error).partition("\n")[0]
                yield place, Skip(Reason.BROKEN, place, f"not valid JSON from here to the end ({cause})")


def join(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key


def parse(text: str) -> Any:
    """The value of a small JSON text, or None if it has none."""
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError):
        return None


_DECODER = json.JSONDecoder(strict=False)


def _descend(value: Any, path: str) -> list[Any] | None:
    found = [value]
    for step in path.split("."):
        if step == "item" and all(isinstance(parent, list) for parent in found):
            found = [child for parent in found for child in parent]
        elif all(isinstance(parent, dict) and step in parent for parent in found):
            found = [parent[step] for parent in found]
        else:
            return None
    return found


def _events(stream: IO[str]) -> Iterator[tuple[str, str, Any]]:
    with suppress(*_SYNTAX_ERRORS):
        yield from ijson.parse(_Feed(stream), multiple_values=True)


class _Feed:
    """Keeps from ijson what it cannot take.

    It stops at a raw control character or a lone low surrogate, garbles the text after a lone high one,
    needs memory that grows with the square of the depth, and ends the process on a very long number.
    """

    def __init__(self, stream: IO[str]) -> None:
        self._stream = stream
        self._depth = 0
        self._in_string = False

    def read(self, size: int) -> bytes:
        text = self._stream.read(size)
        # Never end in an escape, or between the halves of a pair.
        tail = text[-12:]
        extra = []
        while _OPEN_ESCAPE.search(tail) and (more := self._stream.read(12)):
            extra.append(tail := more)
        data = (text + "".join(extra)).encode().translate(None, _CONTROLS) or b" " * bool(text)
        # With escaped backslashes spelled another way, every backslash starts an escape.
        data = data.replace(b"\\\\", b"\\u005c")
        self._check_structure(data)
        return _SURROGATES.sub(lambda match: match[0] if match[1] else b"\\ufffd", data)

    def _check_structure(self, data: bytes) -> None:
        pieces = data.replace(b'\\"', b"").split(b'"')
        outside_strings = b"".join(pieces[self._in_string :: 2])
        self._in_string ^= len(pieces) % 2 == 0
        if _LONG_NUMBER in outside_strings.translate(_ZEROS):
            raise ijson.JSONError("a number with thousands of digits")
        steps = memoryview(outside_strings.translate(_STEPS, _NOT_BRACKETS)).cast("b")
        depths = list(accumulate(steps, initial=self._depth))
        if max(depths) > _MAX_DEPTH:
            raise ijson.JSONError(f"nested more than {_MAX_DEPTH} deep")
        self._depth = depths[-1]
