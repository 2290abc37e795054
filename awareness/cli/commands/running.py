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
    detach: Annotated[
        bool, typer.Option("--detach", help="Run in the background, until `awareness down`.")
    ] = False,
) -> None:
    """Run the service: in the foreground until Ctrl-C, or in the background."""
    if port is None:
        port = LOCAL_PORT if local else DEFAULT_PORT
    if detach:
        from awareness.cli import background

        background.start(host, port, local=local)
    else:
        from awareness.cli.up import serve

        serve(host, port, local=local)


@app.command()
def down() -> None:
    """Stop the server of this data folder. Hooks then leave it stopped."""
    from awareness.cli import background

    background.stop()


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
