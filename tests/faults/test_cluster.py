"""The deployment, first whole and then broken. One file, so that it is started once."""

import json
import random
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import httpx
import pytest
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families

from memories.embedding import loader
from tests.faults.faults import Faults
from tests.faults.reckoning import reckon
from tests.faults.workload import Workload
from tests.support.api import tool_call
from tests.support.board import following
from tests.support.browser import browser_page, button
from tests.support.cluster import COMPOSE, Cluster
from tests.support.deployment import WEBS, WORKERS
from tests.support.endpoint import Endpoint
from tests.support.server import eventually

SEED = 10


@pytest.fixture(scope="module")
def endpoint():
    loader.ensure_downloaded()
    with Endpoint(loader.open_embedder()) as running:
        yield running


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, endpoint):
    with Cluster(tmp_path_factory.mktemp("cluster"), **endpoint.settings) as running:
        yield running


@pytest.fixture(scope="module")
def accounts(cluster):
    return cluster.new_accounts(9)


@pytest.fixture
def account(accounts):
    return accounts[0].new_memory()


@pytest.fixture
def proxy(cluster):
    with httpx.Client(
        base_url=cluster.url, verify=cluster.trust, trust_env=False, timeout=60
    ) as client:
        yield client


def measured(cluster, web, name, **labels):
    token = {"Authorization": f"Bearer {cluster.metrics_token}"}
    text = httpx.get(f"{cluster.address(web)}/metrics", headers=token, trust_env=False).text
    samples = (x for family in text_string_to_metric_families(text) for x in family.samples)
    return sum(x.value for x in samples if x.name == name and labels.items() <= x.labels.items())


def held(cluster):
    return sum(measured(cluster, web, "awareness_held_clients") for web in WEBS)


def test_the_deploy_check_is_clean_and_no_process_keeps_state(cluster):
    check = ["manage.py", "check", "--deploy", "--fail-level=DEBUG"]
    assert "no issues (0 silenced)" in cluster.run(*check, program=sys.executable)
    assert not (cluster.folder / "unused").exists()


@pytest.mark.parametrize("name", [*WORKERS, "beat"])
def test_the_health_check_of_a_process_with_no_port(cluster, name):
    def passes(file):
        command = COMPOSE["worker"]["healthcheck"]["test"][1].replace("$$", "$")
        env = {**cluster.env, "AWARENESS_PULSE_FILE": str(cluster.folder / file)}
        return subprocess.run(["sh", "-c", command], env=env, capture_output=True).returncode == 0

    eventually(lambda: passes(f"{name}.pulse"))
    assert not passes("silent.pulse")


def test_the_proxy_speaks_tls_and_keeps_metrics_private(cluster, proxy):
    assert "max-age" in proxy.get("/healthz").headers["Strict-Transport-Security"]
    plain = proxy.get(f"http://127.0.0.1:{cluster.ports['plain']}/")
    assert plain.headers["Location"].startswith("https://")
    token = {"Authorization": f"Bearer {cluster.metrics_token}"}
    assert proxy.get("/metrics", headers=token).status_code == 404
    assert measured(cluster, "web-1", "awareness_up") == 4


def test_both_processes_serve_and_streams_and_long_polls_hear_of_either(cluster, account):
    direct = [account.via(cluster.address(web)) for web in WEBS]
    with following(account) as events:
        tasks = [each.post_task(f"Posted at {each.url}") for each in direct]
        assert [data["task_id"] for _, _, data in islice(events, 2)] == tasks
    for task in tasks:
        account.move(task, "done")
    with following(account, after=1) as events:
        assert [number for number, _, _ in islice(events, 3)] == [2, 3, 4]

    eventually(lambda: held(cluster) == 0)
    with ThreadPoolExecutor() as pool:
        polls = [pool.submit(account.claim_next, f"w{n}", wait_seconds=50) for n in range(2)]
        eventually(lambda: held(cluster) == 2)
        tasks = {each.post_task(f"Awaited at {each.url}") for each in direct}
        assert {poll.result()["task"]["id"] for poll in polls} == tasks
    for web in WEBS:
        assert measured(cluster, web, "awareness_requests_total", route="/healthz", status="200")


def test_the_board_is_live_in_a_browser_and_outlasts_a_restart(cluster, accounts, account):
    with browser_page(cluster) as page:
        page.goto(accounts[0].login_url)
        page.goto(f"{cluster.url}/memories/{account.memory_id}/board")
        expect(page.locator("#live")).to_have_text("Live")
        account.post_task("Before the restart")
        expect(page.get_by_text("Before the restart")).to_be_visible()
        assert all(cookie["secure"] for cookie in page.context.cookies())

        web = next(x for x in WEBS if measured(cluster, x, "awareness_held_clients"))
        with ThreadPoolExecutor() as pool:
            idle, before = account.new_memory().via(cluster.address(web)), held(cluster)
            poll = pool.submit(idle.claim_next, wait_seconds=50)
            eventually(lambda: held(cluster) > before)
            assert cluster.stop(web, signal.SIGTERM) == 0
            assert poll.result()["claimed"] is False
        # Not by the proxy: up to 2.11.1, Caddy loses a body that it first offers to a dead process.
        (other,) = set(WEBS) - {web}
        try:
            account.via(cluster.address(other)).post_task("During the restart")
        finally:
            cluster.start(web)
        expect(page.get_by_text("During the restart")).to_be_visible()
        eventually(cluster.is_whole)
        page.locator("#new").click()
        page.get_by_label("Title", exact=True).fill("From the browser")
        button(page, "Create the task").click()
        eventually(lambda: account.board()["totals"]["open"] == 3)


def test_an_export_reads_through_pgbouncer(account):
    account.record([f"Note {n}" for n in range(3)])
    assert account.http.post(f"/memories/{account.memory_id}/export").content.startswith(b"PK")


def test_under_faults_nothing_is_lost_or_doubled(cluster, endpoint, accounts):
    with Workload(accounts[1:], agents=8, seed=SEED, pause=0.1) as load:
        faults = Faults(cluster, endpoint, load, enough=8)
        faults.recover()
        for fault in random.Random(SEED).sample(faults.all, len(faults.all)):
            fault()
            faults.recover()
    done, wrong = reckon(cluster, load.tenants)
    assert not any(wrong.values()), wrong
    assert done["Writes acknowledged"] and done["Claims"]


def test_logs_are_json_with_trace_ids_and_hold_no_secret_or_text(cluster, account, proxy):
    token = account.token()
    path = f"/k/{token}/localhost/mcp?query=axolotl"
    headers = {"X-Trace-Id": "trace-1", "Referer": f"{cluster.url}{path}"}
    call = tool_call("awareness_record", content="axolotl")
    assert proxy.post(path, json=call, headers=headers).is_success
    account.call("PUT", f"/memories/{account.memory_id}/pages/topics/axolotl", {"content": "x"})

    # A failure is logged by other code than a success is.
    ours = "".join(map(cluster.log, (*WEBS, *WORKERS, "beat")))
    assert [cluster.stop(name, signal.SIGTERM) for name in (*WEBS, *WORKERS, "beat")] == [0] * 5
    logged = cluster.log("proxy").count('"status":503')
    refused = proxy.post(path, json=call, headers=headers)
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "2")
    eventually(lambda: cluster.log("proxy").count('"status":503') > logged)

    for name in cluster.children:
        for secret in (token[4:], account.key[3:], cluster.password, "axolotl", "exponential"):
            assert secret not in cluster.log(name), name
    (line,) = [x for x in map(json.loads, ours.splitlines()) if x.get("trace_id") == "trace-1"]
    assert (line["route"], line["status"]) == ("/k/<token>/localhost/mcp", 200)
    assert line["workspace_id"]
