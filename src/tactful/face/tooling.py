"""A view's tools for function-calling APIs."""

from typing import TYPE_CHECKING, cast

from tactful.access.model import Limits
from tactful.face.reading import Reading
from tactful.face.writing import Writing
from tactful.inputs import Name, checked
from tactful.tools import Setting, Tools, offer

if TYPE_CHECKING:
    from tactful.view import View


class Tooling(Writing, Reading):
    @property
    def _limits(self) -> Limits:
        return self._caller.limits

    @checked
    def tools(self, *, agent: Name | None = None, session: Name | None = None) -> Tools:
        """Memory tools for a model, bound to this view. A view limited to reading gets only those that read.

        What they remember is marked with `agent` and `session`, and `search_history` leaves that session out.
        """
        limits = self._limits
        if agent is None and limits.agents is not None and len(limits.agents) == 1:
            (agent,) = limits.agents
        return offer(Setting(cast("View", self), agent, session), read_only=limits.read_only)
