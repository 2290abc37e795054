"""Databases that stand for an operator's own, in the test run's Postgres."""

from uuid import uuid4

import psycopg
from django.conf import settings
from psycopg.conninfo import conninfo_to_dict

from tests.support.server import Server

PASSWORD = "s3cret_in_the_url"


def query(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


class External(Server):
    """An install whose empty database belongs to a role that is no superuser."""

    def __init__(self, folder, **variables):
        self.name, home = f"external_{uuid4().hex}", settings.DATA.database_url
        query(home, f"CREATE ROLE {self.name} LOGIN")
        query(home, f"CREATE DATABASE {self.name} OWNER {self.name}")
        self.sockets = conninfo_to_dict(home)["host"]
        self.as_superuser = home.removesuffix("postgres") + self.name
        self.database = self.as_superuser.replace("awareness@", f"{self.name}:{PASSWORD}@")
        own = {
            "AWARENESS_DATABASE_URL": self.database,
            "AWARENESS_REDIS_URL": f"{settings.DATA.redis_url}?db=5",
        }
        super().__init__(folder, **own | variables)

    def with_pgvector(self):
        query(self.as_superuser, "CREATE EXTENSION vector")
        return self

    def having_had(self, app, migration):
        table = "django_migrations (id serial, app text, name text, applied timestamptz)"
        query(self.database, f"CREATE TABLE {table}")
        row = f"(DEFAULT, '{app}', '{migration}', now())"
        query(self.database, f"INSERT INTO django_migrations VALUES {row}")
        return self

    def tables(self):
        return query(self.database, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")


def refusal(install, *arguments, **variables):
    done = install.run(*arguments, check=False, **variables)
    assert done.returncode == 1, done.stdout
    (line,) = done.stderr.splitlines()
    return line
