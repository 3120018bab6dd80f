"""Which view a Hermes chat gets. The ids are those that importing Hermes's history gives."""

from collections.abc import Mapping
from typing import Any

from tactful.sources.formats.hermes import MACHINE_SURFACES, OWNER_SURFACES
from tactful.sources.speakers import as_name


def place(chat: Mapping[str, Any], owner: str) -> tuple[str, str | None] | None:
    """The person and the room, from what Hermes tells a provider. None means that the chat has no memory."""
    platform, kind, user, id = (
        str(chat.get(name) or "").strip() for name in ("platform", "chat_type", "user_id", "chat_id")
    )
    if not platform or platform in MACHINE_SURFACES or chat.get("agent_context", "primary") != "primary":
        return None
    if platform in OWNER_SURFACES and not (kind or user or id):
        return owner, None
    if not user:
        return None
    person = as_name(f"hermes:{platform}:{user}")
    # Hermes also calls Slack's group messages "dm". Only the id of a chat of two starts with D.
    if kind == "dm" and (platform != "slack" or id.startswith("D")):
        return person, None
    # Whatever is not plainly a chat of two may have other listeners.
    return (person, as_name(f"hermes:{platform}:{id}")) if id else None
