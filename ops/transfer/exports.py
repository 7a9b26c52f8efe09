"""Reading an export into the spool. Nothing in it is trusted that could break a conversation's rules."""

import operator
import time
import zlib
from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import pairwise
from typing import Any, TypeVar

import msgspec
from django.conf import settings

from conversations import incoming, shapes, state
from conversations.assembling import Assembly
from conversations.incoming import Incoming
from conversations.records import Bag, Segment, StateChange
from ops.holdings import HOLDINGS
from ops.transfer import records
from ops.transfer.lines import Lines
from ops.transfer.options import Options
from ops.transfer.spool import Pager, Spool
from spaces import payloads, scopes
from spaces.errors import invalid, too_large
from spaces.models import Space
from spaces.scopes import Ref
from workflows.sessions import is_session

T = TypeVar("T")

KINDS: dict[type, str] = {record: holding.name for holding in HOLDINGS for record in holding.records}
AnyLine: Any = reduce(operator.or_, (*records.Line.__subclasses__(), *KINDS))
CUT_SHORT = "The file ends here, before its last line, so it was cut short. Export or copy it again."


class Opening(msgspec.Struct):
    type: Any = None
    version: Any = None


def header_of(line: bytes) -> records.Header | None:
    """None if the file is no export."""
    opening = payloads.decode(line, Opening, envelope=2)
    if opening.type != "memspace":
        return None
    if opening.version != records.VERSION:
        raise invalid(f"This export is of version {opening.version!r:.20}, which needs another Memspace.")
    return payloads.decode(line, records.Header)


def parse(line: bytes) -> Any:
    return payloads.decode(line, AnyLine, envelope=2)


def read(lines: Lines, space: Space, options: Options, spool: Spool) -> None:
    for line in lines:
        record = parse(line)
        if isinstance(record, records.End):
            break
        if isinstance(record, records.ConversationLine):
            _read_conversation(record, lines, space, options, spool)
        elif isinstance(record, records.SharedStateLine):
            spool.add_shared(_bag(space, record), _texts(record.values))
        elif kind := KINDS.get(type(record)):
            if hasattr(record, "partition"):
                _check_place(space, record.partition, getattr(record, "user_id", ""))
            spool.add_record(lines.number, kind, line)
        else:
            raise invalid(f"This {_tag(type(record))} line is out of place. Keep an export's lines in order.")
    else:
        raise invalid(CUT_SHORT)
    if lines.peek():
        raise invalid("This comes after the export's last line. Import each file by itself.")


def _read_conversation(
    first: records.ConversationLine, lines: Lines, space: Space, options: Options, spool: Spool
) -> None:
    number, ref = lines.number, _ref(space, first)
    spool.check_new(ref.key)
    _check(first, space, options)
    segments = [line.segment for line in _following(lines, records.SegmentLine, first.segments)]
    _check_segments(segments, first.messages)
    changes = _following(lines, records.StateChangeLine, first.state_changes)
    journal = [StateChange(change.seq, _texts(change.values)) for change in changes]
    assembly, pager = Assembly(ref, segments), Pager(spool, ref.key)
    for seq, line in enumerate(_following(lines, records.MessageLine, first.messages), 1):
        if line.seq != seq:
            raise invalid(f"Message {seq} should be here, not {line.seq}. A line is missing or out of order.")
        (entry,) = assembly.add([_incoming(line)])
        entry.created_at = line.created_at
        pager.add(entry)
    contents = assembly.finish()
    contents.journal, contents.entries, head = journal, pager.finish(), contents.head
    head.pins, head.rewound, head.fresh_after = sorted(set(first.pins)), first.rewound, first.fresh_after
    head.created_at, head.updated_at = first.created_at, time.time() if options.renew else first.updated_at
    spool.add(number, contents)


def _texts(values: Mapping[str, msgspec.Raw]) -> dict[str, str]:
    if any(len(name) > state.LONGEST_KEY for name in values):
        raise invalid(f"A state key is longer than {state.LONGEST_KEY} characters. Shorten it.")
    return {name: payloads.compact(raw) for name, raw in values.items()}


def _following(lines: Lines, kind: type[T], count: int) -> Iterator[T]:
    for _ in range(count):
        if (line := next(lines, None)) is None:
            raise invalid(CUT_SHORT)
        record = parse(line)
        if not isinstance(record, kind):
            raise invalid(f"A {_tag(kind)} line should be here: its conversation has {count} of them.")
        yield record


def _tag(kind: Any) -> str:
    return str(kind.__struct_config__.tag)


def _ref(space: Space, first: records.ConversationLine) -> Ref:
    _check_place(space, first.partition, first.user_id)
    if is_session(first.scope):
        return Ref.to(space, first.scope, first.partition, first.user_id)
    if first.scope.keys() != set(space.scope):
        raise invalid(
            f"This conversation's scope is {', '.join(first.scope):.200}, and the space's is"
            f" {', '.join(space.scope)}. Import it into a space with the same scope."
        )
    named = {space.partition_key: first.partition, "user_id": first.user_id}
    if any(value and first.scope.get(name, value) != value for name, value in named.items()):
        raise invalid("This conversation's scope names another user or partition than it belongs to.")
    values = first.scope | {name: value for name, value in named.items() if value}
    return scopes.ref_of(space, scopes.narrow(space, values))


def _check_place(space: Space, partition: str, user_id: str) -> None:
    if bool(partition) != bool(space.partition_key):
        has, kind = ("a", "no") if partition else ("no", "a")
        raise invalid(
            f"This has {has} partition, and the space has {kind} partition key. Choose another space."
        )
    scopes.check_value("partition", partition or "none")
    scopes.check_value("user_id", user_id or "none")


def _bag(space: Space, line: records.SharedStateLine) -> Bag:
    _check_place(space, line.partition, line.user_id)
    if line.app_name and "app_name" not in space.scope:
        raise invalid(
            "This state belongs to an app, and the space's scope has no app_name. Choose another space."
        )
    scopes.check_value("app_name", line.app_name or "none")
    return Bag(0, line.partition, line.app_name, line.user_id)


def _check(first: records.ConversationLine, space: Space, options: Options) -> None:
    seqs = [*first.pins, *(seq for span in first.rewound for seq in span)]
    if not all(1 <= seq <= first.messages for seq in seqs):
        raise invalid(f"A pin or a rewind lies outside this conversation's {first.messages} messages.")
    if (ttl := space.effective_idle_ttl) and not options.renew and first.updated_at < time.time() - ttl:
        raise invalid(
            f"This conversation has been idle for longer than the space's idle_ttl of {ttl} seconds, and"
            " would be removed at once. Renew the idle times (--renew), or lengthen idle_ttl."
        )


def _check_segments(segments: list[Segment], last_seq: int) -> None:
    ids = {segment.id for segment in segments}
    standing = sorted((s.from_seq, s.to_seq) for s in segments if s.state != "replaced")
    if not (
        len(ids) == len(segments)
        and all(0 < s.id < 2**31 - 1 and 1 <= s.from_seq <= s.to_seq <= last_seq for s in segments)
        and all(part in ids and part < s.id for s in segments for part in s.parts)
        and all(earlier[1] < later[0] for earlier, later in pairwise(standing))
    ):
        raise invalid("The segments up to here do not fit each other or their conversation's messages.")


def _incoming(line: records.MessageLine) -> Incoming:
    if len(line.message) > settings.MAX_MESSAGE_BYTES:
        raise too_large(f"The message is larger than {settings.MAX_MESSAGE_BYTES} bytes.")
    unedited = zlib.crc32(line.message) == line.crc32
    try:
        message = incoming.measure(payloads.compact(line.message), line.tokens if unedited else None)
    except msgspec.DecodeError as error:
        raise invalid(f"The message must be a JSON object: {error}.") from None
    message.rewinds = ""  # the conversation's line has them
    if line.redacted:
        if line.redacted.shape not in shapes.SHAPES:
            raise invalid(f"{line.redacted.shape!r:.40} is no shape of message.")
        message.traits = msgspec.structs.replace(line.redacted, redacted=True, preamble=False)
    return message
