"""Migrations keep every row that a release stored."""

import pytest

from tests.compatibility import rows
from tests.compatibility.facts import FULL_RELEASES
from tests.support.databases import External, query

NEVER_FILLED = {
    # These come with the OAuth toolkit, for flows that the service does not offer.
    "oauth2_provider_devicegrant",
    "oauth2_provider_idtoken",
    # A backup leaves out uploaded files, which are not redacted yet.
    "archive_uploadpart",
}


@pytest.fixture(params=FULL_RELEASES, ids=lambda folder: folder.name)
def install(request, services, tmp_path):
    install = External(tmp_path).with_pgvector()
    rows.load(request.param, install.database)
    return install


def test_the_fixture_has_rows_in_every_table_and_a_whole_search_index(install):
    held = rows.Rows(install.database).held
    assert held.keys() == {name for (name,) in install.tables()}
    empty = {table for table in held if not held[table]} - NEVER_FILLED
    # A memory's vectors are all in one partition.
    assert [table for table in empty if not table.startswith("memories_vector_")] == []

    def values(statement):
        return {value for (value,) in query(install.database, statement)}

    assert len(values("SELECT indexname FROM pg_indexes WHERE indexdef ~ 'USING hnsw'")) == 1
    assert values("SELECT block FROM memories_postinglist") == {0, 1}
    assert values("SELECT block FROM memories_passage") == {0, 1, None}
    assert values("SELECT embedding IS NULL FROM memories_vector") == {True, False}
    assert len(values("SELECT workspace_id FROM memories_event")) == 2


@pytest.mark.slow
def test_migrating_changes_no_row(install):
    before = rows.Rows(install.database)
    install.run("migrate")
    assert before.lost_from(install.database) == {}

    query(install.database, "DELETE FROM memories_skillrevision")
    query(install.database, "UPDATE billing_stripeevent SET attempts = attempts + 1")
    assert before.lost_from(install.database).keys() == {
        "memories_skillrevision",
        "billing_stripeevent",
    }
