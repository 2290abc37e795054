"""The skills that `awareness install` gives to hosts name only what exists."""

import re
from importlib.resources import files

import pytest
import yaml
from typer.main import get_command

from awareness.cli.main import app
from awareness.mcp.toolsets import LEAN
from squads.models import Task

FOLDER = files("awareness.client") / "skills"
NAMES = [f"awareness-{x}" for x in ("setup", "session-start", "recall", "save", "done", "squad")]
EACH_SKILL = pytest.mark.parametrize("name", NAMES)
COMMAND = "{{awareness}} "
LISTED = {name: tool.describe()["inputSchema"]["properties"] for name, tool in LEAN.tools.items()}


def read(name):
    _, front, body = (FOLDER / name / "SKILL.md").read_text(encoding="utf-8").split("---\n", 2)
    return yaml.safe_load(front), body


def unknown_names(body):
    """Code that is no command is a tool, or an argument of the tool that was named last."""
    unknown, arguments = [], {}
    for code in re.findall(r"`([^`]+)`", body):
        name, _, value = code.partition(": ")
        if code in LISTED:
            arguments = LISTED[code]
        elif name in arguments:
            allowed = Task.Status.values if name == "status" else arguments[name].get("enum")
            unknown += [code] if value and allowed and value not in allowed else []
        elif not code.startswith(COMMAND):
            unknown.append(code)
    return unknown


def test_there_are_six():
    assert sorted(each.name for each in FOLDER.iterdir()) == sorted(NAMES)


@EACH_SKILL
def test_the_front_matter_names_it_and_says_when_to_use_it(name):
    front, _ = read(name)
    assert (front.keys(), front["name"]) == ({"name", "description"}, name)
    assert re.fullmatch(r"Use [^.]+\.", front["description"])


@EACH_SKILL
def test_every_tool_and_argument_that_it_names_is_listed(name):
    assert unknown_names(read(name)[1]) == []


@EACH_SKILL
def test_every_command_and_option_that_it_names_exists(name):
    for line in re.findall(r"`\{\{awareness\}\} ([^`]+)`", read(name)[1]):
        command, words = get_command(app), line.partition(" -- ")[0].split()
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        options = {option for each in command.params for option in each.opts}
        assert {word for word in words if word.startswith("--")} <= options


def test_a_wrong_name_would_be_noticed():
    wrong = ["awareness_init", "query", "action: pin", "awareness status"]
    body = " ".join(f"`{each}`" for each in ["awareness_task", "action: next", *wrong])
    assert unknown_names(body) == wrong
