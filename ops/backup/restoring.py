import io
import zlib
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import msgspec
from django.conf import settings
from django.db import DataError, connection, transaction
from django.db.migrations.executor import MigrationExecutor

from conversations.stores import switch
from ops import exclusive, rotation, schema
from ops.backup import files, manifest, tables
from ops.backup.manifest import Manifest
from spaces import audit
from spaces.errors import conflict, invalid

# An installation that has none of these holds nothing but its first admin.
SIGNS_OF_USE = ("spaces_space", "spaces_provider", "spaces_accesskey", "spaces_flow", "spaces_agent")


def restore(path: Path, actor: str, *, replace: bool = False) -> tuple[Manifest, list[rotation.Stored]]:
    """All or nothing. Also returns the secrets that no key at hand opens."""
    try:
        with ZipFile(path) as archive, schema.set_up_lock(), exclusive.no_server_running():
            contents = _checked(archive)
            if not replace and _is_in_use():
                raise conflict("This installation holds data already. Pass --replace to overwrite all of it.")
            _load(archive, contents)
            schema.migrate()
            switch.new_generation()
            unreadable = rotation.encrypt_again([*settings.ENCRYPTION_KEYS, *contents.encryption_keys])
            files.remove_others(archive)
    except (BadZipFile, EOFError, zlib.error, msgspec.DecodeError) as error:
        raise invalid(f"{path} is damaged, or is not a Memspace backup: {error}.") from None
    audit.record(actor, "backup.restore", rows=contents.rows, files=contents.files)
    return contents, unreadable


def _checked(archive: ZipFile) -> Manifest:
    names = set(archive.namelist())
    if manifest.NAME not in names:
        raise BadZipFile(f"it has no {manifest.NAME}")
    contents = msgspec.json.decode(archive.read(manifest.NAME), type=Manifest)
    known = MigrationExecutor(None).loader.graph.nodes
    if contents.format > manifest.FORMAT or not all(each in known for each in contents.migrations):
        raise invalid("A later version of Memspace made this backup. Upgrade, and then restore it.")
    models = tables.models_at(contents.migrations)
    for name, table in contents.tables.items():
        if f"tables/{name}.jsonl" not in names:
            raise BadZipFile(f"the table {name} is missing")
        if name not in models or set(table.columns) != tables.fields_of(models[name]).keys():
            raise BadZipFile(f"its table {name} does not match its migrations")
    if broken := archive.testzip():
        raise BadZipFile(f"{broken} fails its checksum")
    return contents


def _is_in_use() -> bool:
    with connection.cursor() as cursor:
        for table in set(SIGNS_OF_USE) & set(connection.introspection.table_names()):
            cursor.execute(f"SELECT 1 FROM {table} LIMIT 1")
            if cursor.fetchone():
                return True
    return False


def _load(archive: ZipFile, contents: Manifest) -> None:
    """Builds the tables as they were then, and fills them."""
    executor = MigrationExecutor(connection)
    if executor.loader.applied_migrations.keys() - set(contents.migrations):
        raise conflict(
            "This database's tables are newer than the backup's. Restore it into an empty database."
        )
    graph = executor.loader.graph
    wanted = dict.fromkeys(step for each in contents.migrations for step in graph.forwards_plan(each))
    missing = [step for step in wanted if step not in executor.loader.applied_migrations]
    executor.migrate(missing)
    models = tables.models_at(contents.migrations)
    with transaction.atomic():
        tables.clear(models)
        for name, table in contents.tables.items():
            with io.TextIOWrapper(archive.open(f"tables/{name}.jsonl"), encoding="ascii") as lines:
                try:
                    tables.load(models[name], table.columns, lines)
                except DataError:
                    raise invalid(f"This database refuses a value in the table {name}.") from None
        files.restore(archive)
