"""Builds the OpenAPI document."""

import re
from collections.abc import Iterator
from functools import cache
from http import HTTPStatus
from typing import Any

import msgspec

from reference import answers, conversation_calls, glossary, operator_calls, resources, workflow_calls
from reference.operation import Json, Media, Operation
from reference.routes import Route, routes
from spaces.calls import LONGEST_IDEMPOTENCY_KEY
from spaces.responses import JSON

INTRODUCTION = (
    "Memory for AI agents. Send an API key as `Authorization: Bearer KEY`. A call on a conversation names it "
    "in the query, by the parameters of its space's scope, as in `?flow_id=support&thread_id=42`. "
    "Times are ISO 8601 in UTC."
)
ERRORS = {
    "4XX": "Refused: 400 bad input, 401 no valid key, 403 not allowed, 404 not found, 409 conflict, "
    "413 too large, 429 too fast.",
    "503": "Not available for now. Try again after the seconds in `Retry-After`.",
}
PATH_TYPES = {"int": {"type": "integer", "minimum": 1}, "slug": resources.SLUG}
SOME_TEXT = {"type": "string", "minLength": 1}
REFERENCE = "#/components/schemas/{name}"


def sections() -> dict[str, dict[str, Operation]]:
    return {
        "Messages": conversation_calls.MESSAGES,
        "Conversations": conversation_calls.CONVERSATIONS,
        "Proxy": conversation_calls.PROXY,
        "Artifacts": workflow_calls.ARTIFACTS,
        "Chat bindings": workflow_calls.BINDINGS,
        "Key-value memory": workflow_calls.MEMORY,
        "Runs": workflow_calls.RUNS,
        "Cleanup": operator_calls.JOBS,
        "Administration": resources.operations(),
        "Server": operator_calls.SERVER,
    }


@cache
def document() -> Json:
    served, records = {route.name: route for route in routes()}, Records()
    paths: dict[str, Json] = {}
    for section, operations in sections().items():
        for name in filter(served.__contains__, operations):
            route = served[name]
            described = {"tags": [section]} | _operation(route, operations[name], records)
            paths.setdefault(route.path, {})[route.method.lower()] = described
    return {
        "openapi": "3.1.0",
        "info": {"title": "Memspace", "version": "1", "description": INTRODUCTION},
        "tags": [{"name": section} for section in sections()],
        "paths": paths,
        "components": {
            "schemas": records.explained(),
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


class Records:
    """The named schemas, gathered as the operations come to need them."""

    def __init__(self) -> None:
        self.named = resources.components()
        for record in self.named.values():
            record["additionalProperties"] = False
        self.answers = {name for name in self.named if not re.search("^New|Change$", name)}

    def content(self, body: Any, *, is_answer: bool) -> Json:
        media = body if isinstance(body, Media) else {JSON: body}
        return {name: {"schema": self._schema(kind, is_answer)} for name, kind in media.items()}

    def explained(self) -> dict[str, Json]:
        for name, record in self.named.items():
            record.pop("description", None)  # a docstring, which is for those who read the code
            if name in self.answers:
                record.pop("additionalProperties", None)  # answers may gain fields
            for field, schema in record["properties"].items():
                if meaning := glossary.meaning(field, name):
                    record["properties"][field] = {"description": meaning} | schema
                if field == "messages":
                    record["properties"][field]["items"] = {"type": "object"}
        return dict(sorted(self.named.items()))

    def _schema(self, kind: Any, is_answer: bool) -> Json:
        if isinstance(kind, dict):
            return kind
        (schema,), named = msgspec.json.schema_components([kind], ref_template=REFERENCE)
        text = re.sub(rb"Page_(\w+?)_", rb"\1Page", msgspec.json.encode([schema, named]))
        schema, named = msgspec.json.decode(text)
        for name, record in named.items():
            self.named[name] = record | {"title": name}
            if is_answer:
                self.answers.add(name)
        if context := named.get("Context"):  # its fields have defaults, but are always sent
            self.named["Context"]["required"] = list(context["properties"])
        return dict(schema)

    def is_optional(self, content: Json) -> bool:
        """No body reads as `{}`."""
        schema = next(iter(content.values()))["schema"]
        return "$ref" in schema and not self.named[schema["$ref"].rpartition("/")[2]].get("required")


def _operation(route: Route, operation: Operation, records: Records) -> Json:
    permission = route.permission or operation.permission
    described: Json = {
        "operationId": operation.id,
        "summary": operation.summary,
        "description": f"{operation.description} Needs `{permission}`.".strip()
        if permission
        else operation.description,
        "security": [{"key": []}] if permission else [],
        "parameters": list(_parameters(route, operation)),
        "responses": {str(status): _answer(status, operation, records) for status in operation.statuses},
    }
    if permission:
        errors = records.content(operation.errors or answers.Error, is_answer=True)
        described["responses"] |= {
            status: {"description": text, "content": errors} for status, text in ERRORS.items()
        }
    if operation.errors:
        described["responses"]["5XX"] = {"description": "The provider's own failure.", "content": errors}
    if operation.body:
        content = records.content(operation.body, is_answer=False)
        if operation.example:
            content[JSON]["example"] = operation.example
        described["requestBody"] = {"required": not records.is_optional(content), "content": content}
    return described


def _answer(status: int, operation: Operation, records: Records) -> Json:
    answer = {"description": HTTPStatus(status).phrase}
    return (
        answer | {"content": records.content(operation.answer, is_answer=True)}
        if operation.answer
        else answer
    )


def _parameters(route: Route, operation: Operation) -> Iterator[Json]:
    for name, converter in route.converters.items():
        note = {"description": "It may hold slashes."} if converter == "path" else {}
        yield {
            "name": name,
            "in": "path",
            "required": True,
            "schema": PATH_TYPES.get(converter, SOME_TEXT),
        } | note
    if route.is_under_a_space:
        yield _scope(operation)
        yield _parameter("user_id", SOME_TEXT)
    for name in dict.fromkeys([*route.options, *operation.options]):
        yield _parameter(name, glossary.OPTION_TYPES.get(name, glossary.TEXT)) | operation.options.get(
            name, {}
        )
    if route.is_under_a_space and route.method != "GET":
        yield _parameter("Idempotency-Key", SOME_TEXT | {"maxLength": LONGEST_IDEMPOTENCY_KEY}) | {
            "in": "header"
        }


def _parameter(name: str, schema: Json) -> Json:
    return {"name": name, "in": "query", "schema": schema, "description": glossary.meaning(name)}


def _scope(operation: Operation) -> Json:
    """Each space names its own parameters, which OpenAPI can say only as an object that is spread out."""
    scope = _parameter("scope", {"type": "object", "additionalProperties": SOME_TEXT})
    scope |= {"style": "form", "explode": True, "description": glossary.SCOPES[operation.scope]}
    if operation.scope == "whole":
        scope |= {"required": True, "example": {"flow_id": "support", "thread_id": "42"}}
    return scope
