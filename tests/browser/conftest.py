import pytest

from tests.support.browser import browser_page


@pytest.fixture(scope="module")
def signed_in(server):
    """One browser and one workspace for a module, since each takes seconds to start."""
    owner = server.new_account("Acme")
    with browser_page(server) as page:
        page.on("dialog", lambda question: question.accept())
        page.goto(owner.login_url)
        yield owner, page


@pytest.fixture
def memory(signed_in):
    return signed_in[0].new_memory()


@pytest.fixture
def visit(signed_in, memory):
    def open_page(path):
        signed_in[1].goto(f"{memory.url}/memories/{memory.memory_id}/{path}".rstrip("/"))
        return signed_in[1]

    return open_page
