"""Artifacts as lines of an export, and back. Each version's line is followed by its bytes, in chunks."""

import io
from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any

import msgspec
from django.db import transaction

from artifacts import folders, reading, saving
from artifacts.folders import Folder
from artifacts.models import Artifact, Version
from spaces import scopes
from spaces.errors import ApiError, invalid
from spaces.models import Space
from spaces.rows import batches
from spaces.scopes import Ref


class VersionLine(msgspec.Struct, tag_field="type", tag="artifact"):
    name: str
    scope: dict[str, str]
    partition: str
    user_id: str
    version: Annotated[int, msgspec.Meta(ge=0, lt=2**31 - 1)]
    content_type: str
    metadata: msgspec.Raw
    size: Annotated[int, msgspec.Meta(ge=0)]
    sha256: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}\Z")]
    created_at: Annotated[float, msgspec.Meta(ge=0, le=2**37)]


class ChunkLine(msgspec.Struct, tag_field="type", tag="artifact_chunk"):
    data: bytes


def lines_of(space: Space, artifact: Artifact) -> Iterator[VersionLine | ChunkLine]:
    place = (artifact.name, msgspec.json.decode(artifact.scope), artifact.partition, artifact.user_id)
    for versions in batches(Version.objects.filter(artifact=artifact).order_by("number"), 100):
        for version in versions:
            try:
                content = reading.Content(space, version)
            except ApiError as error:
                if error.status == 404:  # deleted since it was listed
                    return
                raise
            described = (version.content_type, msgspec.Raw(version.metadata), version.size, version.sha256)
            yield VersionLine(*place, version.number, *described, version.created_at)
            yield from map(ChunkLine, content)


def restore(space: Space, lines: Iterator[Any]) -> Counter[str]:
    """Adds a version only to the history that it came from, so an import that broke off can be run again."""
    counts: Counter[str] = Counter()
    previous, grew = None, False
    for line in lines:
        if not isinstance(line, VersionLine):
            raise invalid("A chunk of an artifact follows no artifact. Export the space again.")
        if line.version == 0:
            previous, grew = None, False
            counts["existing"] += 1
        chunks = _Chunks(lines, line.size)
        if _add(_folder(space, line), line, previous, chunks) and not grew:
            grew = True
            counts.update(imported=1, existing=-1)
        while chunks.read(2**20):
            pass
        previous = line
    return +counts


class _Chunks:
    """Reads one version's chunks from the lines, and no line past them."""

    def __init__(self, lines: Iterator[Any], size: int) -> None:
        self._lines, self._left, self._buffer = lines, size, io.BytesIO()

    def read(self, size: int, /) -> bytes:
        while not (data := self._buffer.read(size)) and self._left > 0:
            if not isinstance(line := next(self._lines, None), ChunkLine):
                raise invalid("An artifact's content is cut short. Export the space again.")
            self._left -= len(line.data)
            self._buffer = io.BytesIO(line.data)
        return data


def _add(folder: Folder, line: VersionLine, previous: VersionLine | None, chunks: _Chunks) -> bool:
    description = saving.Description.checked(line.content_type, bytes(line.metadata))
    stored = Version.objects.filter(artifact__in=reading.inside(folder, line.name)).order_by("-number")
    newest = stored.values_list("number", "sha256", "created_at").first()
    if newest != (previous and (line.version - 1, previous.sha256, previous.created_at)):
        return False
    with saving.Upload(folder.ref.space, chunks, line.size) as upload:
        upload.receive()
        if upload.source.hash.hexdigest() != line.sha256:
            raise invalid("An artifact's content does not match its checksum. Export the space again.")
        with transaction.atomic():
            artifact = saving.locked(folder, line.name)
            if artifact.next_version != line.version:
                transaction.set_rollback(True)
                return False
            upload.attach(artifact, description, line.created_at)
    return True


def _folder(space: Space, line: VersionLine) -> Folder:
    if bool(line.partition) != bool(space.partition_key):
        raise invalid("An artifact's partition does not fit this space's partition key.", "partition_key")
    shared = line.name.startswith(folders.SHARED)
    if line.scope.keys() != ({"user_id"} | {"app_name"} & {*space.scope} if shared else {*space.scope}):
        raise invalid("An artifact's scope does not have this space's parameters.", "scope")
    given = {space.partition_key: line.partition, "user_id": line.user_id}
    scopes.narrow(space, line.scope | {name: value for name, value in given.items() if value})
    if shared:
        return Folder.of_user(space, line.scope, line.partition, line.scope["user_id"])
    return Folder(Ref.to(space, line.scope, line.partition, line.user_id))
