"""Where artifacts' bytes are kept: one interface, and one implementation for each `artifact_store`."""

from importlib import import_module

from django.conf import settings

from artifacts.storage.base import CHUNK, Readable, Source, Storage
from artifacts.storage.disk import DiskStorage
from spaces.models import Space

__all__ = ["CHUNK", "Readable", "Source", "Storage", "storage_of"]


def storage_of(space: Space) -> Storage:
    if space.artifact_store == Space.ArtifactStore.GCS:
        # Google's library adds tens of megabytes to a web worker, so only those that need it load it.
        return import_module("artifacts.storage.gcs").BucketStorage(space)
    if space.artifact_store == Space.ArtifactStore.MEMORY:
        return DiskStorage(settings.DATA_DIR / "temporary" / space.uid, durable=False)
    return DiskStorage(settings.DATA_DIR / "artifacts" / space.uid, durable=True)
