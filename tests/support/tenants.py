"""Open many workspaces in one process, and print each one's key, memory and sign-in link."""

import json
import sys

from awareness.cli.database import django_with_database

with django_with_database():
    from awareness.accounts.keys import mint_key
    from awareness.accounts.login_links import issue_login_link
    from awareness.workflows import onboarding

    made = []
    for number in range(int(sys.argv[1])):
        owner, memory = onboarding.open_workspace(onboarding.account_for(None), f"Team {number}")
        key = mint_key(owner, name="Agents").secret
        made.append([key, str(memory.id), issue_login_link(owner.user_id)])
    print(json.dumps(made))
