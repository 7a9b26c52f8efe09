"""The shapes of answers that the views build as dictionaries. Tests hold real answers against them."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from msgspec import UNSET, Struct, UnsetType

from conversations.context import Context

T = TypeVar("T")
Object = dict[str, Any]


class Problem(Struct):
    code: str
    message: str
    param: str | None


class Error(Struct):
    error: Problem


class Page(Struct, Generic[T]):
    data: list[T]
    has_more: bool
    next_cursor: str | None


class Appended(Struct):
    first_seq: int
    last_seq: int


class Entry(Struct, kw_only=True):
    seq: int
    turn: int
    message: Object
    tokens: int
    created_at: datetime
    redacted: bool | UnsetType = UNSET


class Hit(Entry, kw_only=True):
    rank: int
    match: bool


class Pinned(Struct):
    id: str
    seq: int
    pinned: bool


class Redacted(Struct):
    id: str
    seq: int
    redacted: bool


class Folding(Struct):
    fold_pending: bool


class Conversation(Struct):
    id: str
    scope: dict[str, str]
    partition: str | None
    user_id: str | None
    last_seq: int
    turns: int
    tokens: int
    folded_seq: int
    depth: int
    fold_pending: bool
    fold_error: str | None
    created_at: datetime
    updated_at: datetime
    state: Object | UnsetType = UNSET


class State(Struct):
    state: Object


class Ended(Struct):
    ended: bool


class Deleted(Struct):
    deleted: bool


class Saved(Struct):
    version: int
    size: int


class Version(Saved):
    content_type: str
    sha256: str
    created_at: datetime
    metadata: Object


class Artifact(Struct):
    name: str
    versions: list[int]
    details: list[Version]


class Bound(Struct):
    operation: Literal["stored"]
    chat_id: str | int


class Binding(Struct):
    operation: Literal["retrieved", "expired", "not_found"]
    valid: bool
    chat_id: str | int | None
    last_used: datetime | None


class Unbound(Struct):
    operation: Literal["deleted"]
    existed: bool


class Remembered(Struct):
    status: Literal["stored"]


class Recalled(Struct):
    status: Literal["found", "default", "not_found"]
    output: Any
    has_more: bool | UnsetType = UNSET
    next_cursor: str | None | UnsetType = UNSET


class Forgotten(Struct):
    status: Literal["deleted", "not_found"]
    deleted: int


class Run(Struct):
    id: str
    status: Literal["running", "finished"]
    forked_from: str | None
    created_at: datetime
    context: Object | UnsetType = UNSET


class Session(Struct):
    id: str
    persistent: bool


class Begun(Struct):
    context: Context
    provider_conversation_id: str | None


class Committed(Struct):
    saved: bool
    last_seq: int


class Job(Struct):
    dry_run: bool
    conversations: int
    shared_state: int | UnsetType = UNSET
    artifacts: int | UnsetType = UNSET
    runs: int | UnsetType = UNSET
    memory: int | UnsetType = UNSET
    bindings: int | UnsetType = UNSET
    id: str | UnsetType = UNSET
    status: Literal["running", "done", "cancelled"] | UnsetType = UNSET
    done: int | UnsetType = UNSET
    total: int | UnsetType = UNSET
    error: str | None | UnsetType = UNSET
    created_at: datetime | UnsetType = UNSET
    finished_at: datetime | None | UnsetType = UNSET
    spaces: dict[str, dict[str, int]] | UnsetType = UNSET
    spaces_without_users: list[str] | UnsetType = UNSET


class Health(Struct):
    status: Literal["ok", "degraded", "unavailable"]
    database: Literal["ok", "down"] | UnsetType = UNSET
    redis: Literal["ok", "down"] | UnsetType = UNSET
