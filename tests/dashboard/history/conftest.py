import pytest

from tests.support.api import embed_everything
from tests.support.history_pages import CENTS


@pytest.fixture
def card(agent):
    made = agent.card(CENTS, category="decision")["id"]
    embed_everything()
    return made


@pytest.fixture
def event(agent):
    (made,) = agent.record(CENTS, session_id="earlier", actor="assistant")["ids"]
    embed_everything()
    return made
