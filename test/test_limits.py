"""Tests the limits on a document, in backends whose memory and time are capped."""

import json
import resource
import subprocess
from collections.abc import Callable
from typing import NamedTuple

import psycopg
import pytest

from harness.cases import each_case
from harness.stage import server_user

MAX_BYTES = 16 * 2**20
MAX_DEPTH = 64
MAX_FIELDS = 100_000
MEMORY_CAP = 2**30

CALLS = {
    "explode": "SELECT count(*) FROM reconcile.explode({})",
    "assert_no_duplicates": "SELECT reconcile.assert_no_duplicates({})",
    "merge_schemas": "SELECT reconcile.merge_schemas({0}, {0}) IS NULL",
    "merge_schemas_agg": "SELECT reconcile.merge_schemas_agg({}) IS NULL",
    "export_schema": "SELECT length(reconcile.export_schema({}, 'spark'))",
    "plan": "SELECT count(*) FROM reconcile.plan('t', {}, 'STRICT')",
    "migrate": "SELECT count(*) FROM reconcile.migrate('pg_temp.made', {}, strategy => 'REPLACE')",
    "conform": "SELECT count(*) FROM reconcile.conform_to_jsonb('t', {}) j WHERE j ? 's'",
    "write": "SELECT * FROM reconcile.write('t', 't', 'OVERWRITE', requested => {})",
}
DOCUMENT = "(SELECT document FROM input)"


def capped(db, stage, room):
    """A connection whose backend may grow by so many bytes. A sanitizer needs terabytes."""
    conn = db.connect(options="-c statement_timeout=60s -c jit=off -c client_min_messages=error")
    conn.execute("LOAD 'reconcile'")
    if stage.build.flavor != "sanitize":
        pid = conn.info.backend_pid
        with open(f"/proc/{pid}/statm") as statm:
            cap = int(statm.read().split()[0]) * resource.getpagesize() + room
        subprocess.run(["prlimit", f"--pid={pid}", f"--as={cap}"], check=True, **server_user())
    return conn


@pytest.fixture
def conn(db, stage):
    db.conn.execute("""CREATE TABLE t AS SELECT '{"a": 1}'::jsonb AS s;
                       CREATE UNLOGGED TABLE input (document jsonb);
                       ALTER TABLE input ALTER document SET STORAGE EXTERNAL""")
    return capped(db, stage, MEMORY_CAP)


def outcome(conn, statement, *arguments):
    """"ok", "limit" for an error of class 54, or any other error in full."""
    try:
        conn.execute(statement, arguments or None)
    except psycopg.Error as error:
        return "limit" if (error.sqlstate or "").startswith("54") else f"{error.sqlstate} {error}"
    return "ok"


def load(conn, document):
    conn.execute("TRUNCATE input")
    conn.execute("INSERT INTO input VALUES (%s)", [json.dumps(document)])


def outcomes(conn, document):
    load(conn, document)
    return {name: outcome(conn, call.format(DOCUMENT)) for name, call in CALLS.items()}


def column(type, **keys):
    return [{"name": "s", "type": type, **keys}]


def fields(count):
    return [{"name": f"f{i}", "type": "int"} for i in range(count)]


def nest(depth, wrap, innermost):
    for _ in range(depth):
        innermost = wrap(innermost)
    return innermost


def wide(count):
    return column({"kind": "struct", "fields": fields(count - 1)})


def deep(depth):
    return column(nest(depth, lambda type: {"kind": "struct", "fields": column(type)}, "int"))


def deep_string(depth):
    return column("struct<s:" * depth + "int" + ">" * depth)


def large(size):
    return column("jsonb", description="x" * size)


class Limit(NamedTuple):
    """make(size) gives a document. The size at is still accepted, and the size past is not."""

    make: Callable
    at: int
    past: int


LIMITS = {
    "fields": Limit(make=wide, at=MAX_FIELDS, past=MAX_FIELDS + 1),
    "depth": Limit(make=deep, at=MAX_DEPTH, past=MAX_DEPTH + 1),
    "depth of a type string": Limit(make=deep_string, at=MAX_DEPTH, past=MAX_DEPTH + 1),
    "bytes": Limit(make=large, at=MAX_BYTES - 1000, past=MAX_BYTES),
}


@each_case(LIMITS, slow=["fields", "bytes"])
def test_at_and_past_each_limit(conn, case):
    assert outcomes(conn, case.make(case.at)) == dict.fromkeys(CALLS, "ok")
    assert outcomes(conn, case.make(case.past)) == dict.fromkeys(CALLS, "limit")


@pytest.mark.parametrize("document", [
    lambda: column("array<" * 10**6 + "int" + ">" * 10**6),
    lambda: column(f"struct<{','.join(f'f{i}:int' for i in range(MAX_FIELDS))}>"),
], ids=["depth", "fields"])
def test_a_type_string_hides_nothing(conn, document):
    assert outcomes(conn, document()) == dict.fromkeys(CALLS, "limit")


def test_more_columns_than_a_table_can_have(conn):
    for count, expected in (1600, "ok"), (1700, "limit"):
        load(conn, fields(count))
        for name in "migrate", "conform":
            assert outcome(conn, CALLS[name].format(DOCUMENT)) == expected


@pytest.mark.parametrize("key", ["default", "using"])
def test_a_deep_expression(conn, key):
    load(conn, column("int", **{key: "1" + "+1" * 200_000}) + [
        {"name": "added", "type": "int", key: "1" + "+1" * 200_000}])
    for name in "plan", "conform":
        assert outcome(conn, CALLS[name].format(DOCUMENT)) == "limit"


def doubling_avro(levels):
    type = {"type": "record", "name": "r0", "fields": fields(2)}
    for n in range(1, levels):
        type = {"type": "record", "name": f"r{n}", "fields": [
            {"name": "a", "type": type}, {"name": "b", "type": f"r{n - 1}"}]}
    return json.dumps(type)


def doubling_json_schema(levels, double):
    definitions = {f"d{n}": double({"$ref": f"#/$defs/d{n + 1}"}) for n in range(levels)}
    return json.dumps({"type": "object", "properties": {"s": {"$ref": "#/$defs/d0"}},
                       "$defs": {**definitions, f"d{levels}": {"type": "integer"}}})


def repeated_description():
    return json.dumps({
        "type": "object", "properties": {f"f{i}": {"$ref": "#/$defs/d"} for i in range(1500)},
        "$defs": {"d": {"type": "object", "properties": {
            "a": {"type": "string", "description": "x" * 2**20}}}}})


@pytest.mark.parametrize("text", [
    lambda: doubling_avro(40),
    lambda: doubling_json_schema(40, lambda ref: {"type": "object",
                                                  "properties": {"a": ref, "b": ref}}),
    lambda: doubling_json_schema(25, lambda ref: {"allOf": [ref, ref]}),
    repeated_description,
    lambda: '{"type": ' + "[" * 10**6 + "]" * 10**6 + "}",
    lambda: '{"type": [' + "0," * 8_000_000 + "0]}",
    lambda: json.dumps({"type": "struct", "fields": [], "padding": "x" * MAX_BYTES}),
], ids=["avro names", "$ref", "allOf", "repeated text", "depth", "values", "bytes"])
def test_an_import_past_the_limits(conn, text):
    assert outcome(conn, "SELECT reconcile.import_schema(%s::text) IS NULL", text()) == "limit"


@pytest.mark.parametrize("format", ["spark", "paimon", "iceberg", "flowman", "avro", "json_schema"])
def test_an_import_at_the_limit_of_depth(conn, format):
    assert conn.execute("""SELECT count(*) FROM reconcile.explode(reconcile.import_schema(
                               reconcile.export_schema(%s, %s)))""",
                        [json.dumps(deep(MAX_DEPTH)), format]).fetchone() == (MAX_DEPTH + 1,)


def test_inference_and_merging_stop_at_the_limits(conn):
    assert outcome(conn, "SELECT reconcile.infer_schema(%s::jsonb) IS NULL",
                   '{"a":' * 1000 + "1" + "}" * 1000) in ("ok", "limit")
    assert outcome(conn, """SELECT reconcile.infer_schema(jsonb_build_object('k' || i, 1))
                            FROM generate_series(0, %s) i""", MAX_FIELDS) == "limit"
    assert outcome(conn, """SELECT reconcile.merge_schemas_agg(jsonb_build_array(
                                jsonb_build_object('name', 'k' || i, 'type', 'int')))
                            FROM generate_series(0, %s) i""", MAX_FIELDS) == "limit"


def test_memory_does_not_grow_with_the_rows(db, stage):
    """50,000 rows of 1 kB pass through a backend that may grow by 32 MB."""
    db.conn.execute("""
        CREATE VIEW feed AS SELECT CASE WHEN i % 4 = 0 THEN repeat('x', 1000) ELSE i::text END AS n,
            repeat('x', 1000) AS filler, jsonb_build_object('a', i) AS s
        FROM (SELECT generate_series(1, 50000)) AS rows(i);
        CREATE UNLOGGED TABLE t (n int, filler text)""")
    conn = capped(db, stage, 32 * 2**20)
    conn.execute("SET reconcile.analyze_table = off")  # its sample alone is 30,000 rows
    request = json.dumps([{"name": "n", "type": "int"}, {"name": "filler", "type": "text"},
                          {"name": "s", "type": "struct<a:text>"}])
    for query, expected in {
            "count(*) FROM reconcile.rejects('feed', %s)": 12_500,
            """count(n) FROM reconcile.conform((SELECT 'feed'), %s, on_error => 'null')
               AS c(n int, filler text, s jsonb)""": 37_500,
            """written FROM reconcile.write('t', 'feed', 'OVERWRITE', requested => %s,
                                            on_error => 'skip')""": 37_500}.items():
        assert conn.execute(f"SELECT {query}", [request]).fetchone() == (expected,)


def test_the_cap_bites(db, stage):
    if stage.build.flavor == "sanitize":
        pytest.skip("memory is not capped under the sanitizers")
    conn = capped(db, stage, 32 * 2**20)
    assert outcome(conn, "SELECT length(repeat('x', 64000000))").startswith("53200")


def test_an_update_does_not_hang_on_a_source_that_looks_like_one_row(conn):
    conn.execute("""CREATE UNLOGGED TABLE k (id int PRIMARY KEY, v int, w int);
                    INSERT INTO k SELECT generate_series(1, 40000);
                    ANALYZE k;
                    CREATE FUNCTION ids() RETURNS SETOF int ROWS 1 LANGUAGE sql
                        AS 'SELECT generate_series(2, 40001)'""")
    assert conn.execute("""SELECT written FROM reconcile.write_query(
        'k', 'SELECT id, 1 AS v FROM ids() AS id', 'UPDATE')""").fetchone() == (40_000,)


class LongCall(NamedTuple):
    """The call reads the column s of the source as this type."""

    call: str
    source: str
    type: str


LONG_CALLS = {
    "read of many rows": LongCall(
        call="conform_to_jsonb(%s, %s, on_error => 'skip')", source="endless", type="int"),
    "read of a long array": LongCall(
        call="conform_to_jsonb(%s, %s, on_error => 'null')", source="lists", type="slow[]"),
    "rejects": LongCall(call="rejects(%s, %s)", source="endless", type="slow"),
    "preflight": LongCall(call="preflight(%s, %s, 'STRICT')", source="lists", type="slow[]"),
    "write": LongCall(
        call="write('new', %s, 'APPEND', requested => %s, on_error => 'skip')", source="endless",
        type="int"),
}


def test_long_loops_can_be_cancelled(conn):
    """Each would run for minutes. Catching bad values must not catch the cancellation too."""
    conn.execute("""
        CREATE VIEW endless AS SELECT 'x' || generate_series(1, 500000000) AS s;
        CREATE DOMAIN slow AS int CHECK (pg_sleep(0.01) IS NOT NULL);
        CREATE TABLE lists AS SELECT array_fill('1'::text, '{50000}') AS s,
                                     to_jsonb(array_fill(1, '{50000}')) AS j;
        SET statement_timeout = '100ms'""")
    for name, case in LONG_CALLS.items():
        assert outcome(conn, f"SELECT * FROM reconcile.{case.call}", case.source,
                       json.dumps(column(case.type))).startswith("57014"), name


def test_work_on_a_large_document_can_be_cancelled(conn):
    load(conn, wide(MAX_FIELDS))
    conn.execute("SET statement_timeout = '5ms'")
    for name, call in CALLS.items():
        assert outcome(conn, call.format(DOCUMENT)).startswith("57014"), name
