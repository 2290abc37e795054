"""Models whose weights are in a second file, through the hub's real library and its cache."""

import shutil
from concurrent.futures import Future

import numpy as np
import onnx
import pytest
from huggingface_hub import constants

from memories.embedding import files, loader, reranker
from memories.embedding.base import unit
from memories.embedding.onnx import locate
from tests.memories.test_onnx import TABLE, tokens, write_model
from tests.support.hub import COMMIT, MODEL, Hub

pytestmark = pytest.mark.slow

GRAPH, WEIGHTS = "onnx/model_quantized.onnx", "onnx/weights.bin"


@pytest.fixture
def hub(services, settings, tmp_path, monkeypatch):
    folder = tmp_path / "hub"
    (folder / "onnx").mkdir(parents=True)
    shutil.copy(locate(download=False)[0], folder)
    write_model(folder / GRAPH, pooled=True, save_as_external_data=True, location="weights.bin")
    settings.MODEL_CACHE_DIR = tmp_path / "cache"
    settings.EMBEDDING_MODEL = settings.RERANK_MODEL = MODEL
    for name, value in {"_embedder": None, "_next_attempt": 0.0, "_complaint": ""}.items():
        monkeypatch.setattr(loader, name, value)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Hub(folder) as running:
        template = running.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", running.url)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        yield running


@pytest.fixture
def snapshot(hub, settings):
    return settings.MODEL_CACHE_DIR / "models--made-up--tiny" / "snapshots" / COMMIT


@pytest.fixture(params=["embedder", "reranker"])
def loads(request, hub, settings):
    """Make one attempt, as a new process would. True if the model then gives the right answer."""

    def embedder():
        loader._embedder = None
        loader._attempting.acquire()
        loader._attempt_in_background()
        right = unit(tokens(hub.folder, "otter").max(axis=0))
        return bool(loader._embedder) and np.allclose(loader._embedder.embed_query("otter"), right)

    def cross_encoder():
        reranker._load(settings.EMBEDDING_MODEL, load := Future())
        right = tokens(hub.folder, ("otter", "heron")).max(axis=0)[-1]
        return not load.exception() and load.result().judge("otter", ["heron"], 99)[0] == right

    return embedder if request.param == "embedder" else cross_encoder


@pytest.mark.parametrize("failing", [GRAPH, WEIGHTS])
def test_a_download_that_broke_off_is_finished_later(hub, loads, failing):
    write_model(hub.folder / "onnx/model.onnx", -TABLE, pooled=True)
    hub.failing = {failing}
    assert not loads()
    hub.failing = set()
    assert loads()
    hub.failing = {"tokenizer.json", GRAPH, WEIGHTS}
    assert loads()
    assert hub.sent == ["tokenizer.json", GRAPH, WEIGHTS]


@pytest.mark.parametrize("damaged", ["tokenizer.json", GRAPH, WEIGHTS])
def test_a_file_that_was_cut_short_is_fetched_again(hub, loads, snapshot, damaged):
    assert loads()
    hub.sent.clear()
    (snapshot / damaged).write_bytes((snapshot / damaged).read_bytes()[:50])
    assert (loads(), hub.sent) == (True, [damaged])


def test_a_model_that_never_opens_is_downloaded_once(hub, loads):
    (hub.folder / GRAPH).write_text("not a model")
    assert (loads(), loads(), hub.sent) == (False, False, ["tokenizer.json", GRAPH])


@pytest.mark.parametrize("scattered", [False, True])
def test_a_snapshot_of_the_hub_serves_as_a_folder(hub, loads, snapshot, settings, scattered):
    loader.ensure_downloaded()
    if scattered:
        # As in the store that the library shares between models.
        blob = (snapshot / WEIGHTS).resolve()
        blob.symlink_to(blob.rename(settings.MODEL_CACHE_DIR / blob.name))
    settings.EMBEDDING_MODEL = str(snapshot)
    assert loads()


def test_the_second_file_is_part_of_what_the_model_is(hub, settings):
    settings.EMBEDDING_MODEL = str(hub.folder)
    label = loader.open_embedder().label
    (hub.folder / WEIGHTS).write_bytes((-TABLE).tobytes())
    assert loader.open_embedder().label != label
    (hub.folder / WEIGHTS).unlink()
    with pytest.raises(FileNotFoundError, match=r"weights\.bin"):
        loader.open_embedder()


def test_weights_outside_the_models_folder_are_not_read(hub):
    model = onnx.load(hub.folder / GRAPH, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = "../tokenizer.json"
    (hub.folder / GRAPH).write_bytes(model.SerializeToString())
    with pytest.raises(ValueError, match="outside"):
        files.weight_files(hub.folder / GRAPH)
