"""Periodic jobs go on whatever the clocks say."""

import json
from datetime import timedelta

import pytest
from celery.utils.imports import symbol_by_name
from django.conf import settings

from awareness.celery import app
from awareness.core.redis import redis_client

SWEEP = "memories.tasks.sweep"
QUEUE = app.conf.task_default_queue


class Beat:
    def __init__(self, monkeypatch):
        self.now = app.now()
        monkeypatch.setattr(app, "now", lambda: self.now)
        self.scheduler = symbol_by_name(settings.CELERY_BEAT_SCHEDULER)(app)

    def run(self, seconds):
        while seconds > 0:
            # A tick itself takes time.
            pause = max(self.scheduler.tick(), 0.01)
            self.now += timedelta(seconds=pause)
            seconds -= pause


@pytest.fixture
def beat(clean, monkeypatch):
    return Beat(monkeypatch)


def take_queue():
    with redis_client() as redis:
        return [json.loads(each)["headers"] for each in redis.rpop(QUEUE, 10_000) or []]


def names(messages):
    return sorted(each["task"] for each in messages)


@pytest.mark.parametrize("step", [-5, -3600, -86_400 * 400, 3600])
def test_jobs_go_on_after_a_step_of_the_clock(beat, step):
    beat.run(601)
    take_queue()
    beat.now += timedelta(seconds=step)
    beat.run(3)
    assert SWEEP in names(take_queue())
    beat.run(610)
    assert set(names(take_queue())) >= set(settings.CELERY_BEAT_SCHEDULE)


def test_no_job_depends_on_the_workers_clock(beat):
    beat.run(601)
    assert {(each["expires"], each["eta"]) for each in take_queue()} == {(None, None)}


def test_jobs_do_not_pile_up_with_no_worker_and_beat_shows_its_pulse(beat, tmp_path, monkeypatch):
    with redis_client() as redis:
        redis.lpush(QUEUE, "not a message")
        beat.run(601)
        assert redis.rpop(QUEUE) == b"not a message"
    monkeypatch.setenv("AWARENESS_PULSE_FILE", str(tmp_path / "pulse"))
    beat.run(60)
    assert (tmp_path / "pulse").exists()
    waiting = [name for name in names(take_queue()) if not name.startswith("celery.")]
    assert waiting == sorted(settings.CELERY_BEAT_SCHEDULE)
