"""Validation against the JSON Schemas in `schemas/`, which refer to each other by file name."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.jsonschema import DRAFT202012

from tailproof.spec.errors import NoVerdict


@cache
def validator(reference: str) -> Draft202012Validator:
    """For a schema, or a part of one such as `protocol.json#/$defs/reply`."""
    registry: Registry[Any] = Registry().with_resources(
        (path.name, DRAFT202012.create_resource(json.loads(path.read_bytes())))
        for path in Path(__file__).with_name("schemas").glob("*.json")
    )
    return Draft202012Validator({"$ref": reference}, registry=registry)


def validate(document: Any, reference: str, complaint: str) -> None:
    error = best_match(validator(reference).iter_errors(document))
    if error:
        raise NoVerdict(f"{complaint}: at {error.json_path}: {error.message:.300}")


def declarations_in(hello: dict[str, Any]) -> dict[str, Any]:
    """From a reply to `hello`. A sink, mirror or daemon can declare only `durable`."""
    declares = hello.get("declares", {})
    if hello["profile"] == "rotating":
        schema = "declares.json"
    elif hello["profile"] == "exporter":
        schema = "declares-exporter.json"
    elif isinstance(declares, dict) and "durable" in declares:
        schema = "durable.json"
    else:
        return {}
    validate(declares, schema, 'the adapter\'s "declares" are not valid')
    return dict(declares)
