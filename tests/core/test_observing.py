"""Logs and metrics."""

import json
import logging

import pytest

from awareness.core.lanes import note_failure
from awareness.core.logs import JsonFormatter, TextFormatter
from memories import jobs
from memories.embedding import queue
from memories.events import timeline
from tests.support.api import send

FORMATS = pytest.mark.parametrize("formatter", [JsonFormatter(), TextFormatter()])
TOKEN = "0123456789abcdef"
TEXT = "axolotl"


@FORMATS
@pytest.mark.parametrize(
    "path", ["/k/awt_{}/localhost/mcp", "/login/{}", "/invitations/{}", "aw_{}"]
)
def test_logs_mask_credentials(formatter, path):
    record = logging.makeLogRecord({"msg": "Failed: %s", "args": (path.format(TOKEN * 4),)})
    assert TOKEN not in formatter.format(record)


@FORMATS
def test_a_crash_is_logged_with_its_trace_id_and_place_but_no_text(
    formatter, agent, caplog, monkeypatch, client
):
    def crash(*arguments, **options):
        try:
            raise KeyError(TEXT)
        except KeyError as error:
            raise ValueError(TEXT) from error

    monkeypatch.setattr(timeline, "list_events", crash)
    caplog.handler.setFormatter(formatter)
    client.raise_request_exception = False
    headers = {"Authorization": f"Bearer {agent.key}", "X-Trace-Id": "t-1", "Host": "localhost"}
    response = client.get(f"/api/v1/memories/local/content?user_id={TEXT}", headers=headers)
    assert response.status_code == 500
    for part in ("t-1", "/memories/<str:memory_id>/content", "in crash", "KeyError", "ValueError"):
        assert part in caplog.text
    assert TEXT not in caplog.text
    assert "memories/local" not in caplog.text


def test_a_failed_job_is_logged_without_its_message(db, caplog):
    caplog.handler.setFormatter(JsonFormatter())
    note_failure(jobs.sweep.name, ValueError(TEXT))
    line = json.loads(caplog.text)
    assert (line["message"], line["traceback"]) == (
        "The job memories.tasks.sweep failed.",
        "builtins.ValueError",
    )


def test_metrics_are_for_the_operator_only_and_name_no_tenant(agent, settings):
    assert send("GET", "/metrics", Authorization="Bearer ").status_code == 404
    settings.METRICS_TOKEN = TOKEN
    for credential in ("", f"Bearer {agent.key}", "Bearer é"):
        assert send("GET", "/metrics", Authorization=credential).status_code == 401
    agent.record("It waits for its vector.")
    text = send("GET", "/metrics", Authorization=f"Bearer {TOKEN}", Host="10.0.0.7").text
    assert 'awareness_requests_total{method="POST",route="/api/v1/mcp/events",status="200"}' in text
    assert f"awareness_embedding_backlog {queue.waiting().count()}.0" in text
    assert str(agent.memory_id) not in text


def test_metrics_are_served_without_redis(agent, settings, redis_down):
    settings.METRICS_TOKEN = TOKEN
    text = send("GET", "/metrics", Authorization=f"Bearer {TOKEN}").text
    assert 'awareness_up{part="redis"} 0.0' in text
