"""Encrypt what the server must read again, but whoever has only the database must not.

Store what `encrypt` returns, and name the column beside its model, so that `awareness reencrypt`
and `awareness doctor` reach it:

    encryption.register("webhook secrets", Webhook, "secret")
"""

import logging
from base64 import urlsafe_b64decode, urlsafe_b64encode
from dataclasses import dataclass

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.db.models import Model
from django.utils.crypto import salted_hmac

from awareness.core.errors import Unavailable

logger = logging.getLogger(__name__)

# Fernet's version byte and the top of its timestamp, in base 64.
TOKEN_PREFIX = "gAAAAA"
ADVICE = (
    "Add the former key to AWARENESS_ENCRYPTION_KEYS. If that was never set, the former key is "
    "the former AWARENESS_SECRET_KEY, or the file encryption_key in the former data folder."
)


class MissingKey(Unavailable):
    def __init__(self) -> None:
        super().__init__(
            "This needs a stored secret that is encrypted under a key which the server does not "
            "have. Ask whoever runs it to check AWARENESS_ENCRYPTION_KEYS with `awareness doctor`."
        )


@dataclass(frozen=True)
class Column:
    holds: str
    model: type[Model]
    field: str
    # In a JSON field, the members that are encrypted.
    members: tuple[str, ...]


COLUMNS: list[Column] = []


def register(holds: str, model: type[Model], field: str, *members: str) -> None:
    """`holds` is for operators to read. The field may also be empty."""
    COLUMNS.append(Column(holds, model, field, members))


def encrypt(text: str) -> str:
    return _newest().encrypt(text.encode()).decode()


def decrypt(token: str) -> str:
    """Raises MissingKey."""
    return _opened(token).decode()


def encrypt_bytes(data: bytes) -> bytes:
    """For a binary field, without the third that base 64 would add."""
    return urlsafe_b64decode(_newest().encrypt(data))


def decrypt_bytes(sealed: bytes | memoryview) -> bytes:
    """Raises MissingKey."""
    return _opened(urlsafe_b64encode(sealed))


def reencrypt(stored: str | bytes) -> str | bytes:
    if isinstance(stored, str):
        return encrypt(decrypt(stored))
    return encrypt_bytes(decrypt_bytes(stored))


def is_current(stored: str | bytes) -> bool:
    """Whether it is under the key that encrypts."""
    return _is_under(_keys()[0], stored)


def is_readable(stored: str | bytes) -> bool:
    return any(_is_under(key, stored) for key in _keys())


def has_the_servers_key() -> bool:
    """Whether a command may encrypt. Given only a database's URL, it makes up a secret key."""
    return bool(settings.EMBEDDED_DATABASE or settings.ENCRYPTION_KEYS or settings.SECRET_IS_GIVEN)


def _is_under(key: str, stored: str | bytes) -> bool:
    token = stored if isinstance(stored, str) else urlsafe_b64encode(stored)
    try:
        return bool(key and _fernet(key).extract_timestamp(token))
    except InvalidToken:
        return False


def _opened(token: str | bytes) -> bytes:
    try:
        return MultiFernet([_fernet(key) for key in _keys() if key]).decrypt(token)
    except InvalidToken:
        logger.error("A stored secret is under a key that is missing. %s", ADVICE)
        raise MissingKey from None


def _newest() -> Fernet:
    if settings.EMBEDDED_DATABASE and not settings.ENCRYPTION_KEYS:
        settings.DATA.random_value("encryption_key")
    return _fernet(_keys()[0])


def _keys() -> list[str]:
    """The first encrypts, and any decrypts. One whose file is not there is empty.

    With no setting, an embedded database has a key of its own in its folder, and so does not mind
    a change of the secret key. Processes on an external one may share nothing but the secret key.
    """
    own, generated = map(settings.DATA.value_if_any, ("encryption_key", "secret_key"))
    secret = settings.SECRET_KEY.strip()
    defaults = [own, secret] if settings.EMBEDDED_DATABASE else [secret, own]
    return [*settings.ENCRYPTION_KEYS, *defaults, generated]


def _fernet(key: str) -> Fernet:
    """Any random text serves as a key, so a former secret key can be listed as it is."""
    digest = salted_hmac("encryption at rest", "", secret=key, algorithm="sha256").digest()
    return Fernet(urlsafe_b64encode(digest))
