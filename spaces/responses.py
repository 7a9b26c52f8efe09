"""The API's answers, and the one place where an exception becomes one."""

import logging
import sqlite3
from datetime import UTC, datetime
from typing import Any

import msgspec
import psycopg
from django import db
from django.core.exceptions import ValidationError
from django.http import Http404, HttpResponse
from rest_framework import exceptions

from spaces.errors import ApiError, invalid, not_found, unavailable

logger = logging.getLogger(__name__)

JSON = "application/json"
DATABASE_DOWN = (
    db.OperationalError,
    db.InterfaceError,
    psycopg.OperationalError,
    psycopg.InterfaceError,
    sqlite3.OperationalError,
)


def json_response(data: Any, status: int = 200) -> HttpResponse:
    return HttpResponse(msgspec.json.encode(data), JSON, status)


def page(data: list[Any], next_cursor: object | None) -> dict[str, Any]:
    cursor = None if next_cursor is None else str(next_cursor)
    return {"data": data, "has_more": cursor is not None, "next_cursor": cursor}


def instant(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def error_response(exception: Exception) -> HttpResponse:
    error = as_api_error(exception)
    response = json_response(error.body(), error.status)
    if error.retry_after:
        response["Retry-After"] = str(error.retry_after)
    if error.status == 401:
        response["WWW-Authenticate"] = "Bearer"
    return response


def as_api_error(exception: Exception) -> ApiError:
    match exception:
        case ApiError():
            return exception
        case ValidationError():
            return _first_problem(getattr(exception, "message_dict", None) or exception.messages)
        case exceptions.ValidationError():
            return _first_problem(exception.detail)
        case exceptions.APIException():
            return ApiError(exception.status_code, exception.default_code, str(exception.detail))
        case Http404():
            return not_found("Nothing is at this address.")
    if isinstance(exception, DATABASE_DOWN):
        logger.warning("The database is unavailable: %s", type(exception).__name__)
        return unavailable("The database is unreachable, busy, read-only or out of space. Try again shortly.")
    logger.error("Unexpected error", exc_info=exception)
    return ApiError(500, "internal_error", "Something went wrong on the server. Its log has the details.")


def _first_problem(detail: Any, param: str | None = None) -> ApiError:
    if isinstance(detail, dict):
        name, problem = next(iter(detail.items()))
        return _first_problem(problem, param or (None if name in ("__all__", "non_field_errors") else name))
    if isinstance(detail, list):
        return _first_problem(detail[0], param)
    return invalid(f"{param}: {detail!s:.300}" if param else f"{detail!s:.300}", param)
