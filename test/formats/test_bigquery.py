"""Tests the import of BigQuery's schemas."""

import json

import pytest

from formats.sources import Refused, create, default_row, load, load_noting, types
from harness.cases import for_each
from harness.documents import field
from harness.queries import value

TYPES = [
    ("bigint", field("a", "INTEGER", mode="NULLABLE")), ("bigint", field("b", "int64")),
    ("double precision", field("c", "FLOAT")), ("boolean", field("d", "BOOL")),
    ("timestamp with time zone", field("e", "TIMESTAMP")), ("bytea", field("f", "BYTES")),
    ("timestamp without time zone", field("g", "DATETIME")), ("jsonb", field("h", "JSON")),
    ("numeric(38,9)", field("i", "NUMERIC")), ("numeric(77,38)", field("j", "BIGNUMERIC")),
    ("numeric(5,0)", field("k", "NUMERIC", precision="5")), ("text", field("l", "GEOGRAPHY")),
    ("numeric(40,2)", field("m", "BIGNUMERIC", precision=40, scale=2)),
    ("character varying(3)", field("n", "STRING", maxLength="3")),
    ("tstzrange", field("o", "RANGE", rangeElementType={"type": "TIMESTAMP"})),
    ("date[]", field("p", "DATE", mode="REPEATED")), ("interval", field("q", "INTERVAL")),
    ("jsonb", field("r", "RECORD", mode="REPEATED", fields=[field("x", "TIME")])),
]


def defaults(**columns):
    return [field(name, type, mode="NULLABLE", defaultValueExpression=sql)
            for name, (type, sql) in columns.items()]


def test_types(conn):
    fields = [source for _, source in TYPES]
    document = load(conn, fields)
    assert [type for _, type, _ in create(conn, document)] == [type for type, _ in TYPES]
    assert types(types(document)["r"]["elementType"]) == {"x": "time without time zone"}
    assert load(conn, {"fields": fields}) == document


def test_table_resource(conn):
    assert load_noting(conn, {
        "kind": "bigquery#table", "type": "TABLE", "description": "Orders",
        "timePartitioning": {"type": "DAY"},
        "tableConstraints": {"primaryKey": {"columns": ["id"]}},
        "schema": {"fields": [
            field("id", "INTEGER", description="Key", policyTags={"names": []}),
            field("s", "STRING", mode="REQUIRED", collation="und:ci",
                  policyTags={"names": ["x"]})]},
    }) == ({"description": "Orders", "primaryKey": ["id"], "fields": [
        field("id", "bigint", nullable=False, description="Key"),
        field("s", "text", nullable=False)]},
        ["a collation is left out: s", "policy tags and data policies are left out: s",
         "partitioning is left out"])


def test_detection(conn):
    fields = [field("r", "record", mode="NULLABLE", fields=[field("x", "string", Mode="REQUIRED")])]
    for source in fields, {"kind": "bigquery#table", "schema": {"fields": fields}}:
        document, notices = load_noting(conn, source)
        assert types(types(document)["r"]) == {"x": "text"}
        assert notices == ["a key of a field is passed over: r.x.Mode"]


def test_defaults(conn):
    conn.execute("SET timezone = 'Pacific/Kiritimati'")
    document, notices = load_noting(conn, defaults(
        a=("STRING", "\"it's\""), b=("INT64", "-7"), c=("BOOL", "TRUE"),
        d=("DATE", "DATE '2026-01-31'"), e=("TIMESTAMP", "'2026-01-31 00:00:00'"),
        f=("STRING", "'a\\nb'"), g=("STRING", "'a' || 'b'"), h=("STRING", "NULL"),
        i=("DATETIME", "CURRENT_DATETIME()"), j=("STRING", "generate_uuid()")))
    with conn.transaction():
        row = default_row(conn, document)
        assert row.pop("i") == value(conn, "SELECT to_jsonb(now() AT TIME ZONE 'UTC')")
    assert len(row.pop("j")) == 36
    assert row == {"a": "it's", "b": -7, "c": True, "d": "2026-01-31",
                   "e": "2026-01-31T14:00:00+14:00", "f": None, "g": None, "h": None}
    assert notices == ["a default that cannot be read as a constant of its type is left out: f, g"]


REFUSED = {
    "might be a document": Refused([field("a", "INTEGER")], "22023", "like a schema document"),
    "mode": Refused([field("a", "STRING", mode="OPTIONAL")], "22023", 'at "a": unknown mode'),
    "type": Refused([field("a", "VARCHAR")], "22023", 'unknown type "VARCHAR"', "bigquery"),
    "record": Refused([field("a", "RECORD")], "22023", 'key "fields" is missing'),
    "no record": Refused([field("a", "INT64", fields=[field("x", "DATE")])], "22023", "no RECORD"),
    "scale": Refused([field("a", "BIGNUMERIC", scale="2")], "22023", "a scale but no precision"),
}


def test_refusals(conn):
    for_each(REFUSED, lambda case: case.check(conn))


def test_samples(conn, shared):
    for path in sorted(shared.glob("formats/bigquery/*.json")) or pytest.skip("no sample files"):
        columns = create(conn, load(conn, path.read_text()))
        assert [(name, nullable) for name, _, nullable in columns] == [
            (f["name"], f.get("mode") != "REQUIRED") for f in json.loads(path.read_text())], path
