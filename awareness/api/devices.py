"""The client's side of the device flow. Clients ignore any status but 200."""

from typing import NotRequired, TypedDict

from allauth.account.adapter import get_adapter
from django.conf import settings
from django.urls import reverse
from rest_framework.request import Request
from rest_framework.response import Response

from awareness.accounts import devices
from awareness.api.base import PublicEndpoint
from awareness.api.reference import documented
from awareness.core.ids import parse_id
from awareness.protocol.fields import Flag, Identifier, Input, Text


class DeviceInput(Input):
    client_id = Text()
    device_name = Text()
    project_id = Identifier(
        help_text="The id or external id of the memory to offer on the approval page."
    )
    project_name = Text(help_text="Its name, should it have to be made.")
    memory_id = Identifier(help_text="The only memory that may be approved, if just one will do.")
    personal = Flag(default=False, help_text="Ask for access to the approver's personal memory.")


class PollInput(Input):
    device_code = Text(required=True)


class DeviceReply(TypedDict):
    device_code: str
    user_code: str
    verification_uri: str
    interval: int
    expires_in: int


class PollReply(TypedDict):
    status: str
    api_key: NotRequired[str]
    user_id: NotRequired[str]
    memory_id: NotRequired[str]


class StartDeviceFlow(PublicEndpoint):
    @documented("Start a device sign-in", request=DeviceInput, reply=DeviceReply)
    def post(self, request: Request) -> Response:
        given = DeviceInput.parse(self.body())
        device_code, grant = devices.start(
            get_adapter().get_client_ip(request._request),
            client_name=given.client_id or given.device_name or "Unnamed client",
            project_id=given.project_id,
            project_name=given.project_name,
            wanted_memory_id=parse_id(given.memory_id) if given.memory_id else None,
            personal=given.personal,
        )
        reply = DeviceReply(
            device_code=device_code,
            user_code=devices.display_code(grant),
            verification_uri=settings.PUBLIC_URL + reverse("device"),
            interval=devices.POLL_SECONDS,
            expires_in=int(devices.LIFE.total_seconds()),
        )
        return Response(reply)


class PollDeviceFlow(PublicEndpoint):
    @documented("Ask whether a sign-in was approved", request=PollInput, reply=PollReply)
    def post(self, request: Request) -> Response:
        poll = devices.poll(PollInput.parse(self.body()).device_code)
        reply = {name: str(value) for name, value in vars(poll).items() if value}
        return Response(reply, headers={"Cache-Control": "no-store"})
