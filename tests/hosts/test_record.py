"""What the Conversations page says that a model was told is what its hook told it."""

import html
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from tests.hosts.model import Model, Say
from tests.hosts.programs import ClaudeCode, Codex, Gemini, OpenCode1, OpenCode2, write
from tests.support.programs import npm_installed

pytestmark = pytest.mark.slow

CENTS = "We decided to store invoice totals as integer cents in Postgres."
PINNED = "Deploys wait for the migration job."
QUESTION = "How do we store invoice totals?"


@pytest.fixture(scope="module")
def browser(server):
    with httpx.Client(base_url=server.url, trust_env=False, timeout=120) as client:
        client.get(server.run("login-link").stdout.strip())
        yield client


def read(browser, project, session=None):
    """The words of a conversation's page, in parts: before its first prompt, and from each on."""
    session = session or project.events()[-1]["session_id"]
    page = browser.get(f"/memories/{project.memory.memory_id}/session", params={"id": session})
    main = re.sub(r"(?s)<form.*?</form>", "", page.raise_for_status().text.partition("<main")[2])
    parts = (re.sub("<[^>]*>", " ", each) for each in main.split('<div class="exchange">'))
    return [" ".join(html.unescape(each).split()) for each in parts]


@pytest.mark.parametrize("program", [ClaudeCode, Codex, Gemini, OpenCode1, OpenCode2])
def test_the_page_has_what_a_real_host_was_told(user, browser, program):
    with Model() as model:
        host = program(npm_installed(Path(__file__).parent), user.home, model)
        shop = user.project("shop", host.name)
        write(source := shop.folder / "money.py", "old\n")
        shop.card(PINNED, pinned=True)
        shop.memory.record(CENTS)
        shop.memory.wait_for_vectors()
        model.script = [
            lambda: shop.card("Quince is rounded down.", category="pitfall", files=["money.py"]),
            host.read(shop.folder / "missing.py"),
            host.read(source),
            Say("In cents."),
        ]
        host.ask(shop.folder, QUESTION)
        assert all(each in model.sent() for each in (PINNED, CENTS, "Quince"))
        host.ask(shop.folder, "continue", again=True)

    before, first, second = read(browser, shop)
    assert f"Pinned {PINNED}" in before + first
    assert re.search(rf"Told for this prompt .* Matched the prompt · score [\d.]+ {CENTS}", first)
    assert re.search("Told on opening a file .* Quince is rounded down.", first)
    assert "Told nothing for this prompt." in second
    assert "not stored here" not in before + first + second


def test_an_answer_that_came_too_late_is_not_shown_as_told(user, shop, browser):
    shop.memory.record(CENTS)
    shop.memory.wait_for_vectors()

    def pass_on_and_never_answer(listener):
        held, _ = listener.accept()
        stream = held.makefile("rb")
        head = b"".join(iter(stream.readline, b"\r\n")).decode()
        body = stream.read(int(re.search(r"Content-Length: (\d+)", head)[1]))
        path = f"/memories/{shop.memory.memory_id}/inject"
        return held, shop.memory.call("POST", path, content=body)["text"]

    with socket.create_server(("127.0.0.1", 0)) as slow, ThreadPoolExecutor() as pool:
        slow.settimeout(120)
        user.point_at(f"http://127.0.0.1:{slow.getsockname()[1]}")
        passed_on = pool.submit(pass_on_and_never_answer, slow)
        assert shop.hook("UserPromptSubmit", "s1", prompt=QUESTION) == ""
        held, answer = passed_on.result()
        held.close()
    assert CENTS in answer
    user.point_at(user.account.url)
    shop.hook("Stop", "s1", last_assistant_message="I do not know.")
    _, exchange = read(browser, shop)
    assert ("did not reach the hook in time" in exchange, CENTS in exchange) == (True, False)


def test_with_capture_off_nothing_is_kept_under_the_conversation(shop, browser):
    shop.card(PINNED, pinned=True)
    assert PINNED in shop.hook("SessionStart", "s1", env={"AWARENESS_CAPTURE": "0"})
    shop.memory.record("A note.", session_id="s1", actor="user")
    assert "There is no record" in read(browser, shop, "s1")[0]
