"""Commands for the operator, which work on the database itself."""

from pathlib import Path
from typing import Annotated

import typer

from awareness.cli.commands import AsJson

app = typer.Typer()
workspace = typer.Typer(help="Manage workspaces on this machine's server.", no_args_is_help=True)
app.add_typer(workspace, name="workspace")


@app.command()
def migrate() -> None:
    """Bring the database up to this version. An embedded one is backed up first."""
    from awareness.cli import database

    with database.database_as_found():
        migrated = database.migrate()
    typer.echo("Migrated the database." if migrated else "The database is current.")


@app.command()
def backup(
    path: Annotated[Path | None, typer.Argument(help="A new file, or a folder for one.")] = None,
) -> None:
    """Write the database and the data folder's secrets to one file. The server may be running."""
    from awareness.cli import backups

    backups.back_up(path)


@app.command()
def restore(path: Path) -> None:
    """Restore a backup into an empty data folder, or an empty external database."""
    from awareness.cli import backups

    backups.restore(path)


@app.command()
def doctor(as_json: AsJson = False) -> None:
    """Check the settings and each service, and say what to do. It changes nothing."""
    from awareness.cli.doctor import examine

    examine(as_json=as_json)


@app.command()
def login_link(
    email: Annotated[str | None, typer.Argument(help="Defaults to the first owner.")] = None,
    reset_password: Annotated[
        bool, typer.Option("--reset-password", help="Remove their password, so they can set one.")
    ] = False,
    reset_2fa: Annotated[
        bool, typer.Option("--reset-2fa", help="Remove their authenticator app and recovery codes.")
    ] = False,
) -> None:
    """Print a link that signs a person in once, within ten minutes."""
    from awareness.cli.database import django_with_database

    with django_with_database():
        from awareness.cli import operator

        operator.print_login_link(
            email, reset_password=reset_password, reset_second_factor=reset_2fa
        )


@app.command()
def staff(
    email: str,
    remove: Annotated[bool, typer.Option("--remove", help="Take their access away.")] = False,
) -> None:
    """Let a person into the admin console, and print a link that signs them in."""
    from awareness.cli.database import django_with_database

    with django_with_database():
        from awareness.cli import operator

        operator.set_staff(email, is_staff=not remove)


@app.command()
def audit(
    limit: Annotated[int, typer.Option(min=1, max=10**6, help="How many entries to list.")] = 50,
    as_json: AsJson = False,
) -> None:
    """List what the operator and staff have done to people's access, the latest first."""
    from awareness.cli.database import django_with_database

    with django_with_database():
        from awareness.cli import operator

        operator.print_account_log(limit, as_json=as_json)


@app.command()
def reindex(
    memory: Annotated[str | None, typer.Option(help="Only the memory with this id.")] = None,
    refused: Annotated[
        bool, typer.Option("--refused", help="Only try again the passages that the model refused.")
    ] = False,
) -> None:
    """Rebuild passages, keyword lists and vectors from the stored events. Search keeps working."""
    from awareness.cli.database import django_with_database

    with django_with_database():
        from awareness.cli import operator

        (operator.retry_refused if refused else operator.reindex)(memory)


@app.command()
def reencrypt(as_json: AsJson = False) -> None:
    """Put every stored secret under the newest encryption key. The server may be running."""
    from awareness.cli.database import django_with_database

    with django_with_database():
        from awareness.cli import reencrypting

        reencrypting.reencrypt(as_json=as_json)


@app.command()
def redact(
    memory: Annotated[str | None, typer.Option(help="Only the memory with this id.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would change, and change nothing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Take secrets out of what is already stored, by today's rules. The server may be running."""
    from awareness.cli.database import django_with_database

    with django_with_database():
        from awareness.cli import redacting

        redacting.redact(memory, dry_run=dry_run, as_json=as_json)


@workspace.command("create")
def create_workspace(
    name: str,
    owner: Annotated[str | None, typer.Option(help="The owner's email address.")] = None,
    as_json: AsJson = False,
) -> None:
    """Create a workspace with an owner, a memory and a key."""
    from awareness.cli.database import django_with_database

    with django_with_database():
        from awareness.cli import operator

        operator.create_workspace(name, owner, as_json=as_json)
