"""The manual's lists are complete, and its links lead somewhere."""

import re
from pathlib import Path

import typer
from markdown_it import MarkdownIt

from awareness.cli.main import app

ROOT = Path(__file__).parents[1]
CONTENTS = ROOT / "docs/README.md"
PAGES = sorted((ROOT / "docs").glob("*/*.md"))


def links_of(page):
    """Each as a file and an anchor."""
    inline = [
        x
        for token in MarkdownIt("js-default").parse(page.read_text())
        for x in token.children or ()
    ]
    addresses = filter(None, (x.attrs.get("href") or x.attrs.get("src") for x in inline))
    parts = (x.partition("#") for x in addresses if "://" not in x)
    return [((page.parent / (path or page.name)).resolve(), anchor) for path, _, anchor in parts]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def test_each_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.relative_to(ROOT)}: {file.name}#{anchor}"
        for page in [*ROOT.glob("*.md"), CONTENTS, *PAGES]
        for file, anchor in links_of(page)
        if not file.exists() or (anchor and anchor not in anchors_of(file))
    ]
    assert broken == []


def test_the_table_of_contents_has_every_page():
    assert set(PAGES) - {file for file, _ in links_of(CONTENTS)} == set()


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
