"""Reach a running server's Postgres, past the server."""

import psycopg

from awareness.runtime.folders import DataFolder


def database_of(server):
    return psycopg.connect(DataFolder(server.data).database_url, autocommit=True)
