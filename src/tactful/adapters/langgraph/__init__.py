"""A LangGraph store that keeps its items in Tactful."""

from tactful.adapters import require

require("langgraph", "langgraph")

from tactful.adapters.langgraph.store import TactfulStore  # noqa: E402

__all__ = ["TactfulStore"]
