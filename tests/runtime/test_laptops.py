"""What a laptop does to a server, and whether one can be installed on other platforms."""

import resource
import shutil
import socket
import subprocess
import sys
from functools import partial
from pathlib import Path

import psutil
import pytest

from awareness.runtime import binaries, listening
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder
from tests.support.detached import DetachedServer
from tests.support.server import Server, eventually, user_environment
from tests.support.template import migrated

CHECKOUT = Path(__file__).parents[2]
# Holds up the processes whose command has a certain word.
SLOW = """
import sys, time
if {word!r} in sys.orig_argv:
    time.sleep(600)
"""
# In a process of its own, since py-rattler sometimes crashes while the interpreter shuts down.
SOLVE = """
import asyncio, os, sys
import rattler
from rattler import BuildString, GenericVirtualPackage, PackageName, Version
from awareness.runtime.binaries import SPECS

async def main(platform, cache):
    gateway, where = rattler.Gateway(cache_dir=cache), [platform, "noarch"]
    if not any(await gateway.query(["conda-forge"], [platform], ["postgresql"], recursive=False)):
        return "no Postgres at all"
    system = {"__osx": "13.0"} if "osx" in platform else {"__linux": "5.4", "__glibc": "2.28"}
    virtual = [
        GenericVirtualPackage(PackageName(name), Version(version), BuildString("0"))
        for name, version in {"__unix": "0", **system}.items()
    ]
    records = await rattler.solve(
        ["conda-forge"], SPECS, gateway=gateway, platforms=where, virtual_packages=virtual
    )
    return " ".join(f"{x.name.normalized}={x.version}" for x in records if x.subdir == platform)

print(asyncio.run(main(*sys.argv[1:])), flush=True)
os._exit(0)
"""


@pytest.mark.slow
@pytest.mark.parametrize("platform", ["linux-64", "linux-aarch64", "osx-arm64", "osx-64"])
def test_the_embedded_servers_can_be_had(platform, tmp_path):
    command = [sys.executable, "-c", SOLVE, platform, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    # conda-forge has had Postgres for all of these for years, so this is a partial mirror.
    if done.stdout == "no Postgres at all\n" and platform != "linux-64":
        pytest.skip(f"This mirror of conda-forge has no Postgres of any version for {platform}.")
    assert set(binaries.SPECS) <= set(done.stdout.split())


@pytest.mark.parametrize("python", ["3.11", "3.13"])
@pytest.mark.parametrize(
    "platform", ["aarch64-apple-darwin", "x86_64-apple-darwin", "aarch64-manylinux_2_28"]
)
@pytest.mark.slow
def test_every_pinned_library_has_a_wheel(platform, python):
    command = [sys.executable, "-m", "uv", "pip", "compile", "--only-binary=:all:"]
    command += [f"--python-platform={platform}", f"--python-version={python}"]
    done = subprocess.run(
        [*command, "-c", "constraints.txt", "pyproject.toml"],
        cwd=CHECKOUT,
        env=user_environment(UV_PYTHON_DOWNLOADS="never", MACOSX_DEPLOYMENT_TARGET="14.0"),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "onnxruntime==" in done.stdout


def test_a_port_is_in_use_even_where_the_system_would_share_it(monkeypatch):
    monkeypatch.setattr(socket, "create_server", partial(socket.create_server, reuse_port=True))
    other = socket.create_server(("127.0.0.1", 0))
    with other, pytest.raises(CommandError, match="is in use"):
        listening.listen(*other.getsockname())


@pytest.mark.slow
def test_programs_that_a_cleaner_removed_are_fetched_again(tmp_path, monkeypatch):
    monkeypatch.setenv("AWARENESS_CACHE_DIR", str(tmp_path / "Jane Doe" / "Caches"))
    postgres = binaries.ensure_installed() / "postgres"
    postgres.unlink()
    binaries.ensure_installed()
    assert binaries.POSTGRES_MAJOR in subprocess.check_output([postgres, "--version"], text=True)


@pytest.mark.slow
def test_it_imports_nothing_of_its_working_folder_and_outlives_that_and_tmp(tmp_path):
    (project := tmp_path / "worktree").mkdir()
    for name in ("awareness", "billing", "numpy"):
        (project / f"{name}.py").write_text("raise SystemExit('This is the project of a user.')")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    server = migrated(DetachedServer(tmp_path, cwd=project))
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        server.start()
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    try:
        account, before = server.first_account(), server.children()
        if psutil.LINUX:
            assert before["Web server 1"].rlimit(psutil.RLIMIT_NOFILE)[0] > 256
        account.record("written before the cleaning")
        server.cwd = tmp_path
        shutil.rmtree(project)
        shutil.rmtree(DataFolder(server.data).sockets)
        for name in ("Web server 1", "Worker", "Beat"):
            before[name].kill()
        eventually(lambda: len({*server.children().values()} - {*before.values()}) == len(before))
        eventually(server.is_ready)
        account.record("written after the cleaning")
        account.wait_for_vectors()
        assert len(account.recall("written cleaning")) == 2
    finally:
        server.stop()


@pytest.mark.slow
def test_a_first_start_that_times_out_says_why_and_the_next_gives_the_keys(tmp_path):
    (slow := tmp_path / "slow").mkdir()
    (slow / "sitecustomize.py").write_text(SLOW.format(word="awareness.runtime.web"))
    done = DetachedServer(tmp_path, PYTHONPATH=slow, AWARENESS_START_SECONDS=1).up(check=False)
    assert done.returncode == 1
    assert "not ready after 1 s. The web server did not answer." in done.stderr
    assert str(tmp_path / "data" / "server.log") in done.stderr
    with Server(tmp_path) as server:
        server.first_account().record("The keys work.")
