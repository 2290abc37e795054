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
    "keys/<key_id>/revoke": [None, {**IN_WORKSPACE, "cascade": "true"}],
    "grants/<grant_id>/revoke": [IN_WORKSPACE],
    "retention": [None, {**IN_WORKSPACE, "days": "30"}],
    "personal": [None, {**IN_WORKSPACE, "card": "<card_id>"}],
    "personal/export": [IN_WORKSPACE],
    "preferences": [{**IN_WORKSPACE, "summary": "x"}],
    "memory-options": [None],
    "cli-auth/memories": [None],
    "invitation": [None],
    "members": [None],
    "members/invite": [{**IN_WORKSPACE, "role": "admin"}],
    "members/invitations/<invitation_id>": [IN_WORKSPACE],
    "members/<member_id>": [{**IN_WORKSPACE, "role": "viewer"}],
    "cli-auth": [{"code": "<code>", "memory": "<member_id>:<memory_id>", "decision": "show_key"}],
    "oauth/authorize": [
        {"asked": "<asked>", "memory": "<member_id>:<memory_id>", "decision": "approve"}
    ],
    f"{HOME}/settings": [None, {"name": "x"}, {"confirm": "Default"}],
    f"{HOME}/export": [IN_WORKSPACE],
    f"{HOME}/webhooks": [None, {"url": "http://127.0.0.1:9/x", "events": "task_created"}],
    f"{HOME}/webhooks/<webhook_id>": [
        None,
        {"events": "card_created"},
        *({"action": each} for each in ("test", "off", "secret", "delete")),
    ],
    f"{HOME}/webhooks/<webhook_id>/<delivery_id>/resend": [IN_WORKSPACE],
}
