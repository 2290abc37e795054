"""`awareness key create`, and the warning that goes with a key that is not to be shared."""

from awareness.cli.output import own_command, print_json, say
from awareness.client.connections import current_connection
from awareness.core import personal_keys


def warn_if_personal(shown_key: str) -> None:
    if shown_key.startswith(personal_keys.PREFIX):
        say(
            "\nThis key also opens your personal memory, so keep it to yourself. "
            f"For anyone else, run: {own_command()} key create NAME"
        )


def print_new_key(name: str, user_id: str | None, *, as_json: bool) -> None:
    server = current_connection()
    wanted = {"name": name, "memory_id": server.call("GET", server.memory_path)["id"]}
    bound = {} if user_id is None else {"user_id": user_id}
    new = server.call("POST", "/api/v1/apikeys", wanted | bound)
    if as_json:
        print_json(new)
        return
    # The secret alone goes to standard output, so that a variable can take it.
    say(f"Created the key {new['id']} for {server.origin}. It is shown only now:", err=True)
    say(new["api_key"])
