import logging
import time

from celery import shared_task
from django.conf import settings

from conversations.stores import cached, spaces_with_work, store_of
from spaces import database, receipts
from spaces.errors import ApiError
from spaces.lease import Lease
from spaces.models import Provider, Space
from summarizer import nudges
from summarizer.folding import Job
from summarizer.lanes import Lanes
from summarizer.writers import provider_of

logger = logging.getLogger(__name__)

OVERDUE_AFTER = 2
SWEEP_BATCH = 2000

lanes = Lanes(settings.FOLD_THREADS)


def _load(space_id: int) -> tuple[Space, Provider | None]:
    space = Space.objects.select_related("provider").get(pk=space_id)
    return space, provider_of(space)


_settings = Lease(_load)


@shared_task(name=nudges.FOLD)
def fold(space_id: int, keys: list[str]) -> None:
    lanes.enter(space_id, keys)
    for _ in range(min(lanes.spare(space_id), len(keys)) - 1):
        fold.delay(space_id, [])
    while key := lanes.next(space_id):
        try:
            space, provider = _settings.get(space_id)
            if space.frozen_until < time.time():
                Job(space, provider, key).run()
        except Space.DoesNotExist:
            pass
        except Exception:
            logger.exception("A fold was left for the sweep")
        finally:
            database.release()


@shared_task(name="summarizer.sweep")
def sweep() -> None:
    """Finds the work whose message was lost or whose worker died."""
    for space in spaces_with_work():
        try:
            overdue = store_of(space).due(time.time() - OVERDUE_AFTER, SWEEP_BATCH)
        except ApiError:  # Redis is down, and the other spaces do not need it
            continue
        if overdue:
            fold.delay(space.pk, [head.key for head in overdue])
    if settings.REDIS_URL:
        cached.revive()


@shared_task(name="summarizer.purge_receipts")
def purge_receipts() -> None:
    receipts.purge_expired()
