"""Key-value memory, kept for one run or for the long term."""

import time
from typing import Any, NamedTuple

import msgspec
from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet

from spaces import payloads, scopes
from spaces.errors import ApiError, invalid, too_large
from spaces.responses import instant
from spaces.rows import lock_or_create
from workflows import runs, values
from workflows.models import MemoryEntry, Run
from workflows.places import Place

SESSION, LONG_TERM = "session", "long_term"
EVERY_KEY = "*"
PAGE_BYTES = 32 * 2**20


class Address(NamedTuple):
    """A memory as a caller names it."""

    memory_id: str
    type: str = SESSION
    run_id: str | None = None


class Memory(NamedTuple):
    """A memory with its template filled. `run` is None for a long-term one."""

    place: Place
    memory_id: str
    run: Run | None = None

    @property
    def digest(self) -> str:
        return self.place.digest(self.run.public_id if self.run else "", self.memory_id)

    def entries(self) -> QuerySet[MemoryEntry]:
        if self.run and runs.is_over(self.place.space, self.run):
            return MemoryEntry.objects.none()
        return unexpired(MemoryEntry.objects.filter(address=self.digest))


def unexpired(rows: QuerySet[MemoryEntry]) -> QuerySet[MemoryEntry]:
    return rows.filter(Q(expires_at=None) | Q(expires_at__gt=time.time()))


def locate(place: Place, address: Address, *, writing: bool = False) -> Memory:
    """`writing` locks a session memory's run, so that no entry is added after its finish has purged them."""
    memory_id, run = scopes.check_value("memory_id", address.memory_id), None
    if address.run_id is not None:
        lock = writing and address.type == SESSION
        run = runs.get(place, scopes.check_value("run_id", address.run_id), lock=lock)
        if lock:
            runs.require_open(place.space, run)
        runs.mark_active(place.space, run)
    elif address.type == SESSION:
        message = "Session memory needs run_id. Start a run, or pass type=long_term."
        raise ApiError(400, "missing_parameter", message, "run_id")
    if values.is_template(memory_id):
        memory_id = values.filled(memory_id, run.context if run else None)
    return Memory(place, memory_id, run if address.type == SESSION else None)


@transaction.atomic
def put(
    place: Place,
    address: Address,
    key: str,
    value: msgspec.Raw,
    ttl: float | None = None,
    merge: bool = False,
) -> dict[str, Any]:
    """A merge keeps the entry's expiry unless it gives one. A plain write replaces it."""
    if scopes.check_value("key", key) == EVERY_KEY:
        raise invalid(f"The key {EVERY_KEY!r} means every key. Choose another.", "key")
    memory, text, now = locate(place, address, writing=True), _checked(value), time.time()
    fields = {"value": text, "size": len(text), "updated_at": now, "expires_at": ttl and now + ttl}
    entry, created = lock_or_create(
        MemoryEntry,
        {"address": memory.digest, "key": key},
        place._asdict() | fields | {"run": memory.run, "memory_id": memory.memory_id},
    )
    if not created:
        fields |= _carried_over(entry, place, text, ttl, merge)
        MemoryEntry.objects.filter(pk=entry.pk).update(**fields)
    return {"status": "stored"}


def _carried_over(
    entry: MemoryEntry, place: Place, text: str, ttl: float | None, merge: bool
) -> dict[str, Any]:
    if entry.expires_at and entry.expires_at <= time.time():
        return {"user_id": place.user_id, "created_at": time.time()}
    scopes.check_owner(place.user_id, entry.user_id)
    if not merge:
        return {}
    text = _checked(values.merged(msgspec.Raw(entry.value), msgspec.Raw(text)))
    return {"value": text, "size": len(text)} | ({} if ttl else {"expires_at": entry.expires_at})


def _checked(value: msgspec.Raw) -> str:
    if len(value) > settings.MAX_MESSAGE_BYTES:
        raise too_large(f"A value is at most {settings.MAX_MESSAGE_BYTES} bytes. Use an artifact.", "value")
    return payloads.compact(value)


def get(memory: Memory, key: str) -> msgspec.Raw | None:
    for owner, text in (
        memory.entries().filter(key=scopes.check_value("key", key)).values_list("user_id", "value")
    ):
        scopes.check_owner(memory.place.user_id, owner)
        return msgspec.Raw(text)
    return None


def listing(memory: Memory, limit: int, after: int = 0) -> tuple[list[dict[str, Any]], int | None]:
    """A page of entries in the order of their first write, which later writes do not upset, and a cursor."""
    rows = memory.entries().order_by("id")
    found = list(rows.filter(id__gt=after).values_list("id", "size", "user_id")[: limit + 1])
    ids, total = [], 0
    for entry_id, size, owner in found[:limit]:
        scopes.check_owner(memory.place.user_id, owner)
        ids.append(entry_id)
        if (total := total + size) > PAGE_BYTES:
            break
    output = [
        {"key": key, "value": msgspec.Raw(text), "updated_at": instant(updated_at)}
        for key, text, updated_at in rows.filter(id__in=ids).values_list("key", "value", "updated_at")
    ]
    return output, ids[-1] if len(found) > len(ids) else None


@transaction.atomic
def delete(memory: Memory, key: str) -> dict[str, Any]:
    rows, user_id = memory.entries(), memory.place.user_id
    if key != EVERY_KEY:
        rows = rows.filter(key=scopes.check_value("key", key))
    if user_id:
        for owner in rows.exclude(user_id__in=("", user_id)).values_list("user_id", flat=True)[:1]:
            scopes.check_owner(user_id, owner)
        rows = rows.filter(user_id__in=("", user_id))
    count = rows.delete()[0]
    return {"status": "deleted" if count else "not_found", "deleted": count}
