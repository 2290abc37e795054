"""The real settings, with the meter taken out, as the baseline for its cost."""

from types import SimpleNamespace

from django.core.signals import request_started

from awareness.settings import *  # noqa: F403


def _take_out_the_meter(**_):
    from billing import metering

    metering.sql = SimpleNamespace(run=lambda *_: [])


request_started.connect(_take_out_the_meter)
