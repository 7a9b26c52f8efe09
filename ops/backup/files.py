"""Local artifacts in a backup."""

from contextlib import suppress
from pathlib import Path
from zipfile import ZIP_STORED, ZipFile

from django.conf import settings

FOLDER = "artifacts"


def _present() -> dict[str, Path]:
    found = (settings.DATA_DIR / FOLDER).rglob("[!.]*")
    return {path.relative_to(settings.DATA_DIR).as_posix(): path for path in found if path.is_file()}


def _saved(archive: ZipFile) -> list[str]:
    return [name for name in archive.namelist() if name.startswith(f"{FOLDER}/")]


def save(archive: ZipFile) -> int:
    for name, path in _present().items():
        with suppress(FileNotFoundError):
            archive.write(path, name, ZIP_STORED)
    return len(_saved(archive))


def restore(archive: ZipFile) -> None:
    archive.extractall(settings.DATA_DIR, _saved(archive))


def remove_others(archive: ZipFile) -> None:
    present = _present()
    for name in present.keys() - set(_saved(archive)):
        present[name].unlink()
