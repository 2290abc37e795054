import fcntl
import json
import os
import shutil
import subprocess
import sys

import pytest

from awareness.runtime import binaries
from awareness.runtime.folders import cache_dir


def need(*names):
    """The path of the first of these programs. CI installs them, so there it may not skip."""
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    if os.environ.get("CI"):
        pytest.fail(f"{names[0]} is not installed.")
    pytest.skip(f"{names[0]} is not installed.")


def npm_installed(folder):
    """The packages that the folder's package.json pins, in a folder beside it."""
    modules = folder / "node_modules"

    def version_of(name):
        about = modules / name / "package.json"
        return about.exists() and json.loads(about.read_text())["version"]

    # Locked, since test processes run side by side.
    with (folder / "package.json").open() as wanted:
        fcntl.flock(wanted, fcntl.LOCK_EX)
        if any(version_of(name) != pin for name, pin in json.load(wanted)["dependencies"].items()):
            options = ["--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund"]
            subprocess.run([need("npm"), "install", *options], cwd=folder, check=True)
    return modules


def from_conda_forge(spec):
    """The folder of a package's programs. `spec` is its name and version, as in nodejs=22.22.3."""
    prefix = cache_dir() / spec.replace("=", "-")
    prefix.mkdir(parents=True, exist_ok=True)
    with (prefix / "install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / ".ready").exists():
            subprocess.run([sys.executable, "-m", binaries.__name__, prefix, spec], check=True)
    return prefix / "bin"
