from django.urls import path

from awareness.mcp.endpoint import endpoint
from awareness.mcp.toolsets import LEAN

urlpatterns = [
    path("mcp", endpoint),
    path("mcp/lean", endpoint, {"toolset": LEAN}),
    path("k/<token>/localhost/mcp", endpoint),
    path("k/<token>/localhost/mcp/lean", endpoint, {"toolset": LEAN}),
]
