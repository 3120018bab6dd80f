"""How a call travels over HTTP. Its request and its response are derived from the method's signature."""

import inspect
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, is_dataclass
from functools import cached_property
from types import NoneType, UnionType
from typing import Annotated, Any, NotRequired, Union, get_args, get_origin, get_type_hints

import pydantic
from pydantic import Field, TypeAdapter
from pydantic_core import to_json, to_jsonable_python
from typing_extensions import TypedDict, is_typeddict

from tactful.errors import InvalidInput
from tactful.inputs import Name, closed, invalid
from tactful.view import View

PENDING = "Tactful-Pending"
"""The header by which a deletion's empty answer says that old bytes are still in the files."""

PREFER_RESULT = "return=representation"
"""The `Prefer` header by which a client asks for a deletion's result in place of the empty answer."""

_PROGRESS = "progress"
"""A callback, which cannot travel. A remote call accepts one and never calls it."""

_WHERE = {
    "person": Annotated[Name | None, Field(description="Who asks. By default, the token's person.")],
    "room": Annotated[Name | None, Field(description="The room that is listening. By default, none.")],
    "project": Annotated[Name | None, Field(description="The project to work in, or `*` to hear all.")],
}


@dataclass(frozen=True, eq=False)
class Route:
    """One call of a view, a store or a bearer, as an HTTP request."""

    line: str
    owner: type
    name: str
    key: str | None = None
    """The response's field for a result that is not a record. A record's fields are the response's own."""
    status: int = 200
    renamed: Mapping[str, str] = field(default_factory=dict)
    """Other names for parameters, where `person` or `room` would be taken for the view's."""
    slow: bool = False
    """It may take minutes, so it must not hold up the others."""
    personal: bool = False
    """A store's call that an ordinary token may make for its own `person`."""
    upload: bool = False
    """Its `content` is the request's body."""

    @cached_property
    def verb(self) -> str:
        return self.line.split()[0]

    @cached_property
    def path(self) -> str:
        return self.line.split()[1]

    @cached_property
    def in_path(self) -> list[str]:
        return re.findall(r"{(\w+)}", self.path)

    @property
    def has_body(self) -> bool:
        """Whether its arguments travel as JSON, rather than in the query."""
        return self.verb not in ("GET", "DELETE") and not self.upload

    @property
    def function(self) -> Callable[..., Any]:
        function: Callable[..., Any] = getattr(self.owner, self.name)
        return function

    @cached_property
    def signature(self) -> inspect.Signature:
        whole = inspect.signature(self.function, eval_str=True)
        return whole.replace(parameters=list(whole.parameters.values())[1:])

    @cached_property
    def fields(self) -> dict[str, Any]:
        """The request's types. What is not given stays absent, since a null may mean something else."""
        found: dict[str, Any] = {}
        for name, parameter in self.signature.parameters.items():
            kind = parameter.annotation
            if parameter.kind is parameter.VAR_KEYWORD:
                keywords = get_type_hints(get_args(kind)[0], include_extras=True)
                found |= {keyword: NotRequired[one] for keyword, one in keywords.items()}
            elif name != _PROGRESS and not (self.upload and name == "content"):
                required = parameter.default is parameter.empty
                found[self.renamed.get(name, name)] = kind if required else NotRequired[kind]
        if self.owner is not View:
            return found
        assert not found.keys() & _WHERE.keys(), f"{self.line} needs `renamed`"
        return found | {name: NotRequired[kind] for name, kind in _WHERE.items()}

    @cached_property
    def request(self) -> TypeAdapter[dict[str, Any]]:
        return TypeAdapter(closed(self._typed("Request", self.fields)))

    def validate(self, values: Mapping[str, Any]) -> dict[str, Any]:
        try:
            return self.request.validate_python(values)
        except pydantic.ValidationError as error:
            raise invalid(error) from None

    def shape(self, name: str) -> type:
        """How a field is spelled in a query: a `list` by repeating it, a `dict` as JSON, others plainly."""
        kind = _bare(self.fields.get(name, str))
        return list if kind is list else dict if kind is dict or is_typeddict(kind) else str

    def to_query(self, values: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
        for name, value in to_jsonable_python(values).items():
            # An empty list matches nothing, so it must not be lost on the way.
            items = (value or [""]) if isinstance(value, list) else [] if value is None else [value]
            yield from ((name, one if isinstance(one, str) else to_json(one).decode()) for one in items)

    def from_query(self, pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, value in pairs:
            shape = self.shape(name)
            if shape is list:
                found.setdefault(name, []).append(value)
            elif name in found:
                raise InvalidInput(f"{name[:200]}: is given twice.")
            else:
                found[name] = parse_json(value, name) if shape is dict else value
        return {name: [] if value == [""] else value for name, value in found.items()}

    @cached_property
    def result(self) -> Any:
        """The type of the call's result. A stream gives pieces of text, and then its result."""
        returned = self.signature.return_annotation
        return get_args(get_args(returned)[0])[-1] if self.streams else returned

    @cached_property
    def streams(self) -> bool:
        return get_origin(self.signature.return_annotation) is Iterator

    @cached_property
    def _attributes(self) -> dict[str, Any]:
        """What the result carries by name: a record's fields, or such as the `partial` of `Hits`."""
        if self.key is None:
            return get_type_hints(self.result) if is_dataclass(self.result) else {}
        if not _is_own_list(self.result):
            return {}
        return {
            name: kind for name, kind in get_type_hints(self.result.__init__).items() if name not in _INIT
        }

    @cached_property
    def response(self) -> TypeAdapter[dict[str, Any]]:
        fields = {"person": str} if self.owner is View else {}
        if self.key is not None:
            fields[self.key] = self.result.__orig_bases__[0] if _is_own_list(self.result) else self.result
        return TypeAdapter(self._typed("Response", fields | self._attributes))

    def pack(self, result: Any, person: str | None) -> bytes:
        body = {} if person is None else {"person": person}
        if self.key is not None:
            body[self.key] = result
        return self.response.dump_json(body | {name: getattr(result, name) for name in self._attributes})

    def unpack(self, content: bytes | str) -> Any:
        body = self.response.validate_json(content)
        attributes = {name: body[name] for name in self._attributes}
        if self.key is None:
            return self.result(**attributes)
        return self.result(body[self.key], **attributes) if _is_own_list(self.result) else body[self.key]

    @cached_property
    def title(self) -> str:
        """Unique among the routes."""
        return f"{self.owner.__name__.lower()}_{self.name}"

    def _typed(self, suffix: str, fields: dict[str, Any]) -> Any:
        return TypedDict(self.title.title().replace("_", "") + suffix, fields)  # type: ignore[operator]


_INIT = ("items", "return")


def _is_own_list(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, list)


def _bare(kind: Any) -> Any:
    """A type without its constraints, its parameters and its `| None`."""
    origin = get_origin(kind)
    if origin in (Annotated, NotRequired, Union, UnionType):
        return _bare(next(one for one in get_args(kind) if one is not NoneType))
    return origin or kind


def _no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("an object has the same name twice")
    return found


_DECODER = json.JSONDecoder(object_pairs_hook=_no_repeats)


def parse_json(text: str, what: str) -> dict[str, Any]:
    """A JSON object. The standard parser takes lone surrogates, which the calls then replace."""
    try:
        found = _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        why = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise InvalidInput(f"{what}: is not JSON ({why}).", code="invalid_json") from None
    if not isinstance(found, dict):
        raise InvalidInput(f"{what}: must be a JSON object.", code="invalid_json")
    return found
