"""The real settings, with the meter taken out, as the baseline for its cost."""

from unittest.mock import patch

from django.core.signals import request_started

from awareness.settings import *  # noqa: F403


def _take_out_the_meter(**_):
    from billing import metering

    request_started.disconnect(_take_out_the_meter)
    patch.object(metering, "_count", lambda *_, **__: None).start()


request_started.connect(_take_out_the_meter)
