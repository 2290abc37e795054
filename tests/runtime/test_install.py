"""The thing that is shipped: a wheel, installed and run away from the checkout."""

import subprocess
import sys
from pathlib import Path

import httpx

from tests.hosts.programs import cleared_environment
from tests.support.server import Server, user_environment

CHECKOUT = Path(__file__).parents[2]


def uv(*arguments):
    command = [sys.executable, "-m", "uv", "--quiet", *arguments]
    subprocess.run(command, env=user_environment(UV_PYTHON_DOWNLOADS="never"), check=True)


def test_the_wheel_serves_the_api_the_pages_and_the_hosts_files(tmp_path):
    uv("build", "--wheel", "--out-dir", tmp_path, CHECKOUT)
    (wheel,) = tmp_path.glob("*.whl")
    uv("venv", "--python", sys.executable, tmp_path / "venv")
    uv("pip", "install", "--python", tmp_path / "venv", "-c", CHECKOUT / "constraints.txt", wheel)

    with Server(tmp_path / "run", program=tmp_path / "venv/bin/awareness") as server:
        account = server.first_account()
        account.record("Installed from a wheel.")
        account.wait_for_vectors()
        assert account.recall("wheel")
        with httpx.Client(base_url=server.url, follow_redirects=True, trust_env=False) as browser:
            assert account.memory_id in browser.get(server.printed(r"Dashboard: (\S+)")).text
            assert browser.get("/static/dashboard/style.css").status_code == 200

        (home := tmp_path / "home").mkdir()
        env = cleared_environment(home) | {"AWARENESS_DATA_DIR": str(server.data)}
        subprocess.run([server.program, "install", "opencode"], cwd=server.cwd, env=env, check=True)
        assert (len([*home.rglob("awareness.js")]), len([*home.rglob("SKILL.md")])) == (1, 6)
