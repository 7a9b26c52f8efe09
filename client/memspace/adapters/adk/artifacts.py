"""ADK's artifact service."""

from typing import Any

from google.adk.artifacts import artifact_util
from google.adk.artifacts.base_artifact_service import ArtifactVersion, BaseArtifactService, ensure_part
from google.adk.errors.input_validation_error import InputValidationError
from google.genai import types

from memspace._wire.awaiting import Awaiting
from memspace._wire.handle import given
from memspace.adapters.adk.service import space_for
from memspace.artifacts import Artifacts
from memspace.space import Space
from memspace.types import Artifact

USER = "user:"
PART = "adk:part"  # the metadata key for all of a part but its content
BINARY = "application/octet-stream"
DEEPEST_REFERENCE = 5
TOMBSTONE = types.Part(inline_data=types.Blob(mime_type=BINARY, data=b""))  # how a rewind removes a file


class MemspaceArtifactService(BaseArtifactService):
    def __init__(
        self, space: str | Space[Any] | None = None, *, uri: str | None = None, **unused: Any
    ) -> None:
        """ADK's registry passes `uri`, and keywords of its own."""
        self._space = space_for(space, uri)

    async def save_artifact(
        self,
        *,
        app_name: str,
        user_id: str,
        filename: str,
        artifact: types.Part | dict[str, Any],
        session_id: str | None = None,
        custom_metadata: dict[str, Any] | None = None,
    ) -> int:
        files, name = self._locate(app_name, user_id, session_id, filename)
        part = ensure_part(artifact)
        _target_of(part, app_name, user_id, session_id, DEEPEST_REFERENCE)
        data, content_type, rest = _split(part)
        metadata = {**(custom_metadata or {}), PART: rest}
        return await files.put(name, data, content_type=content_type, metadata=metadata)

    async def load_artifact(
        self,
        *,
        app_name: str,
        user_id: str,
        filename: str,
        session_id: str | None = None,
        version: int | None = None,
    ) -> types.Part | None:
        depth = DEEPEST_REFERENCE
        while version is None or version >= 0:
            files, name = self._locate(app_name, user_id, session_id, filename)
            if (stored := await files.get(name, version=version)) is None:
                break
            part = _join(stored)
            if (target := _target_of(part, app_name, user_id, session_id, depth)) is None:
                return None if part == TOMBSTONE else part
            session_id, filename, version, depth = (
                target.session_id,
                target.filename,
                target.version,
                depth - 1,
            )
        return None

    async def list_artifact_keys(
        self, *, app_name: str, user_id: str, session_id: str | None = None
    ) -> list[str]:
        return sorted([info.name async for info in self._files(app_name, user_id, session_id).list()])

    async def delete_artifact(
        self, *, app_name: str, user_id: str, filename: str, session_id: str | None = None
    ) -> None:
        files, name = self._locate(app_name, user_id, session_id, filename)
        await files.delete(name)

    async def list_versions(
        self, *, app_name: str, user_id: str, filename: str, session_id: str | None = None
    ) -> list[int]:
        return [found.version for found in await self._versions(app_name, user_id, session_id, filename)]

    async def list_artifact_versions(
        self, *, app_name: str, user_id: str, filename: str, session_id: str | None = None
    ) -> list[ArtifactVersion]:
        return await self._versions(app_name, user_id, session_id, filename)

    async def get_artifact_version(
        self,
        *,
        app_name: str,
        user_id: str,
        filename: str,
        session_id: str | None = None,
        version: int | None = None,
    ) -> ArtifactVersion | None:
        versions = await self._versions(app_name, user_id, session_id, filename)
        return next((found for found in reversed(versions) if version in (None, found.version)), None)

    async def _versions(
        self, app_name: str, user_id: str, session_id: str | None, filename: str
    ) -> list[ArtifactVersion]:
        files, name = self._locate(app_name, user_id, session_id, filename)
        session_id = None if name.startswith(USER) else session_id
        return [
            ArtifactVersion(
                version=stored.version,
                canonical_uri=artifact_util.get_artifact_uri(
                    app_name, user_id, name, stored.version, session_id
                ),
                custom_metadata={key: value for key, value in stored.metadata.items() if key != PART},
                create_time=stored.created_at.timestamp(),
                mime_type=_mime_type(stored.content_type, stored.metadata),
            )
            async for info in files.list(name)
            for stored in info.details
        ]

    def _locate(
        self, app_name: str, user_id: str, session_id: str | None, filename: str
    ) -> tuple[Artifacts[Awaiting], str]:
        if session_id is None or filename.startswith(USER):
            return self._files(app_name, user_id, None), USER + filename.removeprefix(USER)
        return self._files(app_name, user_id, session_id), filename

    def _files(self, app_name: str, user_id: str, session_id: str | None) -> Artifacts[Awaiting]:
        scope = given(app_name=app_name, user_id=user_id, session_id=session_id)
        for name, value in scope.items():
            artifact_util.validate_path_segment(value, name)  # they end up in artifact:// references
        return self._space.artifacts(**scope)


def _target_of(
    part: types.Part, app_name: str, user_id: str, session_id: str | None, depth: int
) -> artifact_util.ParsedArtifactUri | None:
    """Where a reference points. One that leaves the caller's scope raises."""
    if not (part.file_data and artifact_util.is_artifact_ref(part)):
        return None
    return artifact_util.resolve_artifact_reference(
        file_uri=part.file_data.file_uri or "",
        app_name=app_name,
        user_id=user_id,
        session_id=session_id,
        remaining_depth=depth,
    )


def _split(part: types.Part) -> tuple[bytes, str, dict[str, Any]]:
    """The content as a file that anyone can open, its type, and the rest of the part."""
    content: Any = {"text": True, "inline_data": {"data"}, "file_data": {"file_uri"}}
    rest = part.model_dump(mode="json", exclude_none=True, exclude=content)
    if part.inline_data is not None:
        return part.inline_data.data or b"", part.inline_data.mime_type or BINARY, rest
    if part.text is not None:
        return part.text.encode(errors="replace"), "text/plain; charset=utf-8", rest
    if part.file_data is not None:
        return (part.file_data.file_uri or "").encode(), "text/uri-list", rest
    raise InputValidationError("An artifact needs inline_data, text or file_data.")


def _join(stored: Artifact) -> types.Part:
    # A file that was saved by another way than ADK has no part.
    part = types.Part.model_validate(
        stored.metadata.get(PART, {"inline_data": {"mime_type": stored.content_type}})
    )
    if part.inline_data is not None:
        part.inline_data.data = stored.data
    elif part.file_data is not None:
        part.file_data.file_uri = stored.data.decode()
    else:
        part.text = stored.data.decode()
    return part


def _mime_type(content_type: str, metadata: dict[str, Any]) -> str | None:
    if (rest := metadata.get(PART)) is None:
        return content_type
    return rest.get("inline_data", rest.get("file_data", {"mime_type": "text/plain"})).get("mime_type")
