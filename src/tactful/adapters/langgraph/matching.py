"""LangGraph's filters on values, and its patterns for namespaces."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

from langgraph.store.base import MatchCondition

from tactful.errors import InvalidInput

Test = Callable[[Any], bool]

_ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
_OPERATORS = ", ".join(["$eq", "$ne", *_ORDERS])


class InvalidFilter(InvalidInput, ValueError):
    """Also a ValueError, which is what LangGraph's own stores raise."""


def value_test(filter: Mapping[str, Any] | None) -> Test:
    """Built before any item is read, so that a filter not understood is an error even in an empty store."""
    if any(map(_is_operator, filter or ())):
        raise InvalidFilter('filter: an operator belongs under a field, as in {"stars": {"$gt": 3}}.')
    return _test(filter or {})


def _is_operator(name: object) -> bool:
    return isinstance(name, str) and name.startswith("$")


def _test(wanted: Any) -> Test:
    if isinstance(wanted, Mapping) and any(map(_is_operator, wanted)):
        every = [_operation(name, operand) for name, operand in wanted.items()]
        return lambda value: all(test(value) for test in every)
    if isinstance(wanted, Mapping):
        fields = {name: _test(one) for name, one in wanted.items()}
        return lambda value: isinstance(value, dict) and all(t(value.get(name)) for name, t in fields.items())
    if isinstance(wanted, list | tuple):
        items = list(map(_test, wanted))
        return lambda value: (
            isinstance(value, list) and len(value) == len(items) and all(map(operator.call, items, value))
        )
    return _operation("$eq", wanted)


def _operation(name: str, operand: Any) -> Test:
    if name in ("$eq", "$ne"):
        return lambda value: bool(value == operand) == (name == "$eq")
    if name not in _ORDERS:
        raise InvalidFilter(f"filter: unknown operator {name!r}. The operators are {_OPERATORS}.")
    if not isinstance(operand, int | float | str):
        raise InvalidFilter(f"filter: {name} needs a number or a string.")
    holds = _ORDERS[name]

    def test(value: Any) -> bool:
        try:
            return bool(holds(float(value), float(operand)))
        except (TypeError, ValueError, OverflowError):
            return type(value) is type(operand) and bool(holds(value, operand))  # Such as ISO dates.

    return test


def namespace_test(condition: MatchCondition) -> Test:
    if condition.match_type not in ("prefix", "suffix"):
        raise InvalidFilter('match_type: give "prefix" or "suffix".')
    step = 1 if condition.match_type == "prefix" else -1
    pattern = condition.path[::step]
    return lambda namespace: (
        len(namespace) >= len(pattern)
        and all(wanted in ("*", label) for wanted, label in zip(pattern, namespace[::step], strict=False))
    )
