"""Webhooks on a running service: an admin's pages, the manual's receiver, and a worker's crash."""

import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from playwright.sync_api import expect

from awareness.runtime.service import WORKER_COMMAND
from tests.support import template
from tests.support.browser import assert_accessible, browser_page, button, link
from tests.support.receiver import Receiver
from tests.support.server import Server, eventually, free_port
from tests.support.webhooks import verified

HOW_TO = Path(__file__).parents[2] / "docs/how-to/webhooks.md"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("webhooks"), AWARENESS_WEBHOOK_ALLOW="127.0.0.0/8")
    with template.migrated(server) as running:
        yield running


def add_webhook(account, url):
    path = f"/memories/{account.memory_id}/webhooks"
    made = account.call("POST", path, {"url": url, "events": ["task_created"]})
    return made["secret"], lambda: account.call("GET", f"{path}/{made['id']}/deliveries")


def test_an_admin_adds_tests_mends_and_deletes_a_webhook(service):
    owner = service.new_account("Acme")
    with Receiver(410) as receiver, browser_page(service) as page:
        page.on("dialog", lambda question: question.accept())
        page.goto(owner.login_url)
        link(page, "Webhooks").click()
        page.set_viewport_size({"width": 375, "height": 500})
        page.get_by_label("Address").fill("ftp://localhost/")
        button(page, "Add the webhook").click()
        expect(page.get_by_role("alert")).to_contain_text("a whole address")
        page.get_by_label("Address").fill(receiver.url)
        page.get_by_label("A task is posted").uncheck()
        button(page, "Add the webhook").click()
        expect(page.locator("pre")).to_be_in_viewport()
        secret = page.locator("pre").inner_text()
        assert_accessible(page)

        page.locator("a.title").click()
        button(page, "Send a test").click()
        expect(page.get_by_text("because its receiver answered 410 Gone")).to_be_visible()
        assert verified(receiver.received[0], secret)["type"] == "test"
        receiver.status = 204
        button(page, "Resend").click()
        expect(page.get_by_text("answered 204. That was attempt 2")).to_be_visible()
        button(page, "Switch on").click()
        expect(button(page, "Switch off")).to_be_visible()

        page.get_by_label("Address").fill(f"{receiver.url}/moved")
        button(page, "Save").click()
        expect(page.get_by_role("heading", level=1)).to_contain_text("/moved")
        page.get_by_text("What is sent").click()
        page.get_by_label("A task is posted").check()
        button(page, "Save").click()
        hooks = f"/memories/{owner.memory_id}/webhooks"
        eventually(lambda: len(owner.call("GET", hooks)["webhooks"][0]["events"]) == 10)
        button(page, "Make a new secret").click()
        secret = page.locator(".copy pre").inner_text()
        task = owner.post_task("Ship it")
        expect(page.locator(".deliveries > li")).to_have_count(2)
        eventually(lambda: len(receiver.received) == 3)
        assert verified(receiver.received[2], secret)["data"]["task_id"] == task
        expect(page.locator(".copy pre")).to_have_text(secret)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert_accessible(page)

        button(page, "Delete the webhook").click()
        expect(page.get_by_text("No webhooks yet.")).to_be_visible()
    assert "whsec_" not in service.output


def test_the_manuals_receiver_runs(service):
    def is_listening():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    account, port = service.first_account().new_memory(), free_port()
    secret, log = add_webhook(account, f"http://127.0.0.1:{port}/")
    program = re.search(r"```python\n(.*?)```", HOW_TO.read_text(), re.DOTALL)[1]
    command = [sys.executable, "-c", program.replace("9000", str(port))]
    with subprocess.Popen(command, env={"WEBHOOK_SECRET": secret}, stdout=subprocess.PIPE) as run:
        try:
            eventually(is_listening)
            task = account.post_task("Ship it")
            eventually(lambda: log()["deliveries"][0]["response_status"] == 204)
        finally:
            run.kill()
        assert re.fullmatch(f"task_created .*{task}.*\n", run.stdout.read().decode())


def test_a_message_outlasts_a_workers_crash_while_redis_is_down(service):
    account, children = service.first_account().new_memory(), service.children()
    with Receiver(manner="silent") as receiver, ExitStack() as afterwards:
        secret, log = add_webhook(account, receiver.url)
        # Or the supervisor would start Redis again.
        service.process.send_signal(signal.SIGSTOP)
        afterwards.callback(service.process.send_signal, signal.SIGCONT)
        children["Valkey"].kill()
        task = account.post_task("Ship it")
        eventually(lambda: receiver.received)
        children["Worker"].kill()
        receiver.release()

        # This one forks, as Celery's workers do by default.
        command = [*WORKER_COMMAND, "--pool=prefork", "--concurrency=1"]
        worker = subprocess.Popen(command, env=service.env, start_new_session=True)
        afterwards.callback(worker.wait)
        afterwards.callback(os.killpg, worker.pid, signal.SIGKILL)
        eventually(lambda: log()["deliveries"][0]["state"] == "delivered", 180)
    assert len({each.headers["webhook-id"] for each in receiver.received}) == 1
    assert [verified(each, secret)["data"]["task_id"] for each in receiver.received] == [task] * 2
