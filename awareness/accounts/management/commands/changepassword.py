from getpass import getuser
from typing import Any

from django.contrib.auth.management.commands import changepassword

from awareness.accounts import account_log
from awareness.accounts.models import User


class Command(changepassword.Command):
    """Django's own, audited."""

    def handle(self, *arguments: Any, **options: Any) -> Any:
        said = super().handle(*arguments, **options)
        account_log.note(User.objects.get(email=options["username"] or getuser()), "set_password")
        return said
