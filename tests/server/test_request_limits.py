"""Limits on the structure of a request body."""

import gc
import json
import types
import typing
import weakref

import pytest
from fastapi import UploadFile
from fastapi.routing import APIRoute
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, ValidationError
from starlette.requests import Request

from nutgraf.server import api
from nutgraf.server.api.fields import RequestModel
from nutgraf.server.app import create_app
from nutgraf.server.security import exceeds_value_count
from nutgraf.server.settings import MAX_INTERESTS_CHARACTERS, ServerSettings

JSON_HEADERS = {"Content-Type": "application/json"}
SCALAR_TYPES = (str, int, float, bool, types.NoneType, UploadFile)
# In UTF-16, U+2C22 is encoded as the bytes of a quotation mark and a comma.
JSON_SYNTAX_STRINGS = st.text('",[{\\a\u2c22')


@pytest.fixture(scope="module")
def client():
    """A client of the application, which runs in this process."""
    with TestClient(create_app(ServerSettings()), base_url="http://127.0.0.1") as client:
        yield client


def list_request_models():
    """Return the body model of every route, apart from the forms that FastAPI derives from parameters."""
    routers = [module.router for module in vars(api).values() if hasattr(module, "router")]
    routes = [route for router in routers for route in router.routes if isinstance(route, APIRoute)]
    fields = [field for route in routes for field in route.dependant.body_params]
    annotations = {
        field.field_info.annotation
        for field in fields
        if field.name not in ("file", "input_format", "encoding")
    }
    return sorted(annotations, key=str)


def generate_invalid_values(annotation, item_count):
    """Yield a value for each list, mapping and model within `annotation`, with `item_count` errors in it."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        yield from generate_invalid_values(arguments[0], item_count)
    elif origin is typing.Union:
        for member in arguments:
            yield from generate_invalid_values(member, item_count)
    elif origin is list:
        yield [[[]]] * item_count
        yield from ([value] for value in generate_invalid_values(arguments[0], item_count))
    elif origin is dict:
        yield {f"key{index}": [[]] for index in range(item_count)}
        yield from ({"interests": value} for value in generate_invalid_values(arguments[1], item_count))
    elif origin is None and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        assert annotation.model_config.get("extra") == "forbid", f"{annotation} accepts unknown keys"
        yield {f"key{index}": 0 for index in range(item_count)}
        for name, field in annotation.model_fields.items():
            yield from ({name: value} for value in generate_invalid_values(field.annotation, item_count))
    else:
        assert origin is typing.Literal or annotation in SCALAR_TYPES, f"{annotation} has no known bound"


def assert_error_count_bounded(model):
    """Assert that `model` reports few errors for any collection of many invalid items."""
    for value in generate_invalid_values(model, 500):
        with pytest.raises(ValidationError) as exception_info:
            model.model_validate(value)
        assert exception_info.value.error_count() < 50, str(value)[:100]


@pytest.mark.parametrize("model", list_request_models())
def test_request_model_bounds_error_count(model):
    assert_error_count_bounded(model)


class UnboundedModel(BaseModel, extra="forbid"):
    """A model that reports an error for every invalid item."""

    values: list[int]


@pytest.mark.parametrize("annotation", [set[int], tuple[int, ...], typing.Any, dict, UnboundedModel])
def test_assert_error_count_bounded_detects_unbounded_field(annotation):
    with pytest.raises(AssertionError):
        assert_error_count_bounded(type("Model", (RequestModel,), {"__annotations__": {"field": annotation}}))


def test_openapi_declares_length_of_every_request_collection(client):
    def iterate_collections(node):
        if isinstance(node, dict):
            if node.get("type") == "array" or isinstance(node.get("additionalProperties"), dict):
                yield node
            node = list(node.values())
        if isinstance(node, list):
            for child in node:
                yield from iterate_collections(child)

    schemas = client.get("/openapi.json").json()["components"]["schemas"]
    collections = list(iterate_collections([schemas[model.__name__] for model in list_request_models()]))
    assert len(collections) > 20
    assert [schema for schema in collections if not schema.keys() & {"maxItems", "maxProperties"}] == []


@pytest.mark.parametrize("model", list_request_models())
def test_request_model_does_not_quote_long_string(model):
    value = "x" * (MAX_INTERESTS_CHARACTERS + 1)
    for body in ({name: item} for name in model.model_fields for item in (value, [value], {value: -1})):
        with pytest.raises(ValidationError) as exception_info:
            model.model_validate(body | {"unknown": 0})
        assert max(len(error["msg"]) for error in exception_info.value.errors()) < 500, list(body)


@pytest.mark.parametrize(
    "path, create_body, expected",
    [
        ("summarize", lambda: '{"text":"a","headings":[' + '"xx",' * 4_000_000 + "1]}", "JSON values"),
        ("summarize", lambda: ("[" + "0," * 1_000_000 + "0]").encode("utf-16"), "JSON values"),
        ("summarize", lambda: "[" * 2_000_000, "JSON values"),
        ("summarize", lambda: json.dumps({"text": "a", "k" * 100_000: 1}), "Extra inputs"),
        ("digest", lambda: json.dumps({"only": ["a"] * 250_001}), "at most 250000 items"),
        (
            "summarize/batch",
            lambda: json.dumps({"items": [{"mute": "," * 2000, "interests": ["a" * 200] * 10}] * 501}),
            "split the batch",
        ),
    ],
    ids=["wrong headings", "utf-16", "nesting", "long key", "valid items", "batch interests"],
)
def test_api_rejects_oversized_json(client, path, create_body, expected):
    response = client.post(f"/v1/{path}", content=create_body(), headers=JSON_HEADERS)
    assert response.status_code == 422
    assert expected in response.text and len(response.content) < 1000


@pytest.mark.parametrize("filename", ["", '; filename="a"'], ids=["fields", "files"])
def test_api_rejects_form_with_many_parts(client, filename):
    part = f'--b\r\nContent-Disposition: form-data; name="a"{filename}\r\n\r\n1\r\n'
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    response = client.post("/v1/summarize/file", content=part * 1001 + "--b--", headers=headers)
    assert response.status_code == 400 and "Too many" in response.text


@pytest.mark.parametrize(
    "body", [{"unknown": 1}, {"text": "a", "language": "?"}, {"text": "a", "model": "x"}]
)
def test_api_frees_rejected_body_without_garbage_collection(client, monkeypatch, body):
    class TrackedDict(dict):
        """A dict that supports weak references."""

    references = []

    async def parse_json(request):
        parsed = TrackedDict(json.loads(await request.body()))
        references.append(weakref.ref(parsed))
        return parsed

    monkeypatch.setattr(Request, "json", parse_json)
    gc.disable()
    try:
        assert client.post("/v1/summarize", json=body).status_code == 422
        assert [reference() for reference in references] == [None]
    finally:
        gc.enable()


def count_values(value):
    """Return the number of array items and object members in `value`. An empty container counts as one."""
    children = list(value.values()) if isinstance(value, dict) else value
    return max(len(children), 1) + sum(map(count_values, children)) if isinstance(children, list) else 0


@given(
    st.lists(
        st.recursive(
            JSON_SYNTAX_STRINGS | st.none(),
            lambda inner: st.lists(inner) | st.dictionaries(JSON_SYNTAX_STRINGS, inner),
            max_leaves=10,
        )
    ),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"]),
)
def test_exceeds_value_count_matches_parsed_document(value, encoding):
    document, expected = json.dumps(value, ensure_ascii=False).encode(encoding), count_values(value)
    assert exceeds_value_count(document, expected - 1)
    assert not exceeds_value_count(document, expected)
