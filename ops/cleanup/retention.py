"""Enforces each space's `idle_ttl`."""

import logging
import time
from dataclasses import dataclass, field
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from conversations.stores import sql
from ops.cleanup import stages
from spaces import audit
from spaces.holdings import Selection
from spaces.models import AuditEntry, Space
from spaces.responses import as_api_error

logger = logging.getLogger(__name__)

ACTOR, ACTION = "idle_ttl", "retention.expired"
TURN_SECONDS = 0.5


@dataclass
class Expired:
    """Adds to one audit entry a space and hour: an entry for each batch would bury all the others."""

    space: Space
    cursor: int = 0
    counts: dict[str, int] = field(default_factory=dict)

    def add(self, name: str, count: int) -> None:
        if not count:
            return
        self.counts[name] = self.counts.get(name, 0) + count
        newest = AuditEntry.objects.filter(space=self.space.slug).first()
        if newest and newest.action == ACTION and newest.created_at > timezone.now() - timedelta(hours=1):
            newest.details[name] = newest.details.get(name, 0) + count
            newest.save(update_fields=["details"])
        else:
            audit.record(ACTOR, ACTION, self.space, "", **{name: count})


def expire(seconds: float) -> None:
    """Spaces take turns, so that one's backlog delays no other."""
    deadline = time.monotonic() + seconds
    with_ttl = Space.objects.filter(Q(idle_ttl__isnull=False) | Q(store=Space.Store.REDIS))
    removed, unfinished = False, True
    while unfinished and time.monotonic() < deadline:
        unfinished = False
        for space in with_ttl.filter(frozen_until__lt=time.time()):
            expired = Expired(space)
            unfinished |= _take_turn(expired)
            removed |= bool(expired.counts)
    if removed:
        sql.scrub()


def _take_turn(expired: Expired) -> bool:
    """Whether more may be left."""
    space, until = expired.space, time.monotonic() + TURN_SECONDS
    selection = Selection(space, idle_before=time.time() - (space.effective_idle_ttl or 0))
    try:
        return any(time.monotonic() > until for _ in stages.erase_conversations(selection, expired))
    except Exception as error:  # Redis or a bucket is down, and the other spaces may not need it
        logger.warning("idle_ttl waits in the space %s: %s", space.slug, as_api_error(error).message)
        return False
