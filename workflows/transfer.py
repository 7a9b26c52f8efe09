"""Runs, memory and bindings as lines of an export, and back. Sessions' messages travel as conversations.

Each `restore` answers False, with nothing changed, if the space has the thing already.
"""

from typing import Annotated, Any

import msgspec

from spaces import payloads, scopes
from spaces.errors import invalid
from spaces.models import Space
from workflows import bindings, memory, sessions
from workflows.models import Binding, MemoryEntry, Run, Session
from workflows.places import Place

Id = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{24}\Z")]
Time = Annotated[float, msgspec.Meta(ge=0, le=2**37)]


def _fields(kind: type[msgspec.Struct], source: object, *but: str) -> dict[str, Any]:
    return {name: getattr(source, name) for name in kind.__struct_fields__ if name not in but}


class Line(msgspec.Struct, tag_field="type"):
    partition: str
    user_id: str
    created_at: Time

    def place(self, space: Space) -> Place:
        if bool(self.partition) != bool(space.partition_key):
            raise invalid("A line's partition does not fit this space's partition key.", "partition_key")
        given = {space.partition_key: self.partition, "user_id": self.user_id}
        scopes.narrow(space, {name: value for name, value in given.items() if value})
        return Place(space, self.partition, self.user_id)


class SessionPart(msgspec.Struct):
    public_id: Id = msgspec.field(name="id")
    name: str
    invocation: str
    persistent: bool


class RunLine(Line, tag="run"):
    public_id: Id = msgspec.field(name="id")
    source: Annotated[str, msgspec.Meta(pattern=r"^([0-9a-f]{24})?\Z")] = msgspec.field(name="forked_from")
    active_at: Time
    finished_at: Time | None
    context: dict[str, msgspec.Raw]
    sessions: list[SessionPart]

    @classmethod
    def of(cls, run: Run) -> "RunLine":
        found = sorted(run.sessions.all(), key=lambda session: session.pk)
        return cls(
            **_fields(cls, run, "context", "sessions"),
            context=msgspec.json.decode(run.context, type=dict[str, msgspec.Raw]),
            sessions=[SessionPart(**_fields(SessionPart, session)) for session in found],
        )

    def restore(self, space: Space) -> bool:
        self.place(space)
        context = payloads.compact(msgspec.Raw(msgspec.json.encode(self.context)))
        fields = _fields(RunLine, self, "sessions") | {"context": context}
        run, created = Run.objects.get_or_create(space=space, public_id=self.public_id, defaults=fields)
        if created:
            rows = [
                Session(run=run, digest=sessions.digest_of(s.name, s.invocation), **_fields(SessionPart, s))
                for s in self.sessions
            ]
            Session.objects.bulk_create(rows, batch_size=500, ignore_conflicts=True)
        return created


class MemoryLine(Line, tag="memory"):
    run: Id | None
    memory_id: str
    key: str
    value: msgspec.Raw
    updated_at: Time
    expires_at: Time | None

    @classmethod
    def of(cls, entry: MemoryEntry) -> "MemoryLine":
        run = entry.run.public_id if entry.run else None
        return cls(**_fields(cls, entry, "run", "value"), run=run, value=msgspec.Raw(entry.value))

    def restore(self, space: Space) -> bool:
        place, run = self.place(space), None
        if self.run:
            open_runs = Run.objects.filter(space=space, partition=self.partition, finished_at=None)
            if not (run := open_runs.select_for_update().filter(public_id=self.run).first()):
                return False  # it goes with its run, which has finished here or was not exported
        address = memory.Memory(place, scopes.check_value("memory_id", self.memory_id), run).digest
        value, key = payloads.compact(self.value), scopes.check_value("key", self.key)
        fields = _fields(MemoryLine, self) | {"space": space, "run": run, "value": value, "size": len(value)}
        return MemoryEntry.objects.get_or_create(address=address, key=key, defaults=fields)[1]


class BindingLine(Line, tag="binding"):
    session_id: str
    chat_id: str | int
    duration: Time
    last_used: Time
    expires_at: Time

    @classmethod
    def of(cls, binding: Binding) -> "BindingLine":
        return cls(**_fields(cls, binding, "chat_id"), chat_id=msgspec.json.decode(binding.chat_id))

    def restore(self, space: Space) -> bool:
        address = bindings.address(self.place(space), self.session_id)
        chat_id = msgspec.json.encode(self.chat_id).decode()
        fields = _fields(BindingLine, self) | {"space": space, "chat_id": chat_id}
        return Binding.objects.get_or_create(address=address, defaults=fields)[1]
