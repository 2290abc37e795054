"""Deep search, with a tiny cross-encoder made here that likes any text about a walrus."""

import threading

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer

from memories.embedding import files, reranker
from memories.embedding.onnx import locate
from tests.support.api import embed_everything, tool_call
from tests.support.server import eventually

PLAINLY_BEST, FAVOURED = "The tide table is in the harbour office.", "A walrus saw the tide."
QUERY = "where is the tide table?"


@pytest.fixture
def folder(agent, settings, tmp_path):
    tokenizer = locate(download=False)[0]
    (tmp_path / "tokenizer.json").symlink_to(tokenizer)
    worth = np.zeros(31_000, np.float32)
    worth[Tokenizer.from_file(tokenizer).compile().encode("walrus", padding=None).ids[1]] = 12
    # Only the text counts, which the token types tell from the query.
    nodes = [
        helper.make_node("Gather", ["worth", "input_ids"], ["each"]),
        helper.make_node("Cast", ["token_type_ids"], ["in_text"], to=TensorProto.FLOAT),
        helper.make_node("Mul", ["each", "in_text"], ["counted"]),
        helper.make_node("ReduceMax", ["counted"], ["logits"], axes=[1]),
    ]
    inputs = ["input_ids", "token_type_ids"]
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info(name, TensorProto.INT64, [1, None]) for name in inputs],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(worth, "worth")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    onnx.save(model, tmp_path / "model.onnx")
    settings.RERANK_MODEL = str(tmp_path)
    agent.record_all([PLAINLY_BEST, FAVOURED, "Lunch is at noon."])
    embed_everything()
    return tmp_path


def deep(agent):
    return agent.ok("POST", "retrieve", {"query": QUERY, "effort": "deep", "explain": True})


def test_its_opinion_is_added_to_the_rank_and_only_on_request(agent, folder):
    assert agent.recalled(QUERY)[0] == PLAINLY_BEST
    assert str(folder) not in reranker._loads
    reply = deep(agent)
    assert [hit["content"] for hit in reply["results"][:2]] == [FAVOURED, PLAINLY_BEST]
    assert (reply["results"][0]["explain"]["reranker"] > 0, "notice" in reply) == (True, False)


def test_both_sets_of_tools_can_ask_for_it(agent, folder):
    assert (
        agent.tool("awareness_recall", query=QUERY, effort="deep")["results"][0]["content"]
        == FAVOURED
    )
    call = tool_call("awareness_recall", query=QUERY, effort="deep", memory_id=agent.memory_id)
    text = agent.ok("POST", "/mcp/lean", call)["result"]["content"][0]["text"]
    assert text.index(FAVOURED) < text.index(PLAINLY_BEST)


@pytest.mark.parametrize("fault", ["no file", "a broken file", "turned off"])
def test_without_its_model_the_plain_answer_comes_with_a_notice(agent, folder, settings, fault):
    (folder / "model.onnx").unlink()
    if fault == "a broken file":
        (folder / "model.onnx").write_text("half a download")
    elif fault == "turned off":
        settings.RERANK_MODEL = "none"
    reply = deep(agent)
    assert [hit["content"] for hit in reply["results"]] == agent.recalled(QUERY)
    assert reply["notice"].startswith("This search was not deep, because")


def test_a_model_that_was_missing_is_tried_again(agent, folder, monkeypatch):
    (folder / "model.onnx").rename(folder / "aside")
    assert "notice" in deep(agent)
    (folder / "aside").rename(folder / "model.onnx")
    assert "notice" in deep(agent)
    monkeypatch.setattr(reranker, "RETRY_SECONDS", 0)
    assert deep(agent)["results"][0]["content"] == FAVOURED


def test_deep_searches_hold_only_a_few_of_a_processs_threads(agent, folder, monkeypatch, settings):
    deep(agent)
    release, run = threading.Event(), files.Graph.run

    def slowly(graph, encoding):
        if threading.current_thread().name.startswith("reranker"):
            release.wait()
        return run(graph, encoding)

    monkeypatch.setattr(files.Graph, "run", slowly)
    judging = {"target": reranker.judge, "args": ("a", ["b"]), "kwargs": {"most_tokens": 99}}
    held = [threading.Thread(**judging) for _ in range(reranker.MOST_AT_ONCE)]
    assert 2 * len(held) < settings.WEB_THREADS
    try:
        for each in held:
            each.start()
        eventually(lambda: not reranker._places._value)
        assert "other deep searches" in deep(agent)["notice"]
        assert agent.recalled(QUERY)[0] == PLAINLY_BEST
    finally:
        release.set()
        for each in held:
            each.join()


def test_an_unknown_effort_is_refused(agent):
    response = agent.send("POST", "retrieve", {"query": QUERY, "effort": "heroic"})
    assert (response.status_code, b"plain, deep" in response.content) == (400, True)
