"""The commands that run a host. test_unattended.py gives them to the real ones."""

import json

import pytest

from awareness.client.hosts import NAMES, host_named
from awareness.client.hosts.unattended import Rights
from awareness.client.hosts.unattended.commands import allowed
from awareness.runtime.errors import CommandError
from tests.hosts.programs import write


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("claude -p", "claude --output-format stream-json --verbose -p"),
        ("/opt/claude --print --output-format=json", "/opt/claude --print --output-format=json"),
        ("codex -m o3 exec -", "codex -m o3 exec --json -"),
        ("codex e --json", "codex e --json"),
        ("gemini", "gemini --output-format stream-json"),
        ("gemini -p go -o text", "gemini -p go -o text"),
        ("opencode run -m a/b", "opencode run --format json -m a/b"),
        ("opencode run --format default", "opencode run --format default"),
        *((each, None) for each in ("claude", "claude -- -p", "codex login", "gemini -i go")),
        *(
            (each, None)
            for each in ("gemini mcp list", "opencode serve", "sh -p run exec", "code -p")
        ),
    ],
)
def test_a_users_own_command_gains_structured_output_and_nothing_else(given, expected):
    found = (host_named(name).structured(given.split()) for name in NAMES)
    assert [" ".join(each) for each in found if each] == ([expected] if expected else [])


@pytest.mark.parametrize(
    ("command", "takes_arguments", "parts"),
    [
        (" sh check.sh ", True, []),
        ("""python -c "print('a; b', (1 | 2))" a\\;b""", True, []),
        ("CI='a b' B=2 make test", True, ["make test"]),
        ("make 2>&1 >log", True, ["make"]),
        ("make && cat steps | sh", False, ["make", "cat steps", "sh"]),
        ("/bin/bash -lc 'a && b \"c d\"'", True, ['a && b "c d"', "a", 'b "c d"']),
        ("if a; then (b); fi\n! c", False, ["a", "b", "c"]),
    ],
)
def test_the_parts_of_a_command_are_allowed_only_as_they_stand(command, takes_arguments, parts):
    assert allowed([command, ""]) == [
        (command.strip(), takes_arguments),
        *((x, False) for x in parts),
    ]


@pytest.fixture
def rights(tmp_path, monkeypatch):
    for variable in ("GEMINI_CLI_HOME", "CODEX_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    (scratch := tmp_path / "scratch").mkdir()
    return Rights(tmp_path, tmp_path / "outbox", scratch, ["make"], ["awareness", "mcp"], [])


@pytest.mark.parametrize(
    ("name", "file"), [("gemini", ".gemini/settings.json"), ("codex", "config.toml")]
)
def test_damaged_settings_are_named_rather_than_left_out(rights, tmp_path, name, file):
    write(tmp_path / "home" / file, '{"model": ')
    with pytest.raises(CommandError, match=f"Cannot read the settings in .*{file}"):
        host_named(name).unattended(rights)


@pytest.mark.parametrize("given", ["mine.json", '{"permissions": {"allow": ["Bash(ls)"]}}'])
def test_the_operators_settings_for_claude_code_add_to_ours(rights, tmp_path, given):
    write(tmp_path / "mine.json", '\ufeff{"permissions":\r\n{"allow": ["Bash(ls)"]}}')
    launch = host_named("claude-code").unattended(rights._replace(arguments=["--settings", given]))
    last = [each for each in launch.command if each.startswith("--settings")][-1]
    rules = json.loads((tmp_path / last.partition("=")[2]).read_text())["permissions"]["allow"]
    assert {"Bash(ls)", "Bash(make)"} <= set(rules)
