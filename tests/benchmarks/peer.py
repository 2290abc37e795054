"""The peer: the vendor's local daemon, on loopback, with its telemetry and syncing off."""

import json
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path
from shutil import which
from urllib.parse import urlencode

from tests.benchmarks.client import Client
from tests.benchmarks.report import note, track
from tests.benchmarks.service import FOLDER
from tests.support.server import eventually, free_port, user_environment

PACKAGE = "@awareness.market/local"
VERSION = "0.12.6"
HOME = FOLDER / "peer"
_TRANSFORMERS = "import {env, pipeline} from '@huggingface/transformers';"


def install():
    offline = HOME / "offline.mjs"
    if offline.exists():
        return
    note(f"Installing {PACKAGE} {VERSION}")
    HOME.mkdir(parents=True, exist_ok=True)
    (HOME / "package.json").write_text(json.dumps({"dependencies": {PACKAGE: VERSION}}))
    headers = Path(which("node")).resolve().parents[1]
    build = ["npx", "--yes", "node-gyp@11", "rebuild", "--release", f"--nodedir={headers}"]
    model = "await pipeline('feature-extraction', 'Xenova/all-MiniLM-L6-v2', {dtype: 'q8'})"
    for command, folder in (
        (["npm", "install", "--ignore-scripts"], HOME),
        (build, HOME / "node_modules/better-sqlite3"),
        (["node", "--input-type=module", "-e", _TRANSFORMERS + model], HOME),
    ):
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    offline.write_text(f"{_TRANSFORMERS} env.allowRemoteModels = false;")


class Peer:
    """One daemon, which serves one corpus from one project folder."""

    def __init__(self, name):
        self.project = HOME / "projects" / name
        self.state = self.project / ".awareness"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.client = Client(self.url)

    def __enter__(self):
        install()
        self._configure()
        program = HOME / "node_modules" / PACKAGE / "bin/awareness-local.mjs"
        start = ["start", "--foreground", "--project", self.project, "--port", str(self.port)]
        log = self.project / "output.txt"
        with log.open("w") as output:
            self.process = subprocess.Popen(
                ["node", "--import", "./offline.mjs", program, *start],
                cwd=HOME,
                env=user_environment(HOME=HOME, AWARENESS_EMBEDDER="english"),
                stdout=output,
                stderr=output,
            )
        try:
            eventually(lambda: self.process.poll() is not None or self._is_ready(log), 600)
            assert self.process.poll() is None, log.read_text()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self.process.terminate()
        try:
            self.process.wait(20)
        except subprocess.TimeoutExpired:
            self.process.kill()

    def load(self, texts):
        """Return each text's id, or None for one that it skipped. An earlier load is resumed."""
        ledger = self.project / "ids.jsonl"
        ledger.touch()
        ids = [json.loads(line) for line in ledger.read_text().splitlines()]
        for text in track(texts[len(ids) :], "Loading the peer"):
            ids.append(self.write(self.client, text))
            with ledger.open("a") as lines:
                print(json.dumps(ids[-1]), file=lines)
        with closing(sqlite3.connect(self.state / "index.db", timeout=60)) as index:
            counts = "SELECT (SELECT count(*) FROM memories) - (SELECT count(*) FROM embeddings)"
            waiting, before = index.execute(counts).fetchone()[0], None
            # It never makes up for a vector that an interrupted load lost.
            while waiting > 0 and waiting != before:
                time.sleep(3)
                waiting, before = index.execute(counts).fetchone()[0], waiting
            if waiting > 0:
                note(f"The peer has no vector for {waiting} of its memories")
            # It mixes the last hour's words into short queries, which would count against it.
            earlier = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(time.time() - 7200))
            with index:
                index.execute(
                    "UPDATE memories SET created_at = ?1 WHERE created_at > ?1", [earlier]
                )
        return ids

    @staticmethod
    def write(client, text):
        return client.send("POST", "/api/v1/memories", {"content": text}).get("id")

    def search(self, query, **options):
        return self.client.send("GET", f"/api/v1/search?{urlencode({'q': query, **options})}")[
            "items"
        ]

    def _is_ready(self, log):
        return "hybrid search active" in log.read_text() and self.client.reaches()

    def _configure(self):
        self.state.mkdir(parents=True, exist_ok=True)
        off = {"enabled": False, "endpoint": self.url, "api_base": self.url}
        config = dict.fromkeys(("telemetry", "cloud", "git_sync", "anchoring"), off)
        (self.state / "config.json").write_text(json.dumps(config))
        scanning = {"enabled": False, "watch_enabled": False}
        (self.state / "scan-config.json").write_text(json.dumps(scanning))
