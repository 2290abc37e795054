"""The `awareness` command's entry point. A hook runs on every prompt, so it goes round Typer."""

import sys


def main() -> None:
    match sys.argv[1:]:
        case ["hook", *arguments] if "--help" not in arguments:
            from awareness.client.hooks.entry import run

            # Even wrong arguments get status 0: a host takes Typer's 2 as an order to stop.
            options = dict(zip(arguments[1::2], arguments[2::2], strict=False))
            run("".join(arguments[:1]), options.get("--data-dir", ""))
        case _:
            from awareness.cli.main import main

            main()
