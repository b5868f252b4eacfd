"""What can go wrong in the client. Each message is a sentence that says what to do next."""


class WellwornError(Exception):
    """Any failure of the client; commands print it and exit 1."""


class NotConfigured(WellwornError):
    """No server is named, or the settings cannot be used."""


class Unreachable(WellwornError):
    """The server did not answer, or what answered is not Wellworn. Trying later may work."""


class Refused(WellwornError):
    """The server answered with an error; `problem` is its problem+json body."""

    def __init__(self, message: str, status: int = 0, problem: dict[str, object] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.problem = problem or {}
        self.retry_after: int | None = None


class NotSignedIn(Refused):
    """401: the key or token is missing, expired or revoked."""


class Forbidden(Refused):
    """403: the caller is known, and may not do this."""


class NotFound(Refused):
    """404: it does not exist, or the caller may not see it."""


class Conflict(Refused):
    """409: it clashes with what is already stored."""


def refusal(status: int, message: str, problem: dict[str, object]) -> Refused:
    kind = {401: NotSignedIn, 403: Forbidden, 404: NotFound, 409: Conflict}.get(status, Refused)
    return kind(message, status, problem)
