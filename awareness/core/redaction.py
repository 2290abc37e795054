"""The one redactor. It is idempotent, and runs in time linear in the text."""

import re
from collections import Counter
from typing import Any

MARK = "[REDACTED]"

_TOKEN = re.compile(
    r"""(?:(?<![\w-])|(?<=\\[nrt]))(?:
        awt?_[A-Za-z0-9_-]{24,} | sm_[A-Za-z0-9_]{40,} | sk-(?=[\w-]{0,200}\d)[\w-]{20,}
      | [rs]k_(?:live|test)_\w{16,} | whsec_\w{24,}
      | gh[oprsu]_[A-Za-z0-9]{30,} | github_pat_\w{30,} | glpat-[\w-]{20,}
      | xox[abeprs]-[\w-]{10,} | (?:AKIA|ASIA)[A-Z0-9]{16}\b | AIza[\w-]{35}
      | (?:hf|npm)_[A-Za-z0-9]{30,} | pypi-[\w-]{50,}
      | eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}
    )""",
    re.VERBOSE | re.ASCII,
)
# A key that was cut short has no END line, so the body is matched by its shape.
_PRIVATE_KEY = re.compile(
    r"""-----BEGIN[A-Z ]{0,30}PRIVATE\ KEY[A-Z ]{0,10}-----
        (?:(?:\s|\\[nr])*+(?:[A-Za-z-]{1,20}:\ [\w,. -]{1,80}$|[A-Za-z0-9+/=]{16,}+))++
        (?:[\sA-Za-z0-9+/=\\]{0,40}-----END[A-Z ]{0,40}-----)?""",
    re.VERBOSE | re.MULTILINE,
)
_URL_PASSWORD = re.compile(r"://[^\s:/@]{0,200}:(?P<value>[^\s/]{1,200})@")
_AUTHORIZATION = re.compile(
    r"(?:\bauthorization[\"']?[:=] ?[\"']?(?:basic|bearer|token)|\bbearer(?= \S{0,60}\d))"
    r" (?P<value>[\w.~+/=-]{12,})",
    re.IGNORECASE,
)
_NAME = (
    r"(?:pass(?:word|wd|phrase)|[_-](?:pass|pwd)|secret|token|credentials?"
    r"|(?:api|access|secret|private|auth|signing|encryption|account)[_-]?key)"
)
# Every match of the patterns that ignore case holds one of these, which are far quicker to find.
_HINTS = ("pass", "pwd", "secret", "token", "credent", "key", "author", "bearer")
_SECRET_NAME = re.compile(rf"(?:{_NAME}|authorization)$", re.IGNORECASE)
_ASSIGNMENT = re.compile(
    rf"""(?P<name>{_NAME}) \\?["']?
         (?P<sign>[ \t]{{0,4}}(?::=|=>|=(?!=)|:(?!:))[ \t]{{0,4}} | \ (?:is|was)\ |\ (?=['"]))
         (?: (?P<quote>\\?["'`])(?P<quoted>[^\n]{{1,500}}?)(?P=quote)
           | (?!["'`\\])(?P<bare>(?:[^\s"'`&;,]|[&;,](?![\w.-]{{1,60}}=))++) )""",
    re.IGNORECASE | re.VERBOSE,
)
_FLAG = re.compile(rf"(?<![\w-])--[a-z-]{{0,30}}?{_NAME} (?P<value>(?!-)[^\s\"'`]+)", re.IGNORECASE)
_PRIVATE_TAG = re.compile(r"(?<!`)<private>|<private>(?!`)|</private>", re.IGNORECASE)

_PLACEHOLDER = re.compile(
    r"\[REDACTED\].*|\$\{.*|\$\(.*|\$[A-Z_]+|\{.*\}|<[\w -]*>|%\(?\w*\)?s|[*.x…]+"
    r"|(?i:none|null|nil|undefined|true|false|str|string|bytes|int|bool|required|optional)"
)
_CODE = re.compile(r"[A-Za-z_][\w.]{0,80}[(\[].*|(?:self|this|os|process|settings|config)\..+")
_MIXED = re.compile(r"(?=.*[A-Za-z])(?=.*[\d!@#$%^&*+]).{6,}")


class Redactor:
    """Redacts text and counts what it removed, by kind."""

    def __init__(self, *, secrets: bool = True) -> None:
        self.secrets = secrets
        self.found: Counter[str] = Counter()

    def text(self, text: str) -> str:
        # The writer marked these spans, so they go even where secrets are kept.
        text = self._without_private_spans(text)
        if not self.secrets:
            return text
        for kind, pattern in (("private_key", _PRIVATE_KEY), ("token", _TOKEN)):
            text, count = pattern.subn(MARK, text)
            if count:
                self.found[kind] += count
        text = _URL_PASSWORD.sub(self._credential, text)
        folded = text.casefold()
        if not any(hint in folded for hint in _HINTS):
            return text
        for pattern in (_AUTHORIZATION, _FLAG):
            text = pattern.sub(self._credential, text)
        return _ASSIGNMENT.sub(self._assignment, text)

    def json(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return [self.json(item) for item in value]
        if isinstance(value, dict):
            return {self.text(key): self._member(key, item) for key, item in value.items()}
        return value

    def _member(self, key: str, value: Any) -> Any:
        named_secret = self.secrets and isinstance(value, str) and _SECRET_NAME.search(key)
        if named_secret and value and not _PLACEHOLDER.fullmatch(value):
            self.found["credential"] += 1
            return MARK
        return self.json(value)

    def _without_private_spans(self, text: str) -> str:
        kept, depth, resume = [], 0, 0
        for tag in _PRIVATE_TAG.finditer(text) if "<" in text else ():
            if not tag[0].startswith("</"):
                if depth == 0:
                    kept += [text[resume : tag.start()], MARK]
                    self.found["private"] += 1
                depth += 1
            elif depth:
                depth -= 1
                resume = tag.end()
        # Clients cut long captures short, so an unclosed span runs to the end.
        return "".join(kept) + ("" if depth else text[resume:])

    def _credential(self, match: re.Match[str]) -> str:
        if _PLACEHOLDER.fullmatch(match["value"]):
            return match[0]
        return self._replace(match, *match.span("value"))

    def _assignment(self, match: re.Match[str]) -> str:
        if (value := match["quoted"]) is not None:
            start = match.start("quoted")
            secret = bool(match["sign"].strip()) or bool(_MIXED.match(value))
        else:
            start = match.start("bare")
            value = match["bare"].rstrip(",;.)")
            secret = _is_bare_secret(value, match)
        if secret and not _PLACEHOLDER.fullmatch(value):
            return self._replace(match, start, start + len(value))
        return match[0]

    def _replace(self, match: re.Match[str], start: int, end: int) -> str:
        self.found["credential"] += 1
        return match.string[match.start() : start] + MARK + match.string[end : match.end()]


def _is_bare_secret(value: str, match: re.Match[str]) -> bool:
    """Tell `PASSWORD=hunter` from `password=password`, `token = read()` and prose."""
    name, sign = match["name"].lower(), match["sign"]
    if not value or value.lower() == name or _CODE.fullmatch(value):
        return False
    if sign == "=":
        return True
    ends_line = match.string[match.end() : match.end() + 1] in ("", "\n", "\r")
    return bool(_MIXED.match(value)) or (sign.strip() == ":" and "pass" in name and ends_line)
