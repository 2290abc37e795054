"""Which names say that their value is a secret."""

import re
from enum import Enum, auto


class Kind(Enum):
    # A person may have chosen it, so it can be any word.
    PASSWORD = auto()
    # As a rule a machine made it, but a setting can hold any word.
    SECRET = auto()
    # The name has harmless uses too, as a parser's token has.
    TOKEN = auto()
    # Only a value that is plainly random is taken for a secret.
    DOUBTFUL = auto()
    # A plain "key", under which programs keep hashes and ids too.
    KEY = auto()


_FOREIGN = "passwort|kennwort|contraseña|senha|wachtwoord|пароль|密码|密碼|パスワード|비밀번호|密钥"
# In lower case, every such name holds one of these.
STEM = (
    "pass|pw|psk|secret|token|key|cred|auth|salt|pepper|_pat|_pin|jwt|hmac|mnemonic|seed|"
    + _FOREIGN
)

_SECRET_KEYS = (
    "api|access|secret|private|priv|auth|signing|encryption|account|master|admin|licen[cs]e|app"
    "|subscription|client|service|recovery|shared|hmac|jwt|deploy|webhook|application|consumer"
)
# Each is matched against the end of a name's words.
_ENDINGS = {
    Kind.PASSWORD: rf"\w*pass ?(?:word|wd|phrase|code)|mot de passe|\w*(?:{_FOREIGN})|pwd?|psk"
    r"|mnemonic|seed phrase|(?:admin|user|card|sim|door|login|unlock|access) pin"
    r"|(?:db|smtp|mail|ftp|ssh|user|admin|root|sql|redis|require|store|key|become) ?pass",
    Kind.SECRET: rf"\w*secret|(?:{_SECRET_KEYS}) ?key|\w+apikey|secret key base",
    Kind.TOKEN: r"\w*token|credentials?|creds|pass|authorization|jwt",
    Kind.DOUBTFUL: r"(?:secret|token|password|api ?key)s|\w*auth|salt|pepper|pat|key|hmac"
    r"|t?otp seed",
}
_KINDS = {kind: re.compile(rf"(?:^| )(?:{ending})(?: ?\d+)?$") for kind, ending in _ENDINGS.items()}
_HARMLESS = re.compile(
    r"""(?:^|\ )(?:
        (?:public|pub|publishable|site|cache|idempotency|primary|foreign|partition|sort|row|object
          |dedupe?|socket|s3|host|gpg|project|issue|unique|lookup|lock|storage|last|next|from
          |message|event|item|record|entity|entry|node|shard|group|job|build|file|blob|hash)\ ?key
      | (?:page|next|continuation|sync|cursor|pad|eos|bos|unk|sep|cls|mask|unexpected)\ token
    )$""",
    re.VERBOSE,
)
# After a secret's name, these make it the name of something about the secret.
_ABOUT = re.compile(
    r"(?:id|uuid|name|file|path|dir|url|uri|arn|ref|type|hash|digest|fingerprint|sha\d*|version"
    r"|address|hint|prefix|header|field|endpoint|at|commit|request|user|username|client|tenant|nonce)s?"
)
# As in YAML's "!secret name", and in an ARN, after the account's number.
_POINTS_TO_SECRET = re.compile(r"(?: !|:\d{12}:)$")
_WORDS = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[^\W_A-Z]+")


def kind_of(name: str, lead: str = "") -> Kind | None:
    """`lead` is the text before the name, whose last words may belong to it, as in "API key"."""
    if name.startswith(("--no-", "--ask-", "--with-")) or _POINTS_TO_SECRET.search(lead):
        return None
    own = [word.lower() for word in _WORDS.findall(name)]
    goes_on = len(own) == 1 and lead.endswith(" ")
    before = [word.lower() for word in _WORDS.findall(lead)[-2:]] if goes_on else []
    for suffixes in range(min(len(own), 3)):
        words = " ".join([*before, *own[: len(own) - suffixes]])
        if _HARMLESS.search(words) or (suffixes and _ABOUT.fullmatch(own[-suffixes])):
            return None
        if kind := next((kind for kind, ending in _KINDS.items() if ending.search(words)), None):
            if kind == Kind.DOUBTFUL and own == ["key"]:
                return Kind.KEY
            # As in API_TOKEN_PROD.
            return Kind.DOUBTFUL if suffixes else kind
    return None
