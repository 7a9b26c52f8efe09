"""Ways of handling rows that stay right under concurrent writers and at any size."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from django.db import IntegrityError, transaction
from django.db.models import Model, QuerySet

from spaces.errors import unavailable

M = TypeVar("M", bound=Model)
Page = tuple[list[dict[str, Any]], int | None]  # the rows, and `before` for the next page if there is one
ATTEMPTS = 20


def lock_or_create(model: type[M], lookup: Mapping[str, Any], values: Mapping[str, Any]) -> tuple[M, bool]:
    """The locked row, and whether it is new. Unlike `get_or_create`, this outlasts a concurrent delete."""
    rows = model._default_manager
    for _ in range(ATTEMPTS):
        for row in rows.select_for_update().filter(**lookup):
            return row, False
        with suppress(IntegrityError), transaction.atomic():
            return rows.create(**lookup, **values), True
    raise unavailable("This is being created and deleted too fast to write. Try again.")


def batches(rows: QuerySet[M], size: int = 500) -> Iterator[QuerySet[M]]:
    """`rows` in parts. Each part checks the filter again, so a row that no longer matches is spared."""
    ids = list(rows.values_list("pk", flat=True))
    for start in range(0, len(ids), size):
        yield rows.filter(pk__in=ids[start : start + size])


def newest_first(
    rows: QuerySet[M], show: Callable[[M], dict[str, Any]], limit: int, before: int | None
) -> Page:
    found = list((rows if before is None else rows.filter(pk__lt=before)).order_by("-pk")[: limit + 1])
    return [show(row) for row in found[:limit]], found[limit - 1].pk if len(found) > limit else None
