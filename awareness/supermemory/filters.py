"""Both generations of metadata filter, as conditions on a row's `metadata`."""

import math
import operator
from functools import reduce
from typing import Any

from django.db.models import Case, F, FloatField, Func, Q, TextField, Value, When, lookups
from django.db.models.functions import Cast, Coalesce

from awareness.core.cleaning import dump_json, parse_json
from awareness.core.errors import Invalid
from awareness.supermemory.store.reading import FILEPATH

MOST_LEVELS = 8
MOST_CONDITIONS = 200

_COMPARISONS = {
    "=": lookups.Exact,
    "<": lookups.LessThan,
    "<=": lookups.LessThanOrEqual,
    ">": lookups.GreaterThan,
    ">=": lookups.GreaterThanOrEqual,
}
# The newer API's operators, in the older one's words.
_OPERATORS: dict[str, dict[str, Any]] = {
    "eq": {},
    "neq": {"negate": True},
    "contains": {"filterType": "string_contains"},
    "notContains": {"filterType": "string_contains", "negate": True},
    "arrayContains": {"filterType": "array_contains"},
    "arrayNotContains": {"filterType": "array_contains", "negate": True},
    **{
        name: {"filterType": "numeric", "numericOperator": sign}
        for name, sign in {"lt": "<", "lte": "<=", "gt": ">", "gte": ">="}.items()
    },
}
_NUMBER = r"^-?[0-9]{1,100}(\.[0-9]{1,100})?$"


def parse_condition(body: object) -> Q:
    """Empty if the body has no filter."""
    if not isinstance(body, dict):
        raise Invalid("body: must be a JSON object.")
    given = body.get("filters") or body.get("filter") or {}
    tree = parse_json(given, "filters") if isinstance(given, str) else given
    condition = _Reader().read(tree, 1) if tree else Q()
    if path := str(body.get("filepath") or ""):
        match = lookups.StartsWith if path.endswith("/") else lookups.Exact
        condition &= Q(match(_text(FILEPATH), path))
    return condition


class _Reader:
    conditions = 0

    def read(self, node: Any, level: int) -> Q:
        if not isinstance(node, dict):
            raise Invalid("filters: each must be an object, as in {AND: [{key, value}]}.")
        if "operands" in node:
            node = {str(node.get("operator") or "and").upper(): node["operands"]}
        if "key" in node or "field" in node:
            self.conditions += 1
            if self.conditions > MOST_CONDITIONS:
                raise Invalid(f"filters: more than {MOST_CONDITIONS} conditions.")
            return _condition(_in_older_words(node) if "field" in node else node)
        if level > MOST_LEVELS:
            raise Invalid(f"filters: nested more than {MOST_LEVELS} levels deep.")
        if (
            not node
            or node.keys() - {"AND", "OR"}
            or not all(isinstance(x, list) for x in node.values())
        ):
            raise Invalid("filters: expected AND or OR with a list, or a key with a value.")
        joins = {"AND": operator.and_, "OR": operator.or_}
        groups = (
            reduce(joins[name], (self.read(each, level + 1) for each in children), Q())
            for name, children in node.items()
        )
        return reduce(operator.and_, groups)


def _in_older_words(node: dict[str, Any]) -> dict[str, Any]:
    if (meaning := _OPERATORS.get(str(node.get("operator")))) is None:
        raise Invalid(f"filter.operator: must be one of {', '.join(_OPERATORS)}.")
    if not meaning.get("filterType") and type(node.get("value")) in (int, float):
        meaning = {**meaning, "filterType": "numeric"}
    folded = node.get("caseSensitive") is False
    return {"key": node["field"], "value": node.get("value"), "ignoreCase": folded, **meaning}


def _condition(node: dict[str, Any]) -> Q:
    key, value = node["key"], node.get("value")
    if not isinstance(key, str) or not isinstance(value, str | int | float):
        raise Invalid("filters: a condition needs a string `key`, and a string or number `value`.")
    text = value if isinstance(value, str) else dump_json(value)
    folded = _is_set(node.get("ignoreCase"))
    test: Any
    match node.get("filterType") or "metadata":
        case "metadata":
            test = (lookups.IExact if folded else lookups.Exact)(_text(key), text)
        case "string_contains":
            test = (lookups.IContains if folded else lookups.Contains)(_text(key), text)
        case "array_contains":
            test = Q(metadata__contains={key: [value]})
        case "numeric":
            test = _numeric(key, text, str(node.get("numericOperator") or "="))
        case _:
            raise Invalid(
                "filters: filterType is metadata, string_contains, array_contains or numeric."
            )
    # A row that lacks the key does not match, and so passes the negation.
    return Q(lookups.Exact(Coalesce(test, False), not _is_set(node.get("negate"))))


def _numeric(key: str, text: str, sign: str) -> Any:
    try:
        if math.isfinite(number := float(text)) and sign in _COMPARISONS:
            stored = Case(
                When(lookups.Regex(_text(key), _NUMBER), then=Cast(_text(key), FloatField()))
            )
            return _COMPARISONS[sign](stored, number)
    except ValueError:
        pass
    raise Invalid(f"filters: a numeric one needs a number, and one of {' '.join(_COMPARISONS)}.")


def _text(key: str) -> Func:
    # The key is a parameter, so no name can be read as a lookup or as an index.
    return Func(
        F("metadata"), Value(key), function="jsonb_extract_path_text", output_field=TextField()
    )


def _is_set(flag: Any) -> bool:
    return flag in (True, "true")
