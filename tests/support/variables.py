"""What the real settings module makes of an operator's variables."""

import os
import runpy
from unittest.mock import patch

from awareness import settings


def settings_from(**variables):
    with patch.dict(os.environ, {f"AWARENESS_{name}": x for name, x in variables.items()}):
        return runpy.run_path(settings.__file__)
