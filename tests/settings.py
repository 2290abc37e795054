"""The real settings, on a data folder of the test run's own."""

import atexit
import os
import shutil
import sys
import tempfile

for name in [name for name in os.environ if name.startswith("AWARENESS_")]:
    if name != "AWARENESS_CACHE_DIR":
        del os.environ[name]
os.environ["AWARENESS_DATA_DIR"] = tempfile.mkdtemp(prefix="awareness-tests-")
atexit.register(shutil.rmtree, os.environ["AWARENESS_DATA_DIR"], ignore_errors=True)
# The tests start hundreds of processes, each of which would compile the project again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
# Playwright keeps an event loop on the main thread, which Django would take for an async view.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"

from awareness.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Otherwise each test client lists every static file first.
WHITENOISE_AUTOREFRESH = True
