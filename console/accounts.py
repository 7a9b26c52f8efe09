"""The people who sign in, and how the first of them comes to be."""

from django.conf import settings
from django.contrib.auth.models import User
from django.core import signing
from django.db import transaction
from django.db.models import QuerySet

from spaces import audit, roles
from spaces.errors import conflict
from spaces.roles import Role

FIRST_ADMIN = "admin"
SET_UP_SECONDS = 24 * 60 * 60


def ensure_admin() -> str | None:
    """With no admin, creates one from MEMSPACE_ADMIN_PASSWORD or returns the path of a set-up link."""
    if has_admin():
        return None
    if settings.ADMIN_PASSWORD:
        create_first_admin(settings.ADMIN_PASSWORD)
        return None
    return f"/set-up/{_signer().sign(FIRST_ADMIN).replace(':', '.')}"


def has_admin() -> bool:
    return _admins().exists()


def may_set_up(token: str) -> bool:
    try:
        _signer().unsign(token.replace(".", ":"), max_age=SET_UP_SECONDS)
    except signing.BadSignature:
        return False
    return not has_admin()


@transaction.atomic
def create_first_admin(password: str) -> User:
    user, _ = User.objects.select_for_update().get_or_create(username=FIRST_ADMIN)
    if has_admin():
        raise conflict("An admin was set up a moment ago. Sign in instead.")
    user.is_active = True
    user.set_password(password)
    roles.assign(user, Role.ADMIN)
    user.save()
    audit.record("set-up", "user.created", None, user.username, role=Role.ADMIN.value)
    return user


@transaction.atomic
def save_user(user: User, role: Role, password: str, actor: str) -> None:
    """A blank password keeps the present one. A new one ends the user's other sessions."""
    if role != Role.ADMIN:
        _keep_an_admin(user)
    verb = "changed" if user.pk else "created"
    roles.assign(user, role)
    if password:
        user.set_password(password)
    user.save()
    audit.record(actor, f"user.{verb}", None, user.username, role=role.value, password_set=bool(password))


@transaction.atomic
def change_password(user: User, password: str) -> None:
    user.set_password(password)
    user.save(update_fields=["password"])
    audit.record(roles.actor_of(user), "user.password_changed", None, user.username)


@transaction.atomic
def delete_user(user: User, actor: str) -> None:
    _keep_an_admin(user)
    audit.record(actor, "user.deleted", None, user.username)
    user.delete()


def _keep_an_admin(leaving: User) -> None:
    # Locked, or two admins could each remove the other.
    if list(_admins().select_for_update().order_by("pk")) == [leaving]:
        raise conflict("This is the only admin. Make someone else an admin first.", "role")


def _admins() -> QuerySet[User]:
    return User.objects.filter(is_superuser=True, is_active=True)


def _signer() -> signing.TimestampSigner:
    return signing.TimestampSigner(salt="console.set-up")
