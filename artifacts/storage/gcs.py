"""Objects in Google Cloud Storage, reached with the space's service account and never the machine's."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import IO, Any

from django.conf import settings
from google.api_core.exceptions import GoogleAPICallError, GoogleAPIError, NotFound
from google.auth.credentials import AnonymousCredentials
from google.auth.exceptions import GoogleAuthError, RefreshError
from google.cloud import storage
from google.cloud.storage.exceptions import DataCorruption, InvalidResponse
from google.cloud.storage.retry import DEFAULT_RETRY
from google.oauth2.service_account import Credentials

from artifacts import buckets
from artifacts.storage.base import Source, Storage
from spaces import encryption
from spaces.errors import ApiError, unavailable
from spaces.models import Space

GOOGLE = "https://storage.googleapis.com"
PART = 8 * 2**20  # held in memory, so that a request for it can be repeated
PATIENCE: dict[str, Any] = {"timeout": (5, 60), "retry": DEFAULT_RETRY.with_delay(0.1).with_timeout(3)}
CAUSES = {
    401: "Google does not accept the service account. Enter a current key",
    403: "the service account lacks access. Give it the role Storage Object User on the bucket",
    404: "there is no such bucket. Create it, or correct gcs_bucket",
}


class BucketStorage(Storage):
    whole_or_nothing = True

    def __init__(self, space: Space) -> None:
        self._space = space

    def write(self, token: str, source: Source) -> None:
        with self._blob(token) as blob:
            blob.chunk_size = PART
            blob.upload_from_file(source, content_type="application/octet-stream", **PATIENCE)

    def open(self, token: str, size: int) -> IO[bytes] | None:
        with self._blob(token), suppress(NotFound):
            return _Download(self, token, size, self._part(token, 0, size))
        return None

    def remove(self, token: str) -> None:
        with self._blob(token) as blob, suppress(NotFound):
            blob.delete(**PATIENCE)

    def part(self, token: str, start: int, size: int) -> bytes:
        with self._blob(token):
            return self._part(token, start, size)

    def _part(self, token: str, start: int, size: int) -> bytes:
        span = {"start": start, "end": min(start + PART, size) - 1, "checksum": None} if size > PART else {}
        return self._bucket().blob(self._name(token)).download_as_bytes(**span, **PATIENCE)

    def _name(self, token: str) -> str:
        return f"memspace/{self._space.uid}/{token}"

    def _bucket(self) -> Any:
        return _client(self._space.encrypted_gcs_service_account).bucket(self._space.gcs_bucket)

    @contextmanager
    def _blob(self, token: str) -> Iterator[Any]:
        try:
            yield self._bucket().blob(self._name(token))
        except (GoogleAPIError, GoogleAuthError, InvalidResponse, DataCorruption, OSError) as error:
            raise self._failure(error) from None

    def _failure(self, error: Exception) -> ApiError:
        cause = "Google Cloud Storage is unreachable. Try again shortly"
        if isinstance(error, RefreshError):
            cause = CAUSES[401]
        elif isinstance(error, GoogleAPICallError) and error.code:
            cause = CAUSES.get(
                error.code, f"Google Cloud Storage answered {int(error.code)}. Try again shortly"
            )
        return unavailable(f"The bucket {self._space.gcs_bucket!r} cannot be used: {cause}.")


class _Download(io.BytesIO):
    """One part of the object at a time. The library's reader would fetch the first after our answer began."""

    def __init__(self, bucket: BucketStorage, token: str, size: int, first: bytes) -> None:
        super().__init__(first)
        self._bucket, self._token, self._size, self._fetched = bucket, token, size, len(first)

    def read(self, size: int | None = -1, /) -> bytes:
        if (data := super().read(size)) or self._fetched >= self._size:
            return data
        part = self._bucket.part(self._token, self._fetched, self._size)
        self._fetched += len(part)
        super().__init__(part)
        return super().read(size)


@lru_cache(maxsize=64)
def _client(encrypted_account: str) -> Any:
    account = buckets.parse_account(encryption.decrypt(encrypted_account))
    endpoint = (settings.GCS_ENDPOINT or os.environ.get("STORAGE_EMULATOR_HOST") or GOOGLE).rstrip("/")
    endpoint = endpoint if "://" in endpoint else f"http://{endpoint}"
    # Plain HTTP is an emulator, and a token must not travel in the clear.
    credentials = _credentials(account) if endpoint.startswith("https:") else AnonymousCredentials()
    # With no project given, the library would look for the machine's own credentials to learn one.
    return storage.Client(
        account.project_id or "none", credentials, client_options={"api_endpoint": endpoint}
    )


def _credentials(account: buckets.Account) -> Credentials:
    fields = ("client_email", "private_key", "private_key_id", "token_uri")
    try:
        return Credentials.from_service_account_info({name: getattr(account, name) for name in fields})
    except (ValueError, TypeError):
        raise unavailable(
            "The service account's private_key cannot be read. Enter the key file as Google made it."
        ) from None
