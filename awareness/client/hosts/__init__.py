"""The agent hosts. Each module translates between its host and us, and decides nothing.

A hook imports its host's module on the host's clock, so these import little at the top.
"""

from importlib import import_module

from awareness.client.hosts.base import Host

# Those with hooks come first.
NAMES = ("claude-code", "codex", "gemini", "opencode", "cursor", "vscode")
WITH_HOOKS = NAMES[:4]


def host_named(name: str) -> Host:
    host: Host = import_module(f"{__name__}.{name.replace('-', '_')}").HOST
    return host
