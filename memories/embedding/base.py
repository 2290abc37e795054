"""What the rest of the service needs from an embedding model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]


class Embedder(ABC):
    """Vectors have unit length, so an inner product is a cosine."""

    # Stored with each vector. Vectors with different labels are never compared.
    label: str

    @abstractmethod
    def embed_query(self, text: str) -> Floats: ...

    @abstractmethod
    def embed_passages(self, texts: Sequence[str]) -> list[Floats]: ...


def unit(vector: Floats) -> Floats:
    length = np.linalg.norm(vector)
    if not np.isfinite(length) or length == 0:
        raise ValueError("The model gave a vector with no direction.")
    return np.asarray(vector / length)


def literal(vector: Floats) -> str:
    """pgvector's text form, with as many digits as a halfvec keeps."""
    return "[" + ("%.5g," * len(vector) % tuple(vector.astype(np.float16).tolist()))[:-1] + "]"
