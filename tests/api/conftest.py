import pytest
from django.core.management import call_command

from tests.support.api import Agent
from tests.support.furnishing import furnish


@pytest.fixture(scope="module")
def furnished(django_db_setup, django_db_blocker):
    """An owner, and the ids of one of everything. Each test's changes are rolled back."""
    with django_db_blocker.unblock():
        owner = Agent.in_new_workspace("owner@example.com")
        ids = furnish(owner, "own") | {"key_id": owner.narrowed().key_id, "page": "people/same"}
    yield owner, ids
    with django_db_blocker.unblock():
        call_command("flush", interactive=False)
