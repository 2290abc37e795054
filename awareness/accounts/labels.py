"""The names that clients give themselves, which anyone may send."""

import re

from awareness.core.limits import LABEL_CHARS
from awareness.core.redaction import Redactor


def unverified_label(given: str) -> str:
    """It must not turn an approval page's warnings back to front."""
    return Redactor().text(re.sub("[\u202a-\u202e\u2066-\u2069]", "", given))[:LABEL_CHARS]
