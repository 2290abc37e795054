"""Commands that run the service."""

from typing import Annotated

import typer

from awareness.runtime.folders import DEFAULT_PORT, LOCAL_PORT

app = typer.Typer()


@app.command()
def up(
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, show_default=f"{DEFAULT_PORT}; {LOCAL_PORT} with --local"),
    ] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    local: Annotated[
        bool, typer.Option("--local", help="Answer without a key, for this folder's project.")
    ] = False,
) -> None:
    """Run the service in the foreground, until Ctrl-C."""
    from awareness.cli.up import serve

    usual_port = LOCAL_PORT if local else DEFAULT_PORT
    serve(host, usual_port if port is None else port, local=local)
