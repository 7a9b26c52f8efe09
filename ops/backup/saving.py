import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec
from django.conf import settings
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from artifacts.storage.disk import removals_held
from ops.backup import files, manifest, tables
from ops.backup.manifest import Manifest, Table
from spaces import audit
from spaces.errors import conflict, not_found

# Sign-ins would let whoever reads a backup into the live console, and metrics belong to a running system.
LEFT_OUT = {"django_session", "ops_tally"}


def back_up(path: Path, actor: str) -> Manifest:
    """Safe while serving. The file appears only when it is whole."""
    if path.exists():
        raise conflict(f"{path} exists already. Choose another name.")
    with (
        tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as folder,
        open(Path(folder, "draft"), "wb") as draft,
    ):
        with ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            contents = _write(archive)
        draft.flush()
        os.fsync(draft.fileno())
        os.rename(draft.name, path)
    audit.record(actor, "backup.create", rows=contents.rows, files=contents.files)
    return contents


def _write(archive: ZipFile) -> Manifest:
    with removals_held(), _snapshot():
        loader = MigrationLoader(connection)
        if not loader.applied_migrations:
            raise not_found("This database holds nothing. Check MEMSPACE_DATA_DIR and MEMSPACE_DATABASE_URL.")
        if loader.applied_migrations.keys() - loader.graph.nodes.keys():
            raise conflict(
                "A later version of Memspace has migrated this database. Back it up with that one."
            )
        contents = Manifest(
            created_at=timezone.now().isoformat(), migrations=sorted(loader.applied_migrations)
        )
        models = tables.models_at(contents.migrations)
        for name, model in models.items():
            if name not in LEFT_OUT:
                member = archive.open(f"tables/{name}.jsonl", "w", force_zip64=True)
                with io.TextIOWrapper(member, encoding="ascii") as output:
                    contents.tables[name] = Table(list(tables.fields_of(model)), tables.dump(model, output))
        contents.files, contents.missing_files = files.save(archive, models[files.VERSIONS])
    if settings.ENCRYPTION_KEY_IS_GENERATED:
        contents.encryption_keys = settings.ENCRYPTION_KEYS
    archive.writestr(manifest.NAME, msgspec.json.encode(contents))
    return contents


@contextmanager
def _snapshot() -> Iterator[None]:
    """Every read sees the same moment, and no writer waits."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("BEGIN DEFERRED")  # atomic() would take the write lock
            try:
                yield
            finally:
                cursor.execute("ROLLBACK")
        else:
            with transaction.atomic():
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
                yield
