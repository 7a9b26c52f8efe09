"""Deleting artifacts. Their versions are let go in the transaction, and their objects removed after it."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from django.db import transaction
from django.db.models import QuerySet

from artifacts import reading
from artifacts.folders import Folder
from artifacts.models import DISCARDED, Artifact, Version
from artifacts.storage import storage_of
from conversations.stores import sql
from spaces import database
from spaces.errors import ApiError, forbidden
from spaces.models import Space
from spaces.rows import batches

CALLER_WAITS = 5  # seconds; the sweep removes the rest


def delete(folder: Folder, name: str | None = None) -> dict[str, bool]:
    """Every version of one artifact, or the whole folder."""
    rows, user_id = reading.inside(folder, name), folder.ref.user_id
    if user_id and rows.exclude(user_id__in=("", user_id)).exists():
        raise forbidden("This belongs to another user than the user_id given.", "user_id")
    return {"deleted": bool(discard(folder.ref.space, rows))}


def discard(space: Space, artifacts: QuerySet[Artifact]) -> int:
    count = 0
    for batch in batches(artifacts):
        with sql.batch():
            # Locked first, so that a save either goes with the rest or starts again from version 0.
            ids = list(batch.select_for_update().order_by("id").values_list("id", flat=True))
            Version.objects.filter(artifact__in=ids).update(
                artifact=None, loose_until=DISCARDED, metadata="{}", content_type=""
            )
            count += Artifact.objects.filter(id__in=ids).delete()[0]
    if count:
        transaction.on_commit(partial(_remove_soon, space), robust=True)
    return count


def remove_loose(space: Space, seconds: float, between: Callable[[], object] = lambda: None) -> None:
    """Removes, for up to that long, the objects that were deleted or whose upload was given up."""
    loose, deadline = (
        Version.objects.filter(space=space, loose_until__isnull=False),
        time.monotonic() + seconds,
    )
    lapsed = loose.filter(loose_until__gt=DISCARDED, loose_until__lt=time.time())
    if lapsed.exists():
        lapsed.update(loose_until=DISCARDED)  # from here on, the upload cannot become a version
    waiting = loose.filter(loose_until=DISCARDED).values_list("token", flat=True)
    while time.monotonic() < deadline and (tokens := list(waiting[:100])):
        database.release()
        storage = storage_of(space)
        for token in tokens:
            storage.remove(token)
        Version.objects.filter(token__in=tokens).delete()
        between()


def _remove_soon(space: Space) -> None:
    with suppress(ApiError):
        remove_loose(space, CALLER_WAITS)
