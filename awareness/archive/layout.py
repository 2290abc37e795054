"""The files of an archive. The command line imports this without Django."""

FORMAT = "awareness-server"
VERSION = 1
MANIFEST = "manifest.json"
# By the type of their rows, in an order in which nothing refers to what comes later.
FILES = {
    "memory": "data/memory.jsonl",
    # Where the Awareness SDKs look.
    "event": "chunks/raw_chunks.jsonl",
    "card": "data/cards.jsonl",
    "review": "data/dismissed_reviews.jsonl",
    "skill": "data/skills.jsonl",
    "entity": "data/entities.jsonl",
    "relation": "data/relations.jsonl",
    "task": "data/tasks.jsonl",
    "task_run": "data/task_runs.jsonl",
    "schedule": "data/schedules.jsonl",
    "contribution": "data/contributions.jsonl",
}
# The key under which a row of these types holds its history.
HISTORIES = {"card": "versions", "skill": "revisions", "task": "history", "schedule": "runs"}
# True in each row of a personal memory's export. Such a row is imported into a personal memory.
PERSONAL = "personal"
# The fields, where a row has them, that tell it, where it belongs and whether it has changed.
MARKS = ("id", "version", "updated_at", PERSONAL)
