"""What a call can raise. Everything derives from `MemspaceError`."""


class MemspaceError(Exception):
    pass


class ConfigurationError(MemspaceError, ValueError):
    """The call was not sent, because a setting or a scope value is missing or unusable."""


class ConnectionFailed(MemspaceError):
    """No whole answer came. Unless `sent` is false, the server may have acted on the request."""

    def __init__(self, message: str, sent: bool = True) -> None:
        super().__init__(message)
        self.sent = sent


class APIError(MemspaceError):
    """The server refused. `code` is stable; `param` names the input at fault, if one is."""

    def __init__(
        self,
        message: str,
        status: int = 0,
        code: str = "",
        param: str | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.param = param
        self.retry_after = retry_after


class BadRequest(APIError):
    pass


class Unauthorized(APIError):
    pass


class Forbidden(APIError):
    pass


class NotFound(APIError):
    pass


class Conflict(APIError):
    pass


class TooLarge(APIError):
    pass


class RateLimited(APIError):
    pass


class ServerError(APIError):
    pass


_BY_STATUS: dict[int, type[APIError]] = {
    400: BadRequest,
    401: Unauthorized,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    413: TooLarge,
    429: RateLimited,
}


def for_status(status: int) -> type[APIError]:
    return ServerError if status >= 500 else _BY_STATUS.get(status, APIError)
