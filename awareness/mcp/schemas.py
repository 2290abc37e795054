"""A tool's JSON Schema comes from the same serializer that parses its arguments."""

from typing import Any

from drf_spectacular.drainage import get_override
from rest_framework import serializers

from awareness.mcp.tools import Tool

_PLAIN_TYPES = (
    (serializers.BooleanField, "boolean"),
    (serializers.IntegerField, "integer"),
    (serializers.CharField | serializers.ChoiceField, "string"),
)


def describe_tool(tool: Tool) -> dict[str, Any]:
    fields = tool.arguments().fields
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": {
            "type": "object",
            "properties": {name: _describe_field(fields[name]) for name in tool.advertised},
        },
        "annotations": {
            "readOnlyHint": tool.read_only,
            "destructiveHint": tool.destructive,
            "openWorldHint": False,
        },
    }


def _describe_field(field: serializers.Field) -> dict[str, Any]:
    schema = dict(get_override(field, "field") or {})
    if not schema:
        schema["type"] = next(name for kind, name in _PLAIN_TYPES if isinstance(field, kind))
    if isinstance(field, serializers.ChoiceField):
        schema["enum"] = list(field.choices)
    if field.help_text:
        schema["description"] = field.help_text
    if field.default is not serializers.empty:
        schema["default"] = field.default
    return schema
