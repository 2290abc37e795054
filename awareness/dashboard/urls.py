from django.urls import include, path

from awareness.dashboard import devices, signin, workspace

urlpatterns = [
    path("", workspace.home, name="home"),
    path("workspace/switch", workspace.switch, name="switch"),
    path("keys", workspace.create_key, name="create_key"),
    path("keys/<key_id>/revoke", workspace.revoke_key, name="revoke_key"),
    path("members/invite", workspace.invite, name="invite"),
    path("members/<member_id>", workspace.change_member, name="change_member"),
    path("memories/<memory_id>/connect", workspace.connect, name="connect"),
    path("cli-auth", devices.approve, name="device"),
    path("login/<secret>", signin.login_by_link),
    path("invitations/<secret>", signin.invitation),
    path("accounts/", include("allauth.urls")),
]
