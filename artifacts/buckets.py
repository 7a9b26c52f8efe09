"""Checking a space's Google Cloud Storage settings."""

import io
import secrets
from typing import Annotated, Literal

import msgspec

from artifacts.storage import Source, storage_of
from spaces import payloads
from spaces.errors import ApiError, invalid, unavailable
from spaces.models import Space

PROBE = b"Memspace wrote this to test its connection. It can be deleted."
Filled = Annotated[str, msgspec.Meta(min_length=1)]


class Account(msgspec.Struct):
    """All that is used of a key file. Google's other kinds of file can name programs, files and hosts."""

    client_email: Filled
    private_key: Filled
    type: Literal["service_account"] = "service_account"
    private_key_id: str | None = None
    project_id: str | None = None
    token_uri: str = "https://oauth2.googleapis.com/token"


def parse_account(text: str) -> Account:
    try:
        return payloads.decode(text.removeprefix("\ufeff"), Account)
    except ApiError as error:
        # Our own words, because the decoder's may quote the secret.
        problem = f"Its {error.param} is missing or wrong" if error.param else "It is not a JSON object"
        message = f"gcs_service_account must be a service account's JSON key file. {problem}."
        raise invalid(message, "gcs_service_account") from None


def check_connection(space: Space) -> None:
    """Writes, reads and deletes a small object in the space's storage. The space need not be saved."""
    if space.artifact_store == Space.ArtifactStore.GCS:
        if not space.gcs_bucket:
            raise invalid("Google Cloud Storage needs a bucket.", "gcs_bucket")
        parse_account(space.gcs_service_account)
    storage, token = storage_of(space), secrets.token_hex(16)
    storage.write(token, Source(io.BytesIO(PROBE), len(PROBE), lambda: None))
    try:
        with storage.open(token, len(PROBE)) or io.BytesIO() as file:
            if file.read() != PROBE:
                raise unavailable("The storage took a test object and did not give it back.")
    finally:
        storage.remove(token)
