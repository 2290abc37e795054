"""A tool's JSON Schema comes from the same `Input` that parses its arguments."""

from collections.abc import Sequence
from typing import Any

from drf_spectacular.drainage import get_override
from rest_framework import serializers

from awareness.mcp.calls import AnyTool, Effect

_PLAIN_TYPES = (
    (serializers.BooleanField, "boolean"),
    (serializers.IntegerField, "integer"),
    (serializers.CharField | serializers.ChoiceField, "string"),
)


def listed_tool(
    tool: AnyTool, properties: dict[str, Any], required: Sequence[str] = ()
) -> dict[str, Any]:
    schema: dict[str, Any] = {"type": "object", "properties": properties}
    if required:
        schema["required"] = list(required)
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": schema,
        "annotations": {
            "readOnlyHint": tool.effect is Effect.READS,
            "destructiveHint": tool.effect is Effect.CHANGES,
            "openWorldHint": False,
        },
    }


def describe_field(field: serializers.Field) -> dict[str, Any]:
    schema = _forms(field)
    if isinstance(field, serializers.ChoiceField):
        schema["enum"] = list(field.choices)
    if field.help_text:
        schema["description"] = field.help_text
    if field.default is not serializers.empty:
        schema["default"] = field.default
    return schema


def plain_field(field: serializers.Field) -> dict[str, Any]:
    """Only the type, and of several the first: some models' APIs refuse anyOf."""
    schema = _forms(field)
    return dict(schema.get("anyOf", [schema])[0])


def _forms(field: serializers.Field) -> dict[str, Any]:
    if schema := get_override(field, "field"):
        return dict(schema)
    return {"type": next(name for kind, name in _PLAIN_TYPES if isinstance(field, kind))}
