"""Tests create_union_view, and the comments that descriptions give a view."""

import json

import psycopg
import pytest

from harness.cases import for_each
from harness.documents import field
from harness.queries import column, messages, value

SHAPE = """SELECT attname || ' ' || format_type(atttypid, atttypmod) FROM pg_attribute
           WHERE attrelid = 'v'::regclass ORDER BY attnum"""


@pytest.fixture
def conn(conn):
    conn.execute("""
        CREATE TABLE jan (id int PRIMARY KEY, total numeric(6,2), day date, note text COLLATE "C");
        CREATE TABLE feb ("ID" bigint PRIMARY KEY, day int, total numeric(8,1), note varchar(3),
                          extra boolean);
        INSERT INTO jan VALUES (1, 1.25, '2026-01-02', 'a');
        INSERT INTO feb VALUES (5000000000, 33, 1234567.5, 'b', true)""")
    return conn


def test_without_a_request_the_shapes_merge_and_no_value_changes(conn):
    with messages(conn, "NOTICE") as notices:
        conn.execute("SELECT reconcile.create_union_view('v', '{jan, feb}', NULL, 'origin')")
    assert column(conn, SHAPE) == ["id bigint", "total numeric(9,2)", "day text", "note text",
                                   "extra boolean", "origin text"]
    assert len(notices) == 1 and '"day" becomes text' in notices[0]
    assert column(conn, "SELECT v::text FROM v ORDER BY note") == [
        "(1,1.25,2026-01-02,a,,public.jan)", "(5000000000,1234567.50,33,b,t,public.feb)"]


def test_filters_reach_each_sources_index_and_leave_out_other_sources(conn):
    conn.execute("SELECT reconcile.create_union_view('v', '{jan, feb}', NULL, 'origin')")
    conn.execute("SET enable_seqscan = off")
    assert str(column(conn, "EXPLAIN SELECT * FROM v WHERE id = 1")).count("Index Cond") == 2
    assert "feb" not in str(column(conn, "EXPLAIN SELECT * FROM v WHERE origin = 'public.jan'"))


def test_it_is_replaced_under_another_view_and_follows_its_sources(conn):
    request = json.dumps([field("id", "numeric")])
    conn.execute("SELECT reconcile.create_union_view('v', '{jan}', %s)", [request])
    conn.execute("CREATE VIEW above AS SELECT sum(id) FROM v; ALTER TABLE jan ALTER id TYPE text")
    conn.execute("SET reconcile.output_column_mismatch_policy = 'ERROR'")
    conn.execute("SELECT reconcile.create_union_view('v', '{jan, feb}', %s)", [request])
    assert value(conn, "TABLE above") == 5000000001


def test_mistakes_are_named(conn):
    def check(case):
        arguments, message = case
        with pytest.raises(psycopg.Error, match=message) as error:
            conn.execute(f"SELECT reconcile.create_union_view({arguments})")
        assert error.value.sqlstate != "XX000"

    for_each({arguments: (arguments, message) for arguments, message in [
        ("'v', '{}'", "is empty"), ("'v', '{jan, NULL}'", "(?i)null"), ("'v', NULL", "(?i)null"),
        ("'v', '{jan, public.jan}'", "twice"), ("'v', '{jan, mar}'", "does not exist"),
        ("'jan', '{jan, feb}'", "both the view"), ("'v', '{jan}', NULL, 'Note'", "another column"),
        ("""'v', '{jan, feb}', '{"fields": [{"name": "id", "type": "bigint"}],
            "policies": {"outputColumnMismatchPolicy": "IGNORE"}}'""", "same columns")]}, check)
    assert value(conn, "SELECT to_regclass('v')") is None


@pytest.mark.parametrize("call", [
    "create_view('v', 'jan', %s)", "create_view('v', 'jan', %s, late_binding => false)",
    "create_union_view('v', '{jan}', %s)"])
def test_descriptions_become_comments(conn, call):
    def comments(document):
        conn.execute(f"SELECT reconcile.{call}", [json.dumps(document)])
        return conn.execute("""SELECT obj_description(v), col_description(v, 1),
                               col_description(v, 2) FROM to_regclass('v') v""").fetchone()

    assert comments({"description": "it's all", "fields": [
        field("id", description="the key"), field("note", "text")]}) == (
            "it's all", "the key", None)
    assert comments([field("id"), field("note", "text", description="free")]) == (
        "it's all", "the key", "free")


def test_a_merged_shape_never_cuts_or_drops(conn):
    conn.execute("SELECT reconcile.create_union_view('v', '{feb}')")
    conn.execute("ALTER TABLE feb ALTER note TYPE text; UPDATE feb SET note = 'longer'")
    with pytest.raises(psycopg.errors.StringDataRightTruncation):
        conn.execute("TABLE v")
    conn.execute("ALTER TABLE feb ADD id text")
    with pytest.raises(psycopg.errors.AmbiguousColumn):
        conn.execute("SELECT reconcile.create_union_view('v', '{jan, feb}')")
