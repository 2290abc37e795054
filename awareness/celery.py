"""The Celery application: `celery -A awareness.celery worker`, and likewise `beat`."""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "awareness.settings")

app = Celery("awareness")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
# Web threads look for the default application, not the current one.
app.set_default()
