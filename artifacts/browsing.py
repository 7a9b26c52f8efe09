"""Artifacts for someone who looks over a whole space. Nothing here changes or renews anything."""

from collections.abc import Mapping
from typing import Any

import msgspec
from django.http import HttpResponseBase

from artifacts import downloads, holdings
from artifacts.folders import Folder
from artifacts.models import Artifact, Version
from conversations.records import Head
from spaces.errors import not_found
from spaces.holdings import Selection
from spaces.models import Space
from spaces.responses import instant
from spaces.rows import Page, newest_first


def artifacts(space: Space, filters: Mapping[str, str], limit: int = 50, before: int | None = None) -> Page:
    return newest_first(holdings.selected(Selection(space, dict(filters))), _row, limit, before)


def of_conversation(space: Space, head: Head, limit: int = 50, before: int | None = None) -> Page:
    """Its own artifacts, and its user's."""
    keys = [head.key, Folder.of_user(space, head.scope, head.partition, head.user_id).ref.key]
    return newest_first(Artifact.objects.filter(space=space, folder__in=keys), _row, limit, before)


def download(space: Space, artifact_id: int, number: int) -> HttpResponseBase:
    for artifact in Artifact.objects.filter(space=space, pk=artifact_id):
        for version in Version.objects.filter(artifact=artifact, number=number):
            return downloads.response(space, artifact.name, version)
    raise not_found("This artifact is gone.")


def _row(artifact: Artifact) -> dict[str, Any]:
    newest = Version.objects.filter(artifact=artifact).order_by("-number")[:10]
    return {
        "id": artifact.pk,
        "name": artifact.name,
        "scope": msgspec.json.decode(artifact.scope),
        "partition": artifact.partition,
        "user_id": artifact.user_id,
        "version_count": artifact.next_version,
        "versions": [
            {"version": number, "content_type": content_type, "size": size, "created_at": instant(created_at)}
            for number, content_type, size, created_at in newest.values_list(
                "number", "content_type", "size", "created_at"
            )
        ],
    }
