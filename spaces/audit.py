from typing import Any

from spaces.models import AuditEntry, Space


def record(actor: str, action: str, space: Space | None = None, target: str = "", **details: Any) -> None:
    """`actor` reads like `user:admin` or `key:7`. Details are counts and field names, never users' text."""
    AuditEntry.objects.create(
        actor=actor[:200],
        action=action,
        space=space.slug if space else "",
        target=target[:200],
        details=details,
    )
