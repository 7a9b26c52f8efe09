"""Moves the stored secrets, which are the `encrypted_*` columns, from one encryption key to another."""

import os
import secrets
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from cryptography.fernet import InvalidToken
from django.apps import apps
from django.conf import settings

from spaces import audit, encryption


class Stored(NamedTuple):
    record: Any
    column: str
    value: str

    def __str__(self) -> str:
        secret = self.column.removeprefix("encrypted_")
        return f"the {secret} of the {self.record._meta.verbose_name} {self.record.slug!r}"


def stored_secrets() -> Iterator[Stored]:
    for model in apps.get_models():
        for field in model._meta.concrete_fields:
            if field.name.startswith("encrypted_"):
                for record in model._base_manager.exclude(**{field.name: ""}):
                    yield Stored(record, field.name, getattr(record, field.name))


def unreadable() -> list[Stored]:
    return [stored for stored in stored_secrets() if _renewed(stored, settings.ENCRYPTION_KEYS) is None]


def encrypt_again(keys: Sequence[str]) -> list[Stored]:
    """Puts every secret under the first of `keys`, and returns those that none of them opens."""
    failed = []
    for stored in stored_secrets():
        if renewed := _renewed(stored, keys):
            # Unless an admin has just entered another.
            unchanged = {"pk": stored.record.pk, stored.column: stored.value}
            type(stored.record)._base_manager.filter(**unchanged).update(**{stored.column: renewed})
        else:
            failed.append(stored)
    return failed


def _renewed(stored: Stored, keys: Sequence[str]) -> str | None:
    try:
        return encryption.cipher(keys).rotate(stored.value).decode()
    except InvalidToken:
        return None


def rotate(actor: str) -> None:
    """With a generated key, this makes a new one, and no server may be running."""
    keys = list(settings.ENCRYPTION_KEYS)
    if settings.ENCRYPTION_KEY_IS_GENERATED:
        keys.insert(0, secrets.token_urlsafe(48))
        _keep(keys)  # the old keys stay until no secret needs them, so a crash loses nothing
    encrypt_again(keys)
    if settings.ENCRYPTION_KEY_IS_GENERATED:
        _keep(keys[:1])
    audit.record(actor, "encryption_key.rotate")


def _keep(keys: list[str]) -> None:
    draft = settings.DATA_DIR / ".encryption-key"
    with draft.open("w") as file:
        file.write("\n".join(keys))
        file.flush()
        os.fsync(file.fileno())
    draft.replace(settings.DATA_DIR / "encryption-key")
