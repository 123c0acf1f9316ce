"""Tests that deltalake, pyiceberg, fastavro and jsonschema can open the exports.

`.ci/run readers` installs those and runs this file. Its name keeps it out of `make test`.
"""

import json
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from formats.sources import avro, dump, iceberg, json_schema, load, spark
from harness.cases import each_case
from harness.documents import struct

FORMATS = ["delta", "iceberg", "avro", "json_schema"]

# Each type, with the defaults to try on it.
VALUES = {
    "boolean": ["true"], "smallint": ["-32768"], "integer": ["7"], "oid": ["7"],
    "bigint": ["9223372036854775807"], "real": ["1", "1e-7", "NaN", "Infinity"],
    "double precision": ["-0", "1e300", "NaN", "-Infinity"], "numeric": ["1.50", "NaN", "Infinity"],
    "numeric(5,2)": ["-1.5", "NaN"], "numeric(38,38)": ["0.1"], "numeric(39,0)": ["1e38"],
    "numeric(3,-2)": ["1200"], "numeric(2,5)": ["0.00012"], "text": ["", "it's \\ é\n", "12"],
    "varchar": ["x"], "varchar(3)": ["abc"], "char(3)": ["a"], "bytea": ["", "\\x00ff"],
    "date": ["0001-01-01", "0044-03-15 BC", "12345-01-01", "infinity"],
    "time": ["23:59:59.999999", "24:00"], "time(0)": ["10:00"], "timetz": ["10:00+02"],
    "timestamp": ["2020-01-02 03:04:05.678", "-infinity"], "timestamp(3)": ["1969-12-31"],
    "timestamptz": ["2020-01-02 03:04+02", "0001-01-01 00:00+05", "9999-12-31 23:00-05"],
    "interval": ["1 year 2 days", "-1.5 seconds"], "interval day to second": ["1 day"],
    "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"], "inet": ["10.0.0.1", "::1", "10.0.0.0/8"],
    "json": ['{"a": 1}'], "jsonb": ['{"a": [1]}', '"s"', "1", "null"], "money": ["1"],
    "bit(3)": ["101"], "int4range": ["[1,5)"], "point": ["(1,2)"], "mood": ["glad"],
    "odd_mood": ["so so"], "no_mood": [], "code": ["abc"], "pair": ["(1,x)"],
    "integer[]": ["{}", "{1,NULL}", "{{1},{2}}"], "real[]": ["{1,NaN}"], "mood[]": ["{glad}"],
    "date[]": ["{2020-01-01,infinity}"], "text[]": ["{a,b}"], "jsonb[]": ['{"{}"}'],
    "numeric(5,2)[]": ["{1.5,NaN}"], "array<array<integer>>": ["[[1], []]", "[1]"],
    "map<text,integer>": ["{}", '{"a": 1}', '{"a": 1.5}', '{"a": "x"}'],
    "map<integer,text>": ['{"1": "a"}'], "map<text,mood>": ['{"a": "glad"}', '{"a": "cross"}'],
    "map<text,varchar(1)>": ['{"a": "long"}'], "map<text,uuid>": ['{"a": "none"}'],
    "struct<a:integer,b:text>": ["{}", '{"a": 1, "b": null}', '{"c": 1}', "[]"]}

DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}

NAMES = ["a b", "a_b", "a.b", "a", "A", "1", "é", "É", "名前", 'q"`\'', "x,;{}()=\n\t", "null",
         "type", "properties", "$ref", "$id", "Row", "n" * 63]


@pytest.fixture(autouse=True)
def user_types(conn):
    conn.execute("""
        CREATE TYPE mood AS ENUM ('sad', 'glad');
        CREATE TYPE odd_mood AS ENUM ('so so', '1');
        CREATE TYPE no_mood AS ENUM ();
        CREATE TYPE pair AS (x int, y varchar(2));
        CREATE DOMAIN code AS varchar(3) CHECK (VALUE <> '')""")


def read(format, texts):
    """What the format's reader makes of each text."""
    environment = os.environ["RECONCILE_DELTA" if format == "delta" else "RECONCILE_READERS"]
    command = [Path(environment) / "bin/python", "-I", Path(__file__).with_name("open_exports.py")]
    output = subprocess.run([*command, format], input=json.dumps(texts), text=True, check=True,
                            stdout=subprocess.PIPE).stdout
    return json.loads(output)


def opened(conn, format, documents):
    """The fields that the reader sees in the export of each document. It must refuse none."""
    seen = read(format, {name: dump(conn, document, format)
                         for name, document in documents.items()})
    assert seen.keys() == documents.keys()
    refusals = [f"{name}: {result['refused']}" for name, result in seen.items()
                if "refused" in result]
    assert not refusals, "\n".join(refusals)
    return {name: result["fields"] for name, result in seen.items()}


def with_default(type, value, name="a", **keys):
    return {"name": name, "type": type, "default": "'" + value.replace("'", "''") + "'", **keys}


class Invalid(NamedTuple):
    """A source that the format's reader does not accept."""

    format: str
    source: dict


INVALID = {
    "time in delta": Invalid(format="delta", source=spark("time(6)")),
    "variant in iceberg": Invalid(format="iceberg", source=iceberg("variant")),
    "string default of an avro int": Invalid(format="avro", source=avro("int", default="x")),
    "NaN in json_schema": Invalid(
        format="json_schema", source=json_schema(type="number", default="NaN") | DRAFT_7),
}


@each_case(INVALID)
def test_the_reader_can_refuse(case):
    assert "refused" in read(case.format, {"bad": json.dumps(case.source)})["bad"]


@pytest.mark.parametrize("format", FORMATS)
def test_every_type_in_every_place(conn, format):
    built_in = conn.execute("""
        SELECT format_type(oid, -1) FROM pg_type
        WHERE typnamespace = 'pg_catalog'::regnamespace AND typtype IN ('b', 'r', 'm')
            AND typarray <> 0""").fetchall()
    documents = {}
    for type in [*VALUES, *(name for name, in built_in), struct()]:
        places = [type, {"kind": "array", "elementType": type},
                  {"kind": "map", "keyType": "text", "valueType": type},
                  struct({"name": "x", "type": type, "nullable": False})]
        documents[str(type)] = [{"name": f"c{i}", "type": place} for i, place in enumerate(places)]
    for key in ["integer", "date", "time", "varchar(3)", "uuid", "numeric(5,2)", "boolean"]:
        documents[f"key {key}"] = [{"name": "c0", "type": f"map<{key},array<struct<x:{key}>>>"}]
    for name, fields in opened(conn, format, documents).items():
        assert list(fields) == [field["name"] for field in documents[name]]


@pytest.mark.parametrize("format", FORMATS)
def test_a_default_is_read_or_reported(conn, format):
    documents = {}
    for type, values in VALUES.items():
        for value in values:
            documents[f"{type} {value}"] = [
                with_default(type, value), with_default(type, value, "b", nullable=False),
                {"name": "c", "type": struct(with_default(type, value))}]
    seen = opened(conn, format, documents)
    notices = []
    conn.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    for name, document in documents.items():
        notices.clear()
        dump(conn, document[:1], format)
        reported = f"a default is not exported to {format}: a" in notices
        assert (seen[name]["a"]["default"] is None) == reported, name


class Seen(NamedTuple):
    """A field's type and default, as a reader prints them."""

    type: str
    default: str


SEEN = {
    "delta": [
        Seen("decimal(5,2)", "-1.50"), Seen("timestamp", "TIMESTAMP '2020-01-02T01:04:00+00:00'"),
        Seen("string", "'10:00:00'"), Seen("string", "'1'")],
    "iceberg": [
        Seen("decimal(5, 2)", "-1.50"), Seen("timestamptz", "2020-01-02 01:04:00+00:00"),
        Seen("time", "10:00:00"), Seen("string", "1")],
}


@pytest.mark.parametrize("format", SEEN)
def test_the_reader_sees_what_was_meant(conn, format):
    columns = {"numeric(5,2)": "-1.5", "timestamptz": "2020-01-02 03:04+02", "time": "10:00",
               "jsonb": "1"}
    document = [with_default(type, value, f"c{i}")
                for i, (type, value) in enumerate(columns.items())]
    fields = opened(conn, format, {"table": document})["table"]
    assert [Seen(field["type"], field["default"]) for field in fields.values()] == SEEN[format]


@pytest.mark.parametrize("format", FORMATS)
def test_names_and_keys(conn, format):
    odd = [{"name": name, "type": "varchar(2)"} for name in NAMES]
    tables = {
        "names": odd,
        "nested names": [{"name": name, "type": struct(*odd)} for name in NAMES],
        "dotted path": [{"name": "a.b", "type": "int"}, {"name": "a", "type": "struct<b:int>"}],
        "only null": [{"name": "a", "type": "text", "onlyNull": True}],
        "identity": [{"name": "a", "type": "bigint", "identity": "always", "id": 0},
                     {"name": "b", "type": "serial", "id": 0, "renamedFrom": ["z", "y y"]}],
        "metadata": [{"name": "a", "type": "int", "description": 'a "b"\n', "metadata": {
            "k": [1, "x"], "m": {"n": None}, "delta.columnMapping.physicalName": "col-1"}}]}
    documents = {name: {"caseSensitive": True, "fields": fields} for name, fields in tables.items()}
    for type in ["integer", "real", "uuid", "jsonb", "integer[]"]:
        documents[f"key {type}"] = {"fields": [{"name": "a", "type": type}], "primaryKey": ["a"]}
    for name, fields in opened(conn, format, documents).items():
        assert len(fields) == len(documents[name]["fields"]), name


@pytest.mark.parametrize("format", FORMATS)
def test_the_samples(conn, shared, format):
    folder = shared / "formats"
    documents = {name: load(conn, (folder / name).read_text())
                 for name in json.loads((folder / "expected.json").read_text())}
    for name, fields in opened(conn, format, documents).items():
        assert len(fields) == len(documents[name]["fields"]), name
