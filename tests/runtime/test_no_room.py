"""A full temporary folder is reported, and never passes for a whole body or download."""

import asyncio
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from awareness.core.errors import TemporaryFolderFull
from awareness.serving import bodies
from awareness.serving.spool import Spool
from tests.runtime.test_admission import played

FULL = Path("/dev/full")
pytestmark = pytest.mark.skipif(not FULL.exists(), reason="Only Linux has a disk that is full.")


@pytest.fixture(autouse=True)
def full_folder(monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **options: FULL.open("w+b"))


def test_a_large_body_is_refused_and_a_small_one_is_taken():
    async def read(size):
        async def receive():
            return {"type": "http.request", "body": b"x" * size}

        async with bodies.received(receive, size) as body:
            return body.tell()

    async def scene(_):
        with pytest.raises(TemporaryFolderFull):
            await read(bodies.IN_MEMORY_BYTES + 1)
        assert await read(100) == 100

    played(scene)


def test_a_download_is_refused_before_any_of_it_is_sent():
    async def scene(_):
        with closing(Spool(asyncio.Queue().put)) as spool:
            with pytest.raises(TemporaryFolderFull):
                await asyncio.to_thread(spool.fill, {}, [b"PK"])
            assert not spool.has_begun

    played(scene)
