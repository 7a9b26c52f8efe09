"""Runs, memory and bindings as records for an export, and back. Sessions travel as conversations."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, TypeVar

import msgspec
from django.db import transaction
from django.db.models import Model, QuerySet

from spaces import payloads, scopes
from spaces.errors import invalid
from spaces.models import Space
from spaces.rows import batches
from workflows import bindings, memory, sessions
from workflows.holdings import Filters, matching
from workflows.models import Binding, MemoryEntry, Place, Run, Session

M = TypeVar("M", bound=Model)
Id = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{24}\Z")]
Time = Annotated[float, msgspec.Meta(ge=0, le=2**37)]


class Record(msgspec.Struct, tag_field="kind"):
    partition: str
    user_id: str


class SessionRecord(msgspec.Struct):
    public_id: Id
    name: str
    invocation: str
    persistent: bool


class RunRecord(Record, tag="run"):
    public_id: Id
    source: Annotated[str, msgspec.Meta(pattern=r"^([0-9a-f]{24})?\Z")]
    created_at: Time
    active_at: Time
    finished_at: Time | None
    context: str
    sessions: list[SessionRecord]


class MemoryRecord(Record, tag="memory_entry"):
    run: Id | None
    memory_id: str
    key: str
    value: str
    updated_at: Time
    expires_at: Time | None


class BindingRecord(Record, tag="binding"):
    session_id: str
    chat_id: str
    duration: Time
    last_used: Time
    expires_at: Time


def export(space: Space, filters: Filters) -> Iterator[dict[str, Any]]:
    for run in _each(matching(Run, space, filters).prefetch_related("sessions")):
        found = [_fields(SessionRecord, session) for session in run.sessions.all()]
        yield _fields(RunRecord, run) | {
            "kind": "run",
            "sessions": sorted(found, key=lambda s: s["public_id"]),
        }
    entries = memory.unexpired(matching(MemoryEntry, space, filters))
    for entry in _each(entries.select_related("run").defer("run__context")):
        yield _fields(MemoryRecord, entry) | {
            "kind": "memory_entry",
            "run": entry.run and entry.run.public_id,
        }
    for binding in _each(matching(Binding, space, filters)):
        yield _fields(BindingRecord, binding) | {"kind": "binding"}


def _each(rows: QuerySet[M]) -> Iterator[M]:
    return (row for batch in batches(rows.order_by("id"), 100) for row in batch)


def _fields(kind: type[msgspec.Struct], source: object) -> dict[str, Any]:
    return {name: getattr(source, name) for name in kind.__struct_fields__}


@transaction.atomic
def restore(space: Space, record: Mapping[str, Any]) -> bool:
    """False, with nothing changed, if the space has it already."""
    try:
        parsed = msgspec.convert(record, RunRecord | MemoryRecord | BindingRecord)
    except msgspec.ValidationError as error:
        raise invalid(f"This is not the record of a run, memory entry or binding: {error!s:.200}.") from None
    if bool(parsed.partition) != bool(space.partition_key):
        raise invalid("A record's partition does not fit this space's partition key.", "partition_key")
    for name in ("partition", "user_id"):
        scopes.check_value(name, getattr(parsed, name) or "none")
    place = Place(space, parsed.partition, parsed.user_id)
    if isinstance(parsed, RunRecord):
        return _restore_run(place, parsed)
    if isinstance(parsed, MemoryRecord):
        return _restore_entry(place, parsed)
    payloads.decode(parsed.chat_id, str | int)  # type: ignore[arg-type]
    fields = _fields(BindingRecord, parsed) | {"space": space}
    return Binding.objects.get_or_create(address=bindings.address(place, parsed.session_id), defaults=fields)[
        1
    ]


def _restore_run(place: Place, record: RunRecord) -> bool:
    context = msgspec.json.encode(payloads.decode(record.context, dict[str, msgspec.Raw])).decode()
    fields = _fields(RunRecord, record) | {"context": context}
    del fields["sessions"]
    run, created = Run.objects.get_or_create(space=place.space, public_id=record.public_id, defaults=fields)
    if created:
        found = [
            Session(
                run=run, digest=sessions.digest_of(each.name, each.invocation), **_fields(SessionRecord, each)
            )
            for each in record.sessions
        ]
        Session.objects.bulk_create(found, batch_size=500, ignore_conflicts=True)
    return created


def _restore_entry(place: Place, record: MemoryRecord) -> bool:
    run = Run.objects.filter(space=place.space, partition=place.partition, public_id=record.run or "").first()
    if record.run and (run is None or run.finished_at):
        return False  # it goes with its run, which a filter left out of the export or which has finished here
    found = memory.Memory(place, scopes.check_value("memory_id", record.memory_id), run)
    value = payloads.compact(payloads.decode(record.value, msgspec.Raw))
    fields = _fields(MemoryRecord, record) | {
        "space": place.space,
        "run": run,
        "value": value,
        "size": len(value),
    }
    key = scopes.check_value("key", record.key)
    return MemoryEntry.objects.get_or_create(address=found.digest, key=key, defaults=fields)[1]
