"""Refusals that every front end reports the same way. Messages say how to mend the call."""


class Refusal(Exception):
    status = 400
    code = "INVALID_ARGUMENT"

    def __init__(self, message: str, *, plainly: str = "", retry_after: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        # What the dashboard says instead, where the message is written for a program.
        self.plainly = plainly
        self.retry_after = retry_after

    def body(self) -> dict[str, object]:
        return {"detail": self.message, "error": {"code": self.code, "message": self.message}}

    def headers(self) -> dict[str, str]:
        return {} if self.retry_after is None else {"Retry-After": str(self.retry_after)}


class Invalid(Refusal):
    pass


class Unauthenticated(Refusal):
    status = 401
    code = "UNAUTHENTICATED"

    def headers(self) -> dict[str, str]:
        return {"WWW-Authenticate": "Bearer"}


class Forbidden(Refusal):
    status = 403
    code = "PERMISSION_DENIED"


class InsufficientScope(Forbidden):
    """An OAuth client lacks a right that its person could grant it."""


class Suspended(Forbidden):
    code = "SUSPENDED"

    def __init__(self) -> None:
        super().__init__(
            "This workspace is suspended, and its data is kept. Ask whoever runs this server."
        )


class NotFound(Refusal):
    status = 404
    code = "NOT_FOUND"


class MethodNotAllowed(Refusal):
    status = 405
    code = "METHOD_NOT_ALLOWED"


class TimedOut(Refusal):
    status = 408
    code = "TIMED_OUT"


class Conflict(Refusal):
    status = 409
    code = "CONFLICT"


class TooLarge(Refusal):
    status = 413
    code = "TOO_LARGE"


class RateLimited(Refusal):
    status = 429
    code = "RATE_LIMITED"


class Internal(Refusal):
    status = 500
    code = "INTERNAL"


class NeedsLanguageModel(Refusal):
    status = 501
    code = "NOT_IMPLEMENTED"


class Unavailable(Refusal):
    status = 503
    code = "UNAVAILABLE"


class TemporaryFolderFull(Unavailable):
    def __init__(self) -> None:
        super().__init__(
            "The server has no room in its temporary folder, which a large request or a download "
            "needs. Ask whoever runs it to free some disk space.",
            retry_after=30,
        )
