"""Editing JSON and TOML in place."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from awareness.client.hosts.base import Server
from awareness.client.install import entries
from awareness.client.install.documents import TomlDocument
from awareness.client.install.jsonc import JsonDocument

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5) | st.just('//"/*'),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=8,
)
OURS = {"command": "/bin/awareness", "args": ["mcp"]}


@given(
    st.dictionaries(st.text(max_size=3), VALUES), st.sampled_from([None, 2, "\t"]), st.booleans()
)
def test_adding_and_removing_gives_the_same_json_back(value, indent, commented):
    text = json.dumps(value, indent=indent)
    text = text.replace("\n", " // a, }\n") if commented else text
    document = JsonDocument(text)
    document.set(["added"], OURS)
    assert document.value == value | {"added": OURS}
    assert commented or json.loads(document.text) == document.value
    document.remove(["added"])
    assert document.text == text


@given(st.text('{}[]":,/* \n1a\\', max_size=12))
def test_any_text_is_read_as_json_reads_it_or_is_refused_with_a_cause(text):
    try:
        value = JsonDocument(text).value
    except ValueError as error:
        assert str(error).startswith(("line ", "it "))
    else:
        assert "/" in text or "," in text or value == json.loads(text.strip() or "{}")


@pytest.mark.parametrize(
    "text",
    [
        "",
        'model = "o"',
        'model = "o"\n',
        "[tui]\na = 1\n# The end\n",
        'mcp_servers = { docs = { command = "docs" } }\n',
        'mcp_servers.docs.command = "docs"\nmodel = "o"\n[tui]\na = 1\n',
        "[mcp_servers.a]\nurl = 1\n\n[tui]\na = 1\n\n[mcp_servers.b]\nurl = 2\n",
        "[mcp_servers.a]\nurl = 1\n\n# About the screen\n[tui]\na = 1\n",
    ],
)
def test_a_server_goes_into_any_layout_of_toml_and_out_again(text):
    server, before = Server(None, "mcp_servers", OURS), TomlDocument(text).value
    document = TomlDocument(text)
    entries.add(document, [server], [])
    document = TomlDocument(document.text)
    others = before.get("mcp_servers", {})
    assert document.value == before | {"mcp_servers": others | {"awareness": OURS}}
    entries.remove(document, [server], [])
    assert document.text.split() == text.split()


def test_a_comment_after_our_table_outlasts_it():
    server, document = Server(None, "mcp_servers", OURS), TomlDocument('model = "o"\n')
    entries.add(document, [server], [])
    added = '\n# Mine\n[projects."/x"]\na = 1\n'
    document = TomlDocument(document.text + added)
    entries.remove(document, [server], [])
    assert document.text == f'model = "o"\n{added}'
