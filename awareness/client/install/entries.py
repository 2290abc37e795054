"""Our entries in a host's settings: how to tell them from the user's, add them and remove them."""

import shlex
from collections.abc import Container, Iterator, Sequence
from pathlib import PurePath
from typing import Any

from awareness.client.hosts.base import SERVER_NAME, Hook, Server, Setting
from awareness.client.install.documents import Document, value_at
from awareness.client.install.jsonc import Keys


def add(document: Document, settings: Sequence[Setting], hook_command: list[str]) -> None:
    for setting in settings:
        if isinstance(setting, Hook):
            _add_hook(document, setting, hook_command)
        elif isinstance(setting, Server):
            _add_server(document, setting)


def remove(document: Document, settings: Sequence[Setting], kept: Container[Keys]) -> None:
    events = document.value.get("hooks")
    for event in events if isinstance(events, dict) else ():
        while found := next(_our_hooks(document, event), None):
            alone = len(value_at(document, found[:-1])) == 1
            _remove(document, found[:-2] if alone else found, kept)
    for server in (each for each in settings if isinstance(each, Server)):
        servers = document.value.get(server.key)
        if isinstance(servers, dict) and _is_our_server(servers.get(SERVER_NAME)):
            _remove(document, [server.key, SERVER_NAME], kept)


def _add_hook(document: Document, hook: Hook, command: list[str]) -> None:
    line, keys = shlex.join(command), ["hooks", hook.event]
    _require(document, keys, list)
    if found := next(_our_hooks(document, hook.event), None):
        _update(document, found, {"command": line})
        return
    group: dict[str, Any] = {"matcher": hook.matcher} if hook.matcher else {}
    group["hooks"] = [{"type": "command", "command": line, "timeout": hook.timeout}]
    if groups := value_at(document, keys):
        document.set([*keys, len(groups)], group)
    else:
        _create(document, keys, [group])


def _add_server(document: Document, server: Server) -> None:
    keys = [server.key, SERVER_NAME]
    _require(document, keys, dict)
    if (found := value_at(document, keys)) is None:
        _create(document, keys, dict(server.fields))
    elif _is_our_server(found):
        # What the user has added to it stays.
        _update(document, keys, dict(server.fields))
    else:
        raise ValueError(f"it has another server named {SERVER_NAME!r}, which needs a new name")


def empty_containers(value: Any, keys: Keys = (), depth: int = 2) -> Iterator[Keys]:
    """Those that are the user's own, and so stay when our entries have gone from them."""
    if value in ({}, []):
        yield list(keys)
    elif isinstance(value, dict) and depth:
        for key, inner in value.items():
            yield from empty_containers(inner, [*keys, key], depth - 1)


def _require(document: Document, keys: Keys, last: type) -> None:
    for depth in range(1, len(keys) + 1):
        kind = last if depth == len(keys) else dict
        if not isinstance(value_at(document, keys[:depth]), kind | None):
            wanted = "a list" if kind is list else "an object"
            raise ValueError(f"{'.'.join(map(str, keys[:depth]))} is not {wanted}")


def _create(document: Document, keys: Keys, value: Any) -> None:
    while value_at(document, keys[:-1]) is None:
        keys, value = keys[:-1], {keys[-1]: value}
    document.set(keys, value)


def _update(document: Document, keys: Keys, fields: dict[str, Any]) -> None:
    for name, value in fields.items():
        if value_at(document, [*keys, name]) != value:
            document.set([*keys, name], value)


def _remove(document: Document, keys: Keys, kept: Container[Keys]) -> None:
    while keys[:-1] and len(value_at(document, keys[:-1])) == 1 and list(keys[:-1]) not in kept:
        keys = keys[:-1]
    document.remove(keys)


def _our_hooks(document: Document, event: str) -> Iterator[Keys]:
    for n, group in enumerate(_listed(value_at(document, ["hooks", event]))):
        for k, hook in enumerate(_listed(group.get("hooks"))):
            try:
                words = shlex.split(str(hook.get("command")))
            except ValueError:
                continue
            # With anything more, it is a command of the user's.
            if _runs_us(words, "hook") and words[3:-1] in ([], ["--data-dir"]):
                yield ["hooks", event, n, "hooks", k]


def _listed(value: Any) -> list[dict[str, Any]]:
    return [x if isinstance(x, dict) else {} for x in value] if isinstance(value, list) else []


def _is_our_server(entry: Any) -> bool:
    if not isinstance(entry, dict):
        return False
    command, arguments = entry.get("command"), entry.get("args")
    words = command if isinstance(command, list) else [command]
    return _runs_us([*words, *(arguments if isinstance(arguments, list) else [])], "mcp")


def _runs_us(words: list[Any], subcommand: str) -> bool:
    """From any path, so that an entry is still ours after the program has moved."""
    return words[1:2] == [subcommand] and PurePath(str(words[0])).name == "awareness"
