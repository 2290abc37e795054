"""Secrets that are known by their place: in a URL, a header, a command or a column."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from awareness.core.redaction import names
from awareness.core.redaction.values import Look, is_unmistakable, look_of


class Place(NamedTuple):
    # The pattern is tried only on a text that holds one of these, which are far quicker to find.
    hints: tuple[str, ...]
    least: Look
    # It is matched against the text in lower case, and its last group is the secret.
    pattern: str


_ARGUMENT = r"""(?:'([^'\n]{1,200})'|"([^"\n]{1,200})"|([^\s"'`]{1,200}))"""
_STRING = r"""["']([^"'\n]{1,200})["']"""
# The rest of one command, which may go on over several lines.
_OPTIONS = r"\b(?:[^\n|;]|(?<=\\)\n){0,300}?"

_PLACES = [
    # URLs and connection strings.
    Place(("://",), Look.PLAIN, r"://[^\s:/@]{0,200}:([^\s/]{1,200})@"),
    Place(("://",), Look.MIXED, r"://[\w.-]{1,60}:(?!\d+/)([^\s@]{1,100})@[\w-]"),
    Place(("://",), Look.RANDOM, r"://([\w-]{20,200})(?::x-oauth-basic|:)?@"),
    Place(("@tcp(",), Look.PLAIN, r"\w:([^\s:]{1,200})@tcp\("),
    Place((":5432:",), Look.PLAIN, r":5432:[\w*-]{1,63}:[\w*-]{1,63}:(\S{1,200})"),
    Place(("=",), Look.RANDOM, r"[?&](?:key|appid|sig|(?:x-\w{3,4}-)?signature|code)=([\w%+/=-]+)"),
    # Addresses that are all that it takes to use them.
    Place(("hooks.slack",), Look.MIXED, r"hooks\.slack\.com/\w{1,12}/([\w/]{20,})"),
    Place(("/webhooks/",), Look.RANDOM, r"discord(?:app)?\.com/api/webhooks/\d{1,30}/([\w-]+)"),
    Place(("incomingwebhook/",), Look.RANDOM, r"/incomingwebhook/(\w+)"),
    Place(("hooks.zapier",), Look.MIXED, r"hooks\.zapier\.com/hooks/catch/\d{1,20}/(\w+)"),
    Place(("/hooks/",), Look.RANDOM, r"/hooks/([a-z0-9]{24,}+(?:/[a-z0-9]{24,}+)?)(?![\w.-])"),
    Place(("infura", "alchemy"), Look.RANDOM, r"(?:infura\.io|alchemy\.com)/v\d/([\w-]+)"),
    # Headers.
    Place(("bearer ",), Look.MIXED, r"bearer (?![a-z]+-[a-z]+-)([\w.~+/=|:-]{11,}[\w=+/-])"),
    Place(
        ("authorization",),
        Look.MIXED,
        r"""authorization[\\"'\]]{0,3} ?[:=,] ?[\\"']{0,2}[a-z-]{3,20} ([\w.~+/=:-]{8,})""",
    ),
    Place(("auth",), Look.MIXED, r"""auth["']? ?[=:] ?["']?[\w.@-]{1,60}:([^\s"']{1,200})"""),
    Place(("basic ",), Look.RANDOM, r"\bbasic ([a-z0-9+/]{12,}+=*)(?![\w.-])"),
    Place(
        ("cookie",),
        Look.RANDOM,
        r"""(?:sess(?:ion)?_?(?:id)?|[._ ]sid)=([^\s;"']+)""",
    ),
    # Commands.
    Place(
        ("curl", "http"),
        Look.PLAIN,
        rf"""\b(?:curl|https? ){_OPTIONS}\s"""
        r"(?:-[a-z]{0,3}u ?|--(?:proxy-)?user[ =]|-a |--auth[ =])"
        r"""["']?[^\s:"']{0,100}:([^\s"'`]{1,200})""",
    ),
    Place(("curl",), Look.RANDOM, r"""\s(?:-u|--user) ["']?([\w-]{20,200}):["']?(?:\s|$)"""),
    Place(("mysql", "mariadb"), Look.PLAIN, rf"(?:mysql|mariadb)\w{{0,9}}{_OPTIONS} -p{_ARGUMENT}"),
    Place(("sshpass",), Look.PLAIN, rf"sshpass -p ?{_ARGUMENT}"),
    Place(
        (" -p ",),
        Look.MIXED,
        rf"\b(?:login|mongo\w{{0,9}}|sqlcmd|bcp|twine|mosquitto_\w{{3}}|ipmitool|cqlsh|unzip|zip)"
        rf"{_OPTIONS} -p {_ARGUMENT}",
    ),
    Place(("-cli",), Look.PLAIN, rf"(?:redis|valkey)-cli{_OPTIONS} -a {_ARGUMENT}"),
    Place(("7z", "rar "), Look.MIXED, rf"\b(?:7za?|(?:un)?rar){_OPTIONS} -p{_ARGUMENT}"),
    Place(("sonar.login",), Look.RANDOM, rf"sonar\.login={_ARGUMENT}"),
    Place(("ssh-keygen",), Look.MIXED, rf"ssh-keygen{_OPTIONS} -[np] {_ARGUMENT}"),
    Place(("ldap",), Look.MIXED, rf"ldap[a-z]{{3,8}}{_OPTIONS} -w {_ARGUMENT}"),
    Place(
        ("htpasswd",),
        Look.PLAIN,
        rf"htpasswd -\w{{0,4}}b\w{{0,4}}(?: \S{{1,99}}){{1,2}} {_ARGUMENT}",
    ),
    Place(("chpasswd",), Look.PLAIN, r""":([^\s"':]{1,200})["']? ?\| ?(?:sudo )?chpasswd"""),
    Place(
        ("-stdin", "sudo -s"),
        Look.PLAIN,
        rf"echo (?:-n )?{_ARGUMENT} ?\| ?(?:sudo -s\b|{_OPTIONS}--password-stdin)",
    ),
    Place(("secret set",), Look.MIXED, rf"secret set{_OPTIONS} (?:--body|-b)[ =]{_ARGUMENT}"),
    Place(("smb", "rpcclient"), Look.PLAIN, r""" -u ?["']?[\w.\\/-]{1,60}%([^\s"']{1,200})"""),
    Place(("sqlplus", "pdp "), Look.PLAIN, r"(?:sqlplus|pdp)(?: -\w)? \w{1,60}/([^\s@]{1,200})"),
    Place(
        ("net user", "add_user", "change_password"),
        Look.MIXED,
        rf"(?:net user|add_user|change_password) [\w.-]{{1,60}} {_ARGUMENT}",
    ),
    # Code.
    Place(
        ("jwt.", "hmac"),
        Look.MIXED,
        rf"(?:jwt\.[a-z]{{4,6}}|createhmac)\([^()\n]{{1,99}}?, ?{_STRING}",
    ),
    Place(("fernet(",), Look.RANDOM, rf"fernet\(b?{_STRING}"),
    Place(("getconnection(",), Look.PLAIN, rf"getconnection\((?:[^,\n]{{1,200}},){{2}} ?{_STRING}"),
    Place(("identified ",), Look.PLAIN, rf"identified (?:with \w{{1,40}} )?by {_STRING}"),
    Place(("with ",), Look.PLAIN, rf"with (?:login |encrypted ){{0,2}}password {_STRING}"),
    Place(("securestring",), Look.PLAIN, rf"convertto-securestring (?:-string )?{_STRING}"),
    Place(
        ("auth", "login(", "credential"),
        Look.MIXED,
        rf"(?:auth ?= ?|auth|login|credentials?)\([^,()\n]{{1,100}}, ?{_STRING}\)",
    ),
    # Sentences.
    Place(
        ("log", "sign", "cred"),
        Look.MIXED,
        r"\b(?:log ?in|sign in|creds|credentials)\b(?: [a-z]{1,12}){0,5}:? `?"
        r"(?!google|github|sso)[\w.@-]{2,60}`?"
        r"(?: / |:)`?([^\s`]{5,100}[^\s`.,)])",
    ),
    Place(
        (" as ",),
        Look.MIXED,
        r"""[ "'`]([^\s"'`]{6,200}+)["'`]?"""
        r" as (?:the|your|my|its) (?:\w{1,20} )?(?:password|api key)",
    ),
]
_HINTS = [(hint, place) for place in _PLACES for hint in place.hints]
# In an environment, a random value is a secret unless its name says otherwise.
_VARIABLE = re.compile(
    r"""\b([A-Z][A-Z\d]{0,30}_[A-Z\d_]{1,60})=["']?([\w+/=~-]{20,}+)(?![^\s"'])"""
)
_PUBLIC_VARIABLE = re.compile(
    "PUB|SITE|HASH|SHA|SUM|DIGEST|FINGERPRINT|CERT|ADDRESS|NAME|VERSION|DIR|PATH|FILE|NONCE|IDS?$"
)
# So is one that a command is given under one of these letters.
_OPTION = re.compile(r""" -[akpPstw] ["']?([\w+/=~-]{20,}+)(?![^\s"'])""")
_TABLE = re.compile(r"^(\|.*)\n\|[ :|-]+\r?\n((?:\|.*\n?)+)", re.MULTILINE)


def find(text: str, lowered: str) -> Iterator[tuple[int, int]]:
    for place in {place for hint, place in _HINTS if hint in lowered}:
        for match in re.finditer(place.pattern, lowered):
            start, end = match.span(match.lastindex or 0)
            # A short number is a port, or a user's id.
            is_number = end - start < 6 and text[start:end].isdigit()
            if not is_number and look_of(text[start:end]) >= place.least:
                yield start, end
    for variable in _VARIABLE.finditer(text) if "=" in text else ():
        if is_unmistakable(variable[2]) and not _PUBLIC_VARIABLE.search(variable[1]):
            yield variable.span(2)
    for option in _OPTION.finditer(text) if " -" in text else ():
        if is_unmistakable(option[1]):
            yield option.span(1)
    if "\n|" in text:
        for table in _TABLE.finditer(text):
            yield from _in_columns(table)


def _in_columns(table: re.Match[str]) -> Iterator[tuple[int, int]]:
    """The cells of a Markdown table that stand under a heading such as Password."""
    headings = [each.strip(" *`")[-60:] for each in table[1].split("|")]
    kinds = [names.kind_of(each) for each in headings]
    start = table.start(2)
    for row in table[2].split("\n"):
        position = start
        for kind, cell in zip(kinds, row.split("|"), strict=False):
            value = cell.strip(" `")
            least = Look.MIXED if kind == names.Kind.PASSWORD else Look.RANDOM
            if kind and look_of(value) >= least:
                yield position + cell.index(value), position + cell.index(value) + len(value)
            position += len(cell) + 1
        start += len(row) + 1
