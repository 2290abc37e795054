"""`awareness forget`."""

from awareness.cli.output import print_json, say
from awareness.client.connections import current_connection
from awareness.runtime.errors import CommandError

_HEADINGS = {
    "removed": "Removed with them",
    "changed": "Kept, without their words",
    "restored": "Restored",
    "remaining": "Remaining",
}


def forget(
    ids: list[str] | None,
    session: str | None,
    user: str | None,
    *,
    dry_run: bool,
    as_json: bool,
    personal: bool,
) -> None:
    given = {"ids": ids or None, "session_id": session, "user_id": user}
    if not (chosen := {name: value for name, value in given.items() if value is not None}):
        raise CommandError(
            "Give the ids of what to forget, or --session, --user or --personal --all."
        )
    server = current_connection().in_personal_memory() if personal else current_connection()
    body = {**chosen, "dry_run": dry_run}
    reply = server.call("POST", f"{server.memory_path}/content/delete", body)
    if as_json:
        print_json(reply)
        return
    say(f"{'A dry run, which would delete' if dry_run else 'Deleted'} {reply['matched']}.")
    for name, heading in _HEADINGS.items():
        if listed := reply.get(name):
            say(f"{heading}: {reply['totals'][name]}", bold=True)
            for each in listed:
                say(f"  {each['type']} {each['id']}  {each.get('why', '')}".rstrip())


def forget_personal_memory(*, dry_run: bool, as_json: bool) -> None:
    server = current_connection().in_personal_memory()
    count = server.call("GET", f"{server.memory_path}/insights/knowledge-cards?limit=1")["total"]
    if not dry_run:
        server.call("DELETE", server.memory_path)
    if as_json:
        print_json({"matched": count, "deleted": 0 if dry_run else count, "dry_run": dry_run})
    else:
        done = "A dry run, which would delete" if dry_run else "Deleted"
        say(f"{done} your personal memory. Preferences in it: {count}.")
