"""A space's runs, memory and bindings in bulk: finding, counting and erasing what a filter matches.

They belong to a partition and a user, so a filter by any other parameter matches none of them.
"""

from collections.abc import Mapping
from typing import TypeVar

from django.db.models import Q, QuerySet

from spaces.models import Space
from spaces.rows import batches
from workflows import runs
from workflows.models import Binding, MemoryEntry, Owned, Run

M = TypeVar("M", bound=Owned)
Filters = Mapping[str, str]


def matching(model: type[M], space: Space, filters: Filters) -> QuerySet[M]:
    rows = model._default_manager.filter(space=space)
    for name, value in filters.items():
        if name == space.partition_key:
            rows = rows.filter(partition=value)
        elif name == "user_id":
            owned = Q(user_id=value)
            if model is MemoryEntry:
                owned |= Q(run__in=Run.objects.filter(space=space, user_id=value))
            rows = rows.filter(owned)
        elif not (space.flow and name == "flow_id"):  # a bound space holds no other flow's
            return rows.none()
    return rows


def count(space: Space, filters: Filters, idle_before: float | None = None) -> dict[str, int]:
    idle_runs, entries, bindings = _chosen(space, filters, idle_before)
    return {"runs": idle_runs.count(), "memory_entries": entries.count(), "bindings": bindings.count()}


def erase(space: Space, filters: Filters, idle_before: float | None = None) -> dict[str, int]:
    idle_runs, entries, bindings = _chosen(space, filters, idle_before)
    return {
        "memory_entries": sum(rows.delete()[0] for rows in batches(entries)),
        "runs": sum(runs.remove(space, rows) for rows in batches(idle_runs, 100)),
        "bindings": sum(rows.delete()[0] for rows in batches(bindings)),
    }


def _chosen(
    space: Space, filters: Filters, idle_before: float | None
) -> tuple[QuerySet[Run], QuerySet[MemoryEntry], QuerySet[Binding]]:
    found = matching(Run, space, filters)
    entries, bindings = matching(MemoryEntry, space, filters), matching(Binding, space, filters)
    if idle_before is None:
        return found, entries, bindings
    # Long-term memory is meant to lie unwritten, and has its own expiry.
    found = found.filter(active_at__lt=idle_before)
    return found, entries.filter(run__in=found), bindings.filter(last_used__lt=idle_before)
