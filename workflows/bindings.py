"""Which chat a caller's session belongs to, for as long as it keeps being used."""

import time
from typing import Any

import msgspec
from django.db import transaction

from spaces import scopes
from spaces.models import DAY
from spaces.responses import instant
from spaces.rows import lock_or_create
from workflows.models import Binding
from workflows.places import Place

DEFAULT_MINUTES = 60
MOST_MINUTES = 100 * 365 * 24 * 60
# A lapsed binding is kept this long for its one `expired` answer.
GRACE = 30 * DAY


def address(place: Place, session_id: str) -> str:
    return place.digest(scopes.check_value("session_id", session_id))


@transaction.atomic
def store(place: Place, session_id: str, chat_id: str | int, minutes: float) -> None:
    now, duration = time.time(), minutes * 60
    values: dict[str, Any] = {"chat_id": msgspec.json.encode(chat_id).decode(), "duration": duration}
    values |= {"last_used": now, "expires_at": now + duration}
    binding, created = lock_or_create(
        Binding,
        {"address": address(place, session_id)},
        place._asdict() | values | {"session_id": session_id},
    )
    if created:
        return
    if binding.expires_at <= now:
        values |= {"user_id": place.user_id, "created_at": now}
    else:
        scopes.check_owner(place.user_id, binding.user_id)
    Binding.objects.filter(pk=binding.pk).update(**values)


@transaction.atomic
def retrieve(place: Place, session_id: str, minutes: float | None = None) -> dict[str, Any]:
    """Renews it. `minutes` becomes its duration and applies at once, but never revives a lapsed binding."""
    binding, now = _locked(place, session_id), time.time()
    if binding is None:
        return {"operation": "not_found", "valid": False, "chat_id": None, "last_used": None}
    duration = binding.duration if minutes is None else minutes * 60
    if min(binding.expires_at, binding.last_used + duration) <= now:
        binding.delete()
        return {
            "operation": "expired",
            "valid": False,
            "chat_id": None,
            "last_used": instant(binding.last_used),
        }
    Binding.objects.filter(pk=binding.pk).update(duration=duration, last_used=now, expires_at=now + duration)
    chat_id = msgspec.Raw(binding.chat_id)
    return {"operation": "retrieved", "valid": True, "chat_id": chat_id, "last_used": instant(now)}


@transaction.atomic
def delete(place: Place, session_id: str) -> dict[str, Any]:
    if binding := _locked(place, session_id):
        binding.delete()
    return {"operation": "deleted", "existed": binding is not None and binding.expires_at > time.time()}


def _locked(place: Place, session_id: str) -> Binding | None:
    for binding in Binding.objects.select_for_update().filter(address=address(place, session_id)):
        scopes.check_owner(place.user_id, binding.user_id)
        return binding
    return None
