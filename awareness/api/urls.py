from django.urls import URLPattern, URLResolver, include, path
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

from awareness.api import content, devices, health, keys, memories, recall, writes

one_memory = [
    path("content", content.Content.as_view()),
    path("content/delete", content.DeleteEvents.as_view()),
    path("content/<str:event_id>", content.OneEvent.as_view()),
    path("context", recall.Context.as_view()),
    path("insights/submit", writes.SubmitInsights.as_view()),
    path("retrieve", recall.Retrieve.as_view()),
    path("timeline", content.Timeline.as_view()),
]

version_1: list[URLPattern | URLResolver] = [
    path("memories", memories.Memories.as_view()),
    path("memories/<str:memory_id>", memories.OneMemory.as_view()),
    path("memories/<str:memory_id>/", include(one_memory)),
    path("mcp/events", writes.RecordEvents.as_view()),
    path("mcp/events/batch", writes.RecordSteps.as_view()),
    path("wizard/memory_designer", memories.Wizard.as_view()),
    path("apikeys", keys.Keys.as_view()),
    path("apikeys/<str:key_id>", keys.OneKey.as_view()),
    path("auth/device/init", devices.StartDeviceFlow.as_view()),
    path("auth/device/poll", devices.PollDeviceFlow.as_view()),
]

urlpatterns = [
    path("api/v1/", include(version_1)),
    path("api/openapi.json", SpectacularJSONAPIView.as_view(), name="schema"),
    path("api/docs", SpectacularSwaggerSplitView.as_view(), name="reference"),
    path("healthz", health.alive),
    path("health", health.alive),
    path("readyz", health.ready),
    path("k/<token>/localhost/healthz", health.alive_for_token),
    # The SDKs probe here before they use the keyless route.
    path("k/<token>/localhost/", health.alive_for_token),
]
