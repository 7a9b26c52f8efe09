"""How cleanup, export and import reach what an app keeps in a space beside its conversations."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar

import msgspec

from spaces.models import Space


@dataclass(frozen=True)
class Selection:
    """Part of a space. With no filter and no idle time, it is everything."""

    space: Space
    # Scope parameters, the partition key and `user_id`, each with the value that it must have.
    filters: dict[str, str] = field(default_factory=dict)
    # Unix seconds. With an idle time only conversations are selected, with what hangs on their scope.
    idle_before: float | None = None
    created_before: float = 2**32
    # Filters that bind only the things that record them.
    loose: tuple[str, ...] = ()

    def among(self, *recorded: str) -> dict[str, str] | None:
        """The filters for things that record only these names, or None if none of them is selected.

        The partition counts as recorded, and comes back under the name `PARTITION`.
        """
        if self.idle_before is not None:
            return None
        wanted = {}
        for name, value in self.filters.items():
            if name == self.space.partition_key:
                wanted[PARTITION] = value
            elif name in recorded:
                wanted[name] = value
            elif name not in self.loose:
                return None
        return wanted


PARTITION = "_partition"  # no scope parameter starts with an underscore


class Holding(ABC):
    """One kind of thing, such as artifacts or runs."""

    name: ClassVar[str]  # plural, as counts show it
    # Its lines in an export: structs with `tag_field="type"` and a tag of their own.
    records: ClassVar[tuple[type[msgspec.Struct], ...]]

    @abstractmethod
    def count(self, selection: Selection) -> int: ...

    @abstractmethod
    def erase(self, selection: Selection, limit: int) -> int:
        """Removes about `limit` of them, with all that derives from them. Called again until it answers 0."""

    @abstractmethod
    def export(self, selection: Selection) -> Iterator[msgspec.Struct]:
        """Streams, a megabyte or so at most in one record."""

    @abstractmethod
    def restore(self, space: Space, records: Iterator[Any]) -> Counter[str]:
        """Stores what `export` gave, each thing whole or not at all, and leaves alone any that exists.

        Counts them as `imported` or `existing`.
        """
