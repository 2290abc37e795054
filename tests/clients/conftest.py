import os
import subprocess
from pathlib import Path

import pytest

from tests.support.programs import npm_installed
from tests.support.server import free_port


@pytest.fixture(scope="session")
def node_modules():
    return npm_installed(Path(__file__).parent)


@pytest.fixture
def scratch(tmp_path):
    (tmp_path / "project").mkdir()
    # Anything that a client sends elsewhere after all meets a closed port on loopback.
    nowhere = f"http://127.0.0.1:{free_port()}"
    proxies = {"HTTP_PROXY": nowhere, "HTTPS_PROXY": nowhere, "NO_PROXY": "127.0.0.1"}
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), **proxies}
    return {"cwd": tmp_path / "project", "env": env, "stdin": subprocess.DEVNULL, "text": True}
