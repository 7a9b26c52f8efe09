"""Runs, memory and bindings for someone who looks over a whole space. Nothing here renews anything."""

import time
from collections.abc import Mapping
from functools import partial
from typing import Any

import msgspec
from django.db.models import Q
from django.db.models.functions import Left

from conversations.stores import store_of
from spaces.errors import not_found
from spaces.holdings import Selection
from spaces.models import Space
from spaces.responses import instant
from spaces.rows import Page, newest_first
from workflows import memory
from workflows import runs as running
from workflows.holdings import selected
from workflows.models import Binding, MemoryEntry, Run, Session
from workflows.sessions import known

Filters = Mapping[str, str]  # the partition key and `user_id`
SHOWN = 2000  # characters of a value


def runs(space: Space, filters: Filters, limit: int = 50, before: int | None = None) -> Page:
    rows = selected(Run, Selection(space, dict(filters))).defer("context")
    return newest_first(rows, partial(_run, space), limit, before)


def run(space: Space, run_id: str) -> dict[str, Any]:
    found = _find(space, run_id)
    return _run(space, found) | {"context": found.context}


def sessions(space: Space, run_id: str, limit: int = 50, before: int | None = None) -> Page:
    found = _find(space, run_id)
    return newest_first(found.sessions.all(), partial(_session, space, found), limit, before)


def entries(
    space: Space, filters: Filters, limit: int = 50, before: int | None = None, run_id: str | None = None
) -> Page:
    rows = memory.unexpired(selected(MemoryEntry, Selection(space, dict(filters))))
    rows = rows.filter(Q(run=None) | Q(run__active_at__gt=time.time() - running.idle_limit(space)))
    if run_id:
        rows = rows.filter(run=_find(space, run_id))
    rows = rows.select_related("run").defer("value", "run__context").annotate(start=Left("value", SHOWN))
    return newest_first(rows, _entry, limit, before)


def bindings(space: Space, filters: Filters, limit: int = 50, before: int | None = None) -> Page:
    return newest_first(selected(Binding, Selection(space, dict(filters))), _binding, limit, before)


def _find(space: Space, run_id: str) -> Run:
    if run_id.isalnum() and (found := Run.objects.filter(space=space, public_id=run_id).first()):
        return found
    raise not_found("There is no such run.")


def _run(space: Space, row: Run) -> dict[str, Any]:
    more = {"partition": row.partition, "user_id": row.user_id, "active_at": instant(row.active_at)}
    return running.as_json(space, row) | more


def _session(space: Space, owner: Run, row: Session) -> dict[str, Any]:
    store = store_of(space)
    head = store.head(running.ref_to(space, owner, row.public_id).key)
    fields = {"id": row.public_id, "name": row.name, "invocation": row.invocation}
    return fields | {"persistent": row.persistent, "head": head} | (known(store, head) if head else {})


def _entry(row: Any) -> dict[str, Any]:
    return {
        **{name: getattr(row, name) for name in ("memory_id", "key", "partition", "user_id")},
        "type": memory.SESSION if row.run else memory.LONG_TERM,
        "run_id": row.run and row.run.public_id,
        "value": row.start,
        "clipped": row.size > SHOWN,
        "updated_at": instant(row.updated_at),
        "expires_at": row.expires_at and instant(row.expires_at),
    }


def _binding(row: Binding) -> dict[str, Any]:
    return {
        **{name: getattr(row, name) for name in ("session_id", "partition", "user_id")},
        "chat_id": msgspec.json.decode(row.chat_id),
        "valid": row.expires_at > time.time(),
        "last_used": instant(row.last_used),
        "expires_at": instant(row.expires_at),
    }
