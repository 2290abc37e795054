"""Shorten a text, and recognise one that was shortened from another."""

_CUT = "…"


def clip(text: str, chars: int) -> str:
    return text if len(text) <= chars else text[: chars - 1] + _CUT


def opens_with(text: str, title: str) -> bool:
    """Whether the title is only the text's start, so that showing both would repeat it."""
    return text.startswith(title.removesuffix(_CUT))
