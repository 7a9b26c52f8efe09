from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Json = dict[str, Any]


class Media(dict[str, Any]):
    """A body that is not only JSON: for each media type, a Python type or a JSON Schema."""


@dataclass(frozen=True)
class Operation:
    """What the schema says of a call, beyond what its view declares."""

    id: str
    summary: str
    answer: Any  # a Python type, a JSON Schema or a `Media`; None for no body
    description: str = ""
    body: Any = None
    statuses: tuple[int, ...] = (200,)
    # How much of an address its query needs: the whole scope, any part of it, or the partition alone.
    scope: Literal["whole", "part", "partition"] = "whole"
    # Changes to the usual account of a parameter. One that the view does not declare is added.
    options: Mapping[str, Json] = field(default_factory=dict)
    errors: Any = None  # if they are not all ours
    example: Any = None
    permission: str = ""
