"""Commands that run the service."""

from typing import Annotated

import typer

from awareness.runtime.folders import DEFAULT_PORT, LOCAL_PORT

app = typer.Typer()

Host = Annotated[str, typer.Option(help="The address to listen on.")]


@app.command()
def up(
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, show_default=f"{DEFAULT_PORT}; {LOCAL_PORT} with --local"),
    ] = None,
    host: Host = "127.0.0.1",
    local: Annotated[
        bool, typer.Option("--local", help="Answer without a key, for this folder's project.")
    ] = False,
) -> None:
    """Run the service in the foreground, until Ctrl-C."""
    from awareness.cli.up import serve

    usual_port = LOCAL_PORT if local else DEFAULT_PORT
    serve(host, usual_port if port is None else port, local=local)


@app.command()
def web(
    port: Annotated[int, typer.Option(min=0, max=65535)] = DEFAULT_PORT, host: Host = "127.0.0.1"
) -> None:
    """Run one web process of a deployment. It keeps no state, so run as many as are needed."""
    from awareness.cli import roles

    roles.run_web(host, port)


@app.command()
def worker() -> None:
    """Run one Celery worker of a deployment."""
    from awareness.cli import roles

    roles.run_worker()


@app.command()
def beat() -> None:
    """Run a deployment's clock, which starts its periodic jobs. A second one does no harm."""
    from awareness.cli import roles

    roles.run_beat()
