import logging
import threading
import time

from celery import shared_task
from django.db.models import Exists, OuterRef

from artifacts import holdings, removal
from artifacts.models import Artifact, Version
from spaces.errors import ApiError
from spaces.models import DAY, Space

logger = logging.getLogger(__name__)

TEMPORARY_LIFETIME = DAY
BATCH = 500
SECONDS_A_SPACE = 4

_sweeping = threading.Lock()


@shared_task(name="artifacts.sweep")
def sweep() -> None:
    """Removes expired artifacts, and the objects that a failure or a killed process left behind."""
    if not _sweeping.acquire(blocking=False):  # a bucket that hangs must not gather threads
        return
    try:
        for space in Space.objects.filter(Exists(Version.objects.filter(space=OuterRef("pk")))):
            try:
                expire(space, time.time())
                removal.remove_loose(space, SECONDS_A_SPACE)
            except ApiError as error:
                logger.warning("Artifacts of the space %s wait to be removed. %s", space.slug, error.message)
    finally:
        _sweeping.release()


def expire(space: Space, now: float) -> None:
    if space.frozen_until > now:
        return
    held, deadline = Artifact.objects.filter(space=space), time.monotonic() + SECONDS_A_SPACE
    if space.artifact_store == Space.ArtifactStore.MEMORY:
        removal.discard(space, held.filter(updated_at__lt=now - TEMPORARY_LIFETIME))
    if not (ttl := space.effective_idle_ttl):
        return
    # Most go with their conversation. These had none, or lost it when Redis restarted.
    due = held.filter(reviewed_at__lt=now - ttl).values_list("id", flat=True)
    while time.monotonic() < deadline and (ids := list(due[:BATCH])):
        rows = held.filter(id__in=ids)
        removal.discard(space, holdings.abandoned(space, rows, now - ttl))
        rows.update(reviewed_at=now)
