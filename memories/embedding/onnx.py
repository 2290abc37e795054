"""Sentence embeddings on the CPU, with ONNX Runtime."""

import contextlib
import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from django.conf import settings
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from tokenizers import Tokenizer, Truncation

from memories.embedding.base import Embedder, Floats, prefix

TOKENIZER_FILE = "tokenizer.json"
USUAL_MODEL_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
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
    tokenizer = _find(TOKENIZER_FILE, revision, download=download)
    names = [settings.EMBEDDING_FILE] if settings.EMBEDDING_FILE else USUAL_MODEL_FILES
    for name in names:
        with contextlib.suppress(FileNotFoundError, EntryNotFoundError):
            model = _find(name, revision, download=download)
            # A large model keeps its weights beside its graph.
            with contextlib.suppress(FileNotFoundError, EntryNotFoundError):
                _find(f"{name}_data", revision, download=download)
            return tokenizer, model
    raise FileNotFoundError(f"It has no {' or '.join(names)}. Set AWARENESS_EMBEDDING_FILE.")


def _find(name: str, revision: str | None, *, download: bool) -> Path:
    model = settings.EMBEDDING_MODEL
    if (folder := Path(model).expanduser()).is_absolute():
        return (folder / name).resolve(strict=True)
    cache, offline = settings.MODEL_CACHE_DIR, not download
    found = hf_hub_download(
        model, name, revision=revision, cache_dir=cache, local_files_only=offline
    )
    return Path(found)


class OnnxEmbedder(Embedder):
    batch = 16

    def __init__(self, revision: str | None = None) -> None:
        tokenizer_file, model_file = locate(revision, download=False)
        if tokenizer_file.is_relative_to(settings.MODEL_CACHE_DIR):
            # The hub's cache has a folder for each commit.
            self.revision = tokenizer_file.parent.name
        self._tokenizer = Tokenizer.from_file(tokenizer_file).compile()
        options = onnxruntime.SessionOptions()
        # Requests already run side by side; more threads for each would only contend.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            model_file, options, providers=["CPUExecutionProvider"]
        )
        self._input_names = [each.name for each in self._session.get_inputs()]
        outputs = [each.name for each in self._session.get_outputs()]
        # Some exports pool by themselves.
        self._output_name = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        self._pool = _POOLINGS[settings.EMBEDDING_POOLING]
        with model_file.open("rb") as file:
            weights = hashlib.file_digest(file, "sha256").hexdigest()
        super().__init__(weights, settings.EMBEDDING_POOLING)

    def _run(self, texts: Sequence[str], *, query: bool) -> list[Floats]:
        # One at a time: batching is no faster here, and changes an int8 model's vectors.
        max_tokens = QUERY_TOKENS if query else PASSAGE_TOKENS
        return [self._embed(prefix(query=query) + text, max_tokens) for text in texts]

    def _embed(self, text: str, max_tokens: int) -> Floats:
        # The tokenizer's file would pad, and cut at 128, unless told otherwise.
        encoding = self._tokenizer.encode(
            text[: max_tokens * 12], padding=None, truncation=Truncation(max_tokens)
        )
        ids = np.array([encoding.ids], dtype=np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.arange(ids.size, dtype=np.int64)[None],
        }
        feed = {name: inputs[name] for name in self._input_names}
        output: Floats = self._session.run([self._output_name], feed)[0][0]
        return output if output.ndim == 1 else self._pool(output)
