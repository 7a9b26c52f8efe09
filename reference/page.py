"""The OpenAPI document, laid out for the reference page."""

import json
import shlex
from functools import cache
from typing import NamedTuple
from urllib.parse import urlencode

from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

from reference.operation import Json
from reference.routes import BASE, SPACE
from reference.schema import document
from spaces.responses import JSON

_markdown = MarkdownIt("zero").enable("backticks")


class Row(NamedTuple):
    name: str
    note: str
    type: SafeString
    meaning: SafeString


@cache
def contents() -> Json:
    schema = document()
    calls = [_call(path, *each) for path, item in schema["paths"].items() for each in item.items()]
    sections = {
        tag["name"]: [call for call in calls if tag["name"] in call["tags"]] for tag in schema["tags"]
    }
    records = schema["components"]["schemas"]
    bodies = {call["body_name"] for call in calls}  # shown in their calls
    return {
        "introduction": _prose(schema["info"]["description"]),
        "sections": sections,
        "records": {name: _fields(record) for name, record in records.items() if name not in bodies},
    }


def _call(path: str, method: str, operation: Json) -> Json:
    content = operation.get("requestBody", {}).get("content", {})
    body = content.get(JSON, {}).get("schema", {})
    name = body.get("$ref", "").rpartition("/")[2]
    return operation | {
        "method": method.upper(),
        "path": path,
        "short_path": path.replace(f"{SPACE}/", "…/").removeprefix(BASE),
        "description": _prose(operation["description"]),
        "parameters": [_parameter(parameter) for parameter in operation["parameters"]],
        "body_name": name,
        "body": _fields(document()["components"]["schemas"][name] if name else body),
        "answers": [_answer(status, answer) for status, answer in operation["responses"].items()],
        "curl": _curl(path, method, operation, content),
    }


def _parameter(parameter: Json) -> Row:
    note = parameter["in"] + ", required" * parameter.get("required", False)
    return Row(parameter["name"], note, _type(parameter["schema"]), _meaning(parameter["schema"] | parameter))


def _fields(record: Json) -> list[Row]:
    return [
        Row(name, "" if name in record.get("required", ()) else "optional", _type(schema), _meaning(schema))
        for name, schema in record.get("properties", {}).items()
    ]


def _answer(status: str, answer: Json) -> Row:
    bodies = [
        _type(body["schema"]) if name == JSON else name for name, body in answer.get("content", {}).items()
    ]
    return Row(status, "", _either(bodies or ["no body"]), _prose(answer["description"]))


def _type(schema: Json) -> SafeString:
    if "$ref" in schema:
        return format_html('<a href="#{0}">{0}</a>', schema["$ref"].rpartition("/")[2])
    if "anyOf" in schema:
        return _either([_type(each) for each in schema["anyOf"]])
    if "enum" in schema:
        return _either([format_html("<code>{}</code>", json.dumps(value)) for value in schema["enum"]])
    if schema.get("type") == "array":
        return format_html("list of {}", _type(schema.get("items", {})))
    if "maximum" in schema and "minimum" in schema and schema["maximum"] < 2**31 - 1:
        return escape(f"{schema['type']}, {schema['minimum']:,} to {schema['maximum']:,}")
    kind = schema.get("format") or schema.get("type", "any JSON")
    return _either(kind if isinstance(kind, list) else [kind])


def _either(choices: list[str] | list[SafeString]) -> SafeString:
    return format_html_join(" or ", "{}", ([choice] for choice in choices))


def _meaning(schema: Json) -> SafeString:
    default = (
        "" if schema.get("default") in (None, [], "") else f" Default: `{json.dumps(schema['default'])}`."
    )
    return _prose(schema.get("description", "") + default)


def _prose(text: str) -> SafeString:
    return mark_safe(_markdown.renderInline(text))


def _curl(path: str, method: str, operation: Json, content: Json) -> str:
    query: Json = {}
    for parameter in operation["parameters"]:
        if parameter["in"] == "query" and parameter.get("required"):
            query |= parameter.get("example") or {parameter["name"]: parameter["name"].upper()}
        elif parameter["in"] == "path":
            is_space = parameter["name"] == "slug" and path.startswith(SPACE)
            path = path.replace(
                f"{{{parameter['name']}}}", "$MEMSPACE_SPACE" if is_space else parameter["name"].upper()
            )
    lines = [f'curl -X {method.upper()} "$MEMSPACE_URL{path}{"?" * bool(query)}{urlencode(query)}"']
    if operation["security"]:
        lines.append('-H "Authorization: Bearer $MEMSPACE_API_KEY"')
    if example := content.get(JSON, {}).get("example"):
        lines.append(f"--json {shlex.quote(json.dumps(example))}")
    elif content and JSON not in content:
        lines.append("-H 'Content-Type: application/pdf' --data-binary @report.pdf")
    return " \\\n  ".join(lines)
