"""The lines of an export: a header, then homes, memories and other rows, then an end."""

from datetime import datetime
from functools import cache
from typing import Annotated, Any, Literal

import pydantic
from pydantic import AfterValidator, AwareDatetime, BaseModel, BeforeValidator, ConfigDict, Field, with_config
from pydantic import PlainSerializer as Shown

from tactful import units
from tactful.inputs import Fraction, Name, Title
from tactful.records import Kind, Level, RoomAccess, Sensitivity
from tactful.storage import tables
from tactful.storage.rows import Details

FORMAT = 2

FROM_LABEL = (
    "kind",
    "owner",
    "agent",
    "answered",
    "was_open",
    "is_global",
    "harmless",
    "imported",
    "project",
)
FROM_ROW = ("uses", "importance", "archived", "version", "stamp", "changed", "revised", "answers")
FROM_HOME = ("name", "access", "members_known", "partial", "public", "clock", "version", "latest")
TIMES = ("at", "written", "updated", "expires", "used")


def _parse_id(id: object) -> int:
    if not isinstance(id, str) or (number := units.parse_id(id)) < 0:
        raise ValueError("is not an id")
    return number


def _shown_in_any_zone(moment: datetime) -> datetime:
    if not 1 < moment.year < 9999:
        raise ValueError("is out of range")
    return moment


Id = Annotated[int, BeforeValidator(_parse_id)]
Time = Annotated[AwareDatetime, AfterValidator(_shown_in_any_zone)]
Tick = Annotated[int, Field(ge=0, lt=2**53)]
"""A reading of a home's clock."""
Version = Annotated[int, Field(ge=1, lt=2**31 - 1)]
# Tools such as jq round larger numbers, so those are written as strings.
Whole = Annotated[int, Field(ge=-(2**63), lt=2**63), Shown(lambda n: n if abs(n) < 2**53 else str(n))]
Plain = Annotated[str, Field(pattern=r"^[^\x00]*$")]


class Line(BaseModel):
    model_config = ConfigDict(extra="forbid", ser_json_bytes="base64", val_json_bytes="base64")


class Header(Line):
    type: Literal["tactful"]
    format: int
    space: Name
    exported_at: Time
    accounts: Annotated[list[Name], Field(min_length=1)] | None = None
    """In one person's export, their accounts."""
    hash_key: Annotated[bytes, Field(min_length=32, max_length=32)] | None = None
    """In a space's export, the key of the hashes by which it knows requests and imports again."""
    embedder: Plain | None = None
    embedder_source: Plain | None = None
    dimension: Version | None = None


class Membership(Line):
    listed: list[tuple[Tick, Tick | None]]
    """When they were on the member list; without an end, they still are."""
    spoke: Tick
    left: bool


class Placed(Line):
    room: Name | None = None
    home: Name | None = None
    """Whose own home it is, if it is not a room."""

    @pydantic.model_validator(mode="after")
    def _in_one_place(self) -> "Placed":
        if (self.room is None) == (self.home is None):
            raise ValueError("needs either a room or a home")
        return self


class Home(Placed):
    type: Literal["home"]
    access: RoomAccess
    members_known: bool
    partial: bool = False
    name: Title | None = None
    public: bool
    clock: Tick
    version: Tick
    latest: Tick = 0
    people: dict[Name, Membership]


class Link(Line):
    target: Id
    type: str
    strength: Annotated[float, Field(allow_inf_nan=False)]
    touched: Time


class Revision(Line):
    version: Version
    text: str
    title: str | None = None
    tags: list[str]
    metadata: dict[str, Any]
    by: Name | None = None
    at: Time
    secret: bool


@with_config(ConfigDict(extra="allow"))
class _Details(Details, total=False):
    pass


class Memory(Placed):
    type: Literal["memory"]
    id: Id
    text: Annotated[str, Field(min_length=1)]
    kind: Kind
    owner: Name | None = None
    sensitivity: Sensitivity
    grants: dict[Name, Level]
    is_global: bool
    was_open: bool
    harmless: bool = False
    imported: bool = False
    project: Name | None = None
    agent: Name | None = None
    answered: Name | None = None
    at: Time
    written: Time
    updated: Time | None = None
    expires: Time | None = None
    used: Time | None = None
    uses: Tick
    importance: Fraction
    archived: bool
    version: Version
    stamp: Tick
    changed: Tick
    revised: Tick
    answers: Tick | None = None
    is_note: bool
    details: _Details
    sources: list[Id]
    links: list[Link]
    history: list[Revision]
    vector: bytes | None = None


class Row(Line):
    type: Literal["row"]
    table: str
    values: dict[str, Any]


class End(Line):
    type: Literal["end"]
    lines: int
    """How many came before it."""


AnyLine = Header | Home | Memory | Row | End


@cache
def parser() -> pydantic.TypeAdapter[AnyLine]:
    return pydantic.TypeAdapter(Annotated[AnyLine, Field(discriminator="type")])


@cache
def row_model(table: str) -> type[BaseModel]:
    """A table's columns, as `Row.values` spells them."""
    hexadecimal = Annotated[
        bytes, BeforeValidator(lambda v: bytes.fromhex(v) if isinstance(v, str) else v), Shown(bytes.hex)
    ]
    types: dict[type, Any] = {int: Whole, float: float, str: Plain, bytes: hexadecimal}
    sealed = tables.SEALED[table].names if table in tables.SEALED else ()
    fields: dict[str, Any] = {}
    for name, column in tables.columns()[table].items():
        spelling = str if name in sealed else types[column.type]
        fields[name] = (spelling | None, None) if column.nullable else (spelling, ...)
    del fields["space"]
    return pydantic.create_model(table, __config__=ConfigDict(extra="forbid"), **fields)
