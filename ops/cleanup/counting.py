"""What a selection holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from conversations.records import Bag
from conversations.stores import store_of
from ops.holdings import HOLDINGS
from spaces.holdings import PARTITION, Selection
from spaces.models import Space

Counts = dict[str, int]

LABELS = {
    "conversations": "conversations",
    "shared_state": "sets of shared state",
    "artifacts": "artifacts",
    "runs": "runs",
    "memory": "memory entries",
    "bindings": "chat bindings",
}
SINGULAR = {
    "conversations": "conversation",
    "messages": "message",
    "shared_state": "set of shared state",
    "artifacts": "artifact",
    "runs": "run",
    "memory": "memory entry",
    "bindings": "chat binding",
}
OWNER_SAMPLE = 500


@dataclass(frozen=True)
class Preview:
    spaces: list[tuple[Space, Counts]]  # those in which something is selected

    @property
    def counts(self) -> Counts:
        return {name: sum(counts.get(name, 0) for _, counts in self.spaces) for name in LABELS}

    @property
    def total(self) -> int:
        return sum(self.counts.values())


def in_words(counts: Mapping[str, int]) -> str:
    found = [(name, counts[name]) for name in SINGULAR if counts.get(name)]
    words = (f"{count:,} {SINGULAR[name] if count == 1 else LABELS.get(name, name)}" for name, count in found)
    return ", ".join(words) or "nothing"


def preview(selections: Sequence[Selection]) -> Preview:
    found = [(selection.space, counts_in(selection)) for selection in selections]
    return Preview([(space, counts) for space, counts in found if any(counts.values())])


def counts_in(selection: Selection) -> Counts:
    counts = {"conversations": conversations_in(selection), "shared_state": len(bags_in(selection))}
    return counts | {holding.name: holding.count(selection) for holding in HOLDINGS}


def conversations_in(selection: Selection) -> int:
    return store_of(selection.space).count(selection.filters, selection.idle_before)


def bags_in(selection: Selection) -> list[Bag]:
    wanted = selection.among("app_name", "user_id")
    if wanted is None:
        return []
    return [
        bag
        for bag in store_of(selection.space).shared_bags(wanted.get("user_id"))
        if (wanted.get(PARTITION, bag.partition), wanted.get("app_name", bag.app_name))
        == (bag.partition, bag.app_name)
    ]


def spaces_without_users(selections: Sequence[Selection]) -> list[Space]:
    """Those whose newest conversations include some with no owner, which no erasure of a user can find."""
    return [selection.space for selection in selections if _has_unowned(selection)]


def _has_unowned(selection: Selection) -> bool:
    space = selection.space
    if "user_id" in (*space.scope, space.partition_key):
        return False
    partition = {name: value for name, value in selection.filters.items() if name == space.partition_key}
    return any(not head.user_id for head in store_of(space).heads(partition, OWNER_SAMPLE))
