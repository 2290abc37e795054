"""Commands that join agent hosts to a memory."""

from pathlib import Path
from typing import Annotated

import typer

from awareness.cli.commands import AsJson

app = typer.Typer()

Hosts = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[HOST]...", help="claude-code, codex, gemini, opencode, cursor or vscode."
    ),
]
DataDir = Annotated[
    Path | None, typer.Option(help="The data folder, for a host that passes on no variables.")
]


@app.command()
def install(
    hosts: Hosts = None,
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="A server other than this machine's.")
    ] = None,
    memory: Annotated[str | None, typer.Option(help="The id of an existing memory.")] = None,
    as_json: AsJson = False,
) -> None:
    """Have your agents remember this project by themselves. By default, all that are found."""
    from awareness.cli.hosts import install

    install(hosts or [], server, memory, as_json=as_json)


@app.command()
def uninstall(hosts: Hosts = None, as_json: AsJson = False) -> None:
    """Take out of the hosts' settings what install put in, for all projects. Memories stay."""
    from awareness.cli.hosts import uninstall

    uninstall(hosts or [], as_json=as_json)


@app.command()
def hook(host: str, data_dir: DataDir = None) -> None:
    """Take one event of a host on standard input. Hosts run this."""
    from awareness.client.hooks.entry import run

    run(host, str(data_dir or ""))


@app.command()
def mcp(
    project: Annotated[Path, typer.Option(help="A folder of the project.")] = Path(),
    data_dir: DataDir = None,
) -> None:
    """Serve the project's lean MCP tools on standard input and output. Hosts run this."""
    from awareness.client.bridge import Bridge
    from awareness.runtime.folders import DataFolder

    data = DataFolder(data_dir.resolve()) if data_dir else DataFolder.from_environment()
    Bridge(data, project).run()
