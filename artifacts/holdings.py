"""A space's artifacts in bulk: counting, erasing, exporting and importing what a filter matches."""

import time
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import msgspec
from django.db import transaction
from django.db.models import QuerySet

from artifacts import folders, reading, removal, saving
from artifacts.folders import Folder
from artifacts.models import Artifact, Version
from artifacts.storage import Readable
from conversations.stores import store_of
from spaces import scopes
from spaces.errors import invalid, not_found
from spaces.models import Space
from spaces.rows import batches
from spaces.scopes import Ref

Filters = Mapping[str, str]


class Record(msgspec.Struct, tag_field="kind", tag="artifact"):
    """One version, without its bytes."""

    name: str
    scope: dict[str, str]
    partition: str
    user_id: str
    version: Annotated[int, msgspec.Meta(ge=0, lt=2**31 - 1)]
    content_type: str
    metadata: str
    size: int
    sha256: str
    created_at: Annotated[float, msgspec.Meta(ge=0, le=2**37)]


def matching(space: Space, filters: Filters) -> QuerySet[Artifact]:
    rows = Artifact.objects.filter(space=space)
    for name, value in filters.items():
        if not (space.flow and name == "flow_id"):  # a bound space holds no other flow's
            rows = rows.filter(labels__contains=folders.label(name, value))
    return rows


def count(space: Space, filters: Filters, idle_before: float | None = None) -> dict[str, int]:
    return {"artifacts": sum(rows.count() for rows in _chosen(space, filters, idle_before))}


def erase(space: Space, filters: Filters, idle_before: float | None = None) -> dict[str, int]:
    return {"artifacts": sum(removal.discard(space, rows) for rows in _chosen(space, filters, idle_before))}


def unused(space: Space, rows: QuerySet[Artifact], since: float) -> QuerySet[Artifact]:
    """Those of `rows` whose folder and conversation have had no write since then."""
    store, keys = store_of(space), set(rows.values_list("folder", flat=True))
    recent = Artifact.objects.filter(space=space, folder__in=keys, updated_at__gte=since)
    keys -= set(recent.values_list("folder", flat=True).distinct())
    idle = [key for key in keys if not (head := store.head(key)) or head.updated_at < since]
    return rows.filter(folder__in=idle, updated_at__lt=since)


def _chosen(space: Space, filters: Filters, idle_before: float | None) -> Iterator[QuerySet[Artifact]]:
    if idle_before is None:
        yield matching(space, filters)
        return
    # A user's artifacts outlive each of their conversations, so they are never idle.
    for rows in batches(matching(space, filters).filter(shared=False, updated_at__lt=idle_before)):
        yield unused(space, rows, idle_before)


def export(space: Space, filters: Filters) -> Iterator[dict[str, Any]]:
    for rows in batches(matching(space, filters).order_by("id"), 100):
        versions = Version.objects.filter(artifact__in=list(rows)).select_related("artifact")
        for version in versions.order_by("artifact_id", "number"):
            if artifact := version.artifact:
                yield msgspec.to_builtins(_record(artifact, version))


def content(space: Space, record: Mapping[str, Any]) -> Iterator[bytes]:
    parsed = msgspec.convert(record, Record)
    version = reading.find(_folder(space, parsed), parsed.name, parsed.version)
    if version.sha256 != parsed.sha256:
        raise not_found("This artifact was deleted and saved again during the export.")
    return iter(reading.Content(space, version))


def restore(space: Space, record: Mapping[str, Any], stream: Readable) -> bool:
    """False, with nothing read or changed, if the space has that version already."""
    try:
        parsed = msgspec.convert(record, Record)
    except msgspec.ValidationError as error:
        raise invalid(f"This is not an artifact's record: {error!s:.200}.") from None
    folder = _folder(space, parsed)
    description = saving.Description.checked(parsed.content_type, parsed.metadata.encode())
    present = Version.objects.filter(artifact__in=reading.inside(folder, parsed.name), number=parsed.version)
    if present.exists():
        return False
    with saving.Upload(space, stream, parsed.size) as upload:
        upload.receive()
        if upload.source.hash.hexdigest() != parsed.sha256:
            raise invalid("An artifact's content does not match its checksum. Export it again.")
        with transaction.atomic():
            artifact = saving.locked(folder, parsed.name)
            if present.exists():
                return False
            upload.attach(artifact, parsed.version, description, parsed.created_at or time.time())
    return True


def _record(artifact: Artifact, version: Version) -> Record:
    return Record(
        artifact.name,
        msgspec.json.decode(artifact.scope),
        artifact.partition,
        artifact.user_id,
        version.number,
        version.content_type,
        version.metadata,
        version.size,
        version.sha256,
        version.created_at,
    )


def _folder(space: Space, record: Record) -> Folder:
    if bool(record.partition) != bool(space.partition_key):
        raise invalid("An artifact's partition does not fit this space's partition key.", "partition_key")
    shared = record.name.startswith(folders.SHARED)
    wanted = {"user_id", *({"app_name"} & {*space.scope})} if shared else set(space.scope)
    if record.scope.keys() != wanted:
        raise invalid("An artifact's scope does not have this space's parameters.", "scope")
    given = {space.partition_key: record.partition, "user_id": record.user_id}
    scopes.narrow(space, record.scope | {name: value for name, value in given.items() if value})
    if shared:
        return Folder.of_user(space, record.scope, record.partition, record.scope["user_id"])
    return Folder(Ref.to(space, record.scope, record.partition, record.user_id))
