"""Django's commands, with the embedded servers started for those that need them."""

import contextlib
import os
import sys

from django.core.management import execute_from_command_line

from awareness.runtime.embedded import backing_services
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder

_WITHOUT_DATABASE = {"check", "diffsettings", "findstatic", "help", "spectacular", "version"}
_ASKING_FOR_HELP = {"--help", "-h", "--version"}


def manage(argv: list[str]) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "awareness.settings")
    command = argv[1] if len(argv) > 1 else "help"
    offline = command in _WITHOUT_DATABASE or _ASKING_FOR_HELP.intersection(argv)
    try:
        with contextlib.ExitStack() as stack:
            if not offline or "--database" in argv:
                stack.enter_context(backing_services(DataFolder.from_environment()))
            execute_from_command_line(argv)
    except CommandError as error:
        sys.exit(str(error))
