from django.urls import include, path

from awareness.dashboard import connect, overview
from awareness.dashboard.board import urls as board
from awareness.dashboard.finding import urls as finding
from awareness.dashboard.history import urls as history
from awareness.dashboard.importing import urls as importing
from awareness.dashboard.knowledge import urls as knowledge
from awareness.dashboard.workspace import urls as workspace

in_a_memory = [
    path("backlog", overview.backlog, name="backlog"),
    path("connect", connect.connect, name="connect"),
    path("connect/status", connect.status, name="connection"),
    *board.in_a_memory,
    *finding.in_a_memory,
    *history.in_a_memory,
    *importing.in_a_memory,
    *knowledge.in_a_memory,
    *workspace.in_a_memory,
]

urlpatterns = [
    path("memories/<memory_id>", overview.overview, name="overview"),
    path("memories/<memory_id>/", include(in_a_memory)),
    *workspace.elsewhere,
    path("w/<workspace_id>/", include((workspace.in_a_workspace, "in_workspace"))),
    # Without a workspace, these mean the one that was last opened.
    *workspace.in_a_workspace,
    path("accounts/", include("allauth.urls")),
]
