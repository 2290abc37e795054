#!/usr/bin/env python3
"""Django's command line. Run it with the project's Python: .venv/bin/python manage.py"""

import sys

from awareness.cli.manage import manage

if __name__ == "__main__":
    manage(sys.argv)
