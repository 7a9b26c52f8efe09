"""Two ways of handling rows that stay right under concurrent writers and at any size."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from django.db import IntegrityError, transaction
from django.db.models import Model, QuerySet

from spaces.errors import unavailable

M = TypeVar("M", bound=Model)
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
