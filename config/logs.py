"""Log lines that carry the request's id, and never users' text.

An exception's message often quotes its input: a row, a query, a model's answer. So a line names its class
and where it arose, and gives its message only where that cannot come from a user.
"""

import json
import logging
import re
import threading
import traceback
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

request_id: ContextVar[str] = ContextVar("request_id", default="")

PLAIN_SPOKEN = {"ImportError", "NameError", "ImproperlyConfigured", "PoolTimeout", "ConnectionTimeout"}
# Celery formats a task's result, error and arguments into the record itself.
CELERY_TEXT = ("exc", "return_value", "traceback", "args", "kwargs")
FRAME = re.compile(r'\s*File ".*", line \d+')


def configuration(level: str, form: str, error_text: bool) -> dict[str, Any]:
    ours = ("memspace", "spaces", "conversations", "summarizer", "artifacts", "workflows", "gateway", "ops")
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"line": {"()": Formatter, "as_json": form == "json", "error_text": error_text}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
        # Below WARNING, libraries log URLs, queries and payloads, so the level applies to our code alone.
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {name: {"level": level} for name in (*ours, "console")}
        | {"django": {"level": "WARNING"}, "django.request": {"level": "ERROR"}},
    }


class Formatter(logging.Formatter):
    def __init__(self, as_json: bool = True, error_text: bool = False) -> None:
        super().__init__()
        self.as_json, self.error_text = as_json, error_text

    def format(self, record: logging.LogRecord) -> str:
        fields: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage() if self.error_text else self.safe_message(record),
            "pid": record.process,
        }
        details = getattr(record, "fields", {}) | ({"request_id": id} if (id := request_id.get()) else {})
        error = record.exc_info[1] if record.exc_info else None
        trace = "\n".join(self.trace(error)) if error else ""
        if self.as_json:
            return json.dumps(fields | details | ({"traceback": trace} if trace else {}))
        # Escaped, so that no value can forge a line or steer the terminal.
        words = [fields["time"][11:19], record.levelname, json.dumps(fields["message"])[1:-1]]
        words += [f"{name}={json.dumps(value)}" for name, value in details.items()]
        return "\n".join(filter(None, [" ".join(words), trace]))

    def safe_message(self, record: logging.LogRecord) -> str:
        if record.name.startswith("_granian") and "Traceback" in (text := record.getMessage()):
            return "\n".join([text.partition("\n")[0], *filter(FRAME.match, text.splitlines())])
        template = str(self.safe(record.msg))
        if isinstance(record.args, Mapping):
            text = template % {k: "..." if k in CELERY_TEXT else self.safe(v) for k, v in record.args.items()}
        else:
            text = template % tuple(map(self.safe, record.args)) if record.args else template
        # Django names the path, which can hold a file's name, a session's id or a one-time token.
        if path := getattr(getattr(record, "request", None), "path", None):
            route = getattr(record.request.resolver_match, "route", "...")  # type: ignore[attr-defined]
            text = text.partition(path[:2])[0] + f"/{route}"
        return text

    def safe(self, value: object) -> object:
        return self.describe(value) if isinstance(value, BaseException) else value

    def describe(self, error: BaseException) -> str:
        kind = type(error)
        name = f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")
        if self.error_text or _is_plain_spoken(error):
            return f"{name}: {error}"
        cause = getattr(error, "sqlite_errorname", None) or getattr(error, "strerror", None)
        return f"{name}: {cause}" if cause else name

    def trace(self, error: BaseException) -> Iterator[str]:
        chain: list[BaseException] = [error]
        while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
            chain.append(cause)
        for each in reversed(chain):
            yield "Traceback (most recent call last):"
            yield "".join(traceback.format_tb(each.__traceback__)) + self.describe(each)


def _is_plain_spoken(error: BaseException) -> bool:
    kind = type(error)
    if kind.__module__ == "psycopg" and kind.__name__ == "OperationalError":
        return True  # a failure to connect; what the server says of a statement comes as a subclass
    if kind.__module__ == "redis.exceptions":
        return kind.__name__ in ("ConnectionError", "TimeoutError", "AuthenticationError")
    return any(base.__name__ in PLAIN_SPOKEN for base in kind.__mro__)


def catch_strays() -> None:
    """Send through the log what Python would print by itself, message and all."""
    logging.captureWarnings(True)
    threading.excepthook = lambda failure: logging.getLogger("memspace").error(
        "A thread failed", exc_info=failure.exc_value
    )
