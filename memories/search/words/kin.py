"""What each kind of match reports."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Kin:
    """Stored lexemes that stand for a lexeme of the query."""

    lexeme: str
    # A passage matches in full if it holds one lexeme of each. Only a compound has several.
    parts: Sequence[Collection[str]]
    # Longer words that a match may be a mere piece of. A passage that holds one counts for little.
    hosts: Collection[str] = ()
    # It might be a chance likeness of English words, so it counts only in text that is not English.
    doubtful: bool = False

    @property
    def words(self) -> set[str]:
        return {word for part in self.parts for word in part}
