"""What the rest of the service needs from an embedding model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np
from django.conf import settings
from numpy.typing import NDArray

from awareness.core.ids import digest
from memories.embedding.gauge import Gauge

Floats = NDArray[np.floating]


class EmbedderDown(Exception):
    """No text can be embedded just now. The message never quotes one."""


class Refused(ValueError):
    """The model works, but not on these texts. The message never quotes one."""


class RerankerDown(Exception):
    """A deep search cannot be made just now. The message can follow "because"."""


class Embedder(ABC):
    """Vectors have unit length, so an inner product is a cosine."""

    # Passages embedded at once. A fresh write waits for the batch that is under way.
    batch: int
    # Its commit, if it came from the hub.
    revision = ""

    def __init__(self, *identity: object) -> None:
        """`identity` is whatever, besides the model's name, decides a passage's vector."""
        self.gauge = Gauge.measure(self._try_questions, self.try_passages)
        mark = digest(settings.EMBEDDING_PASSAGE_PREFIX, self.gauge.dimensions, *identity)
        # Stored with each vector. Vectors with different labels are never compared.
        self.label = f"{settings.EMBEDDING_MODEL[-60:]}#{mark[:8]}"

    def embed_query(self, text: str) -> Floats:
        return self._embed_questions([text])[0]

    def embed_passages(self, texts: Sequence[str]) -> list[Floats]:
        return [unit(vector) for vector in self._run(texts, query=False)]

    def try_passages(self, texts: Sequence[str]) -> list[Floats | Refused]:
        """Any number of them. A text that is refused has the refusal in its place."""
        return _in_parts(self.embed_passages, texts, self.batch)

    def _try_questions(self, texts: Sequence[str]) -> list[Floats | Refused]:
        return _in_parts(self._embed_questions, texts, self.batch)

    def _embed_questions(self, texts: Sequence[str]) -> list[Floats]:
        return [unit(vector) for vector in self._run(texts, query=True)]

    @abstractmethod
    def _run(self, texts: Sequence[str], *, query: bool) -> list[Floats]: ...


def _in_parts(
    embed: Callable[[Sequence[str]], list[Floats]], texts: Sequence[str], size: int
) -> list[Floats | Refused]:
    """A part that is refused is halved, until it is small enough or the text at fault is alone."""
    results: list[Floats | Refused] = []
    for start in range(0, len(texts), size):
        part = texts[start : start + size]
        try:
            results += embed(part)
        except EmbedderDown:
            raise
        except Exception as error:
            if len(part) > 1:
                results += _in_parts(embed, part, (len(part) + 1) // 2)
            elif isinstance(error, Refused):
                results.append(error)
            else:
                # Its message might quote the text.
                results.append(Refused(f"The model failed with {type(error).__name__}."))
    return results


def prefix(*, query: bool) -> str:
    return str(settings.EMBEDDING_QUERY_PREFIX if query else settings.EMBEDDING_PASSAGE_PREFIX)


def unit(vector: Floats) -> Floats:
    length = np.linalg.norm(vector)
    if not np.isfinite(length) or length == 0:
        raise Refused("The model gave a vector with no direction.")
    return np.asarray(vector / length)


def literal(vector: Floats) -> str:
    """pgvector's text form, with as many digits as a halfvec keeps."""
    return "[" + ("%.5g," * len(vector) % tuple(vector.astype(np.float16).tolist()))[:-1] + "]"
