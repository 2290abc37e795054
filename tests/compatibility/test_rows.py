"""Migrations keep every row that a release stored."""

import pytest

from memories.search.index.postings import CARD_BLOCK
from tests.compatibility import rows
from tests.compatibility.facts import EVERY_TABLE, FULL_RELEASES
from tests.support.databases import External, query

NEVER_FILLED = {
    # These come with the OAuth toolkit, for flows that the service does not offer.
    "oauth2_provider_devicegrant",
    "oauth2_provider_idtoken",
    # A backup leaves out uploaded files, which are not redacted yet.
    "archive_uploadpart",
}


@pytest.fixture(params=FULL_RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def install(release, services, tmp_path):
    install = External(tmp_path).with_pgvector()
    rows.load(release, install.database)
    return install


def test_the_fixture_has_rows_in_every_table_and_a_whole_search_index(release, install):
    held = rows.Rows(install.database).held
    assert held.keys() == {name for (name,) in install.tables()}
    empty = {table for table in held if not held[table]} - NEVER_FILLED
    # A memory's vectors are all in one partition.
    assert [table for table in empty if not table.startswith("memories_vector_")] == []

    def values(statement):
        return {value for (value,) in query(install.database, statement)}

    assert len(values("SELECT indexname FROM pg_indexes WHERE indexdef ~ 'USING hnsw'")) == 1
    assert values("SELECT block FROM memories_postinglist") - {CARD_BLOCK} == {0, 1}
    # Version 0.1.0 gave a passage no block until it was packed.
    unpacked = {None} if release == EVERY_TABLE else set()
    assert values("SELECT block FROM memories_passage") - {CARD_BLOCK} == {0, 1, *unpacked}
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
