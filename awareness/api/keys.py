"""API keys."""

from typing import Self, TypedDict

from rest_framework.request import Request
from rest_framework.response import Response

from awareness.accounts import keys
from awareness.accounts.models import Access, ApiKey
from awareness.api.base import Endpoint
from awareness.api.reference import documented
from awareness.core.errors import Invalid
from awareness.core.timestamps import timestamp, timestamp_or_none
from awareness.protocol.fields import Choice, Flag, Identifier, Input, Text, Time
from awareness.workflows.credentials import create_key


class KeyInput(Input):
    name = Text(default="API key")
    access = Choice(Access.values, default=Access.FULL.value)
    memory_id = Text(help_text="Limit the key to this memory.")
    user_id = Identifier(help_text="Bind the key to this end user's rows.")
    personal = Flag(default=False, help_text="Let it open your personal memory, if this key does.")
    expires_at = Time()
    owner_id = Text(help_text="Ignored: a new key belongs to the owner of the one that mints it.")

    @classmethod
    def parse(cls, data: object, *, within: str = "") -> Self:
        given = super().parse(data, within=within)
        # Ignoring a misspelt limit would hand out a wider key than was meant.
        if unknown := sorted(given._raw.keys() - cls.fields.keys()):
            raise Invalid(f"{unknown[0][:60]}: unknown. A key takes {', '.join(cls.fields)}.")
        if "user_id" in given._raw and not given.user_id:
            raise Invalid("user_id: empty. Name the user, or leave it out for a key to all users.")
        return given


class RevokeInput(Input):
    cascade = Flag(default=False, help_text="Also revoke every key that it minted, to any depth.")


class KeyReply(TypedDict):
    id: str
    name: str
    hint: str
    access: str
    memory_id: str | None
    user_id: str | None
    personal: bool
    minted_by: str | None
    created_at: str
    expires_at: str | None
    last_used_at: str | None


class NewKeyReply(KeyReply):
    api_key: str


class RevokedReply(TypedDict):
    id: str
    revoked: bool
    also_revoked: list[str]


def describe(key: ApiKey) -> KeyReply:
    return KeyReply(
        id=str(key.id),
        name=key.name,
        hint=key.hint,
        access=key.access,
        memory_id=str(key.memory_id) if key.memory_id else None,
        user_id=key.only_user_id or None,
        personal=key.personal,
        minted_by=str(key.minted_by_id) if key.minted_by_id else None,
        created_at=timestamp(key.created_at),
        expires_at=timestamp_or_none(key.expires_at),
        last_used_at=timestamp_or_none(key.last_used_at),
    )


class Keys(Endpoint):
    @documented("List keys", reply=list[KeyReply])
    def get(self, request: Request) -> Response:
        return Response([describe(key) for key in keys.list_keys(self.caller)])

    @documented("Mint a key, shown only now", request=KeyInput, reply=NewKeyReply, statuses=[201])
    def post(self, request: Request) -> Response:
        given = KeyInput.parse(self.body())
        new = create_key(
            self.caller,
            name=given.name,
            access=given.access,
            memory_id=given.memory_id,
            expires_at=given.expires_at,
            user_id=given.user_id,
            personal=given.personal,
        )
        reply = {**describe(new.key), "api_key": new.secret}
        return Response(reply, status=201, headers={"Cache-Control": "no-store"})


class OneKey(Endpoint):
    @documented("Revoke a key, at once", reply=RevokedReply, parameters=[RevokeInput])
    def delete(self, request: Request, key_id: str) -> Response:
        others = keys.revoke_key(self.caller, key_id, cascade=self.query(RevokeInput).cascade)
        return Response(RevokedReply(id=key_id, revoked=True, also_revoked=[*map(str, others)]))


class MintedKeys(Endpoint):
    @documented("List the keys that a cascade would also revoke", reply=list[KeyReply])
    def get(self, request: Request, key_id: str) -> Response:
        key = keys.find_key(self.caller, key_id)
        return Response([describe(each) for each in keys.minted_by(key)])
