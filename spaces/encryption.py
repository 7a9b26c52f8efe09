"""Secrets at rest."""

import base64
import hashlib
from collections.abc import Sequence
from typing import Any

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings

from spaces.errors import ApiError


def cipher(keys: Sequence[str] = ()) -> MultiFernet:
    digests = (hashlib.sha256(key.encode()).digest() for key in keys or settings.ENCRYPTION_KEYS)
    return MultiFernet([Fernet(base64.urlsafe_b64encode(digest)) for digest in digests])


def encrypt(secret: str) -> str:
    return cipher().encrypt(secret.encode()).decode() if secret else ""


def decrypt(stored: str) -> str:
    try:
        return cipher().decrypt(stored).decode() if stored else ""
    except InvalidToken:
        message = "A stored secret cannot be decrypted. Restore MEMSPACE_ENCRYPTION_KEY, or enter it again."
        raise ApiError(503, "secret_unreadable", message) from None


class Secret:
    """The plain text of the model's `encrypted_<name>` column, decrypted only when it is asked for."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.column = f"encrypted_{name}"

    def __get__(self, instance: Any, owner: type) -> str:
        return "" if instance is None else decrypt(getattr(instance, self.column))

    def __set__(self, instance: Any, secret: str) -> None:
        setattr(instance, self.column, encrypt(secret))
