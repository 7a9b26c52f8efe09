"""Merging values and filling templates. Both work on JSON text, so what they pass over is unchanged."""

import re

import msgspec
from django.conf import settings

from spaces import scopes
from spaces.errors import invalid

PLACEHOLDER = re.compile(r"\{\{([^{}]*)\}\}")

_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def merged(old: msgspec.Raw, new: msgspec.Raw) -> msgspec.Raw:
    """Objects are merged at every depth. Anything else, arrays and null included, replaces what was there."""
    if not (_is_object(old) and _is_object(new)):
        return new
    fields = _fields(old)
    for name, value in _fields(new).items():
        fields[name] = merged(fields[name], value) if name in fields else value
    return msgspec.Raw(msgspec.json.encode(fields))


def is_template(memory_id: str) -> bool:
    return "{{" in memory_id


def filled(template: str, context: str | None) -> str:
    """`template` with each `{{run.name}}` taken from `context`, which is None if no run was named."""
    if is_template(PLACEHOLDER.sub("", template)):
        raise invalid("memory_id has a '{{' that is not closed. Write a name as {{run.userId}}.", "memory_id")
    fields = _fields(context) if context else {}

    def value(found: re.Match[str]) -> str:
        if text := _look_up(fields, found[1].strip()):
            return text[: settings.MAX_SCOPE_VALUE + 1]
        cure = "Pass run_id." if context is None else "The run's context has no text or number by that name."
        raise invalid(f"memory_id holds {found[0]}, which cannot be resolved. {cure}", "memory_id")

    return scopes.check_value("memory_id", PLACEHOLDER.sub(value, template))


def _look_up(fields: dict[str, msgspec.Raw], name: str) -> str:
    root, _, path = name.partition(".")
    first, *rest = path.split(".")
    value = fields.get(first) if root == "run" else None
    for step in rest:
        value = _fields(value).get(step) if value is not None and _is_object(value) else None
    text = "null" if value is None else bytes(value).decode()
    if text == "null" or text[0] in "{[":
        return ""
    return msgspec.json.decode(text, type=str) if text[0] == '"' else text


def _is_object(value: msgspec.Raw) -> bool:
    return memoryview(value)[0] == ord("{")
