"""Who may migrate a database, and what happens first."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZipFile

import psycopg

from awareness.cli.database import MIGRATION_LOCK
from awareness.runtime import backups, dumps
from awareness.runtime.folders import DataFolder, is_root
from tests.compatibility.facts import FIXTURE, RELEASES
from tests.support.board import at_once
from tests.support.databases import External, query, refusal
from tests.support.programs import need
from tests.support.server import Server, eventually, free_port

MANAGE = str(Path(__file__).parents[2] / "manage.py")
# The fixture has had it, and it is undone at no cost.
STEP = "billing.0003_standing"
STEP_BACK = ("migrate", "billing", "0002")


def manage(install, *arguments):
    command = [sys.executable, MANAGE, *arguments]
    return subprocess.run(command, env=install.env, capture_output=True, text=True)


def has_step(path):
    with backups.opened(Path(path)) as backup:
        return STEP in backup.migrations


@contextmanager
def pooled(install):
    """The address of a PgBouncer in transaction mode."""
    port, config = free_port(), install.folder / "pgbouncer.ini"
    config.write_text(
        f"[databases]\napp = host={install.sockets} dbname={install.name} user={install.name}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = any\npool_mode = transaction\ndefault_pool_size = 3\n"
    )
    # It will not stay root, and must be able to enter the folder of sockets.
    user = ["--user", Path(install.sockets).owner()] if is_root() else []
    url = f"postgres://app@127.0.0.1:{port}/app"

    def answers():
        try:
            return query(url, "SELECT 1")
        except psycopg.OperationalError:
            return False

    with subprocess.Popen(
        [need("pgbouncer", "/usr/sbin/pgbouncer"), "-q", *user, config]
    ) as pooler:
        try:
            eventually(answers)
            yield url
        finally:
            pooler.terminate()


def test_an_embedded_database_is_backed_up_before_each_migration(tmp_path):
    install = Server(tmp_path)
    folder = install.data / "backups"
    install.run("restore", RELEASES[-1] / "backup.zip")
    said = manage(install, *STEP_BACK).stderr
    (first,) = folder.iterdir()
    assert f"The backup is {first}" in said
    assert has_step(first)

    folder.rename(tmp_path / "kept")
    folder.touch()
    stopped = install.run("up", "--port", "0", check=False)
    assert stopped.returncode == 1
    assert "Nothing was migrated, because the backup failed" in stopped.stderr
    folder.unlink()
    assert not has_step(tmp_path / install.run("backup").stdout.strip())

    # Either may be the one that starts Postgres, and stops it.
    both = at_once([lambda: install.run("login-link"), lambda: install.run("migrate")])
    (second,) = folder.iterdir()
    assert sorted(f"The backup is {second}" in each.stderr for each in both) == [False, True]
    assert not has_step(second)
    assert b"Harbour (demo)" in ZipFile(second).read("database.sql")


def test_the_newest_backups_of_the_last_three_schemas_are_kept(tmp_path, services):
    data = DataFolder(tmp_path)
    data.backups.mkdir()
    earlier = [f"before-migration-2020010{n}-000000-{x}.zip" for n, x in enumerate("abcd")]
    for name in (*earlier, "mine.zip", ".before-migration-killed.zip.x.part"):
        (data.backups / name).touch()
    database = External(tmp_path).having_had("core", "0001_initial").database
    new = backups.write_automatic(data, psycopg.conninfo.conninfo_to_dict(database), "d")
    assert {x.name for x in data.backups.iterdir()} == {*earlier[1:3], new.name, "mine.zip"}


def test_two_deployments_migrate_at_once_through_a_pooler(services, tmp_path):
    install = External(tmp_path).with_pgvector()
    with backups.opened(FIXTURE) as backup, psycopg.connect(install.database) as connection:
        dumps.load(connection, backup.sql())
        connection.execute("DROP FUNCTION billing_standing")
        connection.execute("DELETE FROM django_migrations WHERE app || '.' || name = %s", [STEP])
    is_free = f"SELECT pg_try_advisory_xact_lock({MIGRATION_LOCK})"
    blocked = (
        "SELECT pid FROM pg_locks WHERE NOT granted AND relation = 'django_migrations'::regclass"
    )
    with pooled(install) as url, ThreadPoolExecutor() as pool:
        install.env["AWARENESS_DATABASE_URL"] = url
        assert "Run `awareness migrate`" in refusal(install, "workspace", "create", "Early")
        # The first is held in the middle of its migration.
        with psycopg.connect(install.database) as gate:
            gate.execute("LOCK django_migrations IN SHARE MODE")
            both = [pool.submit(install.run, "migrate") for _ in range(2)]
            eventually(lambda: query(install.database, blocked))
            assert query(install.database, is_free) == [(False,)]
        said = sorted(each.result().stdout for each in both)
        assert said == ["Migrated the database.\n", "The database is current.\n"]
        assert query(install.database, is_free) == [(True,)]
        assert "transaction pooler" in refusal(install, "backup")
    assert not (install.data / "backups").exists()


def test_a_newer_database_is_refused(services, tmp_path):
    install = External(tmp_path).having_had("squads", "9999_later")
    for command in (["up", "--port", "0"], ["migrate"], ["login-link"], ["backup"]):
        assert "newer version (squads.9999_later)" in refusal(install, *command)
    done = manage(install, "migrate")
    assert (done.returncode, "newer version" in done.stderr) == (1, True)
    assert install.tables() == [("django_migrations",)]
