"""Both filter parsers, against a plain reading of what a filter means."""

import json
import operator

import pytest
from hypothesis import given
from hypothesis import strategies as st

from awareness.core.cleaning import parse_json
from awareness.core.errors import Refusal
from awareness.protocol.events.filters import FilterInput
from awareness.supermemory.filters import parse_condition
from memories.events.filters import EventFilter
from memories.models import Memory
from tests.support.seeded import seeded

# Some would be a lookup, an index or a wildcard, if they were not passed as data.
KEYS = ["team", "a__gt", "0", "%'"]
WORDS = ["red", "Red", "re", "r_d", "%", "支付"]
NUMBERS = [-1, 2, 2.5]
VALUES = [*WORDS, *NUMBERS, ["red", 2]]
ROWS = [
    {key: VALUES[(n + 3 * k) % len(VALUES)] for k, key in enumerate(KEYS) if (n + k) % 5}
    for n in range(20)
]
SIGNS = {"<": operator.lt, "<=": operator.le, "=": operator.eq, ">": operator.gt, ">=": operator.ge}


@pytest.fixture
def passing(agent):
    """The numbers of the rows that a filter lets through."""
    agent.record_all({"content": str(n), "metadata": row} for n, row in enumerate(ROWS))
    memory = Memory.across_tenants.get(id=agent.memory_id)
    return lambda chosen: {int(event.content) for event in chosen.apply(memory)}


def ours(body):
    return FilterInput.parse(body).event_filter()


def theirs(body):
    return EventFilter(where=parse_condition(body))


def listed(value):
    return value if isinstance(value, list) else [value]


WANTED = st.sampled_from(WORDS + NUMBERS)


@seeded(100)
@given(
    wanted=st.dictionaries(
        st.sampled_from(KEYS), WANTED | st.lists(WANTED, min_size=1, max_size=6), max_size=2
    )
)
def test_a_row_passes_if_each_key_has_a_wanted_value(passing, wanted):
    expected = {
        n
        for n, row in enumerate(ROWS)
        if all({*listed(row.get(key))} & {*listed(values)} for key, values in wanted.items())
    }
    assert passing(ours({"metadata_filter": wanted})) == expected
    assert passing(ours({"metadata_filter": json.dumps(wanted)})) == expected


def conditions(kind, values, **fields):
    common = {"key": st.sampled_from(KEYS), "negate": st.booleans(), "filterType": st.just(kind)}
    return st.fixed_dictionaries({**common, "value": st.sampled_from(values), **fields})


def groups(members):
    return st.dictionaries(
        st.sampled_from(["AND", "OR"]),
        st.lists(members, min_size=1, max_size=3),
        min_size=1,
        max_size=1,
    )


CONDITIONS = st.one_of(
    conditions("metadata", WORDS, ignoreCase=st.booleans()),
    conditions("string_contains", WORDS, ignoreCase=st.booleans()),
    conditions("array_contains", WORDS + NUMBERS),
    conditions("numeric", NUMBERS, numericOperator=st.sampled_from(list(SIGNS))),
)


def holds(node, row):
    if "key" not in node:
        ((name, members),) = node.items()
        return (all if name == "AND" else any)(holds(each, row) for each in members)
    stored, value = row.get(node["key"], ""), node["value"]
    fold = str.lower if node.get("ignoreCase") else str
    match node["filterType"]:
        case "metadata":
            met = fold(str(stored)) == fold(value)
        case "string_contains":
            met = fold(value) in fold(str(stored))
        case "array_contains":
            met = isinstance(stored, list) and value in stored
        case "numeric":
            met = stored in NUMBERS and SIGNS[node["numericOperator"]](stored, value)
    return met != node["negate"]


@seeded(100)
@given(tree=groups(CONDITIONS | groups(CONDITIONS)))
def test_a_row_passes_if_supermemorys_tree_holds_for_it(passing, tree):
    expected = {n for n, row in enumerate(ROWS) if holds(tree, row)}
    assert passing(theirs({"filters": tree})) == expected
    assert passing(theirs({"filters": json.dumps(tree)})) == expected


NAMES = st.sampled_from(
    [
        *("AND", "OR", "key", "value", "field", "operator", "operands", "filterType", "negate"),
        *("numericOperator", "tags", "source", "aw_content_scope", ""),
    ]
)
SCALARS = st.sampled_from(
    [
        None,
        True,
        0,
        10**400,
        1e308,
        1e-320,
        "",
        "\0",
        "nan",
        "[",
        "eq",
        "gt",
        "or",
        "numeric",
        "red",
    ]
)
FLAT = SCALARS | st.lists(SCALARS, max_size=2)
OBJECTS = st.dictionaries(NAMES, FLAT, max_size=3)
SPOILT = st.builds(operator.or_, CONDITIONS | st.just({"field": "0", "operator": "eq"}), OBJECTS)


@pytest.mark.parametrize(("parse", "field"), [(ours, "metadata_filter"), (theirs, "filters")])
@seeded(150)
@given(
    value=FLAT | OBJECTS | SPOILT | st.dictionaries(NAMES, st.lists(SPOILT, max_size=2), max_size=2)
)
def test_any_json_is_a_filter_that_runs_or_is_refused_by_name(passing, parse, field, value):
    try:
        chosen = parse(parse_json(json.dumps({field: value})))
    except Refusal as refusal:
        assert "filter" in refusal.message.partition(":")[0]
    else:
        assert passing(chosen) <= set(range(len(ROWS)))
