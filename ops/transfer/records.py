"""The lines of an export. Times are Unix seconds."""

from typing import Annotated, Any

import msgspec

from conversations.records import Segment, Traits

VERSION = 1

Count = Annotated[int, msgspec.Meta(ge=0, lt=2**31 - 1)]
Time = Annotated[float, msgspec.Meta(ge=0, le=2**37)]


class Line(msgspec.Struct, tag_field="type", omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    pass


class Header(Line, tag="memspace"):
    version: int
    exported_at: Time
    space: dict[str, Any]


class ConversationLine(Line, tag="conversation", kw_only=True):
    """Its segments, state changes and messages follow in that order, as many as it says."""

    scope: dict[str, str]
    partition: str = ""
    user_id: str = ""
    created_at: Time
    updated_at: Time
    pins: list[Count] = []
    rewound: list[tuple[Count, Count]] = []
    fresh_after: Count | None = 0
    segments: Count = 0
    state_changes: Count = 0
    messages: Count


class SegmentLine(Line, tag="segment"):
    segment: Segment


class StateChangeLine(Line, tag="state_change"):
    seq: Count
    values: dict[str, msgspec.Raw]


class MessageLine(Line, tag="message", kw_only=True, gc=False):
    seq: Count
    created_at: Time
    tokens: Count = 0
    crc32: int = -1  # of the message's text: `tokens` is trusted only while that is unedited
    redacted: Traits | None = None  # what the message was, which its blanked text may no longer show
    message: msgspec.Raw


class SharedStateLine(Line, tag="shared_state", kw_only=True):
    partition: str = ""
    app_name: str = ""
    user_id: str = ""
    values: dict[str, msgspec.Raw]


class End(Line, tag="end"):
    """A file without it was cut short."""
