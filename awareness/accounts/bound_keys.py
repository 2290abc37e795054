"""What a key that is bound to one end user may call: only what is declared to be divided by user.

Such a key's handle on a memory shows and takes only that user's rows (`memories/handle.py`). Mark a
route or a tool only if all that it reads and writes goes through `memory.rows`, through SQL with
`OF_USER`, or through a search.
"""

from collections.abc import Callable
from typing import TypeVar

from awareness.accounts.callers import Caller
from awareness.core.errors import Forbidden

Handler = TypeVar("Handler", bound=Callable[..., object])


def by_user(handler: Handler) -> Handler:
    """Marks a view's method, or a handler of Supermemory's dialect, as open to bound keys."""
    handler.by_user = True  # type: ignore[attr-defined]
    return handler


def admit(caller: Caller, target: object, what: str) -> None:
    """`target` is the handler or the tool that is about to be called."""
    if not getattr(target, "by_user", False):
        require_unbound(caller, what)


def require_unbound(caller: Caller, what: str) -> None:
    if caller.only_user_id:
        raise Forbidden(
            f"This key is bound to one user_id, and {what} is shared by all users. "
            "Use a key that is not bound."
        )


def another_user() -> Forbidden:
    return Forbidden("user_id: this key is bound to another. Leave it out, or give the key's own.")
