"""The context as the API answers it, and the pieces that it is put together from."""

from collections.abc import Mapping, Sequence

import msgspec

from conversations import shapes
from conversations.shapes import Message
from conversations.units import Unit


class Range(msgspec.Struct):
    from_seq: int
    to_seq: int


class Omitted(Range):
    reason: str


class ShownFact(msgspec.Struct, omit_defaults=True, gc=False):
    label: str
    value: str
    seq: int  # where it was last seen
    about: str = ""  # the id of the record that an amount belongs to


class Summary(msgspec.Struct):
    text: str
    depth: int
    from_seq: int
    to_seq: int
    facts: list[ShownFact]
    builtin: bool  # some of it was written by the built-in summarizer
    provisional: bool  # and will be redone by the model


class Context(msgspec.Struct, kw_only=True):
    messages: list[msgspec.Raw] = []
    summary: Summary | None = None
    pinned: list[int] = []
    request: int | None = None  # the input of a turn that is folded in part, repeated after the summary
    recent: Range | None = None
    recalled: list[int] = []
    omitted: list[Omitted] = []
    last_seq: int = 0
    tokens: int = 0
    fold_pending: bool = False


class Piece(msgspec.Struct, gc=False):
    """Messages that are kept or left out together. `altered` says why a seq is not among them as written."""

    messages: Sequence[msgspec.Raw]
    tokens: int
    unit: Unit | None = None
    altered: Mapping[int, str] = {}


def piece_of(
    messages: Sequence[Message], unit: Unit | None = None, altered: Mapping[int, str] | None = None
) -> Piece:
    raw = [msgspec.Raw(msgspec.json.encode(message)) for message in messages]
    return Piece(raw, sum(shapes.read(message).count_tokens() for message in messages), unit, altered or {})


def total(pieces: Sequence[Piece]) -> int:
    return sum(piece.tokens for piece in pieces)
