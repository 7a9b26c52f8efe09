import copy
import re

import jsonschema_rs
import schemathesis

from reference import glossary, schema
from reference.routes import routes
from tests.reference.tour import Tour
from tests.support.space import ok


def test_every_route_and_method_of_the_api_is_in_the_schema_and_nothing_else_is():
    described = {name for section in schema.sections().values() for name in section}

    assert {route.name for route in routes()} == described, "Describe each call in reference/*_calls.py."
    assert len(described) == sum(len(item) for item in schema.document()["paths"].values())


def test_the_schema_is_valid_openapi_and_needs_no_key(embedded):
    served = ok(embedded.client().get("/openapi.json"))

    schemathesis.openapi.from_dict(served).validate()
    ids = [operation["operationId"] for item in served["paths"].values() for operation in item.values()]
    assert len(ids) == len(set(ids))
    assert set(re.findall(r"#/components/schemas/([^']+)", str(served))) == set(
        served["components"]["schemas"]
    )


def test_each_option_is_explained_and_each_explanation_is_used():
    text = str(schema.document())
    operations = [operation for item in schema.document()["paths"].values() for operation in item.values()]

    assert [p["name"] for each in operations for p in each["parameters"] if p.get("description") == ""] == []
    assert [name for name, meaning in glossary.MEANINGS.items() if repr(meaning) not in text] == []


def closed(components):
    """The same records, refusing any field that they do not name."""
    records = copy.deepcopy(components["schemas"])
    return {"schemas": {name: record | {"additionalProperties": False} for name, record in records.items()}}


def test_a_real_answer_of_every_operation_has_exactly_the_shape_in_the_schema(embedded, model):
    served = ok(embedded.admin.get("/openapi.json"))
    tour, components = (
        Tour(embedded.make_space(provider=model.register(embedded)), served),
        closed(served["components"]),
    )

    tour.complete()

    assert {operation["operationId"] for operation, _ in tour.answers} == set(tour.operations)
    for operation, response in tour.answers:
        content = operation["responses"][str(response.status_code)].get("content", {})
        media_type = response.headers.get("content-type", "").partition(";")[0]
        assert media_type in content or "*/*" in content or not response.content, operation["operationId"]
        if media_type == "application/json":
            expected = content[media_type]["schema"] | {"components": components}
            jsonschema_rs.validate(expected, response.json(), validate_formats=True)


def test_the_schema_says_truly_which_calls_need_a_key(embedded):
    anonymous = embedded.client()
    for path, item in schema.document()["paths"].items():
        for method, operation in item.items():
            response = anonymous.request(method, embedded.url + re.sub(r"\{\w+\}", "1", path))
            assert response.status_code == (401 if operation["security"] else 200), f"{method} {path}"


def test_the_reference_shows_every_call_to_a_visitor_and_loads_nothing_remote(embedded):
    response = embedded.client().get(f"{embedded.url}/api/docs")
    page, paths = response.text, schema.document()["paths"]

    assert "default-src 'none'" in response.headers["content-security-policy"]
    assert all(f'id="{each["operationId"]}"' in page for item in paths.values() for each in item.values())
    assert all(f'id="{target}"' in page for target in re.findall(r'href="#([^"]+)"', page))
    assert not re.search(r'(?:src|href)="(?:\w+:|//)|<style| style=|<script>', page)
