"""Tests late_views, and the warnings of plans that would harm a late-binding view."""

import json

import pytest

from harness.cases import for_each
from harness.documents import field
from harness.queries import column, messages

ID, TOTAL = field("id"), field("total", "numeric")


@pytest.fixture
def conn(conn):
    conn.execute("CREATE TABLE t (id int, total numeric, unread text)")
    conn.execute("SELECT reconcile.create_view('v', 't', %s)", [json.dumps([ID, TOTAL])])
    return conn


def test_it_lists_the_readers_of_a_table_also_through_other_views(conn):
    conn.execute("CREATE TABLE other (id int); CREATE VIEW plain AS SELECT id FROM t")
    conn.execute("SET reconcile.view_rights = 'OWNER'")
    for name, source in ("above", "v"), ("beyond", "plain"), ("unrelated", "other"):
        conn.execute("SELECT reconcile.create_view(%s, %s, %s)", [name, source, json.dumps([ID])])
    conn.execute("SELECT reconcile.create_union_view('joined', '{other, t}')")
    readers = "SELECT view || ' ' || source FROM reconcile.late_views('t') ORDER BY 1"
    assert column(conn, readers) == [
        "above public.v", "beyond public.plain", "joined public.t", "v public.t"]
    conn.execute("DROP TABLE t CASCADE")
    assert column(conn, readers) == ["above public.v", "joined public.t", "v public.t"]


CHANGES = {
    "an unread column goes": ([ID, TOTAL], None),
    "every value still fits": ([field("id", "smallint"), TOTAL], None),
    "a column goes": ([ID], 'column "total" would be NULL'),
    "a column is renamed": ([ID, field("sum", "numeric", renamedFrom="total")],
                            'column "total" would be NULL'),
    "a column becomes text": ([field("id", "text"), TOTAL], "would be converted from text"),
    "no cast is left": ([field("id", "point", using="point(id, id)"), TOTAL], "it would fail")}


@pytest.mark.parametrize("call", ["plan('t', %s, 'STRICT')", "plan_all(%s, 'STRICT')"])
def test_a_plan_names_the_views_that_it_harms(conn, call):
    def check(case):
        fields, harm = case
        document = {"tables": [{"name": "t", "fields": fields}]} if "_all" in call else fields
        with messages(conn, "WARNING") as warnings:
            conn.execute(f"SELECT * FROM reconcile.{call}", [json.dumps(document)])
        assert len(warnings) == (harm is not None), warnings
        assert all("public.v" in text and harm in text for text in warnings), warnings

    for_each(CHANGES, check)


def test_a_release_that_renames_the_table_is_warned(conn):
    with messages(conn, "WARNING") as warnings:
        conn.execute("SELECT * FROM reconcile.migrate_all(%s)", [json.dumps(
            {"tables": [{"name": "u", "renamedFrom": "t", "fields": [ID, TOTAL]}]})])
    assert len(warnings) == 1 and "nothing is called public.t" in warnings[0]


def test_a_view_that_knows_both_names_is_not_harmed(conn):
    renamed = [ID, field("sum", "numeric", renamedFrom="total")]
    conn.execute("SELECT reconcile.create_view('v', 't', %s)", [json.dumps(renamed)])
    with messages(conn, "WARNING") as warnings:
        conn.execute("SELECT * FROM reconcile.migrate('t', %s)", [json.dumps(renamed)])
    assert warnings == []


# The view's source and its one field, the table's columns afterwards, and the warning's words.
SUBTLE = {
    "a string grows": ("s", field("word", "varchar(3)"), [field("word", "text")], "from text"),
    "a parsed string grows": ("s", field("word"), [field("word", "text")], None),
    "a child loses a column": ("child", field("word", "text"), [field("n")], "would be NULL"),
    "a column takes over": ("s", field("n", using="length(word)"),
                            [field("word", "text"), field("n")],
                            "no longer be computed"),
    "the migration computes it": ("s", field("n", using="length(word)"),
                                  [field("word", "text"), field("n", using="length(word)")], None),
    "a new column may not parse": ("s", field("n"), [field("word", "text"), field("n", "text")],
                                   "from text")}


def test_subtle_harms_are_named_too(conn):
    conn.execute("CREATE TABLE s (word varchar(3)); CREATE TABLE child (own int) INHERITS (s)")

    def check(case):
        source, wanted, fields, harm = case
        conn.execute("SELECT reconcile.create_view('v', %s, %s)", [source, json.dumps([wanted])])
        with messages(conn, "WARNING") as warnings:
            conn.execute("SELECT * FROM reconcile.plan('s', %s, 'STRICT')", [json.dumps(fields)])
        assert [harm in text for text in warnings] == [True] if harm else warnings == [], warnings

    for_each(SUBTLE, check)


def test_replacing_a_view_warns_of_those_above_it(conn):
    conn.execute("SELECT reconcile.create_view('above', 'v', %s)", [json.dumps([TOTAL])])
    with messages(conn, "WARNING") as warnings:
        conn.execute("SELECT reconcile.create_view('v', 't', %s)", [json.dumps([ID])])
    assert len(warnings) == 1 and "public.above" in warnings[0]
