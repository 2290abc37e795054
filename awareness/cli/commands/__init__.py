"""Each command's arguments. Imports wait until a command runs, so that each starts quickly."""

from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
