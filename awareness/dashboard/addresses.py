"""Addresses that name their workspace, so that two tabs cannot mix."""

from contextlib import suppress

from django.urls import NoReverseMatch, reverse

from awareness.accounts.models import Member


def address(member: Member | None, name: str, *arguments: object) -> str:
    """A memory's pages need no workspace, since the memory's id settles it."""
    if member:
        with suppress(NoReverseMatch):
            return reverse(f"in_workspace:{name}", args=[member.workspace_id, *arguments])
    return reverse(name, args=arguments)
