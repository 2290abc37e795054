"""Log lines, as JSON or as text. Neither holds a credential, or anything that a user stored."""

import json
import logging
import re
import traceback
from datetime import UTC, datetime
from typing import Any

from django.conf import settings

from awareness.core import tracing

_CREDENTIAL = re.compile(r"(/k/|/login/|/invitations/|\bawt?_|\bwhsec_)[\w%-]{16,}")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _masked(json.dumps(_fields(record), default=str))


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = _fields(record)
        stack = fields.pop("traceback", "")
        line = "{} {} {}: {}".format(*map(fields.pop, ("time", "level", "logger", "message")))
        line += "".join(f" {name}={value}" for name, value in fields.items())
        return _masked(f"{line}\n{stack}".rstrip())


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    fields = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname,
        "logger": record.name,
        # Django's own lines about a request quote its path or its headers.
        "message": "A request failed." if hasattr(record, "request") else record.getMessage(),
        **getattr(record, "facts", {}),
    }
    if trace := tracing.current.get():
        known = {"trace_id": trace.id, "route": trace.route, "workspace_id": trace.workspace_id}
        fields |= {name: value for name, value in known.items() if value}
    if record.exc_info and (error := record.exc_info[1]):
        whole = "".join(traceback.format_exception(error)) if settings.DEBUG else ""
        fields["traceback"] = whole or _without_messages(error)
    return fields


def _without_messages(last: BaseException) -> str:
    """Where each error arose, and its type. Its message may quote the text that caused it."""
    chain = [last]
    while (cause := chain[0].__cause__ or chain[0].__context__) and cause not in chain:
        chain.insert(0, cause)
    return "\n".join(
        "".join(traceback.format_tb(each.__traceback__))
        + f"{type(each).__module__}.{type(each).__qualname__}"
        for each in chain
    )


def _masked(line: str) -> str:
    return _CREDENTIAL.sub(r"\1***", line)
