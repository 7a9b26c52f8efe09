"""What the server answers with. Messages, state and stored values stay plain JSON."""

from datetime import datetime
from typing import Any, Literal, TypedDict

from msgspec import Struct

Message = dict[str, Any]
State = dict[str, Any]


class Appended(Struct):
    first_seq: int
    last_seq: int


class Entry(Struct):
    """One message in the log."""

    seq: int
    turn: int
    message: Message
    tokens: int
    created_at: datetime
    pinned: bool = False
    redacted: bool = False


class Span(Struct):
    from_seq: int
    to_seq: int


class Omitted(Span):
    reason: str


class Summary(Span):
    text: str
    depth: int
    facts: list[Any] = []
    builtin: bool = False
    provisional: bool = False


class Context(Struct):
    """`messages` is ready to send to a model. The rest says where each stored message went."""

    messages: list[Message]
    summary: Summary | None
    pinned: list[int]
    recent: Span | None
    omitted: list[Omitted]
    last_seq: int
    tokens: int
    fold_pending: bool
    request: int | None = None
    recalled: list[int] = []


class ConversationInfo(Struct):
    id: str
    scope: dict[str, str]
    last_seq: int
    created_at: datetime
    updated_at: datetime
    state: State = {}
    user_id: str | None = None
    partition: str | None = None


class ArtifactVersion(Struct):
    version: int
    content_type: str
    size: int
    sha256: str
    created_at: datetime
    metadata: dict[str, Any] = {}


class ArtifactInfo(Struct):
    name: str
    versions: list[int]
    details: list[ArtifactVersion]


class Artifact(Struct):
    """One version's content. After a download into a file, `data` is empty."""

    data: bytes
    version: int
    content_type: str
    metadata: dict[str, Any]


class Binding(Struct):
    operation: Literal["retrieved", "expired", "not_found"]
    valid: bool
    chat_id: str | int | None = None
    last_used: datetime | None = None


class MemoryItem(Struct):
    key: str
    value: Any
    updated_at: datetime


class RunInfo(Struct):
    id: str
    context: dict[str, Any]
    created_at: datetime
    status: Literal["running", "finished"]
    forked_from: str | None = None


class Begun(Struct):
    context: Context
    provider_conversation_id: str | None = None


class _Named(TypedDict):
    slug: str
    name: str
    created_at: str
    updated_at: str


class FlowRecord(_Named):
    pass


class AgentRecord(_Named):
    flow: str | None
    spaces: list[str]


class ProviderRecord(_Named):
    base_url: str
    has_api_key: bool
    default_model: str
    is_default: bool
    token_parameter: str
    reasoning_effort: str
    timeout: float
    input_tokens: int


class SpaceRecord(_Named):
    flow: str | None
    scope: list[str]
    partition_key: str | None
    required_permissions: list[str]
    store: Literal["redis", "postgres", "both"]
    window_basis: Literal["turns", "tokens"]
    window_size: int
    token_ceiling: int
    summarize: bool
    trigger: float
    recursive: bool
    summary_tokens: int
    trigger_message: str
    idle_ttl: int | None
    provider: str | None
    model: str
    prompt: str
    artifact_store: Literal["local", "memory", "gcs"]
    gcs_bucket: str


class KeyRecord(TypedDict):
    id: int
    name: str
    prefix: str
    spaces: list[str]
    agent: str | None
    permissions: list[str]
    partition: str | None
    expires_at: str | None
    created_at: str
    last_used_at: str | None


class NewKeyRecord(KeyRecord):
    key: str  # shown this once
