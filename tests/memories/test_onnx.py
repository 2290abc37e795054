"""Tiny models made here, whose right answers can be worked out by hand."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer

from memories.embedding import loader
from memories.embedding.base import unit
from memories.embedding.onnx import locate

TABLE = np.random.default_rng(0).normal(size=(31_000, 8)).astype(np.float32)


@pytest.fixture
def folder(services, settings, tmp_path):
    (tmp_path / "tokenizer.json").symlink_to(locate(download=False)[0])
    settings.EMBEDDING_MODEL = str(tmp_path)
    return tmp_path


def write_model(file, table=TABLE, *, pooled=False, **saving):
    nodes = [helper.make_node("Gather", ["table", "input_ids"], ["tokens"])]
    if pooled:
        pool = {"axes": [1], "keepdims": 0}
        nodes.append(helper.make_node("ReduceMax", ["tokens"], ["sentence_embedding"], **pool))
        # So that it can stand for a reranker too.
        nodes.append(helper.make_node("Identity", ["sentence_embedding"], ["logits"]))
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, None])],
        [helper.make_tensor_value_info(x.output[0], TensorProto.FLOAT, None) for x in nodes],
        [numpy_helper.from_array(table, "table")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    onnx.save(model, file, **saving)


def tokens(folder, text):
    tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
    return TABLE[tokenizer.encode(text, padding=None).ids]


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [("mean", lambda x: x.mean(axis=0)), ("cls", lambda x: x[0]), ("last", lambda x: x[-1])],
)
def test_pooling_and_prefixes_are_applied(folder, settings, pooling, pool):
    write_model(folder / "model.onnx")
    settings.EMBEDDING_POOLING = pooling
    settings.EMBEDDING_QUERY_PREFIX, settings.EMBEDDING_PASSAGE_PREFIX = "query: ", "passage: "
    embedder = loader.open_embedder()
    query, passage = (unit(pool(tokens(folder, f"{x}: otter"))) for x in ("query", "passage"))
    assert embedder.embed_query("otter") == pytest.approx(query)
    assert embedder.embed_passages(["otter"])[0] == pytest.approx(passage)


def test_a_named_file_that_pools_by_itself_and_keeps_its_weights_beside_it(folder, settings):
    beside = {"save_as_external_data": True, "location": "own.onnx_data"}
    write_model(folder / "own.onnx", pooled=True, **beside)
    with pytest.raises(FileNotFoundError, match="AWARENESS_EMBEDDING_FILE"):
        loader.open_embedder()
    settings.EMBEDDING_FILE = "own.onnx"
    expected = unit(tokens(folder, "otter").max(axis=0))
    assert loader.open_embedder().embed_query("otter") == pytest.approx(expected)


def test_whatever_changes_a_stored_vector_changes_the_label(folder, settings):
    write_model(folder / "model.onnx")
    labels = [loader.open_embedder().label]
    settings.EMBEDDING_QUERY_PREFIX = "query: "
    assert loader.open_embedder().label == labels[0]
    for name, value in (("EMBEDDING_POOLING", "cls"), ("EMBEDDING_PASSAGE_PREFIX", "passage: ")):
        setattr(settings, name, value)
        labels.append(loader.open_embedder().label)
    write_model(folder / "model.onnx", -TABLE)
    assert len({*labels, loader.open_embedder().label}) == 4


def test_the_default_model_is_known_not_to_read_other_scripts(services):
    assert not loader.current().gauge.multilingual
