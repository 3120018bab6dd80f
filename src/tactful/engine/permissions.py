"""What a view may do to memories, by the checks that the writes themselves make."""

from collections.abc import Callable, Iterable
from functools import partial

from tactful import units
from tactful.access import rights
from tactful.access.model import Label
from tactful.engine.reader import Reader
from tactful.errors import Forbidden
from tactful.inputs import Edits


def of(reader: Reader, ids: Iterable[str]) -> dict[str, list[str]]:
    rows = reader.rows(map(units.parse_id, ids))
    by_label = {label: _allowed(reader, label) for label in {row.label for row in rows}}
    return {units.show_id(row.id): list(by_label[row.label]) for row in rows}


def _allowed(reader: Reader, label: Label) -> list[str]:
    settings, audience = reader.engine.settings, reader.audience

    def may_share() -> None:
        rights.require_owner(audience, label, "share it")
        rights.require(settings, audience.caller, "share")

    def may_publish() -> None:
        rights.require_edit(settings, audience, label, ["scope"])
        rights.require(settings, audience.caller, "publish")

    checks: dict[str, Callable[[], None]] = {
        field: partial(rights.require_edit, settings, audience, label, [field])
        for field in (*Edits.__annotations__, "links")
    }
    checks["forget"] = partial(rights.require_delete, settings, audience, label)
    checks["revoke"] = partial(rights.require_owner, audience, label, "revoke a grant")
    checks["publish"] = may_publish
    if settings.allow_sharing:
        checks["share"] = may_share
    if not _passes(partial(rights.require, settings, audience.caller, "write")):
        return []
    return [act for act, check in checks.items() if _passes(check)]


def _passes(check: Callable[[], None]) -> bool:
    try:
        check()
    except Forbidden:
        return False
    return True
