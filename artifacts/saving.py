"""Saving a new version. No transaction or connection is held while its bytes arrive."""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
from django.conf import settings
from django.db import DatabaseError
from django.db.models import QuerySet

from artifacts import folders
from artifacts.folders import Folder
from artifacts.models import DISCARDED, Artifact, Version
from artifacts.storage import Readable, Source, storage_of
from conversations.stores import Draft, store_of
from spaces import database, payloads, receipts
from spaces.errors import ApiError, invalid, too_large
from spaces.models import Space
from spaces.receipts import Claim
from spaces.rows import lock_or_create

LONGEST_METADATA = 32 * 2**10
LONGEST_CONTENT_TYPE = 1024


class Description(msgspec.Struct):
    content_type: str
    metadata: str  # JSON text

    @classmethod
    def checked(cls, content_type: str, metadata: bytes) -> "Description":
        if len(content_type) > LONGEST_CONTENT_TYPE or not (
            content_type.isascii() and content_type.isprintable()
        ):
            raise invalid("Give a content type such as image/png.", "Content-Type")
        if len(metadata) > LONGEST_METADATA:
            raise too_large(f"An artifact's metadata is at most {LONGEST_METADATA} bytes.", "metadata")
        try:
            text = payloads.compact(payloads.decode(metadata, msgspec.Raw))
        except ApiError as error:
            raise invalid(
                f"An artifact's metadata must be a JSON object. {error.message}", "metadata"
            ) from None
        if not text.startswith("{"):
            raise invalid("An artifact's metadata must be a JSON object.", "metadata")
        return cls(content_type or "application/octet-stream", text)


class Upload:
    """An object on its way in. It is removed on leaving, unless it became a version.

    If the process dies instead, its hold lapses and the sweep removes it.
    """

    def __init__(self, space: Space, stream: Readable, declared: int | None) -> None:
        self.space, self.token = space, secrets.token_hex(16)
        self.source = Source(stream, declared, self._renew)
        self._storage, self._renewed_at = storage_of(space), time.time()
        self._attached = False

    def __enter__(self) -> "Upload":
        hold = self._renewed_at + settings.UPLOAD_IDLE_SECONDS
        Version.objects.create(token=self.token, space=self.space, loose_until=hold)
        database.release()
        return self

    def receive(self) -> None:
        self._storage.write(self.token, self.source)

    def attach(self, artifact: Artifact, description: Description, created_at: float) -> int:
        """Makes it the next version, in the transaction that has locked `artifact`."""
        number = artifact.next_version
        self._update(
            artifact=artifact,
            number=number,
            loose_until=None,
            size=self.source.size,
            sha256=self.source.hash.hexdigest(),
            created_at=created_at,
            **msgspec.structs.asdict(description),
        )
        artifact.next_version = number + 1
        artifact.updated_at = artifact.reviewed_at = time.time()
        artifact.save(update_fields=["next_version", "updated_at", "reviewed_at"])
        self._attached = True
        return number

    def __exit__(self, kind: object, *error: object) -> None:
        if self._attached and kind is None:
            return
        # The database is asked, because a commit that seemed to fail may have happened.
        with suppress(ApiError, DatabaseError):
            if not self._row().update(loose_until=DISCARDED) and self._row(attached=True).exists():
                return
            database.release()
            if self.source.finished or not self._storage.whole_or_nothing:
                self._storage.remove(self.token)
            self._row().delete()

    def _row(self, *, attached: bool = False) -> QuerySet[Version]:
        return Version.objects.filter(token=self.token, loose_until__isnull=attached)

    def _renew(self) -> None:
        if (now := time.time()) - self._renewed_at > settings.UPLOAD_IDLE_SECONDS / 4:
            self._update(loose_until=now + settings.UPLOAD_IDLE_SECONDS)
            self._renewed_at = now
            database.release()

    def _update(self, **fields: Any) -> None:
        if not self._row().filter(loose_until__gt=DISCARDED).update(**fields):
            message = "The upload stalled for too long, or its space changed meanwhile. Send it again."
            raise ApiError(408, "upload_abandoned", message)


def save(
    folder: Folder,
    name: str,
    description: Description,
    stream: Readable,
    declared: int | None = None,
    claim_for: Callable[[bytes], Claim | None] = lambda content: None,
) -> Any:
    """`claim_for` gives the idempotency claim for the request's content, which is known only at its end."""
    with Upload(folder.ref.space, stream, declared) as upload:
        upload.receive()
        _mark_active(folder)

        def write() -> dict[str, Any]:
            number = upload.attach(locked(folder, name), description, time.time())
            return {"version": number, "size": upload.source.size}

        return receipts.once(claim_for(upload.source.hash.digest() + msgspec.json.encode(description)), write)


def locked(folder: Folder, name: str) -> Artifact:
    ref, now = folder.ref, time.time()
    artifact, _ = lock_or_create(
        Artifact,
        {"space": ref.space, "folder": ref.key, "encoded_name": folders.check_name(name)},
        {
            "shared": folder.shared,
            "scope": msgspec.json.encode(ref.scope).decode(),
            "partition": ref.partition,
            "user_id": ref.user_id,
            "labels": folders.labels(ref),
            "created_at": now,
            "updated_at": now,
            "reviewed_at": now,
        },
    )
    ref.check_owner(artifact.user_id)
    return artifact


def _mark_active(folder: Folder) -> None:
    """A save is a write, so its conversation must not idle out just after it."""

    def plan(draft: Draft) -> None:
        if not draft.is_new:
            draft.touch()

    if folder.ref.space.effective_idle_ttl and not folder.shared:
        store_of(folder.ref.space).edit(folder.ref, plan)
