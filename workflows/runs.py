"""One execution of a workflow, from its start to its finish."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from conversations import forking, lifecycle
from conversations.records import Head
from conversations.state import Values
from conversations.stores import store_of
from spaces import payloads, scopes
from spaces.errors import ApiError, not_found, too_large
from spaces.models import Space
from spaces.responses import instant
from spaces.scopes import Ref
from workflows.models import MemoryEntry, Run, Session
from workflows.places import Place

# The scope of a session's conversation. No parameter can have these names, so no ordinary call reaches it.
RUN, SESSION = "@run", "@session"
PROVIDER_CONVERSATION = "provider_conversation_id"


def start(place: Place, context: Values) -> Run:
    text = payloads.compact(msgspec.Raw(msgspec.json.encode(context)))
    if len(text) > settings.MAX_MESSAGE_BYTES:
        raise too_large(f"A run's context is at most {settings.MAX_MESSAGE_BYTES} bytes.", "context")
    return _create(place, text)


def _create(place: Place, context: str, source: str = "") -> Run:
    now = time.time()
    return Run.objects.create(
        **place._asdict(), context=context, source=source, created_at=now, active_at=now
    )


def get(place: Place, run_id: str, *, lock: bool = False) -> Run:
    """A change to a run or its sessions locks it first, so a finish or a fork falls between two changes."""
    rows = Run.objects.filter(space=place.space, public_id=scopes.check_value("run_id", run_id)).defer(
        "context"
    )
    for run in rows.select_for_update() if lock else rows:
        if run.partition == place.partition:
            scopes.check_owner(place.user_id, run.user_id)
            return run
    raise not_found("There is no such run. Start one with POST /runs.", "run_id")


def idle_limit(space: Space) -> int:
    return min(space.effective_idle_ttl or settings.RUN_IDLE_SECONDS, settings.RUN_IDLE_SECONDS)


def is_over(space: Space, run: Run) -> bool:
    """An idle run is over from that moment on, whether or not the sweep has come by."""
    return run.finished_at is not None or run.active_at + idle_limit(space) <= time.time()


def require_open(space: Space, run: Run) -> None:
    if is_over(space, run):
        raise ApiError(409, "run_finished", "This run has finished. Restart it, or start another.", "run_id")


def mark_active(space: Space, run: Run) -> None:
    now = time.time()
    if now - run.active_at > idle_limit(space) / 1000 and not is_over(space, run):
        Run.objects.filter(pk=run.pk, finished_at=None).update(active_at=now)


def as_json(space: Space, run: Run) -> dict[str, Any]:
    """Without the context: receipts keep this answer, and must hold none of a user's text."""
    return {
        "id": run.public_id,
        "status": "finished" if is_over(space, run) else "running",
        "forked_from": run.source or None,
        "created_at": instant(run.created_at),
    }


def ref_to(space: Space, run: Run, session_id: str) -> Ref:
    return Ref.to(space, {RUN: run.public_id, SESSION: session_id}, run.partition, run.user_id)


@transaction.atomic
def finish(place: Place, run_id: str) -> Run:
    run = get(place, run_id, lock=True)
    close(place.space, run)
    return run


def close(space: Space, run: Run) -> None:
    """Finishes a locked run. Its sessions end as conversations do, so only a durable store keeps them."""
    if run.finished_at is not None:
        return
    run.finished_at = time.time()
    run.save(update_fields=["finished_at"])
    MemoryEntry.objects.filter(run=run).delete()
    for heads in _conversations(space, run):
        if space.store == Space.Store.REDIS:
            # After the commit: Redis would not take it back if the transaction failed.
            transaction.on_commit(lambda heads=heads: lifecycle.remove(space, heads), robust=True)  # type: ignore[misc]
        else:
            for head in heads:
                store_of(space).end(head)


@transaction.atomic
def fork(place: Place, run_id: str, *, restart: bool = False) -> Run:
    space, source = place.space, get(place, run_id, lock=True)
    if space.store == Space.Store.REDIS and is_over(space, source):
        message = "This run has finished, and the redis store keeps nothing of it to branch from."
        raise ApiError(409, "run_finished", message, "run_id")
    run = _create(place._replace(user_id=source.user_id or place.user_id), source.context, source.public_id)
    _branch_sessions(space, source, run)
    if restart:
        close(space, source)
    else:
        mark_active(space, source)
    return run


def _branch_sessions(space: Space, source: Run, run: Run) -> None:
    begun = {head.scope[SESSION] for heads in _conversations(space, source) for head in heads}
    branches = {
        session.public_id: Session(
            run=run, digest=session.digest, name=session.name, invocation=session.invocation, persistent=True
        )
        for session in source.sessions.filter(persistent=True).order_by("id")
    }
    Session.objects.bulk_create(branches.values(), batch_size=1000)
    # The provider's conversation goes on as the source's, so a branch starts its own.
    fresh = {PROVIDER_CONVERSATION: msgspec.Raw(b"null")}
    for session_id in begun & branches.keys():
        target = ref_to(space, run, branches[session_id].public_id)
        forking.fork(ref_to(space, source, session_id), target, values=fresh)


@transaction.atomic
def remove(space: Space, rows: QuerySet[Run]) -> int:
    """Deletes a batch of runs, with their sessions and their memory."""
    doomed: Sequence[Run] = list(rows.select_for_update().defer("context").order_by("id"))
    with_sessions = set(Session.objects.filter(run__in=doomed).values_list("run_id", flat=True))
    for run in doomed:
        if run.pk in with_sessions:
            for heads in _conversations(space, run):
                lifecycle.remove(space, heads)
    MemoryEntry.objects.filter(run__in=doomed).delete()
    Session.objects.filter(run__in=doomed).delete()
    return Run.objects.filter(pk__in=[run.pk for run in doomed]).delete()[0]


def _conversations(space: Space, run: Run) -> Iterator[list[Head]]:
    return store_of(space).all_heads({RUN: run.public_id})
