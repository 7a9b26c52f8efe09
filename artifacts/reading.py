"""Finding, listing and opening artifacts. Nothing here changes or renews anything."""

from collections.abc import Iterator, Sequence
from typing import IO, Any

import msgspec
from django.db.models import QuerySet

from artifacts import folders
from artifacts.folders import Folder
from artifacts.models import Artifact, Version
from artifacts.storage import CHUNK, storage_of
from spaces import database
from spaces.errors import not_found, unavailable
from spaces.models import Space
from spaces.responses import instant

PAGE_VERSIONS = 2000


def inside(folder: Folder, name: str | None = None) -> QuerySet[Artifact]:
    rows = Artifact.objects.filter(space=folder.ref.space, folder=folder.ref.key)
    return rows if name is None else rows.filter(encoded_name=folders.check_name(name))


def find(folder: Folder, name: str, number: int | None = None) -> Version:
    """The newest version, unless `number` is given."""
    for artifact in inside(folder, name):
        folder.ref.check_owner(artifact.user_id)
        newest = artifact.next_version - 1
        for version in Version.objects.filter(artifact=artifact, number=newest if number is None else number):
            return version
        raise not_found(f"This artifact has no version {number}. Its newest is {newest}.", "version")
    raise not_found("No artifact has this name in this scope.", "name")


class Content:
    """A version's bytes in chunks. It is opened at once, so that a failure comes before an answer begins."""

    def __init__(self, space: Space, version: Version) -> None:
        database.release()
        file = storage_of(space).open(version.token, version.size)
        if file is None:
            still_listed = Version.objects.filter(token=version.token, loose_until=None).exists()
            if still_listed and space.artifact_store != Space.ArtifactStore.MEMORY:
                raise unavailable("This artifact's content is missing from the storage. Restore it there.")
            raise not_found("This artifact is gone.", "name")
        self._file: IO[bytes] = file

    def __iter__(self) -> Iterator[bytes]:
        with self._file:
            while chunk := self._file.read(CHUNK):
                yield chunk

    def close(self) -> None:
        self._file.close()


def listing(
    visible: Sequence[Folder], limit: int, after: bytes = b"", name: str | None = None
) -> tuple[list[dict[str, Any]], bytes | None]:
    """A page of names in order, and the name that the next page comes after."""
    found: list[Artifact] = []
    for folder in visible:
        rows = inside(folder, name).filter(encoded_name__gt=after).order_by("encoded_name")[: limit + 1]
        for artifact in rows:
            folder.ref.check_owner(artifact.user_id)
            found.append(artifact)
    found.sort(key=lambda artifact: artifact.name.encode())
    shown, versions = [], 0
    for artifact in found[:limit]:
        shown.append(artifact)
        if (versions := versions + artifact.next_version) >= PAGE_VERSIONS:
            break
    return described(shown), shown[-1].name.encode() if len(found) > len(shown) else None


def described(artifacts: Sequence[Artifact]) -> list[dict[str, Any]]:
    details: dict[int, list[dict[str, Any]]] = {artifact.pk: [] for artifact in artifacts}
    columns = ("artifact_id", "number", "content_type", "size", "sha256", "created_at", "metadata")
    rows = Version.objects.filter(artifact__in=list(details)).order_by("artifact_id", "number")
    for artifact_id, number, content_type, size, sha256, created_at, metadata in rows.values_list(*columns):
        details[artifact_id].append(
            {
                "version": number,
                "content_type": content_type,
                "size": size,
                "sha256": sha256,
                "created_at": instant(created_at),
                "metadata": msgspec.Raw(metadata),
            }
        )
    return [
        {"name": artifact.name, "versions": [each["version"] for each in found], "details": found}
        for artifact in artifacts
        if (found := details[artifact.pk])
    ]
