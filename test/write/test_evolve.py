"""Tests what an evolving write does to its target, and which values it refuses."""

import json
from collections import namedtuple

import psycopg
import pytest
from psycopg.types.json import Jsonb

from harness.cases import for_each
from harness.events import infer_from_events


def evolve(conn, query, requested=None):
    conn.execute("SELECT reconcile.write_query('t', %s, 'APPEND', evolve => true, requested => %s)",
                 [query, requested and Jsonb(requested)])


def load(conn, *events):
    evolve(conn, "TABLE landing", infer_from_events(conn, *events))


def rows(conn):
    return [row for row, in conn.execute("SELECT to_jsonb(t) FROM t ORDER BY t")]


def types(conn):
    return dict(conn.execute("""SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
                                WHERE attrelid = 't'::regclass AND attnum > 0"""))


def required(conn):
    return {name for name, in conn.execute("""SELECT attname FROM pg_attribute
        WHERE attrelid = 't'::regclass AND attnum > 0 AND attnotnull""")}


Widening = namedtuple("Widening", "column value stored")
WIDENINGS = {
    "text into varchar": Widening("varchar(3)", "'abcdef'::text", "abcdef"),
    "varchar into varchar": Widening("varchar(3)", "'abcdef'::varchar", "abcdef"),
    "longer varchar": Widening("varchar(3)", "'abcdef'::varchar(8)", "abcdef"),
    "text into char": Widening("char(3)", "'abcdef'::text", "abcdef"),
    "in an array": Widening("varchar(3)[]", "ARRAY['abcdef']", ["abcdef"]),
    "unbounded numeric": Widening("numeric(3,1)", "1234.567", 1234.567),
    "finer time": Widening("time(0)", "time '01:02:03.5'", "01:02:03.5"),
}


def test_a_column_widens_so_that_nothing_is_cut(conn):
    def check(case):
        conn.execute(f"DROP TABLE IF EXISTS t; CREATE TABLE t (v {case.column})")
        evolve(conn, f"SELECT {case.value} AS v")
        assert rows(conn) == [{"v": case.stored}]

    for_each(WIDENINGS, check)


Fixed = namedtuple("Fixed", "table fits changes")
PARTITIONED = ("CREATE TABLE t (v {}) PARTITION BY LIST (v); "
               "CREATE TABLE t_all PARTITION OF t DEFAULT")
DOMAIN = "CREATE DOMAIN d AS {}; CREATE TABLE t (v d)"
FIXED = {
    "integer key": Fixed(PARTITIONED.format("int"), "2.0", "2.5"),
    "small key": Fixed(PARTITIONED.format("int"), "2::bigint", "3000000000"),
    "string key": Fixed(PARTITIONED.format("varchar(2)"), "'ab'::text", "'abc'::text"),
    "number domain": Fixed(DOMAIN.format("numeric(4,1)"), "2.50", "2.55"),
    "string domain": Fixed(DOMAIN.format("varchar(2)"), "'ab'::text", "'abc'::text"),
}


def test_a_column_that_may_not_widen_refuses_a_value_that_would_change(conn):
    def check(case):
        conn.execute(f"DROP TABLE IF EXISTS t; DROP DOMAIN IF EXISTS d; {case.table}")
        before = types(conn)
        evolve(conn, f"SELECT {case.fits} AS v")
        try:
            evolve(conn, f"SELECT {case.changes} AS v, 1 AS more")
        except psycopg.DataError:
            pass
        assert (types(conn), len(rows(conn))) == (before, 1), rows(conn)

    for_each(FIXED, check)


def test_fields_are_added_inside_composites_at_any_depth(conn):
    conn.execute("""CREATE TYPE spot AS (x int); CREATE TYPE stop AS (at spot);
                    CREATE TABLE t (id int, stops stop[]);
                    INSERT INTO t VALUES (1, ARRAY[ROW(ROW(1))::stop])""")
    evolve(conn, """SELECT 2 AS id, '[{"at": {"x": 2, "y": 3}, "name": "b"}]'::jsonb AS stops""",
           [{"name": "id", "type": "int"},
            {"name": "stops", "type": "array<struct<at:struct<x:int,y:int>,name:text>>"}])
    assert rows(conn) == [{"id": 1, "stops": [{"at": {"x": 1, "y": None}, "name": None}]},
                          {"id": 2, "stops": [{"at": {"x": 2, "y": 3}, "name": "b"}]}]


def test_a_composite_gains_the_fields_of_the_sources_composite(conn):
    conn.execute("""CREATE TYPE flat AS (x int); CREATE TYPE solid AS (x int, z int);
                    CREATE TABLE t (v flat)""")
    evolve(conn, "SELECT ROW(1, 2)::solid AS v")
    assert rows(conn) == [{"v": {"x": 1, "z": 2}}]


def test_a_new_column_gets_the_default_of_the_request(conn):
    conn.execute("CREATE TABLE t AS SELECT 1 AS id")
    evolve(conn, "SELECT 2 AS id, 'paid' AS state",
           [{"name": "id", "type": "int"}, {"name": "state", "type": "text", "default": "'new'"}])
    conn.execute("INSERT INTO t (id) VALUES (3)")
    assert [row["state"] for row in rows(conn)] == ["new", "paid", "new"]


def test_not_null_is_dropped_only_where_the_request_says_nullable(conn):
    conn.execute("CREATE TABLE t (a int NOT NULL, b int NOT NULL)")
    query = "SELECT NULL::int AS a, 1 AS b"
    a, b = {"name": "a", "type": "int"}, {"name": "b", "type": "int"}
    for requested in (None, [a, b], [b]):
        with pytest.raises(psycopg.errors.NotNullViolation):
            evolve(conn, query, requested)
    evolve(conn, query, [{**a, "nullable": True}, b])
    assert required(conn) == {"b"}


def test_only_a_declared_not_null_reaches_a_new_table(conn):
    load(conn, {"id": 1, "name": "a"})
    assert required(conn) == set()
    conn.execute("DROP TABLE t")
    evolve(conn, "SELECT 1 AS id", [{"name": "id", "type": "int", "nullable": False}])
    assert required(conn) == {"id"}
    conn.execute("DROP TABLE t")
    inferred = infer_from_events(conn, {"id": 1, "name": "a"})
    evolve(conn, "TABLE landing", {**inferred, "primaryKey": ["id"]})
    assert required(conn) == {"id", "name"}


def test_json_values_stay_as_they_are_in_a_jsonb_column(conn):
    conn.execute("CREATE TABLE t (id int, v jsonb)")
    sent = ["7", "007", "true", "null", "", " ", '{"a": 1}', "not JSON", 7, 1.5, True, ["1"], [],
            {"a": "1"}]
    for id, value in enumerate(sent):
        load(conn, {"id": id, "v": value})
    assert json.dumps([row["v"] for row in rows(conn)]) == json.dumps(sent)


REFUSED = object()
Drift = namedtuple("Drift", "column sent stored")
DRIFTS = {
    "zeros in front": Drift("int", "007", REFUSED),
    "zeros in front, in an array": Drift("int[]", ["007"], REFUSED),
    "a plus sign": Drift("bigint", "+49301234", REFUSED),
    "a boolean for a number": Drift("int", True, REFUSED),
    "a number for a boolean": Drift("boolean", 2, REFUSED),
    "a fraction as a string": Drift("int", "1.5", REFUSED),
    "a time of day for a date": Drift("date", "2026-01-02T03:04:05", REFUSED),
    "a number for a date": Drift("date", 20260102, REFUSED),
    "plain digits": Drift("int", "7", 7),
    "a number for text": Drift("text", 5, "5"),
    "a fraction": Drift("int", 1.5, 1.5),
    "a fraction in an array": Drift("int[]", [1.5], [1.5]),
    "more decimals": Drift("numeric(4,1)", 1.25, 1.25),
    "a longer string": Drift("varchar(2)", "abc", "abc"),
    "only null": Drift("int", None, None),
}


def test_an_inferred_value_is_stored_as_it_is_or_refused(conn):
    def check(case):
        conn.execute(f"DROP TABLE IF EXISTS t; CREATE TABLE t (v {case.column})")
        try:
            load(conn, {"v": case.sent})
        except psycopg.DatabaseError as error:
            assert case.stored is REFUSED and error.sqlstate[:2] in ("22", "42"), error
        assert rows(conn) == ([] if case.stored is REFUSED else [{"v": case.stored}]), rows(conn)

    for_each(DRIFTS, check)


def test_a_declared_type_is_left_to_the_type_policy(conn):
    """A person chose the field's type, and CAST_ALWAYS rounds to it, with or without evolve."""
    conn.execute("CREATE TABLE t (v int)")
    evolve(conn, """SELECT '{"v": 1.5}'::jsonb AS body""",
           [{"name": "v", "type": "int", "from": ["body", "v"]}])
    assert rows(conn) == [{"v": 2}]


def test_a_whole_json_column_is_not_rounded(conn):
    conn.execute("CREATE TABLE t (v int)")
    with pytest.raises(psycopg.DataError):
        evolve(conn, "SELECT '1.5'::jsonb AS v")


def test_a_value_is_not_rounded_inside_a_composite(conn):
    conn.execute("""CREATE TYPE coarse AS (n int); CREATE TYPE fine AS (n numeric);
                    CREATE TABLE t (c coarse)""")
    with pytest.raises(psycopg.Error, match="1.5|coarse"):
        evolve(conn, "SELECT ROW(1.5)::fine AS c")
    assert rows(conn) == []


LONG_KEY = "k" * 70
NUMBERED = "k" * 56


def test_a_long_key_goes_on_filling_the_column_that_the_first_release_numbered(conn):
    conn.execute(f"CREATE TABLE t ({NUMBERED}_1 bigint)")
    load(conn, {LONG_KEY: 1})
    assert rows(conn) == [{f"{NUMBERED}_1": 1}]


def test_a_numbered_column_that_could_hold_either_of_two_keys_is_refused(conn):
    conn.execute(f"CREATE TABLE t ({NUMBERED}_1 bigint, {NUMBERED}_2 bigint)")
    with pytest.raises(psycopg.errors.AmbiguousColumn):
        load(conn, {LONG_KEY + "b": 1})
