"""The addresses of the pages about workspaces, people and keys."""

from django.urls import path

from awareness.dashboard import signin
from awareness.dashboard.workspace import (
    choosing,
    devices,
    grants,
    keys,
    mail,
    memory,
    people,
    personal,
    retention,
    usage,
    views,
    webhooks,
)

in_a_memory = [
    path("settings", memory.configure, name="memory_settings"),
    path("export", memory.export, name="export"),
    path("webhooks", webhooks.webhook_list, name="webhooks"),
    path("webhooks/<webhook_id>", webhooks.one_webhook, name="webhook"),
    path("webhooks/<webhook_id>/<delivery_id>/resend", webhooks.resend, name="resend_delivery"),
]

in_a_workspace = [
    path("", views.home, name="home"),
    path("memories", views.memories, name="workspace"),
    path("memory-options", choosing.memory_options, name="memory_options"),
    path("workspace", views.configure, name="workspace_settings"),
    path("retention", retention.choose, name="retention"),
    path("usage", usage.overview, name="usage"),
    path("usage.csv", usage.as_csv, name="usage_csv"),
    path("usage/pay", usage.pay, name="pay"),
    path("audit", views.audit, name="audit"),
    path("keys", keys.key_list, name="keys"),
    path("keys/<key_id>/revoke", keys.revoke_key, name="revoke_key"),
    path("grants/<grant_id>/revoke", grants.revoke, name="revoke_grant"),
    path("personal", personal.preference_list, name="personal"),
    path("personal/export", personal.export, name="export_personal"),
    path("preferences", personal.save, name="save_preference"),
    path("members", people.member_list, name="members"),
    path("members/invite", people.invite, name="invite"),
    path("members/invitations/<invitation_id>", people.withdraw, name="withdraw"),
    path("members/<member_id>", people.change_member, name="change_member"),
]

elsewhere = [
    path("workspace/new", views.new_workspace, name="new_workspace"),
    path("workspace/switch", views.switch, name="switch"),
    path("cli-auth", devices.approve, name="device"),
    path("cli-auth/memories", choosing.options_anywhere, name="memories_anywhere"),
    path("oauth/authorize", grants.authorize, name="authorize"),
    path("invitation", signin.invitation_after_signing_in, name="remembered_invitation"),
    path("login/<secret>", signin.login_by_link),
    path("invitations/<secret>", signin.invitation),
    path("accounts/email/", mail.EmailView.as_view(), name="account_email"),
]
