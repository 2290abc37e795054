"""Sentence embeddings on the CPU, with ONNX Runtime."""

from collections.abc import Callable, Sequence
from pathlib import Path

from django.conf import settings
from tokenizers import Tokenizer, Truncation

from memories.embedding.base import Embedder, Floats, prefix
from memories.embedding.files import (
    USUAL_MODEL_FILES,
    Graph,
    NoModelFile,
    find_model,
    is_folder,
    sha256,
    weight_files,
)

PASSAGE_TOKENS = 256
# A query can be a whole prompt, and the caller is waiting.
QUERY_TOKENS = 64

_POOLINGS: dict[str, Callable[[Floats], Floats]] = {
    "mean": lambda states: states.mean(axis=0),
    "cls": lambda states: states[0],
    "last": lambda states: states[-1],
}


def locate(revision: str | None = None, *, download: bool) -> tuple[Path, Path]:
    """Find the tokenizer and the model, in the folder that is named or else in the hub's cache."""
    usual = (*settings.EMBEDDING_PRESET_FILES, *USUAL_MODEL_FILES)
    names = [settings.EMBEDDING_FILE] if settings.EMBEDDING_FILE else usual
    try:
        return find_model(settings.EMBEDDING_MODEL, names, revision, download=download)
    except NoModelFile as error:
        raise FileNotFoundError(f"{error} Set AWARENESS_EMBEDDING_FILE.") from None


class OnnxEmbedder(Embedder):
    batch = 16

    def __init__(self, revision: str | None = None) -> None:
        tokenizer_file, model_file = locate(revision, download=False)
        if not is_folder(settings.EMBEDDING_MODEL):
            # The hub's cache has a folder for each commit.
            self.revision = tokenizer_file.parent.name
        self._tokenizer = Tokenizer.from_file(tokenizer_file).compile()
        # Some exports pool by themselves.
        self._graph = Graph(model_file, preferred_output="sentence_embedding")
        self._pool = _POOLINGS[settings.EMBEDDING_POOLING]
        files = [model_file, *(model_file.parent / name for name in weight_files(model_file))]
        super().__init__(*map(sha256, files), settings.EMBEDDING_POOLING)

    def _run(self, texts: Sequence[str], *, query: bool) -> list[Floats]:
        # One at a time, since batching changes an int8 model's vectors.
        max_tokens = QUERY_TOKENS if query else PASSAGE_TOKENS
        return [self._embed(prefix(query=query) + text, max_tokens) for text in texts]

    def _embed(self, text: str, max_tokens: int) -> Floats:
        # The tokenizer's file would pad, and cut at 128, unless told otherwise.
        encoding = self._tokenizer.encode(
            text[: max_tokens * 12], padding=None, truncation=Truncation(max_tokens)
        )
        output = self._graph.run(encoding)
        return output if output.ndim == 1 else self._pool(output)
