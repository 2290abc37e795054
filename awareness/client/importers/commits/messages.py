"""Which commits are worth keeping, and what of their messages."""

import re

from awareness.client.git.log import Commit
from awareness.core import limits

_BARE_MERGE = re.compile(
    r"(?:auto(?:matic)?[ -]?)?merged?(?:"
    r" (?:remote(?:[- ]tracking)? )?(?:branch(?:es)?|tags?|commit) (?:'[^']++'|[^\s']++)"
    r"(?:(?:,| and) '[^']++')*+(?: \(early part\))?"
    r"| pull request #\d++(?: (?:from|in) \S++)*+| in \S++ \(pull request #\d++\)| \S++"
    r")?(?: (?:of|from|into|to) \S++)*+\.?",
    re.IGNORECASE,
)
# What git and its hosts add to a merge by themselves.
_ADDED_TO_MERGE = re.compile(
    r"^(?:#.*|conflicts:(?:\n[ \t].*)*+|\* .*:(?:\n  .*)*+|see merge request .*"
    r"|(?:[\w-]++(?<=-by)|change-id): .*)",
    re.IGNORECASE | re.MULTILINE,
)
_BOT = re.compile(
    r"\[bot\]|(?:^|[ ._-])(?:ro)?bot$|^(?:dependabot|renovate(?:bot)?|greenkeeper(?:io)?"
    r"|imgbot(?:app)?|github[ -]actions?|pre-commit-ci|semantic-release|release-please|weblate)\b",
    re.IGNORECASE,
)
# These sign as bots too, and their commits are real work.
_AGENT = re.compile(r"copilot|claude|codex|cursor|devin|gemini|jules|opencode|openhands", re.I)
_DIFF = re.compile(r"^(?:diff --git a/|# -+ >8 -+$|--- \S.*\n\+\+\+ \S.*\n@@ )", re.MULTILINE)
# Not a remote such as git@host.org:shop, a package's version, or an image such as a@2x.png.
_EMAIL = re.compile(
    r" ?<[^\s<>@]{1,100}+@[^\s<>@]{1,200}+>"
    r"|(?<![\w.+/:-])[\w.+-]{1,100}+@(?!\dx\.)(?:[\w-]{1,63}+\.){1,8}[a-z]{2,24}(?![\w-]|:\S|\.\w)",
    re.IGNORECASE,
)


def reason_to_skip(commit: Commit) -> str:
    """Empty for a commit that is kept."""
    if not message_of(commit):
        return "no message"
    if len(commit.parents) > 1 and _BARE_MERGE.fullmatch(commit.subject):
        body = _ADDED_TO_MERGE.sub("", commit.message.partition("\n")[2])
        if not body.strip():
            return "bare merge"
    name = commit.typed_author
    is_bot = _BOT.search(name) or _BOT.search(commit.email.partition("@")[0])
    is_noise = is_bot and not _AGENT.search(name) and not commit.subject.startswith("Revert")
    return "by a bot" if is_noise else ""


def message_of(commit: Commit) -> str:
    text = _DIFF.split(commit.message.replace("\r\n", "\n"), maxsplit=1)[0]
    return (_EMAIL.sub(_in_place_of, text) if "@" in text else text).strip()


def author_of(commit: Commit) -> str:
    """Some people give their address as their name."""
    name = " ".join(word.partition("@")[0] or word for word in commit.author.split())
    return name[: limits.LABEL_CHARS]


def _in_place_of(address: re.Match[str]) -> str:
    return "" if address[0].endswith(">") else "[e-mail]"
