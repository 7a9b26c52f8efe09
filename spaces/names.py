"""Which names a scope parameter, a partition key and a permission may have."""

import re
from functools import lru_cache
from typing import Any

from django.core.exceptions import ValidationError

PERMISSIONS = ("read", "write", "delete", "proxy", "admin")
RESERVED = frozenset(
    {
        *("after", "before", "cursor", "limit", "order", "include", "all_partitions"),
        *("max_tokens", "wait", "format", "q", "version", "duration_minutes"),
        *("memory_id", "key", "type", "default_value"),
    }
)
MOST_PARAMETERS = 16
PARAMETER = re.compile(r"[a-z][a-z0-9_]{0,63}")
LABEL = re.compile(r"[\w.:/@-]{1,64}")


@lru_cache(maxsize=256)
def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])([A-Z]+)", lambda capitals: "_" + capitals[1].lower(), name)


def validate_parameter(name: Any) -> None:
    if not isinstance(name, str) or not PARAMETER.fullmatch(name):
        raise ValidationError(
            f"{name!r:.80} is not a parameter name. Use lower-case letters, digits and underscores."
        )
    if name in RESERVED:
        raise ValidationError(f"The API uses {name!r} as an option. Choose another name.")


def validate_scope(names: Any) -> None:
    if not isinstance(names, list) or not 1 <= len(names) <= MOST_PARAMETERS:
        raise ValidationError(f"Give a list of 1 to {MOST_PARAMETERS} parameter names.")
    for name in names:
        validate_parameter(name)
    if len(set(names)) < len(names):
        raise ValidationError("Name each parameter once.")


def validate_labels(labels: Any) -> None:
    if not isinstance(labels, list) or len(labels) > 64:
        raise ValidationError("Give a list of up to 64 labels.")
    for label in labels:
        if not isinstance(label, str) or not LABEL.fullmatch(label):
            raise ValidationError(
                f"{label!r:.80} is not a label. Use up to 64 letters, digits and . : / @ _ -"
            )
