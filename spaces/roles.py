"""What a signed-in person may do. Roles are Django's own flags, so the Django admin agrees."""

from typing import Any

from django.db import models


class Role(models.TextChoices):
    VIEWER = "viewer"  # reads
    OPERATOR = "operator"  # also cleans up, exports, imports and corrects memory
    ADMIN = "admin"  # also changes settings, keys and users


def role_of(user: Any) -> Role:
    return Role.ADMIN if user.is_superuser else Role.OPERATOR if user.is_staff else Role.VIEWER


def holds(user: Any, role: Role) -> bool:
    """Each role includes those before it."""
    order = list(Role)
    return bool(user.is_active) and order.index(role_of(user)) >= order.index(role)


def assign(user: Any, role: Role) -> None:
    """The caller saves the user."""
    user.is_superuser, user.is_staff = role == Role.ADMIN, role != Role.VIEWER


def actor_of(user: Any) -> str:
    return f"user:{user.get_username()}"
