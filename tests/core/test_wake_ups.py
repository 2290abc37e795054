from celery import current_app

from awareness.core.wake_ups import wake


def test_celery_is_asked_only_while_redis_answers(clean, monkeypatch, request):
    sent = []
    monkeypatch.setattr(current_app, "send_task", lambda job, **_: sent.append(job))
    wake("first")
    request.getfixturevalue("redis_down")
    wake("second")
    assert sent == ["first"]
