"""What a value looks like: made by a machine, chosen by a person, or no secret at all."""

import re
from enum import IntEnum

# No more of a value is read, so that judging one takes a bounded time.
JUDGED_CHARS = 120


class Look(IntEnum):
    """From the least like a secret to the most."""

    # A placeholder, a variable, a path, code, or a word that describes a secret.
    OTHER = 0
    # db_password, which in code is a variable
    NAME = 1
    # swordfish
    PLAIN = 2
    # Swordfish42!
    MIXED = 3
    # 9fK2xQ7LmZ0pR4vT
    RANDOM = 4


_MASKED = re.compile(r"(?i:redacted|x{5}|^x+$)|[_-]xxx|\*{3}|\.{3}|[…•]")
_REFERENCE = re.compile(
    r"""\$(?:[{(].*|\d|env:\w+|[A-Z_][A-Z_\d]*|[a-z_][A-Za-z_]*(?:(?:->|[.\[]).*)?) | [#@]?\{.*\}
      | \{\{.* | <%.* | <.*> | <[A-Za-z_-]+ | \[[A-Za-z _-]*\]? | \([A-Za-z _-]*\)?
      | %\(?\w*\)?[sv%] | [:@&*!][a-z_]+ | \[[a-z]+\]+ | --?[a-z-]+
      | [a-z][a-z0-9+]*://.* | (?:arn|urn|env|file|vault):.*
      | (?:~|\.\.?)/.* | [A-Z]:\\.* | \^.*[$*+] | [\w.+-]+@[\w-]+\.[a-z.]+ | 0x[0-9a-fA-F]{1,40}
      | \d{4}-\d\d-\d\d.* | \#[0-9a-fA-F]{6} | .*(?:\[\^|\[.*(?:a-z|0-9)|%\(\w+\)s).*
      | [~^<>=v]*\d+(?:\.[\dx*]+)+(?:-[a-z]+[.\d]*|[a-z]{1,2})?""",
    re.VERBOSE,
)
# These could also be chance, so they count only in a value that is made of words.
_CODE = re.compile(
    r"""[&*!]?[A-Za-z_$][\w$]*(?:(?:\??\.|->|::)[A-Za-z_$][\w$]*)*!?[(\[<].*
      | [&*]?[A-Za-z_$][\w$]*(?:(?:\??\.|->|::)[A-Za-z_$][\w$]*)+!?(?:\.\d+)?
      | [A-Z][A-Z\d]*(?:_[A-Z\d]+)+ | /?[\w.@-]+(?:/[\w.@-]*)+ | [\w-]+\.[a-z]{2,5}
      | [a-z_]{2,}=[\w$/.:,=~"-]* | [a-z]+(?:[:|,+][a-z\d]+){2,} | [a-z]+\ [-/~].* | \\.*""",
    re.VERBOSE,
)
# Symbols that code does not have in these places.
_CHOSEN = re.compile(
    r"[A-Z][a-z][^/]*(?:\d{4}|[!#%^$])|[^/ ]*\w[!#%^@~]+[\w(][^/ ]*|.*\([!%?@^~].*"
)
_PLACEHOLDER = re.compile(
    r"(?:^|[\W_])(?:your|here$|example|placeholder|dummy|fake|todo|tbd|insert|replace|generate)"
    r"|change[_ -]?(?:me|this|it)(?![a-z\d])",
    re.IGNORECASE,
)
_NAME_OF_SECRET = re.compile(
    r"""(?:[a-z_]*_|[a-z]+-|my|new|old)?(?:pass(?:word|wd)?|pwd|secret|token|key|auth|credential)s?\d?
        (?:_[a-z_]+|-[a-z]+)?
      | (?-i:[A-Za-z]*[a-z](?:Pass(?:word)?|Secret|Token|Key)[A-Za-z]*\d?)""",
    re.IGNORECASE | re.VERBOSE,
)
_TECHNICAL = re.compile(
    r"""(?:base|sha|md|utf|aes|rsa|[ehpr]s|ed|x|pkcs|pbkdf|argon|bcrypt|oauth|saml|tls|ipv|v|rfc|iso
         |u?int|float|[iu]|http|ec|s|auth|fido|latin|log)-?\d{1,5}(?:url|id|_t)?(?:[-_/]\w{1,12})*
      | (?:hmac|ecdsa|scram)-.*
      | \d+(?:[-–/x]\d+)?\+?-?
        (?:[a-z]{1,2}|(?:bit|byte|char|digit|day|hour|min)s?|ing|password)(?:-[a-z]+)*
      | \d+[-–/]\d+ | \d+\+
      | [a-z\d]+(?:-[a-z\d]+)*-(?:[a-z]+ed|only|like|bound|safe|compatible|specific|long)
      | k8s | i18n | c\+\+ | \#\d+""",
    re.IGNORECASE | re.VERBOSE,
)
# What is said of a secret, in the place where it could stand.
_DESCRIPTION = re.compile(
    r"""none|null|nil|undefined|true|false|yes|no|on|off|n/?a|empty|blank|unset|unknown|default|auto
      | str|string|text|bytes|int|integer|number|bool|boolean|any|object|char|varchar|value|input
      | required|optional|mandatory|hidden|missing|invalid|incorrect|wrong|valid|correct|same|ok
      | include|omit|inherit|read|write|bearer|basic
      | (?:option|flag|argument|parameter|field|prompt|require)s? | obligatoire | erforderlich
      | passwort|contraseña|senha|wachtwoord|mot\ de\ passe
      | pass(?:word|wd|phrase)?|pwd|secret|token|(?:api[_-]?)?key|credentials?
      | weak|strong|reset|below|above|return|raise|break|continue
      | (?:[a-z]{3,}ed)|same-origin|[a-z]+-only""",
    re.IGNORECASE | re.VERBOSE,
)
_SENTENCE = re.compile(
    r"^[A-Z][a-z]+ .*[a-z.?!:]$|\b(?:the|an?|is|are|be|not|to|of|for|in|or|must|and)\b|[.:?] ?$"
)
_HEX = re.compile(r"(?=.*\d)(?=.*[a-f])[0-9a-f]{8}[0-9a-f-]{8,}", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z][a-z]{2}|[A-Z]{4,}(?![a-z])")
_UNSPEAKABLE = re.compile(
    r"[^aeiouy]{5}|^[^aeiouy]+$|q[^ul]|j[^aeious]|[vwxz][jqvxz]", re.IGNORECASE
)
_MIXED_CASE = re.compile(r"(?![a-z]{2,12}\d{0,3}[_-])(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[\w+/=~-]{20,}")
_RUN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_has_digit = re.compile(r"\d").search
_SHORT_PIECE = re.compile(r"[A-Za-z]{0,3}\d{0,4}|\d{1,4}[A-Za-z]{1,2}|\d+")


def look_of(value: str) -> Look:
    value = value[:JUDGED_CHARS]
    if len(value) < 4 or _MASKED.search(value) or _REFERENCE.fullmatch(value):
        return Look.OTHER
    if not re.search("[A-Za-z0-9]", value) or _TECHNICAL.fullmatch(value):
        return Look.OTHER
    if _is_random(value):
        return Look.RANDOM
    if _PLACEHOLDER.search(value) or _DESCRIPTION.fullmatch(value):
        return Look.OTHER
    if _CODE.fullmatch(value) and not _CHOSEN.fullmatch(value):
        return Look.OTHER
    if _NAME_OF_SECRET.fullmatch(value):
        return Look.NAME
    if " " in value:
        return Look.OTHER if _SENTENCE.search(value) else Look.PLAIN
    mixed = re.search("[A-Za-z]", value) and re.search(r"[\d@#$%^&*+]|!.", value)
    return Look.MIXED if mixed and len(value) >= 6 else Look.PLAIN


def is_unmistakable(value: str) -> bool:
    """Random, and in none of the forms that hashes and ids have: hexadecimal, or as in cus_…."""
    value = value[:JUDGED_CHARS]
    return bool(_MIXED_CASE.fullmatch(value)) and look_of(value) == Look.RANDOM


def stands_for_token(body: str) -> bool:
    """Whether what follows a vendor's prefix is words or a mask, as in sk-your-key-goes-here."""
    body = body[:JUDGED_CHARS]
    pieces = re.split("[-_.]", body)
    return bool(_MASKED.search(body)) or all(map(_is_wording, pieces))


def _is_wording(piece: str) -> bool:
    if _SHORT_PIECE.fullmatch(piece):
        return len(piece) < 16
    return len(set(piece)) > 1 and _share_of_words(piece.rstrip("0123456789")) > 0.85


def _is_random(value: str) -> bool:
    if len(value) < 12 or value.count(" ") > 1 or not value.isascii():
        return False
    if _HEX.fullmatch(value):
        return True
    pieces = re.findall(r"[A-Za-z\d]+", value)
    letters = "".join(pieces)
    # Chance changes between cases and digits every other character, and a name every fifth.
    run_length = len(letters) / len(_RUN.findall(value))
    if _CODE.fullmatch(value):
        longest = max(pieces, key=len)
        is_long = len(longest) >= 14 and _share_of_words(longest) < 0.5
        return (run_length < 2.3 and len(longest) > 5) or (is_long and bool(_has_digit(letters)))
    if all(map(_is_wording, pieces)) and len(pieces) < 8:
        return False
    return run_length < 2.5 or _share_of_words(letters) < (0.6 if _has_digit(letters) else 0.4)


def _share_of_words(text: str) -> float:
    words = (word for word in _WORD.findall(text) if not _UNSPEAKABLE.search(word))
    return sum(map(len, words)) / max(len(text), 1)
