"""`awareness reencrypt`."""

from dataclasses import asdict

from awareness.cli.output import print_json, say
from awareness.core import encryption, reencryption
from awareness.runtime.errors import CommandError


def reencrypt(*, as_json: bool) -> None:
    counts = reencryption.survey(rewrite=True)
    if as_json:
        print_json({holds: asdict(count) for holds, count in counts.items()})
    else:
        for holds, count in counts.items():
            say(f"{holds.capitalize()}: {count.older:,} changed, {count.current:,} unchanged.")
    if missing := reencryption.describe_unreadable(counts):
        raise CommandError(f"{missing} {encryption.ADVICE}")
    if not as_json:
        say("Nothing in the database needs an older key. Backups that were made earlier still do.")
