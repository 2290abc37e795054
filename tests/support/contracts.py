"""`make contracts`: write what clients are promised into the folder that is named."""

import json
import os
import sys
from pathlib import Path

import django

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
    django.setup()

from drf_spectacular.generators import SchemaGenerator

from awareness.mcp.toolsets import FULL, LEAN


def openapi():
    return json.loads(json.dumps(SchemaGenerator().get_schema(public=True)))


def write(folder):
    contracts = {
        "openapi.json": openapi(),
        "mcp-tools.json": [tool.describe() for tool in FULL.tools.values()],
        "mcp-lean-tools.json": [tool.describe() for tool in LEAN.tools.values()],
    }
    for name, contract in contracts.items():
        text = json.dumps(contract, indent=1, ensure_ascii=False)
        (folder / name).write_text(f"{text}\n", encoding="utf-8")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
