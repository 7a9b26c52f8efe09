"""The one application error. The API, the console and the commands all show its message."""

from typing import Any


class ApiError(Exception):
    def __init__(
        self, status: int, code: str, message: str, param: str | None = None, *, retry_after: int = 0
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.message, self.param = status, code, message, param
        self.retry_after = retry_after

    def body(self) -> dict[str, Any]:
        return {"error": {"code": self.code, "message": self.message, "param": self.param}}


def invalid(message: str, param: str | None = None) -> ApiError:
    return ApiError(400, "invalid_request", message, param)


def forbidden(message: str, param: str | None = None) -> ApiError:
    return ApiError(403, "forbidden", message, param)


def not_found(message: str, param: str | None = None) -> ApiError:
    return ApiError(404, "not_found", message, param)


def conflict(message: str, param: str | None = None) -> ApiError:
    return ApiError(409, "conflict", message, param)


def too_large(message: str, param: str | None = None) -> ApiError:
    return ApiError(413, "too_large", message, param)


def unavailable(message: str) -> ApiError:
    return ApiError(503, "store_unavailable", message, retry_after=1)
