import fcntl
import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.programs import need
from tests.support.server import free_port

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def node_modules():
    modules = HERE / "node_modules"
    # Locked, since test processes run side by side.
    with (HERE / "package.json").open() as wanted:
        fcntl.flock(wanted, fcntl.LOCK_EX)
        if not all((modules / name).exists() for name in json.load(wanted)["dependencies"]):
            options = ["--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund"]
            subprocess.run([need("npm"), "install", *options], cwd=HERE, check=True)
    return modules


@pytest.fixture
def scratch(tmp_path):
    (tmp_path / "project").mkdir()
    # Anything that a client sends elsewhere after all meets a closed port on loopback.
    nowhere = f"http://127.0.0.1:{free_port()}"
    proxies = {"HTTP_PROXY": nowhere, "HTTPS_PROXY": nowhere, "NO_PROXY": "127.0.0.1"}
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), **proxies}
    return {"cwd": tmp_path / "project", "env": env, "stdin": subprocess.DEVNULL, "text": True}
