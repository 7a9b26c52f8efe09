"""A space's artifacts in bulk, for cleanup, export and import."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec
from django.db.models import Q, QuerySet

from artifacts import folders, removal, transfer
from artifacts.models import Artifact
from conversations.stores import store_of
from spaces.holdings import Holding, Selection
from spaces.models import Space
from spaces.rows import batches


def selected(selection: Selection) -> QuerySet[Artifact]:
    """What its filters match. A user's artifacts record only the partition, the app and the user."""
    space = selection.space
    rows = Artifact.objects.filter(space=space, created_at__lt=selection.created_before)
    for name, value in selection.filters.items():
        matches = Q(labels__contains=folders.label(name, value))
        if name in selection.loose and name not in (space.partition_key, "user_id", "app_name"):
            matches |= Q(shared=True)
        rows = rows.filter(matches)
    return rows


def abandoned(space: Space, rows: QuerySet[Artifact], since: float) -> QuerySet[Artifact]:
    """Those of a batch that have no conversation to go with, and whose folder has had no save since then."""
    rows = rows.filter(shared=False, updated_at__lt=since)
    store, held = store_of(space), Artifact.objects.filter(space=space)
    keys = [
        key
        for key in set(rows.values_list("folder", flat=True))
        if not store.head(key) and not held.filter(folder=key, updated_at__gte=since).exists()
    ]
    return rows.filter(folder__in=keys)


class Artifacts(Holding):
    name = "artifacts"
    records = (transfer.VersionLine, transfer.ChunkLine)

    def count(self, selection: Selection) -> int:
        if selection.idle_before is None:
            return selected(selection).count()
        return sum(rows.count() for rows in self._idle(selection, selection.idle_before))

    def erase(self, selection: Selection, limit: int) -> int:
        space, rows = selection.space, selected(selection)
        if selection.idle_before is None:
            count = removal.discard(
                space, rows.filter(pk__in=list(rows.values_list("pk", flat=True)[:limit]))
            )
        else:
            count = sum(removal.discard(space, part) for part in self._idle(selection, selection.idle_before))
        removal.remove_loose(space, math.inf)  # a job is done only once the objects have gone
        return count

    def export(self, selection: Selection) -> Iterator[msgspec.Struct]:
        for rows in batches(selected(selection).order_by("id"), 100):
            for artifact in rows:
                yield from transfer.lines_of(selection.space, artifact)

    def restore(self, space: Space, records: Iterator[Any]) -> Counter[str]:
        return transfer.restore(space, records)

    def _idle(self, selection: Selection, since: float) -> Iterator[QuerySet[Artifact]]:
        for rows in batches(selected(selection).filter(shared=False, updated_at__lt=since)):
            yield abandoned(selection.space, rows, since)


HOLDINGS: list[Holding] = [Artifacts()]
