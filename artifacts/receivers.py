"""What the end of a conversation, or a change to a space, means for its artifacts."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from django.dispatch import receiver

from artifacts import buckets, folders, removal
from artifacts.folders import Folder
from artifacts.models import DISCARDED, Artifact, Version
from artifacts.storage import storage_of
from conversations import signals as conversation_signals
from conversations.records import Head
from spaces import signals
from spaces.errors import conflict
from spaces.models import Space
from spaces.rows import batches
from spaces.scopes import Ref

Stores = Space.ArtifactStore


@receiver(conversation_signals.conversations_deleted)
def delete_with_conversations(
    space: Space, heads: Sequence[Head], ended: bool = False, **kwargs: Any
) -> None:
    if not ended:
        removal.discard(space, Artifact.objects.filter(space=space, folder__in=[head.key for head in heads]))


@receiver(conversation_signals.scope_deleted)
def delete_folder(ref: Ref, **kwargs: Any) -> None:
    removal.delete(Folder(ref))


@receiver(conversation_signals.conversation_ended)
def clear_temporary(ref: Ref, **kwargs: Any) -> None:
    if ref.space.artifact_store == Stores.MEMORY:
        removal.delete(Folder(ref))


@receiver(signals.space_changing)
def refuse_stranding(space: Space, old: Space, **kwargs: Any) -> None:
    changes = {
        "scope": set(space.scope) != set(old.scope),
        "partition_key": space.partition_key != old.partition_key,
        "artifact_store": space.artifact_store != old.artifact_store,
        "gcs_bucket": old.artifact_store == Stores.GCS and space.gcs_bucket != old.gcs_bucket,
    }
    held, cure = Artifact.objects.filter(space=old), "Clean the space out first, or make a new one."
    if changed := next((name for name, differs in changes.items() if differs), None):
        if count := held.count():
            what = f"{count} artifact{'s' * (count != 1)}"
            raise conflict(
                f"This space holds {what}, which a different {changed} would strand. {cure}", changed
            )
        removal.remove_loose(old, removal.CALLER_WAITS)
        if Version.objects.filter(space=old).exists():
            raise conflict("An artifact is being uploaded or removed. Try again when that is done.", changed)
    if space.flow and space.flow_id != old.flow_id and "flow_id" in (*old.scope, old.partition_key):
        held = held if old.partition_key == "flow_id" else held.filter(shared=False)
        if others := held.exclude(labels__contains=folders.label("flow_id", space.flow.slug)).count():
            raise conflict(f"Binding would strand {others} artifacts, from other flows. {cure}", "flow")


@receiver(signals.space_validating)
def check_account(space: Space, **kwargs: Any) -> None:
    stored = Space.objects.filter(
        pk=space.pk, encrypted_gcs_service_account=space.encrypted_gcs_service_account
    )
    if space.encrypted_gcs_service_account and not stored.exists():
        buckets.parse_account(space.gcs_service_account)


@receiver(signals.space_deleting)
def delete_all(space: Space, keep_frozen: Callable[[], object], **kwargs: Any) -> None:
    """If the storage refuses, so does this: the space's row is the only way back to its objects."""
    for rows in batches(Artifact.objects.filter(space=space)):
        removal.discard(space, rows)
        keep_frozen()
    Version.objects.filter(space=space, loose_until__isnull=False).update(loose_until=DISCARDED)
    removal.remove_loose(space, math.inf, keep_frozen)
    if space.artifact_store != Stores.GCS:
        storage_of(space).close_down()
