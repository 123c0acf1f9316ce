"""Releases in which something could be lost or changed unnoticed, and the ways back from them."""

import psycopg
import pytest

from harness.documents import field
from harness.queries import column, messages, value

from .releases import call, deploy, dump, previous, refusal


def table(name, *fields, **keys):
    return {"name": name, "fields": list(fields), **keys}


def go_back(conn):
    deploy(conn, previous(conn), None, allow_drop=True)


def test_the_using_of_a_renamed_column_runs_once(conn):
    conn.execute("CREATE TABLE t (a int); INSERT INTO t VALUES (5)")
    blueprint = {"tables": [table("t", field("c", renamedFrom="a", using="a * 100"))]}
    deploy(conn, blueprint)
    deploy(conn, blueprint)
    assert value(conn, "SELECT c FROM t") == 500


def test_an_expression_that_a_rename_would_mislead_is_refused(conn):
    conn.execute("CREATE TYPE st AS ENUM ('paid'); CREATE TABLE t (s st, a int)")
    assert "Write 'settled'" in refusal(conn, "deploy", {
        "types": [{"name": "st", "labels": ["settled"], "renamedLabels": {"settled": "paid"}}],
        "tables": [table("t", field("p", "bool", using="s::text = 'paid'"))]},
        "RELAXED").message_hint
    assert "whole row" in refusal(conn, "deploy", {"tables": [table(
        "t", field("x", renamedFrom="a"), field("j", "text", using="to_jsonb(t) ->> 'a'"))]},
        "RELAXED").message_primary


def test_a_label_that_is_still_compared_as_text_gives_a_warning(conn):
    conn.execute("CREATE TYPE st AS ENUM ('paid')")
    with messages(conn, "WARNING") as warnings:
        deploy(conn, {
            "types": [{"name": "st", "labels": ["settled"], "renamedLabels": {"settled": "paid"}}],
            "views": [{"name": "v", "query": "SELECT NULL::st::text = 'paid' AS paid"}]})
    assert len(warnings) == 1 and "still has the text 'paid'" in warnings[0]


REFUSED = {
    "labels in a chain": (
        {"types": [{"name": "e", "labels": ["a", "b", "c"],
                    "renamedLabels": {"b": "a", "c": "b"}}]}, "another label is renamed to that"),
    "a former name that is listed": (
        {"tables": [table("old", renamedFrom="t"), table("t")]}, "also lists t"),
    "a former name in another schema": (
        {"tables": [table("s.u", renamedFrom="t")]}, "in another schema"),
    "a partition's new name": ({"tables": [table("s.u", renamedFrom="s.p1")]}, "is a partition"),
    "absent in the wrong list": ({"tables": [{"name": "v", "absent": True}]}, "view public.v"),
    "a view's grants": ({"views": [{"name": "v", "materialized": True, "query": "SELECT 1 n"}]},
                        "would be lost"),
    "a partition in another schema": ({"schemas": ["public"], "tables": []}, "partition s.p1"),
    "an unmanaged sequence": ({"unmanaged": ["t_n_seq"], "tables": [{"name": "t", "absent": True}]},
                              "unmanaged sequence"),
    "a schema's name, misspelled": ({"schemas": ["Public "]}, 'but "public" does'),
    "a built-in function": ({"functions": ["CREATE FUNCTION pg_catalog.abs(int) RETURNS int"
                                           " RETURN 1"]}, "not an application's"),
    "a utility statement": ({"functions": ["CREATE PROCEDURE q() BEGIN ATOMIC NOTIFY x; END"]},
                            "NOTIFY is not yet supported"),
}


def test_what_would_be_passed_over_or_lost_is_refused(conn):
    conn.execute("""
        CREATE TYPE e AS ENUM ('a', 'b'); CREATE TABLE t (n serial); CREATE SCHEMA s;
        CREATE TABLE p (n int) PARTITION BY LIST (n); CREATE TABLE s.p1 PARTITION OF p DEFAULT;
        CREATE VIEW v AS SELECT 1 n; GRANT SELECT ON v TO pg_monitor""")
    for name, (blueprint, words) in REFUSED.items():
        assert words in refusal(conn, "deploy", blueprint, allow_drop=True).message_primary, name


def test_unmanaged_names_match_as_people_write_them(conn):
    conn.execute("""
        CREATE FUNCTION keep(int) RETURNS int RETURN 1; CREATE TABLE k3 (); CREATE TABLE k5 ();
        CREATE TABLE t (n int, x_c int); CREATE INDEX k4 ON t (n)""")
    with messages(conn, "NOTICE") as notices:
        assert call(conn, "plan_all", {
            "schemas": ["public"], "complete": True,
            "unmanaged": ["keep(int)", "K3", '"public"."k5"', "public.k4", "x_*"],
            "tables": [table("t", field("n")), table("x_new"), {"name": "k3", "absent": True}]}
        ) == []
    assert len(notices) == 1 and "public.x_new, public.k3" in notices[0]


def test_absent_drops_under_either_policy_but_only_in_its_own_schema(conn):
    conn.execute("""CREATE SCHEMA tenant; CREATE TABLE tenant.t ();
                    CREATE FUNCTION public.f(int) RETURNS int RETURN 1;
                    SET search_path = tenant, public""")
    assert [step.sql for step in call(conn, "plan_all", {
        "schemas": ["tenant"], "tables": [{"name": "t", "absent": True}],
        "functions": [{"name": "f(int)", "absent": True}]}, "RELAXED")] == ["DROP TABLE tenant.t"]


def test_relaxed_opens_nothing_that_is_merely_left_out(conn):
    conn.execute("""CREATE TABLE t (); ALTER TABLE t ENABLE ROW LEVEL SECURITY;
                    CREATE FUNCTION f() RETURNS int RETURN 1;
                    REVOKE ALL ON FUNCTION f FROM PUBLIC""")
    assert call(conn, "plan_all", {
        "complete": True, "tables": [table("t")],
        "functions": ["CREATE FUNCTION f() RETURNS int RETURN 1"]}, "RELAXED") == []


def test_a_function_with_new_arguments_warns_of_its_grants(conn):
    conn.execute("CREATE FUNCTION f(int) RETURNS int RETURN 1;"
                 "REVOKE ALL ON FUNCTION f FROM PUBLIC")
    with messages(conn, "WARNING") as warnings:
        deploy(conn, {"schemas": ["public"],
                      "functions": ["CREATE FUNCTION f(bigint) RETURNS int RETURN 1"]})
    assert len(warnings) == 1 and "grants of public.f(integer)" in warnings[0]


def test_a_temporary_table_hides_none_of_the_blueprints(conn):
    conn.execute("""CREATE TABLE r AS SELECT 'real' AS n; CREATE TABLE t AS SELECT 1 AS id;
                    CREATE TEMP TABLE r AS SELECT 'temporary' AS n""")
    deploy(conn, {"tables": [table("t", field("n", "text", backfill="(SELECT n FROM r)"))]},
           "RELAXED")
    assert value(conn, "SELECT n FROM t") == "real"


def test_a_domains_unvalidated_check_is_not_the_requested_one(conn):
    conn.execute("CREATE DOMAIN d int; ALTER DOMAIN d ADD CONSTRAINT k CHECK (VALUE > 0) NOT VALID")
    deploy(conn, {"types": [{"name": "d", "definition": "int CONSTRAINT k CHECK (VALUE > 0)"}]})
    assert value(conn, "SELECT convalidated FROM pg_constraint WHERE conname = 'k'")


def test_a_table_takes_the_name_of_an_array_type(conn):
    conn.execute("CREATE TABLE foo AS SELECT 1 AS n")
    deploy(conn, {"tables": [table("_foo", field("n"), renamedFrom="foo")]})
    assert value(conn, "SELECT n FROM _foo") == 1


def test_the_policy_of_an_unlisted_tables_partition_is_put_back(conn):
    conn.execute("""
        CREATE TABLE p (i int) PARTITION BY LIST (i); CREATE TABLE p1 PARTITION OF p DEFAULT;
        CREATE FUNCTION ok(a int) RETURNS bool RETURN true; CREATE POLICY p ON p1 USING (ok(i))""")
    deploy(conn, {"functions": ["CREATE FUNCTION ok(b int) RETURNS bool RETURN true"]})
    assert column(conn, "SELECT qual FROM pg_policies") == ["ok(i)"]


def test_a_schema_whose_name_a_table_has_is_not_made_relative(conn):
    conn.execute("CREATE SCHEMA org; CREATE TABLE org.org (id int)")
    with pytest.raises(psycopg.errors.AmbiguousAlias):
        conn.execute("SELECT reconcile.blueprint_of('{org}', true)")


def test_only_the_owner_changes_or_locks_an_object(db):
    db.conn.execute("""CREATE VIEW v AS SELECT 1 a; GRANT SELECT ON v TO pg_monitor;
                       CREATE SEQUENCE s; CREATE DOMAIN d int; CREATE TABLE t (n d)""")
    stranger = db.create_role("stranger")
    with db.conn.transaction():
        db.conn.execute("INSERT INTO t SELECT nextval('s') FROM v")
        for blueprint in ({"views": [{"name": "v", "query": "SELECT 1 a", "grants": []}]},
                          {"sequences": [{"name": "s", "increment": 2}]},
                          {"types": [{"name": "d", "definition": "int CHECK (VALUE > 0)"}]}):
            assert "must be owner" in refusal(stranger, "deploy", blueprint).message_primary


def test_the_way_back_spares_what_the_release_did_not_manage(conn):
    conn.execute("""CREATE TYPE e AS ENUM ('a'); CREATE TABLE uses (s e[]); CREATE TABLE other ();
                    CREATE TABLE p (n int) PARTITION BY LIST (n)""")
    deploy(conn, {"schemas": ["public"], "types": [{"name": "e", "labels": ["a", "b"]}],
                  "tables": [table("new"), table("q", renamedFrom="p")]}, "RELAXED")
    conn.execute("""CREATE TABLE later (); ALTER TABLE other ADD k int;
                    CREATE TABLE part PARTITION OF q DEFAULT""")
    go_back(conn)
    assert value(conn, "SELECT enum_range(NULL::e)::text") == "{a}"
    assert value(conn, "SELECT to_regclass('new')") is None
    conn.execute("SELECT k FROM later, other, part, p")


def test_the_way_back_from_a_view_under_a_tables_former_name(db):
    db.conn.execute("CREATE TABLE t AS SELECT 1 AS n")
    start = dump(db)
    deploy(db.conn, {"tables": [table("u", field("n"), renamedFrom="t")],
                     "views": [{"name": "t", "query": "SELECT n FROM u"}]})
    go_back(db.conn)
    assert (dump(db), value(db.conn, "SELECT n FROM t")) == (start, 1)
