"""Django's commands, with the embedded servers started for those that need them."""

import argparse
import contextlib
import os
import sys

from django.core.management import execute_from_command_line
from django.core.management.base import handle_default_options

from awareness.cli import database, schema
from awareness.runtime.embedded import backing_services
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder

_WITHOUT_DATABASE = {"check", "diffsettings", "findstatic", "help", "spectacular", "version"}
# These work on a database of any version, which is how one finds out what it is.
_ON_ANY_SCHEMA = {"dbshell", "makemigrations", "showmigrations"}
_ASKING_FOR_HELP = {"--help", "-h", "--version"}


def manage(argv: list[str]) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "awareness.settings")
    command = argv[1] if len(argv) > 1 else "help"
    offline = command in _WITHOUT_DATABASE or _ASKING_FOR_HELP.intersection(argv)
    try:
        with contextlib.ExitStack() as stack:
            if not offline or "--database" in argv:
                stack.enter_context(backing_services(DataFolder.from_environment()))
            if not offline and command not in _ON_ANY_SCHEMA:
                _choose_settings(argv)
                database.set_up_django()
                if command == "migrate":
                    stack.enter_context(database.migrating())
                schema.refuse_newer()
            execute_from_command_line(argv)
    except CommandError as error:
        sys.exit(str(error))


def _choose_settings(argv: list[str]) -> None:
    """Django would read these options only after the settings have been loaded."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--settings")
    parser.add_argument("--pythonpath")
    handle_default_options(parser.parse_known_args(argv[2:])[0])
