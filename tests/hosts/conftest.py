import pytest

from tests.hosts.user import User


@pytest.fixture
def user(server, tmp_path):
    return User(tmp_path, server.first_account())


@pytest.fixture
def shop(user):
    return user.project("shop")
