"""The addresses of the pages about what happened."""

from django.urls import path

from awareness.dashboard.history import conversations, forgetting, preview, remedies, timeline

in_a_memory = [
    path("conversations", conversations.conversations, name="conversations"),
    path("session", conversations.session, name="session"),
    path("correct", remedies.correct, name="correct"),
    path("outdate", remedies.outdate, name="outdate"),
    path("forget", forgetting.forget, name="forget"),
    path("timeline", timeline.timeline, name="timeline"),
    path("events/<event_id>", timeline.event, name="event"),
    path("preview", preview.preview, name="preview"),
]
