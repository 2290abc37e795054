"""What a writer has put between <private> and </private>."""

import re

_TAG = re.compile(r"(?<!`)<private>|<private>(?!`)|</private>", re.IGNORECASE)
# What stands around a tag in a sentence that is about the tag.
_BEFORE_MENTION = re.compile(
    r"\b(?:an?|the|us(?:e|es|ed|ing)|with|in|inside|of|about|add|write|type"
    r"|supports?|unclosed|marked|tagged|called|named|like|by|for"
    r"|do|does|did|why|how|whether|typed|typing|wrote|writing|mentions?|mentioned|literal) \Z",
    re.IGNORECASE,
)
_AFTER_MENTION = re.compile(
    r"""[.,;:!?)"'`*](?!\w) | \s*\Z | [ ]\| | (?:\r?\n|[ -])(?:tags?|tagged)\b | [ -](?:
        (?:tag|element|block|span|section|marker|wrapper|label)s? | markup | syntax | feature
        | is | was | and | or | to | hides | means | marks | keeps | does | works | will | can
        | removes | strips | drops | redacts | swallows | opens | starts | has | should | must
        | isn't | doesn't | didn't | won't
        | in | at | on | for | around | before | after | as | if | when | so | but | which | never
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)
_BETWEEN_MENTIONS = re.compile(
    r"[ .…`]*+(?:(?<=[ `])(?:tags? )?(?:and|or)(?: (?:ends?|close|closing|it|with|a|the))*+[ `]+)?"
)


def find(text: str) -> list[tuple[int, int]]:
    if "<" not in text:
        return []
    spans: list[tuple[int, int]] = []
    opened: list[re.Match[str]] = []
    for tag in _TAG.finditer(text):
        if not tag[0].startswith("</"):
            opened.append(tag)
        elif opened:
            opening = opened.pop()
            if not _BETWEEN_MENTIONS.fullmatch(text, opening.end(), tag.start()):
                spans.append((opening.start(), tag.end()))
    # Clients cut long captures short, so an unclosed span runs to the end.
    if unclosed := next((tag for tag in opened if not _is_mention(tag)), None):
        spans.append((unclosed.start(), len(text)))
    return sorted(spans)


def _is_mention(tag: re.Match[str]) -> bool:
    text, start, end = tag.string, tag.start(), tag.end()
    if _AFTER_MENTION.match(text, end):
        return True
    goes_on = re.match(r" [a-z]+\b", text[end : end + 30])
    return bool(goes_on and _BEFORE_MENTION.search(text, max(start - 12, 0), start))
