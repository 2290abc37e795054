import os
import shutil

import pytest


def need(*names):
    """The path of the first of these programs. CI installs them, so there it may not skip."""
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    if os.environ.get("CI"):
        pytest.fail(f"{names[0]} is not installed.")
    pytest.skip(f"{names[0]} is not installed.")
