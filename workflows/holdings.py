"""A space's runs, memory and bindings in bulk, for cleanup, export and import."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from typing import Any, ClassVar, TypeVar

import msgspec
from django.db import transaction
from django.db.models import Q, QuerySet

from conversations.stores import sql
from spaces.holdings import PARTITION, Holding, Selection
from spaces.models import Space
from spaces.rows import batches
from workflows import memory, runs, transfer
from workflows.models import Binding, MemoryEntry, Owned, Run

M = TypeVar("M", bound=Owned)


def selected(model: type[M], selection: Selection) -> QuerySet[M]:
    """They record a partition and a user, so a filter by any other parameter selects none of them."""
    rows = model._default_manager.filter(space=selection.space, created_at__lt=selection.created_before)
    if (wanted := selection.among("user_id")) is None:
        return rows.none()
    return rows.filter(
        **{"partition" if name == PARTITION else name: value for name, value in wanted.items()}
    )


class Rows(Holding):
    model: ClassVar[type[Any]]

    def count(self, selection: Selection) -> int:
        return self.erasable(selection).count()

    def erase(self, selection: Selection, limit: int) -> int:
        rows = self.erasable(selection)
        if not (ids := list(rows.values_list("pk", flat=True)[:limit])):
            return 0
        with sql.batch():
            return self.remove(selection.space, rows.filter(pk__in=ids))

    def export(self, selection: Selection) -> Iterator[msgspec.Struct]:
        for rows in batches(self.exportable(selection).order_by("id"), 50):
            yield from map(self.line, rows)

    def restore(self, space: Space, records: Iterator[Any]) -> Counter[str]:
        counts: Counter[str] = Counter()
        for line in records:
            with transaction.atomic():
                counts["imported" if line.restore(space) else "existing"] += 1
        return counts

    def erasable(self, selection: Selection) -> QuerySet[Any]:
        return selected(self.model, selection)

    def exportable(self, selection: Selection) -> QuerySet[Any]:
        return selected(self.model, selection)

    def remove(self, space: Space, rows: QuerySet[Any]) -> int:
        return rows.delete()[0]

    @abstractmethod
    def line(self, row: Any) -> msgspec.Struct: ...


class Runs(Rows):
    name, model, records = "runs", Run, (transfer.RunLine,)

    def exportable(self, selection: Selection) -> QuerySet[Run]:
        return selected(Run, selection).prefetch_related("sessions")

    def remove(self, space: Space, rows: QuerySet[Run]) -> int:
        return runs.remove(space, rows)

    def line(self, row: Run) -> msgspec.Struct:
        return transfer.RunLine.of(row)


class Memory(Rows):
    name, model, records = "memory", MemoryEntry, (transfer.MemoryLine,)

    def erasable(self, selection: Selection) -> QuerySet[MemoryEntry]:
        """A selected run takes its session memory along, uncounted."""
        return selected(MemoryEntry, selection).exclude(run__in=selected(Run, selection))

    def exportable(self, selection: Selection) -> QuerySet[MemoryEntry]:
        theirs = Q(pk__in=selected(MemoryEntry, selection)) | Q(run__in=selected(Run, selection))
        rows = memory.unexpired(MemoryEntry.objects.filter(theirs, space=selection.space))
        return rows.select_related("run").defer("run__context")

    def line(self, row: MemoryEntry) -> msgspec.Struct:
        return transfer.MemoryLine.of(row)


class Bindings(Rows):
    name, model, records = "bindings", Binding, (transfer.BindingLine,)

    def line(self, row: Binding) -> msgspec.Struct:
        return transfer.BindingLine.of(row)


HOLDINGS: list[Holding] = [Runs(), Memory(), Bindings()]
