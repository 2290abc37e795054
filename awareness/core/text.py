"""Small things done to text."""

from typing import Any

from awareness.core.cleaning import dump_json

_CUT = "…"


def clip(text: str, chars: int) -> str:
    return text if len(text) <= chars else text[: chars - 1] + _CUT


def one_spaced(text: str) -> str:
    return " ".join(text.split())


def one_line(error: BaseException) -> str:
    return one_spaced(str(error))


def opens_with(text: str, title: str) -> bool:
    """Whether the title is only the text's start, so that showing both would repeat it."""
    return text.startswith(title.removesuffix(_CUT))


def fair_share(sizes: list[int], room: int) -> int:
    """The largest cap under which all fit: short texts leave their room to long ones."""
    for taken, size in enumerate(sorted(sizes)):
        if size > (share := room // (len(sizes) - taken)):
            return share
        room -= size
    return max(sizes, default=0)


def labelled_lines(fields: dict[str, Any]) -> str:
    """An object as a person would write it, as in `Open questions: one; two`."""
    return "\n".join(
        f"{name.replace('_', ' ').capitalize()}: {_in_words(value)}"
        for name, value in fields.items()
        if value not in (None, "", [], {})
    )


def _in_words(value: Any) -> str:
    if isinstance(value, list):
        return "; ".join(map(_in_words, value))
    return value if isinstance(value, str) else dump_json(value)
