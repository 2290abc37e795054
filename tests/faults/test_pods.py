"""The Helm chart's pods, first whole and then through failovers. One file, so they start once."""

import json
import os
import signal
import subprocess
from contextlib import ExitStack

import pytest

from memories.embedding import loader
from tests.faults.failovers import Failovers
from tests.faults.faults import frozen
from tests.faults.reckoning import reckon
from tests.faults.workload import Workload
from tests.support.board import following
from tests.support.deployment import WEBS
from tests.support.pods import PODS, URL, Pods
from tests.support.server import AWARENESS, eventually


@pytest.fixture(scope="module")
def pods(tmp_path_factory):
    loader.ensure_downloaded()
    with Pods(tmp_path_factory.mktemp("pods")) as running:
        yield running


@pytest.fixture(scope="module")
def accounts(pods):
    return pods.new_accounts(6)


def test_the_job_migrates_an_empty_database_and_runs_again_beside_the_pods(pods):
    assert pods.first_migration == "Migrated the database.\n"
    assert pods.migrate() == "The database is current.\n"


@pytest.mark.parametrize("web", WEBS)
@pytest.mark.parametrize("kind", ["startup", "liveness", "readiness"])
def test_a_web_pod_answers_the_kubelet(pods, web, kind):
    assert pods.passes(web, kind)
    assert pods.passes(web, kind, **{"X-Forwarded-Proto": "http"})


@pytest.mark.parametrize("name", ["worker-1", "beat"])
def test_the_probes_of_a_pod_with_no_port_fail_once_it_stops_working(pods, name):
    eventually(lambda: pods.passes(name, "readiness") and pods.passes(name, "liveness"))
    with frozen(pods.process(name)):
        os.utime(pods.environment(name)["AWARENESS_PULSE_FILE"], (0, 0))
        assert not (pods.passes(name, "readiness") or pods.passes(name, "liveness"))


def test_a_sign_in_and_an_upload_pass_from_pod_to_pod(pods):
    made = json.loads(pods.run("workspace", "create", "Team", "--json"))
    browser = pods.client(headers={"Origin": URL}, follow_redirects=True)

    def post(path, **fields):
        token = {"X-CSRFToken": browser.cookies["awareness_csrf"]}
        return browser.post(path, headers=token, **fields).raise_for_status()

    browser.get(made["login_url"])
    note, uploads = b"Axolotls need cool water.", f"/memories/{made['memory_id']}/import/uploads"
    upload = post(uploads, data={"files": json.dumps([["pets.md", len(note), 0]])}).json()
    post(f"{uploads}/{upload['id']}/parts", data={"start": 0}, files={"part": note})

    agent = pods.client("/api/v1", headers={"Authorization": f"Bearer {made['api_key']}"})
    recall = f"/memories/{made['memory_id']}/retrieve"
    for _ in WEBS:
        eventually(lambda: "cool water" in agent.post(recall, json={"query": "axolotls"}).text)


def test_no_table_is_left_out_of_replication(pods):
    assert not pods.postgres.ask("SELECT relname FROM pg_class WHERE relpersistence = 'u'")


def test_the_doctor_says_whether_a_failover_could_lose_writes(pods):
    def verdict(**variables):
        env = pods.env | {"AWARENESS_PUBLIC_URL": pods.address("web-1"), **variables}
        done = subprocess.run([AWARENESS, "doctor", "--json"], env=env, capture_output=True)
        return json.loads(done.stdout)["checks"]["replication"]["verdict"]

    assert verdict(PGOPTIONS="-c synchronous_commit=local") == "warn"
    pods.stop(pods.postgres.replica, signal.SIGINT)
    try:
        assert verdict() == "fail"
    finally:
        pods.postgres.make_replica()
    assert verdict() == "ok"


def test_failovers_lose_nothing_and_restart_nothing(pods, accounts):
    with ExitStack() as until_reckoned:
        with Workload(accounts[1:], agents=10, seed=20, pause=0.1) as load:
            failovers = Failovers(pods, load, enough=8)
            failovers.recover()
            failovers.kill_the_primary()
            until_reckoned.enter_context(failovers.frozen_primary())
        done, wrong = reckon(pods, load.tenants)
    assert not any(wrong.values()), wrong
    assert done["Writes acknowledged"] and done["Claims"]


def test_each_pod_ends_cleanly_and_has_kept_nothing(pods, accounts):
    with following(accounts[0]) as events:
        task = accounts[0].post_task("Heard of at another pod")
        assert next(events)[2]["task_id"] == task
        assert [pods.stop(name, signal.SIGTERM) for name in PODS] == [0] * len(PODS)
        assert not list(events)
    kept = [path for path in pods.folder.glob("*/data/**/*") if path.is_file()]
    assert not kept
