"""Streams any model's rows to and from JSON lines, in a form that no database owns."""

import base64
import json
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import IO, Any

from django.core.management.color import no_style
from django.db import connection, models
from django.db.migrations.loader import MigrationLoader

from spaces import database

Model = type[models.Model]
BATCH = 100  # few, because one row can be megabytes
# Fields whose values JSON carries as text.
SPELLED = (models.DateField, models.TimeField, models.DurationField, models.UUIDField, models.DecimalField)


def models_at(migrations: Iterable[tuple[str, str]]) -> dict[str, Model]:
    """The models by table, as those migrations leave them. Today's code may be further on."""
    state = MigrationLoader(None).project_state(list(migrations))
    found = state.apps.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in found if model._meta.managed and not model._meta.proxy}


def fields_of(model: Model) -> dict[str, Any]:
    return {str(field.column): field for field in model._meta.local_concrete_fields if not field.generated}


def dump(model: Model, output: IO[str]) -> int:
    encode = json.JSONEncoder(default=_spell, separators=(",", ":")).encode
    names = [field.attname for field in fields_of(model).values()]
    rows = 0
    for row in model._base_manager.order_by().values_list(*names).iterator(chunk_size=BATCH):
        output.write(encode(row) + "\n")
        rows += 1
    return rows


def _spell(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


def clear(tables: Iterable[str]) -> None:
    with connection.cursor() as cursor:
        for statement in connection.ops.sql_flush(no_style(), list(tables), allow_cascade=True):
            cursor.execute(statement)


def load(model: Model, columns: list[str], lines: Iterable[str]) -> None:
    """Past the ORM, which would stamp new times on the rows."""
    quote, fields = connection.ops.quote_name, fields_of(model)
    target = f"{quote(model._meta.db_table)} ({', '.join(map(quote, columns))})"
    rows = _rows([fields[column] for column in columns], lines)
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            insert = f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(columns))})"
            while batch := list(islice(rows, BATCH)):  # Django would keep all of an iterator in memory
                cursor.executemany(insert, batch)
        for statement in connection.ops.sequence_reset_sql(no_style(), [model]):
            cursor.execute(statement)


def _rows(fields: list[Any], lines: Iterable[str]) -> Iterator[list[Any]]:
    converters = [(at, convert) for at, field in enumerate(fields) if (convert := _converter(field))]
    for line in lines:
        row = json.loads(line)
        for at, convert in converters:
            if row[at] is not None or not fields[at].null:
                row[at] = convert(row[at])
        yield row


def _converter(field: Any) -> Callable[[Any], Any] | None:
    field, wrapper = getattr(field, "target_field", field), database.current()
    if isinstance(field, (*SPELLED, models.BinaryField, models.JSONField)):
        return lambda value: field.get_db_prep_value(field.to_python(value), wrapper)
    return None
