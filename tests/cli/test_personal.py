"""A person's preferences by the command line, on two machines and in a worker's agent."""

import json
import re
import subprocess
import sys

import httpx
import pytest

from tests.hosts.user import User
from tests.support.server import AWARENESS, Account

TABS = "I indent my code with tabs."


@pytest.fixture
def owner(server):
    return server.new_account()


@pytest.fixture
def laptop(owner, tmp_path):
    return User(tmp_path, owner)


def approve(account, link):
    """Returns the page, on which it takes the memory that is offered."""
    with httpx.Client(trust_env=False, follow_redirects=True) as browser:
        for url in (account.login_url, link):
            page = browser.get(url).text
            form = dict(re.findall(r'name="(csrfmiddlewaretoken|code)" value="(.*?)"', page))
            if url == link:
                form["memory"] = re.search(r'value="([^"]*)" selected', page)[1]
                form |= {"decision": "approve", "only_this_memory": "on"}
            browser.post(url, data=form)
    return page


def test_it_is_recorded_replaced_exported_deleted_and_imported(laptop):
    shop, blog = laptop.project("shop"), laptop.project("blog")
    laptop.run(shop.folder, "record", "--personal", "--key", "indent", "I indent with spaces.")
    said = laptop.run(blog.folder, "record", "--personal", "--key", "indent", TABS).stdout
    assert "in place of what had that key" in said
    laptop.run(shop.folder, "record", "--key", "indent", "Makefiles are indented with tabs.")
    hits = laptop.json(shop.folder, "recall", "indent with tabs")["results"]
    assert sorted((x["memory"], x["content"][:8]) for x in hits) == [
        ("personal", "I indent"),
        ("project", "Makefile"),
    ]
    assert TABS in blog.hook("SessionStart", "s", source="startup")

    archive = laptop.run(blog.folder, "export", "--personal").stdout.strip()
    assert laptop.json(blog.folder, "forget", "--personal", "--all")["deleted"] == 1
    assert laptop.run(blog.folder, "recall", "tabs").stdout == "Nothing found.\n"
    laptop.run(blog.folder, "import", archive)
    (hit,) = laptop.json(blog.folder, "recall", "tabs")["results"]
    assert (hit["memory"], hit["content"]) == ("personal", TABS)
    assert laptop.json(shop.folder, "forget", hit["id"])["deleted"] == 1


def test_installing_again_gives_an_earlier_connection_access(owner, laptop, tmp_path):
    laptop.run(laptop.project("shop").folder, "record", "--personal", TABS)
    (tmp_path / "desktop").mkdir()
    plain = owner.call("POST", "/apikeys", {})["api_key"]
    desktop = User(tmp_path / "desktop", Account(owner.url, plain, owner.memory_id))
    blog = desktop.project("blog")
    refused = desktop.run(blog.folder, "record", "--personal", "x", check=False)
    assert (refused.returncode, "awareness install" in refused.stderr) == (1, True)
    # With nobody there to approve a code, it says what to do and goes on.
    assert f"--server {owner.url}" in desktop.run(blog.folder, "install", "cursor").stderr

    command = [AWARENESS, "install", "cursor", "--server", owner.url, "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=blog.folder, env=desktop.env, **pipes) as install:
        try:
            link = next(x for x in install.stderr if x.startswith("Open ")).split()[1]
            assert "your personal memory" in approve(owner, link)
            report = json.loads(install.communicate(timeout=120)[0])
        finally:
            install.kill()
    assert report["memory_id"] == blog.memory.memory_id
    assert TABS in desktop.run(blog.folder, "context").stdout


def test_on_the_servers_machine_an_earlier_connection_needs_no_sign_in(server, tmp_path):
    first = server.first_account()
    plain = first.call("POST", "/apikeys", {})["api_key"]
    earlier = server.json("connect", cwd=tmp_path, AWARENESS_API_KEY=plain)
    renewed = server.json("connect", cwd=tmp_path)
    keys = [Account(server.url, each["api_key"], "") for each in (earlier, renewed)]
    assert [key.call("GET", "/users/me")["personal"] for key in keys] == [False, True]
    assert renewed | {"api_key": ""} == earlier | {"api_key": ""}


def test_neither_a_key_that_is_given_out_nor_a_workers_agent_has_it(owner, laptop):
    shop = laptop.project("shop")
    laptop.run(shop.folder, "record", "--personal", TABS)
    shop.memory.record("Tabs are fine in this project.", user_id="alice")
    shop.memory.record("Tabs are for Bob.", user_id="bob")
    for flags, count in (([], 2), (["--user", "alice"], 1)):
        key = laptop.run(shop.folder, "key", "create", "For a friend", *flags).stdout.strip()
        assert len(Account(owner.url, key, shop.memory.memory_id).recall("tabs")) == count

    (shop.folder / "agent.py").write_text(f"""
import os, subprocess, httpx
url = "{owner.url}/api/v1/memories/{shop.memory.memory_id}/retrieve"
key = {{"Authorization": "Bearer " + os.environ["AWARENESS_API_KEY"]}}
print(httpx.post(url, headers=key, json={{"query": "tabs"}}, trust_env=False).text, flush=True)
del os.environ["AWARENESS_API_KEY"]
subprocess.run(["awareness", "recall", "tabs"], check=True)
""")
    task = shop.memory.post_task("Indent with tabs")
    named = laptop.signed_in() | {"AWARENESS_MEMORY_ID": shop.memory.memory_id}
    laptop.run(shop.folder, "work", "--until-idle", "--", sys.executable, "agent.py", **named)
    log = laptop.run(shop.folder, "task", "logs", task).stdout
    assert (log.count("Tabs are fine") >= 2, TABS in log) == (True, False)
