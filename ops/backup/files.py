"""Local artifacts in a backup."""

from pathlib import Path
from zipfile import ZIP_STORED, ZipFile

from django.conf import settings

from artifacts.storage.disk import DiskStorage
from ops.backup.tables import Model

FOLDER = "artifacts"
VERSIONS = "artifacts_version"


def save(archive: ZipFile, versions: Model) -> tuple[int, int]:
    """The objects of the versions that the snapshot sees: how many were saved, and how many are not here."""
    local = versions._base_manager.filter(loose_until=None, space__artifact_store="local")
    saved = missing = 0
    for uid, token in local.values_list("space__uid", "token").iterator():
        path = DiskStorage(settings.DATA_DIR / FOLDER / uid, durable=True).path(token)
        if path.exists():
            archive.write(path, _name(path), ZIP_STORED)
            saved += 1
        else:
            missing += 1
    return saved, missing


def restore(archive: ZipFile) -> None:
    archive.extractall(settings.DATA_DIR, _saved(archive))


def remove_others(archive: ZipFile) -> None:
    """What the replaced data left behind, which no row names and so no cleanup would find."""
    saved = set(_saved(archive))
    for folder in (FOLDER, "temporary"):
        for path in (settings.DATA_DIR / folder).rglob("*"):
            if path.is_file() and _name(path) not in saved:
                path.unlink()


def _name(path: Path) -> str:
    return path.relative_to(settings.DATA_DIR).as_posix()


def _saved(archive: ZipFile) -> list[str]:
    return [name for name in archive.namelist() if name.startswith(f"{FOLDER}/")]
