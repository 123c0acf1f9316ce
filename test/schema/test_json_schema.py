"""Tests that docs/document.schema.json, which editors use, agrees with the extension."""

import json

import jsonschema
import psycopg
import pytest
from psycopg.types.json import Jsonb

from harness.build import CHECKOUT
from harness.cases import for_each
from harness.documents import field
from harness.queries import value
from migrate.test_fittings import FIELDS, GROUPS, NOTHING

SCHEMA = json.loads((CHECKOUT / "docs/document.schema.json").read_text())
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)
ODD = {"odd": 1}

# For the path to each object of the JSON Schema, a document with an unknown key in that object.
PLACES = {
    "table": {"fields": [], **ODD},
    "field": [ODD],
    "field.sequence": [field("a", sequence=ODD)],
    **{kind: [field("a", {"kind": kind, **ODD})] for kind in ("struct", "array", "map")},
    **{f"table.{key}": {"fields": [], key: ODD}
       for key in ("primaryKey", "policies", "replicaIdentity")},
    **{name: {"fields": [], key: [ODD]}
       for name, key in {"index": "indexes", "constraint": "constraints", "grant": "grants",
                         "partition": "partitions", "trigger": "triggers",
                         "rowPolicy": "rowPolicies"}.items()}}


def test_each_object_has_the_keys_that_the_extension_reads(conn):
    def check(path):
        name, *keys = path.split(".")
        described = SCHEMA["definitions"][name]
        for key in keys:
            described = described["properties"][key]
        with pytest.raises(psycopg.errors.InvalidParameterValue) as error:
            conn.execute("SELECT reconcile.field_names(%s)", [Jsonb(PLACES[path])])
        listed = error.value.diag.message_detail.removeprefix("The keys here are ").rstrip(".")
        assert set(listed.split(", ")) == set(described["properties"])
        assert not VALIDATOR.is_valid(PLACES[path])

    jsonschema.Draft7Validator.check_schema(SCHEMA)
    for_each({path: path for path in PLACES}, check)


def test_documents_that_the_extension_reads_or_writes_are_valid(conn):
    conn.execute("""
        CREATE TYPE spot AS (x int);
        CREATE TABLE t (id bigint GENERATED ALWAYS AS IDENTITY (START 5) CONSTRAINT k PRIMARY KEY,
                        at spot[], code text COLLATE "C" DEFAULT 'a' UNIQUE CHECK (code <> ''),
                        twice bigint GENERATED ALWAYS AS (id * 2) STORED);
        CREATE INDEX ON t (lower(code))""")
    VALIDATOR.validate(value(conn, "SELECT reconcile.schema_of('t')"))
    VALIDATOR.validate(value(conn, "SELECT reconcile.infer_schema(%s, 'body')",
                             Jsonb({"a": [{"b": None}]})))
    for shapes in GROUPS.values():
        for shape in shapes.values():
            written = {"fields": FIELDS, "$schema": "document.schema.json", **NOTHING, **shape.keys}
            VALIDATOR.validate(written)
            VALIDATOR.validate(value(conn, "SELECT reconcile.merge_schemas(%s, %s)", Jsonb(written),
                                     Jsonb([field("more")])))
