"""`awareness backup` and `awareness restore`, as an operator runs them."""

import json
import os
import stat
from pathlib import Path
from zipfile import ZipFile

import httpx
import pytest

from awareness.runtime import backups, binaries
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import KEPT_FILES
from tests.compatibility.facts import FIXTURE
from tests.support.databases import PASSWORD, External, query, refusal
from tests.support.notes import PARAPHRASE
from tests.support.server import Server


def altered(path, name, change):
    with ZipFile(FIXTURE) as source, ZipFile(path, "w") as copy:
        for each in source.namelist():
            copy.writestr(each, change(source.read(each)) if each == name else source.read(each))
    return path


def with_manifest(path, **fields):
    return altered(path, "manifest.json", lambda old: json.dumps(json.loads(old) | fields))


def files_of(install):
    """The encryption key is made only when something is first encrypted."""
    names = [x for x in KEPT_FILES if x != "encryption_key" or (install.data / x).exists()]
    return {name: (install.data / name).read_text() for name in names}


def on_path(folder, script):
    folder.mkdir()
    (folder / "pg_dump").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "pg_dump").chmod(0o755)
    return {"PATH": f"{folder}:{os.environ['PATH']}"}


def test_an_install_moves_to_another_folder_and_on_to_external_postgres(
    server, account, services, tmp_path
):
    note, question = PARAPHRASE
    awkward = "one\n\\.\nCOPY x FROM stdin;\n\\restrict y\r\n\ttwo 记忆"
    account.record(note)
    written = account.record(awkward)["id"]
    task = account.post_task("Outlive the move")
    token = account.claim(task, "mover")
    account.wait_for_vectors()
    signed_in = httpx.get(server.run("login-link").stdout.strip(), trust_env=False).cookies
    server.run("connect", cwd=tmp_path)

    first = tmp_path / server.run("backup", cwd=tmp_path).stdout.strip()
    assert list(tmp_path.iterdir()) == [first]
    assert stat.S_IMODE(first.stat().st_mode) == 0o600
    assert "already running" in refusal(server, "restore", first)

    copy, second = Server(tmp_path / "copy"), tmp_path / "second.zip"
    copy.run("restore", first)
    assert files_of(copy) == files_of(server)
    assert {stat.S_IMODE((copy.data / name).stat().st_mode) for name in files_of(copy)} == {0o600}
    assert "holds a database already" in refusal(copy, "restore", FIXTURE)
    # With no server running, and past a pg_dump that is too old.
    copy.run("backup", second, **on_path(tmp_path / "old", "echo 'pg_dump (PostgreSQL) 14.2'"))

    moved = External(tmp_path / "moved").with_pgvector()
    moved.data.mkdir()
    (moved.data / "secret_key").write_text("from an earlier try")
    assert "Replaced secret_key" in moved.run("restore", second).stderr
    assert [x.read_text() for x in moved.data.glob("*.old")] == ["from an earlier try"]
    assert files_of(moved) == files_of(server)
    unanalysed = "SELECT relname FROM pg_stat_user_tables WHERE last_analyze IS NULL"
    assert query(moved.database, unanalysed) == []
    # No worker runs here, so the vectors are the backup's.
    with moved.another_web_process() as url:
        there = account.via(url)
        assert there.recall(question, fusion="vector")[0]["content"] == note
        path = f"/memories/{account.memory_id}"
        event = f"{path}/content/{written}"
        assert there.call("GET", event) == account.call("GET", event)
        there.move(task, "done", claim_token=token)
        assert there.actions(task) == ["created", "claimed", "finished"]
        assert httpx.get(url + path, cookies=signed_in, trust_env=False).status_code == 200


def test_an_external_database_is_backed_up_whole_or_not_at_all(services, tmp_path):
    install, folder = External(tmp_path), tmp_path / "out"
    assert "CREATE EXTENSION vector" in refusal(install, "restore", FIXTURE)
    install.with_pgvector()
    broken = altered(tmp_path / "broken.zip", "database.sql", lambda sql: sql + b"SELECT 1/0;\n")
    assert refusal(install, "restore", broken) == "Nothing was restored: division by zero"
    assert (install.tables(), install.data.exists()) == ([], False)
    install.run("restore", FIXTURE)

    folder.mkdir()
    real = binaries.ensure_installed() / "pg_dump"
    # It notes what it was given, and fails half-way through its first dump.
    spy = f"""[ "$1" = --version ] && exec {real} "$@"
        [ -e {tmp_path}/given ] && exec {real} "$@"
        printf '%s\\n' "$*" "$PGPASSWORD" > {tmp_path}/given
        echo 'half of a dump'; echo 'the connection was lost' >&2; exit 1"""
    path = on_path(tmp_path / "bin", spy)
    assert "the connection was lost" in refusal(install, "backup", folder, **path)
    assert list(folder.iterdir()) == []
    arguments, password = (tmp_path / "given").read_text().splitlines()
    assert (install.name in arguments, PASSWORD in arguments, password) == (True, False, PASSWORD)

    made = Path(install.run("backup", folder, **path).stdout.strip())
    before = made.read_bytes()
    assert b"Harbour (demo)" in ZipFile(made).read("database.sql")
    assert "is there already" in refusal(install, "backup", made)
    assert (list(folder.iterdir()), made.read_bytes()) == ([made], before)


def test_a_failed_restore_leaves_no_embedded_database(tmp_path):
    install = Server(tmp_path)
    newer = with_manifest(tmp_path / "newer.zip", migrations=["squads.9999_later"])
    assert "newer version (squads.9999_later)" in refusal(install, "restore", newer)
    broken = altered(tmp_path / "broken.zip", "database.sql", lambda sql: sql + b"SELECT 1/0;\n")
    assert "Nothing was restored" in refusal(install, "restore", broken)
    assert "holds no database" in refusal(install, "backup")
    assert not install.data.exists()


def test_a_file_that_is_no_whole_backup_is_refused(tmp_path):
    whole = FIXTURE.read_bytes()
    middle = len(whole) // 2
    damaged = {
        "empty": b"",
        "cut": whole[:-100],
        "flipped": whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :],
    }
    for name, content in damaged.items():
        (tmp_path / name).write_bytes(content)
    for path, reason in {
        **{tmp_path / name: "is damaged" for name in damaged},
        with_manifest(tmp_path / "odd", migrations=None): "is damaged",
        with_manifest(tmp_path / "later", version=backups.VERSION + 1): "newer version",
        FIXTURE.with_name("export.zip"): "awareness import",
        tmp_path / "missing": "No such file",
        tmp_path: "Is a directory",
    }.items():
        with pytest.raises(CommandError, match=reason), backups.opened(path):
            pass
