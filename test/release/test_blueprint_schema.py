"""Tests that docs/blueprint.schema.json, which editors use, agrees with the extension."""

import json

import jsonschema

from harness.build import CHECKOUT
from harness.cases import for_each

from .releases import blueprint_of, deploy, previous, refusal
from .test_blueprints import TYPED
from .test_changes import CHANGES

FILE = CHECKOUT / "docs/blueprint.schema.json"
SCHEMA = json.loads(FILE.read_text())
VALIDATOR = jsonschema.Draft7Validator(
    SCHEMA, resolver=jsonschema.RefResolver(FILE.as_uri(), SCHEMA))
ODD = {"name": "x", "odd": 1}

# For the path to each object of the JSON Schema, a blueprint with an unknown key in that object.
PLACES = {
    "blueprint": {"odd": 1},
    "blueprint.complete": {"complete": {"odd": True}},
    "viewField": {"views": [{"name": "v", "fields": [ODD]}]},
    **{kind: {f"{kind}s": [ODD]}
       for kind in ("schema", "extension", "type", "sequence", "function", "table", "view")}}


def test_each_object_has_the_keys_that_the_extension_reads(conn):
    def check(path):
        name, *keys = path.split(".")
        described = SCHEMA["definitions"][name]
        for key in keys:
            described = described["properties"][key]
        detail = refusal(conn, "diff_all", PLACES[path]).message_detail
        assert set(detail.removeprefix("The keys here are ").rstrip(".").split(", ")) == set(
            described["properties"])
        assert not VALIDATOR.is_valid(PLACES[path])

    jsonschema.Draft7Validator.check_schema(SCHEMA)
    for_each({path: path for path in PLACES}, check)


def test_blueprints_that_the_extension_reads_or_writes_are_valid(conn):
    VALIDATOR.validate(TYPED)
    conn.execute(CHANGES["everything from nothing"].after)
    VALIDATOR.validate(blueprint_of(conn))
    deploy(conn, {"tables": [{"name": "renamed", "renamedFrom": "p", "fields": []},
                             {"name": "added", "fields": []}]}, "RELAXED")
    VALIDATOR.validate(previous(conn))
