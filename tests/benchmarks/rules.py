"""Which of a user's turns reach the profile as standing rules?"""

import random
import shutil
from pathlib import Path

from tests.benchmarks.client import Client
from tests.benchmarks.report import note, table
from tests.benchmarks.service import FOLDER
from tests.support.server import Server

TURNS = 200
SAMPLES = 5


def run(sets):
    rules = (Path(__file__).with_name("rules.txt")).read_text().splitlines()[1:]
    # Of the sets that are conversations with an assistant.
    chats = [[x for corpus in corpora for x in corpus.turns] for corpora in sets.values()]
    chats = [turns for turns in chats if any(x.actor == "assistant" for x in turns)]
    pools = [sorted({x.text for x in turns if x.actor == "user"}) for turns in chats]
    shutil.rmtree(FOLDER / "rules", ignore_errors=True)
    rows = []
    with Server(FOLDER / "rules") as server:
        client = Client(server.url, server.first_account().key)
        for seed in range(SAMPLES):
            chance = random.Random(seed)
            others = [x for pool in pools for x in chance.sample(pool, TURNS // len(pools))]
            promoted = _promoted(
                client, f"sample-{seed}", chance.sample([*rules, *others], len(rules) + len(others))
            )
            right = promoted.intersection(rules)
            for turn in promoted - right:
                note(f"Not a rule: {turn[:200]!r}")
            rows.append(
                {
                    "Sample": seed + 1,
                    "Other turns": len(others),
                    "Promoted turns that are rules": f"{len(right)} of {len(promoted)}",
                    "Rules promoted": f"{len(right)} of {len(rules)}",
                }
            )
    table("Standing rules", rows)


def _promoted(client, tag, turns):
    for n, text in enumerate(turns):
        body = {"conversationId": str(n), "messages": [{"role": "user", "content": text}]}
        client.send(
            "POST", "/v4/conversations", {**body, "containerTag": tag, "metadata": {"n": n}}
        )
    kept = client.send("POST", "/v4/memories/list", {"containerTag": tag, "limit": 1000})
    return {turns[each["metadata"]["n"]] for each in kept["memoryEntries"] if each["isStatic"]}
