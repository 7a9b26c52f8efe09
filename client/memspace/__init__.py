"""The Python client for Memspace. Framework adapters are in `memspace.adapters`."""

from memspace._wire.awaiting import Awaiting
from memspace._wire.blocking import Blocking
from memspace.client import AsyncMemspace, Memspace
from memspace.conversation import Conversation
from memspace.errors import (
    APIError,
    BadRequest,
    ConfigurationError,
    Conflict,
    ConnectionFailed,
    Forbidden,
    MemspaceError,
    NotFound,
    RateLimited,
    ServerError,
    TooLarge,
    Unauthorized,
)
from memspace.runs import Run
from memspace.space import Space

__all__ = [
    "APIError",
    "AsyncMemspace",
    "Awaiting",
    "BadRequest",
    "Blocking",
    "ConfigurationError",
    "Conflict",
    "ConnectionFailed",
    "Conversation",
    "Forbidden",
    "Memspace",
    "MemspaceError",
    "NotFound",
    "RateLimited",
    "Run",
    "ServerError",
    "Space",
    "TooLarge",
    "Unauthorized",
]
