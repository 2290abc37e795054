import pytest

from tests.support.oauth import App


@pytest.fixture
def app(agent):
    """A client that has registered, and that nobody has approved."""
    return App()


@pytest.fixture
def connected(agent, app):
    return app.connect(agent)
