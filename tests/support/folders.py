"""Folders of notes, and what a memory has made of them."""

from tests.support.api import CARDS

DEPLOYS = "Deploys go out on Tuesdays, after the smoke tests have passed on staging."
BACKUPS = "The nightly dump is kept for thirty days in the cold bucket."
RETRIES = "A failed charge is tried again after one hour, and then once a day."


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def cards_of(agent, status=""):
    """By their texts, which must differ."""
    cards = agent.ok("GET", f"{CARDS}?status={status}")["cards"]
    by_text = {card["summary"]: card for card in cards}
    assert len(by_text) == len(cards)
    return by_text


def ids_of(agent):
    return {text: card["id"] for text, card in cards_of(agent).items()}


def outcomes(report):
    names = ("added", "updated", "retired", "known", "deleted", "left_out")
    return {name: sum(report[name].values()) for name in names if report[name]}
