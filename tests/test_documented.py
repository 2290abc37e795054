"""The two pages that claim to be complete lists are so."""

import re
from pathlib import Path

import typer

from awareness.cli.main import app

ROOT = Path(__file__).parents[1]


def test_the_page_of_commands_lists_each_command_and_no_other():
    commands = set()
    for name, command in typer.main.get_command(app).commands.items():
        commands |= {f"{name} {each}".strip() for each in getattr(command, "commands", [""])}
    page = (ROOT / "docs/reference/commands.md").read_text()
    first_cells = "".join(re.findall(r"^\| (`.*?) \|", page, re.MULTILINE))
    assert set(re.findall("`(.*?)`", first_cells)) == commands


def test_the_page_of_settings_names_each_setting_or_its_family():
    source = (ROOT / "awareness/settings.py").read_text()
    read = set(re.findall(r'env\.\w+\(\s*"([A-Z_]+)"', source))
    page = (ROOT / "docs/reference/configuration.md").read_text()
    named = re.findall("`AWARENESS_([A-Z_]+)`", page)
    families = tuple(re.findall("`AWARENESS_([A-Z_]+)…`", page))
    # `awareness up --local` sets that one itself.
    assert {x for x in read if x not in named and not x.startswith(families)} == {"LOCAL_PROJECT"}
