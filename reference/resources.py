"""The administration API's calls and records, read from its serializers."""

from typing import Any

from rest_framework import fields, relations

from reference.operation import Json, Operation
from spaces.api import RESOURCES, Resource

SLUG = {"type": "string", "pattern": "^[-a-zA-Z0-9_]+$", "maxLength": 64}
TYPES: list[tuple[type, Json]] = [
    (fields.BooleanField, {"type": "boolean"}),
    (fields.IntegerField, {"type": "integer"}),
    (fields.FloatField, {"type": "number"}),
    (fields.DateTimeField, {"type": "string", "format": "date-time"}),
    (fields.SlugField, SLUG),
    (relations.SlugRelatedField, SLUG),
    (fields.CharField, {"type": "string"}),
    (fields.ChoiceField, {"type": "string"}),
    (fields.JSONField, {"type": ["object", "string"]}),
]
LIMITS = {"max_length": "maxLength", "min_value": "minimum", "max_value": "maximum"}
SHOWN_ONCE = {"keys": {"key": {"type": "string", "description": "The secret. Only this answer has it."}}}
EXAMPLES = {
    "spaces": {"slug": "support", "scope": ["flow_id", "thread_id"]},
    "providers": {"slug": "local", "base_url": "http://127.0.0.1:11434/v1", "default_model": "llama3.2"},
    "flows": {"slug": "returns"},
    "agents": {"slug": "triage", "spaces": ["support"]},
    "keys": {"name": "Support bot", "spaces": ["support"], "permissions": ["read", "write"]},
}


def operations() -> dict[str, Operation]:
    return {name: each for resource in RESOURCES for name, each in _operations(resource).items()}


def components() -> dict[str, Json]:
    made = {}
    for resource in RESOURCES:
        name, every = _noun(resource), resource.serializer().fields
        model = resource.records.model
        shown = {key: _shown(field) for key, field in every.items() if not field.write_only}
        given = {key: _given(field, model) for key, field in every.items() if not field.read_only}
        made[name] = _object(shown | SHOWN_ONCE.get(resource.plural, {}), list(shown))
        made[f"New{name}"] = _object(given, [key for key in given if every[key].required])
        made[f"{name}Change"] = _object({key: _given(every[key]) for key in given}, [])
        made[f"{name}Page"] = _object(
            {
                "data": {"type": "array", "items": _ref(name)},
                "has_more": {"type": "boolean"},
                "next_cursor": {"type": ["string", "null"]},
            },
            ["data", "has_more", "next_cursor"],
        )
    return made


def _operations(resource: Resource) -> dict[str, Operation]:
    name, many = _noun(resource), f"/{resource.plural}"
    one, noun = f"{many}/{{{resource.lookup}}}", f"{'an' if name[0] in 'AEIOU' else 'a'} {name.lower()}"
    paging: dict[str, Json] = {"limit": {}, "cursor": {}}
    return {
        f"GET {many}": Operation(
            f"list{name}s", f"List {resource.plural}", _ref(f"{name}Page"), options=paging
        ),
        f"POST {many}": Operation(
            f"create{name}",
            f"Create {noun}",
            _ref(name),
            body=_ref(f"New{name}"),
            statuses=(201,),
            example=EXAMPLES[resource.plural],
        ),
        f"GET {one}": Operation(f"get{name}", f"Read {noun}", _ref(name)),
        f"PATCH {one}": Operation(f"update{name}", f"Change {noun}", _ref(name), body=_ref(f"{name}Change")),
        f"DELETE {one}": Operation(f"delete{name}", f"Delete {noun}", None, statuses=(204,)),
    }


def _noun(resource: Resource) -> str:
    return resource.plural.removesuffix("s").capitalize()


def _ref(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _object(properties: Json, required: list[str]) -> Json:
    return {"type": "object", "properties": properties, "required": required}


def _type(field: Any) -> Json:
    if child := getattr(field, "child", None) or getattr(field, "child_relation", None):
        return {"type": "array", "items": _type(child)}
    schema = dict(next(schema for kind, schema in TYPES if isinstance(field, kind)))
    if isinstance(field, fields.ChoiceField):
        schema["enum"] = [*field.choices, *[""] * field.allow_blank]
    return schema


def _or_null(schema: Json) -> Json:
    return {"anyOf": [schema, {"type": "null"}]}


def _shown(field: Any) -> Json:
    blank_is_null = field.field_name in ("partition", "partition_key")
    return _or_null(_type(field)) if field.allow_null or blank_is_null else _type(field)


def _given(field: Any, model: Any = None) -> Json:
    limits = {word: getattr(field, name, None) for name, word in LIMITS.items()}
    schema = _type(field) | {word: limit for word, limit in limits.items() if limit is not None}
    if field.allow_null or getattr(field, "allow_blank", False):
        schema = _or_null(schema)
    stored = model and next((each for each in model._meta.fields if each.name == field.source), None)
    return schema | {"default": stored.get_default()} if stored and stored.has_default() else schema
