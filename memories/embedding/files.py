"""Find a model's files, in a folder or in the hub's cache, and open them with ONNX Runtime."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from django.conf import settings
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from tokenizers import Encoding

from memories.embedding.base import Floats

TOKENIZER_FILE = "tokenizer.json"
USUAL_MODEL_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")


class NoModelFile(FileNotFoundError):
    pass


def find_model(
    model: str, names: Sequence[str], revision: str | None = None, *, download: bool
) -> tuple[Path, Path]:
    """The tokenizer, and the first of these files that the model has."""

    def find(name: str) -> Path:
        if (folder := Path(model).expanduser()).is_absolute():
            return (folder / name).resolve(strict=True)
        cache, offline = settings.MODEL_CACHE_DIR, not download
        found = hf_hub_download(
            model, name, revision=revision, cache_dir=cache, local_files_only=offline
        )
        return Path(found)

    tokenizer = find(TOKENIZER_FILE)
    for name in names:
        with contextlib.suppress(FileNotFoundError, EntryNotFoundError):
            graph = find(name)
            # A large model keeps its weights beside its graph.
            with contextlib.suppress(FileNotFoundError, EntryNotFoundError):
                find(f"{name}_data")
            return tokenizer, graph
    raise NoModelFile(f"It has no {' or '.join(names)}.")


class Graph:
    """A transformer that is given one text at a time: batching is no faster on a CPU."""

    def __init__(self, file: Path, *, preferred_output: str) -> None:
        options = onnxruntime.SessionOptions()
        # Texts already run side by side; more threads for each would only contend.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            file, options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [each.name for each in self._session.get_inputs()]
        outputs = [each.name for each in self._session.get_outputs()]
        self._output = preferred_output if preferred_output in outputs else outputs[0]

    def run(self, encoding: Encoding) -> Floats:
        ids = np.array([encoding.ids], dtype=np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.array([encoding.type_ids], dtype=np.int64),
            "position_ids": np.arange(ids.size, dtype=np.int64)[None],
        }
        feed = {name: inputs[name] for name in self._inputs}
        output: Floats = self._session.run([self._output], feed)[0][0]
        return output
