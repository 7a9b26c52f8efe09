"""What a change to a space means for its runs, memory and bindings."""

from collections.abc import Callable
from typing import Any

from django.dispatch import receiver

from spaces import signals
from spaces.errors import conflict
from spaces.holdings import Selection
from spaces.models import Space
from spaces.rows import batches
from workflows import holdings
from workflows.models import Binding, MemoryEntry, Run, Session


@receiver(signals.space_changing)
def refuse_stranding(space: Space, old: Space, **kwargs: Any) -> None:
    cure = "Clean the space out first, or make a new one."
    if space.partition_key != old.partition_key:
        if held := _named(_counts(old, {})):
            message = f"This space holds {held}, which a different partition key would strand or mix. {cure}"
            raise conflict(message, "partition_key")
    elif space.flow and space.flow_id != old.flow_id and old.partition_key == "flow_id":
        kept = _counts(old, {"flow_id": space.flow.slug})
        if held := _named({kind: count - kept[kind] for kind, count in _counts(old, {}).items()}):
            raise conflict(f"Binding would strand other flows' {held}. {cure}", "flow")


def _counts(space: Space, filters: dict[str, str]) -> dict[str, int]:
    return {holding.name: holding.count(Selection(space, filters)) for holding in holdings.HOLDINGS}


def _named(counts: dict[str, int]) -> str:
    return ", ".join(f"{kind} ({count})" for kind, count in counts.items() if count)


@receiver(signals.space_deleting)
def delete_all(space: Space, keep_frozen: Callable[[], object], **kwargs: Any) -> None:
    """The sessions' conversations go with the space's others."""
    owned = [holdings.selected(model, Selection(space)) for model in (MemoryEntry, Binding, Run)]
    for rows in (Session.objects.filter(run__space=space), *owned):
        for batch in batches(rows):
            batch.delete()
            keep_frozen()
