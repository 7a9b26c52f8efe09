"""Who is calling, and whether they may use a space."""

import hashlib
import hmac
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db import DatabaseError
from django.utils import timezone

from spaces import ratelimit
from spaces.errors import ApiError, forbidden, unavailable
from spaces.lease import Lease
from spaces.models import AccessKey, Space

SLUG = re.compile(r"[-a-zA-Z0-9_]{1,64}")
THAW_PATIENCE = 10


@dataclass(frozen=True, slots=True)
class Caller:
    key_id: int  # 0 for MEMSPACE_ADMIN_KEY
    permissions: frozenset[str]
    space_ids: frozenset[int] = frozenset()
    partition: str = ""
    is_agent: bool = False
    flow: str = ""
    expires_at: float = float("inf")

    @property
    def is_admin(self) -> bool:
        return "admin" in self.permissions

    @property
    def actor(self) -> str:
        return f"key:{self.key_id or 'admin'}"

    def require(self, permission: str) -> None:
        if permission not in self.permissions and not self.is_admin:
            raise forbidden(f"This key lacks the {permission!r} permission. An admin can add it to the key.")


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _unauthorized(message: str) -> ApiError:
    return ApiError(401, "invalid_key", message)


def _load_caller(digest: str) -> Caller:
    if settings.ADMIN_KEY and hmac.compare_digest(digest, digest_of(settings.ADMIN_KEY)):
        return Caller(0, frozenset({"admin"}))
    key = AccessKey.objects.select_related("agent__flow").filter(digest=digest).first()
    if key is None:
        raise _unauthorized("This key is unknown or was revoked. Make a new one in the console.")
    now = timezone.now()
    if not key.last_used_at or now - key.last_used_at > timedelta(minutes=1):
        with suppress(DatabaseError):  # a full disk must not stop reads
            AccessKey.objects.filter(pk=key.pk).update(last_used_at=now)
    return Caller(
        key.pk,
        frozenset(key.permissions),
        frozenset((key.agent or key).spaces.order_by().values_list("id", flat=True)),
        key.partition,
        is_agent=key.agent is not None,
        flow=key.agent.flow.slug if key.agent and key.agent.flow else "",
        expires_at=key.expires_at.timestamp() if key.expires_at else float("inf"),
    )


def _load_space(slug: str) -> Space:
    space = SLUG.fullmatch(slug) and Space.objects.select_related("flow").filter(slug=slug).first()
    if not space:
        raise ApiError(
            404, "space_not_found", f"There is no space {slug!r:.80}. Check the slug in the console."
        )
    return space


callers = Lease(_load_caller)
spaces = Lease(_load_space)


def authenticate(authorization: str) -> Caller:
    scheme, _, secret = authorization.partition(" ")
    if scheme.lower() != "bearer" or not secret:
        raise _unauthorized("Send an API key as 'Authorization: Bearer KEY'.")
    caller = callers.get(digest_of(secret.strip()))
    if caller.expires_at <= time.time():
        raise _unauthorized("This key has expired. Make a new one in the console.")
    ratelimit.spend(caller.key_id)
    return caller


def open_space(slug: str) -> Space:
    """The space's current settings. While a change of layout has it frozen, this waits."""
    space = spaces.get(slug)
    give_up = time.monotonic() + THAW_PATIENCE
    while space.frozen_until > time.time():
        if time.monotonic() > give_up:
            raise unavailable("This space is moving its data. Try again shortly.")
        time.sleep(0.1)
        space = spaces.reload(slug)
    return space


def authorize(caller: Caller, space: Space, permission: str) -> None:
    if caller.is_admin:
        return
    if caller.is_agent and space.flow:
        if space.flow.slug != caller.flow:
            raise forbidden("This space is bound to another flow than this key's agent.")
    elif space.pk not in caller.space_ids:
        holder = "Attach it to the key's agent" if caller.is_agent else "Add it to the key"
        raise forbidden(f"This key does not reach the space {space.slug!r}. {holder}.")
    caller.require(permission)
    for label in space.required_permissions:
        caller.require(label)
    if caller.partition and not space.partition_key:
        raise forbidden("This key is pinned to a partition, and this space has no partition key.")
