import pytest

from tests.support.repositories import RETRY, Repository


@pytest.fixture
def project(tmp_path):
    return Repository.made_in(tmp_path, {"src/retry.py": RETRY, "README": "A shop.\n"})
