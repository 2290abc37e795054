"""Sentence embeddings on the CPU, with ONNX Runtime."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from django.conf import settings
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, Truncation

from memories.embedding.base import Embedder, Floats, unit

FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
PASSAGE_TOKENS = 256
# A query can be a whole prompt, and the caller is waiting.
QUERY_TOKENS = 96


def locate(model: str, *, download: bool) -> list[Path]:
    """Find the model's files in the folder that it names, or else in the hub's cache."""
    if (folder := Path(model).expanduser()).is_absolute():
        return [(folder / name).resolve(strict=True) for name in FILES]
    cache = settings.MODEL_CACHE_DIR
    return [
        Path(hf_hub_download(model, name, cache_dir=cache, local_files_only=not download))
        for name in FILES
    ]


class OnnxEmbedder(Embedder):
    def __init__(self, model: str) -> None:
        self.label = model
        tokenizer_file, model_file = locate(model, download=False)
        self._tokenizer = Tokenizer.from_file(tokenizer_file).compile()
        options = onnxruntime.SessionOptions()
        # Requests already run side by side; more threads for each would only contend.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            model_file, options, providers=["CPUExecutionProvider"]
        )
        self._input_names = [each.name for each in self._session.get_inputs()]

    def embed_query(self, text: str) -> Floats:
        return self._embed(text, QUERY_TOKENS)

    def embed_passages(self, texts: Sequence[str]) -> list[Floats]:
        # One at a time: batching is no faster here, and changes an int8 model's vectors.
        return [self._embed(text, PASSAGE_TOKENS) for text in texts]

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
        }
        states = self._session.run(None, {name: inputs[name] for name in self._input_names})[0]
        return unit(states[0].mean(axis=0))
