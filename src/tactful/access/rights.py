"""What a person may do to a memory that they can see."""

from collections.abc import Collection

from tactful.access.model import SECRET, Accounts, Caller, Label
from tactful.access.rule import Audience
from tactful.errors import Forbidden
from tactful.records import Permission
from tactful.settings import Settings

NONE, READ, WRITE, FULL, OWNER = range(5)

_LEVELS = {"read": READ, "write": WRITE, "full": FULL}
_NEEDED = {
    **dict.fromkeys(("text", "title", "metadata"), WRITE),
    **dict.fromkeys(("ttl", "expires_at", "importance", "tags", "links"), FULL),
}


def require(settings: Settings, caller: Caller, permission: Permission) -> None:
    if caller.limits.read_only and permission != "read":
        raise Forbidden("This view is limited to reading.", code="read_only")
    if not settings.may(caller.person, permission):
        raise Forbidden(f"The role of {caller.person!r} lacks the {permission!r} permission.", code="role")
    if permission == "publish" and not settings.allow_global:
        raise Forbidden("Global memories are turned off (`allow_global`).", code="global_disabled")


def require_cover(caller: Caller, label: Label) -> None:
    if not caller.limits.cover(label):
        raise Forbidden("This view is limited to other agents, rooms or kinds.", code="outside_limits")


def standing(audience: Audience, person: Accounts, label: Label) -> int:
    if label.owner in person:
        return OWNER
    if label.sensitivity == SECRET or not audience.sharing:
        return NONE
    return max((_LEVELS[level] for account, level in label.grants if account in person), default=NONE)


def all_listeners_have(audience: Audience, label: Label, needed: int) -> bool:
    """For what is told aloud about a memory, such as its history and its grants."""
    return all(standing(audience, listener, label) >= needed for listener in audience.listeners)


def require_owner(audience: Audience, label: Label, act: str) -> None:
    if label.owner not in audience.asker:
        raise Forbidden(f"Only a memory's owner may {act}.", code="owner_only")


def require_edit(settings: Settings, audience: Audience, label: Label, fields: Collection[str]) -> None:
    held = standing(audience, audience.asker, label)
    if label.is_global and settings.allow_global and set(fields) - {"scope", "sensitivity"}:
        require(settings, audience.caller, "publish")
        held = max(held, FULL)
    for field in fields:
        if label.kind == "turn" and field != "links":
            require_owner(audience, label, "edit a turn")
        elif held < _NEEDED.get(field, OWNER):
            raise Forbidden(f"You may see this memory, but not change its {field}.", code="not_allowed")


def require_delete(settings: Settings, audience: Audience, label: Label) -> None:
    if label.answered not in audience.asker and not settings.may(audience.caller.person, "moderate"):
        require_owner(audience, label, "forget it")
