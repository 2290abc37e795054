"""The addresses of the pages about what happened."""

from django.urls import path

from awareness.dashboard.history import preview, timeline

in_a_memory = [
    path("timeline", timeline.timeline, name="timeline"),
    path("session", timeline.session, name="session"),
    path("events/<event_id>", timeline.event, name="event"),
    path("preview", preview.preview, name="preview"),
]
