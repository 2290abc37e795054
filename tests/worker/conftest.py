import pytest

from tests.support.repositories import Repository


@pytest.fixture
def project(tmp_path):
    return Repository.made_in(tmp_path)


@pytest.fixture
def remote(project):
    return project.clone("shared.git", "--bare")
