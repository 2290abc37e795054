"""What webhooks are told of cards, risks and flags. Hold the memory's lock."""

from collections.abc import Iterable

from memories.knowledge.card_sources import STANDING, said_by
from memories.models import Card, Kind, Memory
from memories.webhooks import outbox


def tell_of_saving(memory: Memory, card: Card) -> None:
    """Before it is saved. A repeat, which changes nothing, is no news."""
    if not memory.may_have_webhooks:
        return
    stored = card.home.rows(Card).filter(id=card.id).first()
    if stored is None:
        tell_of_creation(memory, card)
    elif (said_by(stored), STANDING.read(stored)) != (said_by(card), STANDING.read(card)):
        outbox.queue(memory, [_message(card, "updated", stored.status)])


def tell_of_creation(memory: Memory, card: Card) -> None:
    outbox.queue(memory, [_message(card, "created", None)])


def tell_of_deletion(memory: Memory, cards: Iterable[Card]) -> None:
    outbox.queue(memory, (_message(card, "deleted", card.status) for card in cards))


def _message(card: Card, what: str, previous_status: str | None) -> outbox.Message:
    data = {
        "card_id": card.id,
        "kind": card.kind,
        "status": card.status,
        "previous_status": previous_status,
        "version": card.version,
        "pinned": card.pinned,
        "superseded_by": card.superseded_by_id,
    }
    return outbox.Message(f"{Kind.FLAG if card.kind == Kind.FLAG else Kind.CARD}_{what}", data)
