from tests.support.page_cases.places import HOME, IN_WORKSPACE

PAGES = {
    "": [None],
    "audit": [None],
    "usage": [None],
    "usage.csv": [None],
    "memories": [None, {**IN_WORKSPACE, "name": "x"}],
    "workspace": [None, {**IN_WORKSPACE, "name": "x"}],
    "workspace/new": [None, {"name": "x"}],
    "workspace/switch": [IN_WORKSPACE],
    "keys": [None, {**IN_WORKSPACE, "name": "x", "access": "full", "memory_id": "<memory_id>"}],
    "keys/<key_id>/revoke": [IN_WORKSPACE],
    "personal": [None, {**IN_WORKSPACE, "card": "<card_id>"}],
    "personal/export": [IN_WORKSPACE],
    "members": [None],
    "members/invite": [{**IN_WORKSPACE, "role": "admin"}],
    "members/invitations/<invitation_id>": [IN_WORKSPACE],
    "members/<member_id>": [{**IN_WORKSPACE, "role": "viewer"}],
    "cli-auth": [{"code": "<code>", "memory": "<member_id>:<memory_id>", "decision": "show_key"}],
    f"{HOME}/settings": [None, {"name": "x"}, {"confirm": "Default"}],
    f"{HOME}/export": [IN_WORKSPACE],
}
