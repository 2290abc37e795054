"""Find a model's files, in a folder or in the hub's cache, and open them with ONNX Runtime."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np
import onnxruntime
from django.conf import settings
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import RemoteEntryNotFoundError
from tokenizers import Encoding

from memories.embedding.base import Floats

TOKENIZER_FILE = "tokenizer.json"
USUAL_MODEL_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")

# How protobuf writes a tensor's `external_data` entry with the key "location": the byte after
# this is the length of the file's name. Parsing the whole graph would take another 20 MB library.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x01-\x7f])")


class NoModelFile(FileNotFoundError):
    pass


def is_folder(model: str) -> bool:
    return Path(model).expanduser().is_absolute()


def find_model(
    model: str, names: Sequence[str], revision: str | None = None, *, download: bool
) -> tuple[Path, Path]:
    """The tokenizer, and the first of these graphs that the model has, with all of its weights.

    A download fetches what is missing or damaged.
    """

    def find(name: str) -> Path:
        if not is_folder(model):
            return _from_hub(model, name, revision, download=download)
        # Not resolved: in a snapshot of the hub, only the links have the files' names.
        (file := Path(model).expanduser() / name).stat()
        return file

    tokenizer = find(TOKENIZER_FILE)
    # A download that breaks off is no reason to take the next file, which is another model.
    absent = RemoteEntryNotFoundError if download and not is_folder(model) else FileNotFoundError
    for name in names:
        try:
            graph = find(name)
        except absent:
            continue
        for weights in weight_files(graph):
            find(str(PurePosixPath(name).parent / weights))
        return tokenizer, graph
    raise NoModelFile(f"It has no {' or '.join(names)}.")


def weight_files(graph: Path) -> list[str]:
    """A large model keeps its weights beside its graph, in files that the graph names."""
    content = graph.read_bytes()
    names = {content[x.end() : x.end() + ord(x[1])].decode() for x in _LOCATION.finditer(content)}
    if any(name.startswith("/") or ".." in name.split("/") for name in names):
        raise ValueError("Its graph names weights outside its own folder.")
    return sorted(names)


def sha256(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def _from_hub(model: str, name: str, revision: str | None, *, download: bool) -> Path:
    def fetch(*, again: bool) -> Path:
        found = hf_hub_download(
            model,
            name,
            revision=revision,
            cache_dir=settings.MODEL_CACHE_DIR,
            local_files_only=not download,
            force_download=again,
        )
        return Path(found)

    file = fetch(again=False)
    return fetch(again=True) if download and _is_damaged(file) else file


def _is_damaged(file: Path) -> bool:
    """The cache links to a file by its digest: SHA-256 for a large one, and otherwise git's."""
    digest = file.readlink().name if file.is_symlink() else ""
    if len(digest) == 40:
        content = file.read_bytes()
        return digest != hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()
    return len(digest) == 64 and digest != sha256(file)


class Graph:
    """A transformer that is given one text at a time: batching is no faster on a CPU."""

    def __init__(self, file: Path, *, preferred_output: str) -> None:
        options = onnxruntime.SessionOptions()
        # Texts already run side by side; more threads for each would only contend.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        # ONNX Runtime refuses links to weights in another folder, which is where the hub's cache
        # keeps them. The release for Intel Macs neither refuses them nor can be handed them.
        hand_over = getattr(options, "add_external_initializers_from_files_in_memory", None)
        names = [x for x in weight_files(file) if (file.parent / x).is_symlink()]
        weights = [np.memmap(file.parent / name, mode="r") for name in names]
        if hand_over and weights:
            hand_over(names, weights, [each.size for each in weights])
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
