"""This process's cross-encoder, which reads a query and a text together.

It costs as much as many plain recalls, so few requests may use it at once, and its threads give
way to all others.
"""

import logging
import os
import sys
import threading
import time
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

import numpy as np
from django.conf import settings
from tokenizers import Tokenizer, Truncation

from awareness.core.text import one_line
from memories.embedding.base import Floats, RerankerDown
from memories.embedding.files import USUAL_MODEL_FILES, Graph, find_model

logger = logging.getLogger(__name__)

MODEL_FILES = ("onnx/model_quint8_avx2.onnx", *USUAL_MODEL_FILES)
PAIR_TOKENS = 192
# Fewer than half of a web process's threads.
MOST_AT_ONCE = 3
PATIENCE_SECONDS = 10
RETRY_SECONDS = 60
_NICENESS = 10


def _give_way() -> None:
    # Only Linux gives each thread a priority of its own.
    if sys.platform == "linux":
        os.nice(_NICENESS)


_readers = ThreadPoolExecutor(min(os.cpu_count() or 1, 4), "reranker", _give_way)
_places = threading.Semaphore(MOST_AT_ONCE)
_choosing = threading.Lock()
# By the model's name: its loading, and when that began.
_loads: dict[str, tuple[Future["_Reranker"], float]] = {}


def judge(query: str, texts: Iterable[str], *, most_tokens: int) -> Floats:
    """A logit for each of the leading texts that `most_tokens` suffice for. Raises RerankerDown."""
    if not _places.acquire(blocking=False):
        raise RerankerDown("other deep searches are using the reranker")
    try:
        return _loading().result(PATIENCE_SECONDS).judge(query, texts, most_tokens)
    except TimeoutError:
        raise RerankerDown("the reranker is still loading, or is busy") from None
    except RerankerDown:
        raise
    except Exception as error:
        logger.warning("The reranker failed: %s", type(error).__name__)
        raise RerankerDown("the reranker failed") from None
    finally:
        _places.release()


class _Reranker:
    def __init__(self, model: str, *, download: bool) -> None:
        tokenizer, graph = find_model(model, MODEL_FILES, download=download)
        self._tokenizer = Tokenizer.from_file(tokenizer).compile()
        self._graph = Graph(graph, preferred_output="logits")

    def judge(self, query: str, texts: Iterable[str], room: int) -> Floats:
        pairs, cut = [], Truncation(PAIR_TOKENS)
        for text in texts:
            pair = self._tokenizer.encode((query, text), padding=None, truncation=cut)
            if (room := room - len(pair.ids)) < 0:
                break
            pairs.append(pair)
        outputs = _readers.map(self._graph.run, pairs, timeout=PATIENCE_SECONDS)
        # One with two classes names the relevant one last.
        return np.array([output[-1].item() for output in outputs])


def _loading() -> Future[_Reranker]:
    model = settings.RERANK_MODEL
    if model == "none":
        raise RerankerDown("this server has no reranker")
    with _choosing:
        load, began = _loads.get(model, (None, 0.0))
        has_failed = load and load.done() and load.exception()
        if load is None or (has_failed and time.monotonic() - began > RETRY_SECONDS):
            load = Future()
            _loads[model] = load, time.monotonic()
            # A daemon, so that a download does not keep the process from stopping.
            threading.Thread(target=_load, args=(model, load), daemon=True).start()
        return load


def _load(model: str, load: Future[_Reranker]) -> None:
    try:
        # A file that is damaged fails in its library's own way.
        with suppress(Exception):
            return load.set_result(_Reranker(model, download=False))
        load.set_result(_Reranker(model, download=True))
    except Exception as error:
        logger.warning("The reranker %s is not loaded: %s", model, one_line(error)[:200])
        load.set_exception(RerankerDown("the model of AWARENESS_RERANK_MODEL could not be loaded"))
