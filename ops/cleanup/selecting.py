"""From what an operator asks for to the selections that a job works through."""

import time
from collections.abc import Iterable, Mapping

from ops.cleanup.counting import counts_in
from spaces import scopes
from spaces.access import Caller
from spaces.errors import ApiError, invalid
from spaces.holdings import Selection
from spaces.models import Space

LONGEST_IDLE = 100 * 365 * 24 * 60 * 60


def select(
    space: Space,
    scope: Mapping[str, str] | None = None,
    idle_for: float | None = None,
    *,
    everything: bool = False,
    all_partitions: bool = False,
    within: Mapping[str, str] | None = None,
    caller: Caller | None = None,
) -> list[Selection]:
    """`within` confines the selection, as a key's partition does, but does not count as a filter."""
    given = scopes.normalized((scope or {}).items())
    filters = dict(within or {}) | scopes.narrow(space, given, caller)
    if idle_for is not None and not 0 <= idle_for <= LONGEST_IDLE:
        raise invalid(f"idle_for must be from 0 to {LONGEST_IDLE} seconds.", "idle_for")
    if not all_partitions:
        scopes.partition_of(space, filters)
    if not (given or idle_for is not None or everything):
        message = 'Nothing narrows this. Give part of a scope, a user_id or an idle time, or choose "all".'
        raise invalid(message, "all")
    idle_before = None if idle_for is None else time.time() - idle_for
    if space.flow and ("flow_id" not in given or "user_id" in given or everything):
        filters.pop("flow_id", None)  # it holds no other flow's, and runs' sessions record no flow at all
    # An agent's key fills in its flow, but what a user shares belongs to no flow.
    loose = ("flow_id",) if "user_id" in filters and "flow_id" not in given else ()
    return [Selection(space, filters, idle_before, loose=loose)]


def select_user(
    user_id: str, partition: str = "", all_partitions: bool = False, spaces: Iterable[Space] | None = None
) -> list[Selection]:
    """One user in every space, or in `spaces`. `partition` applies where there is a partition key."""
    scopes.check_value("user_id", user_id)
    if partition and all_partitions:
        raise invalid("Name one partition or choose all partitions, not both.", "partition")
    selections = []
    for space in Space.objects.select_related("flow") if spaces is None else spaces:
        selection = Selection(space, {"user_id": user_id})
        if all_partitions or space.partition_key in ("", "user_id"):
            selections.append(selection)
        elif partition:
            filters = {"user_id": user_id, space.partition_key: scopes.check_value("partition", partition)}
            selections.append(Selection(space, filters))
        elif any(counts_in(selection).values()):
            message = (
                f"The space {space.slug!r} holds this user_id and is partitioned by {space.partition_key},"
                " where one id can be several people. Name the partition, or choose all partitions."
            )
            raise ApiError(400, "missing_parameter", message, "partition")
    return selections
