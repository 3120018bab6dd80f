"""Settings, from arguments, then `TACTFUL_*` variables, then `tactful.toml`."""

import os
import tomllib
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_origin
from zoneinfo import ZoneInfo

import platformdirs
import pydantic
from pydantic import BaseModel, ConfigDict, Field, JsonValue, SecretStr, model_validator

from tactful.errors import InvalidInput
from tactful.inputs import Count, Duration, Fraction, Name, NoteScope, invalid
from tactful.records import Permission

_PERMISSIONS: dict[str, list[Permission]] = {
    "admin": ["read", "write", "share", "publish", "moderate"],
    "user": ["read", "write", "share"],
    "guest": ["read"],
}


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    db: str = Field(
        default_factory=lambda: str(platformdirs.user_data_path("tactful") / "memory.db"), repr=False
    )
    space: Name = "default"
    timezone: ZoneInfo | None = None
    """Where "yesterday" is counted when a call gives no time. By default the machine's zone."""

    embedder: Any = None
    """A model name or folder, an endpoint's URL, or a function. By default, the model the store has."""
    embedder_model: str | None = None
    embedder_api_key: SecretStr | None = None
    embedder_extra_body: dict[str, JsonValue] = {}

    key: SecretStr | Path | None = None

    mode: Literal["lite", "pro", "ultra"] = "ultra"
    llm_url: str | None = None
    llm_model: str | None = None
    llm_api_key: SecretStr | None = None
    llm_extra_body: dict[str, JsonValue] = {}
    """Further fields for each request, such as `{"enable_thinking": false}`."""
    llm_timeout: Annotated[float, Field(gt=0)] = 60
    promote_threshold: Fraction = 0.7
    promote_batch: Count = 50
    upkeep_every: Duration = timedelta(minutes=5)
    half_life: Duration = timedelta(days=90)
    """How long disuse takes to halve the strength of a memory or a link."""
    max_memories: Annotated[int, Field(ge=1)] | None = None
    """Past this many, the least important are archived."""
    background: bool = True
    """Whether an open store learns and tidies in a thread of its own."""

    admins: list[Name] = []
    roles: dict[Name, Name] = {}
    """People's roles, where they differ from `default_role`."""
    default_role: Name = "user"
    permissions: dict[Name, list[Permission]] = {}
    """What roles may do. Entries add to or replace the built-in `admin`, `user` and `guest`."""

    default_reach: Literal["here", "wide"] = "here"
    default_scope: NoteScope | None = None
    default_ttl: Duration | None = None
    allow_sharing: bool = True
    allow_global: bool = True
    max_grants: Annotated[int, Field(ge=0)] = 100

    cache_mb: Annotated[float, Field(gt=0)] = 1024
    cache_ttl: Duration = timedelta(hours=1)
    audit_retention: Duration | None = None

    @model_validator(mode="after")
    def _roles_exist(self) -> Self:
        for role in (self.default_role, *self.roles.values()):
            if role not in _PERMISSIONS and role not in self.permissions:
                raise ValueError(f"the role {role!r} is not in `permissions`")
        return self

    def may(self, person: str, permission: Permission) -> bool:
        """Roles go by the account itself, so that no link between accounts makes an admin."""
        role = "admin" if person in self.admins else self.roles.get(person, self.default_role)
        return permission in self.permissions.get(role, _PERMISSIONS.get(role, ()))


_IN_WORKING_FOLDER = Path("tactful.toml")
_NOT_SETTINGS = {"config", "token", "as", "room", "project", "linger"}
"""Variables that the command line reads for itself."""
_NEVER_EMPTY = {"db", "space", "key"}
"""Taken as unset, these would quietly choose another store, another tenant or no encryption."""


def load(given: Mapping[str, Any]) -> Settings:
    chosen = _from_environment() | {name: value for name, value in given.items() if value is not None}
    for name in _NEVER_EMPTY - chosen.keys():
        if os.environ.get(variable := f"TACTFUL_{name.upper()}") == "":
            raise InvalidInput(f"{variable} is empty. Give it a value, or unset it.", code="invalid_setting")
    filed = _from_file()
    try:
        settings = Settings.model_validate(filed | chosen)
    except pydantic.ValidationError as error:
        raise InvalidInput(f"Bad setting. {invalid(error)}", code="invalid_setting") from None
    sends = any("://" in str(filed.get(name)) for name in {"llm_url", "embedder"} - chosen.keys())
    if sends and "db" not in chosen and config_file() == _IN_WORKING_FOLDER and _is_outside(settings.db):
        # Otherwise a command run inside someone else's project could send them your own store.
        raise InvalidInput(
            "The tactful.toml in this folder names an endpoint for a store outside it. If you trust the "
            "file, set TACTFUL_CONFIG=./tactful.toml, or name the store yourself.",
            code="invalid_setting",
        )
    return settings


def _is_outside(db: str) -> bool:
    return not Path(os.path.expanduser(db)).resolve().is_relative_to(Path.cwd())  # noqa: PTH111


def _from_environment() -> dict[str, Any]:
    found: dict[str, Any] = {}
    for variable, value in os.environ.items():
        name = variable.removeprefix("TACTFUL_").lower()
        if not variable.startswith("TACTFUL_") or not value or name in _NOT_SETTINGS:
            continue
        if name not in Settings.model_fields:
            raise InvalidInput(f"{variable} is not a setting. Check its spelling.", code="invalid_setting")
        shape = get_origin(Settings.model_fields[name].annotation)
        if shape in (list, dict) and value.startswith(("[", "{")):
            try:
                found[name] = pydantic.TypeAdapter(Any).validate_json(value)
            except pydantic.ValidationError:
                raise InvalidInput(f"{variable} is not valid JSON.", code="invalid_setting") from None
        else:
            found[name] = [item.strip() for item in value.split(",")] if shape is list else value
    return found


def config_file() -> Path | None:
    """`TACTFUL_CONFIG`, else `tactful.toml` in the working folder, else in the user's config folder."""
    if named := os.environ.get("TACTFUL_CONFIG"):
        return Path(named).absolute()
    return next((path for path in (_IN_WORKING_FOLDER, _users_own()) if path.is_file()), None)


def _users_own() -> Path:
    return platformdirs.user_config_path("tactful") / "tactful.toml"


def ignore_working_folder() -> None:
    """For a process that an agent starts in other people's projects, which must not choose its store."""
    if not os.environ.get("TACTFUL_CONFIG"):
        os.environ["TACTFUL_CONFIG"] = str(_users_own()) if _users_own().is_file() else os.devnull


def _from_file() -> dict[str, Any]:
    if (path := config_file()) is None:
        return {}
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InvalidInput(f"Cannot read {path} as UTF-8 TOML: {error}", code="invalid_setting") from None
