"""Blueprints as people write them: their forms, what they leave alone, and their errors."""

import json
from typing import NamedTuple

import pytest

from harness.cases import for_each
from harness.documents import field, struct
from harness.queries import column, messages, value

from .releases import blueprint_of, call, deploy, dump, entry, previous, refusal

TYPED = {
    "schemas": ["public"],
    "types": [{"name": "code", "definition": "varchar(3) default 'a' check (value in ('a', 'b'))"}],
    "sequences": [{"name": "n", "type": "int4", "increment": 1}],
    "functions": [
        "create function f(a int = 1, out b int4) language SQL stable cost 100"
        " set work_mem = '1MB' as 'select a'",
        "CREATE OR REPLACE FUNCTION g(k text) RETURNS bigint BEGIN ATOMIC"
        " SELECT count(*) FROM t WHERE c IN (k, 'b'); END;",
        "CREATE FUNCTION h(n int) RETURNS TABLE (x int) RETURN $1 + 1",
        "create aggregate s(int) (stype = int4, sfunc = pg_catalog.int4pl, parallel = unsafe)"],
    "tables": [{"name": "t", "fields": [field("c", "varchar(3)"), field("at", "timestamptz")]}],
    "views": [{"name": "v", "query": "select * from t, t u(d, e) where c in ('a', 'b');"},
              {"name": "shaped", "source": "t", "requested": [field("c", "text")]}]}


def test_definitions_as_typed_equal_the_catalogs(db):
    deploy(db.conn, TYPED)
    assert call(db.conn, "plan_all", TYPED) == []
    db.conn.execute("SET default_transaction_read_only = on")
    assert call(db.conn, "diff_all", TYPED) == call(db.conn, "plan_all", TYPED) == []

    for old, new in {"stable": "immutable", "= 1,": "= 2,", "'b'); END": "'c'); END",
                     "int4pl": "int4mi", "1MB": "2MB", "value in": "value not in",
                     "where c in": "where d in"}.items():
        changed = json.loads(json.dumps(TYPED).replace(old, new))
        assert len({row.target for row in call(db.conn, "diff_all", changed)}) == 1, old


def test_the_order_of_the_entries_does_not_matter(conn):
    backwards = {key: entries[::-1] for key, entries in TYPED.items()}
    assert call(conn, "plan_all", TYPED) == call(conn, "plan_all", backwards) != []


def test_a_view_with_a_star_follows_its_table(conn):
    def blueprint(*fields):
        return {"tables": [{"name": "t", "fields": list(fields)}],
                "views": [{"name": "v", "query": "SELECT * FROM t"}]}

    deploy(conn, blueprint(field("a")))
    for fields in ([field("a"), field("b")], [field("z", renamedFrom="a"), field("b")]):
        deploy(conn, blueprint(*fields))
        assert [one.name for one in conn.execute("TABLE v").description] == [
            one["name"] for one in fields]
        assert call(conn, "plan_all", blueprint(*fields)) == []


def test_renames_keep_the_rows_and_are_reversed(db):
    db.conn.execute("""
        CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TABLE old (id serial, m mood, cents int);
        CREATE VIEW outside AS SELECT m, cents FROM old WHERE m = 'glad';
        INSERT INTO old VALUES (1, 'glad', 250)""")
    start = dump(db)
    blueprint = {
        "types": [{"name": "feeling", "renamedFrom": "mood", "labels": ["sad", "ok", "happy"],
                   "renamedLabels": {"happy": "glad"}}],
        "tables": [{"name": "new", "renamedFrom": "old", "fields": [
            field("id", "serial"), field("how", "feeling", renamedFrom="m"),
            field("euros", "numeric", renamedFrom="cents", using="cents / 100.0")]}]}
    assert {("table", "renamed"), ("label", "renamed")} <= {
        (row.object, row.change) for row in call(db.conn, "diff_all", blueprint)}
    deploy(db.conn, blueprint)
    assert db.conn.execute("SELECT m::text, cents::float FROM outside").fetchall() == [
        ("happy", 2.5)]
    assert call(db.conn, "plan_all", blueprint) == []

    db.conn.execute("UPDATE new SET euros = 2")
    back = previous(db.conn)
    db.conn.execute("DROP VIEW outside")
    deploy(db.conn, back, None)
    db.conn.execute("CREATE VIEW outside AS SELECT m, cents FROM old WHERE m = 'glad'")
    assert dump(db) == start
    assert db.conn.execute("TABLE old").fetchall() == [(1, "glad", 2)]


def test_backfills_read_what_the_release_adds_and_drops(conn):
    conn.execute("""
        CREATE TABLE legacy AS SELECT 1 AS id, 'x' AS note;
        CREATE TABLE z AS SELECT 1 AS id, 7 AS org; CREATE TABLE m AS SELECT 2 AS id, 1 AS z;
        CREATE TABLE a AS SELECT 2 AS m""")
    blueprint = {"schemas": ["public"], "tables": [
        {"name": "a", "fields": [
            field("m"), field("org", nullable=False, backfill="(SELECT org FROM m WHERE id = m)"),
            field("note", "text", backfill="(SELECT note FROM legacy)")]},
        {"name": "m", "fields": [
            field("id"), field("z"),
            field("org", nullable=False, backfill="(SELECT org FROM z WHERE z.id = m.z)")]},
        {"name": "z", "fields": [field("id")]}]}
    assert [(row.target, row.problem) for row in call(conn, "preflight_all", blueprint)] == [
        ("public.z", "would be dropped"), ("public.legacy", "would be dropped")]
    deploy(conn, blueprint, allow_drop=True)
    assert conn.execute("TABLE a").fetchall() == [(2, 7, "x")]
    assert value(conn, "SELECT to_regclass('legacy')") is None


def test_a_removed_label_stops_the_release_unless_it_is_mapped(db):
    db.conn.execute("CREATE TYPE mood AS ENUM ('a', 'b'); CREATE TABLE t AS SELECT 'b'::mood AS m")
    start = dump(db)
    blueprint = {"types": [{"name": "mood", "labels": ["a"]}],
                 "tables": [{"name": "t", "fields": [field("m", "mood")]}]}
    assert call(db.conn, "plan_all", blueprint, "RELAXED") == []
    assert [(row.rows, row.example) for row in call(db.conn, "preflight_all", blueprint)] == [
        (1, "b")]
    assert refusal(db.conn, "deploy", blueprint).sqlstate == "22P02"
    assert dump(db) == start

    blueprint["tables"][0]["fields"][0]["using"] = "CASE m WHEN 'b' THEN 'a' ELSE m END"
    deploy(db.conn, blueprint)
    assert column(db.conn, "SELECT m FROM t") == ["a"]


def test_a_child_keeps_the_column_that_its_parent_drops(conn):
    conn.execute("""
        CREATE TABLE parent (a int, b int); CREATE TABLE keeps () INHERITS (parent);
        CREATE TABLE loses () INHERITS (parent); INSERT INTO keeps VALUES (1, 2)""")
    blueprint = blueprint_of(conn)
    entry(blueprint["tables"], "keeps")["fields"] = [
        entry(blueprint["tables"], "parent")["fields"].pop()]
    deploy(conn, blueprint, allow_drop=True)
    assert conn.execute("TABLE keeps").fetchall() == [(1, 2)]
    assert call(conn, "diff_all", blueprint) == []


def test_tables_that_spell_out_one_struct_share_its_type(conn):
    def blueprint(*fields):
        return {"tables": [{"name": name, "fields": [field("at", struct(*fields, name="spot"))]}
                           for name in "ab"]}

    deploy(conn, blueprint(field("x")))
    assert [row.reason for row in call(conn, "migrate_all", blueprint(field("x"), field("y")))] == [
        "add field y"]


def test_what_is_not_managed_stays(db):
    db.conn.execute("""
        CREATE TABLE t (n int); CREATE INDEX audit_n ON t (n); CREATE TABLE audit_log ();
        CREATE VIEW v AS TABLE t; CREATE SCHEMA other; CREATE TABLE other.t ();
        CREATE TYPE span AS RANGE (SUBTYPE = int); CREATE RULE r AS ON DELETE TO t DO NOTHING""")
    blueprint = {"schemas": ["public"], "complete": {"views": False}, "unmanaged": ["audit_*"],
                 "tables": [{"name": "t", "fields": [field("n")]}]}
    with messages(db.conn, "NOTICE") as notices:
        assert call(db.conn, "migrate_all", blueprint) == []
        blueprint_of(db.conn)
    assert ["type public.span" in notice for notice in notices] == [True, False, True]
    assert "rule r" in notices[1]

    everything = {"schemas": ["public", "other"], "complete": True}
    assert call(db.conn, "plan_all", everything, "RELAXED") == []
    assert not any(row.required for row in call(db.conn, "diff_all", everything, "RELAXED"))


def test_a_function_that_is_made_anew_keeps_its_owner_and_grants(db):
    db.create_role("keeper").execute("""
        CREATE FUNCTION f() RETURNS int SECURITY DEFINER RETURN 1; COMMENT ON FUNCTION f IS 'one';
        REVOKE ALL ON FUNCTION f FROM PUBLIC; GRANT ALL ON FUNCTION f TO pg_monitor""")
    query = "SELECT (proowner, proacl, obj_description(oid))::text FROM pg_proc WHERE proname = 'f'"
    before = value(db.conn, query)
    deploy(db.conn, {"functions": ["CREATE FUNCTION f() RETURNS text SECURITY DEFINER RETURN 1"]})
    assert (value(db.conn, "SELECT f()"), value(db.conn, query)) == ("1", before)


def test_a_new_body_warns_of_an_index_that_keeps_old_results(conn):
    conn.execute("""CREATE FUNCTION f(int) RETURNS int IMMUTABLE RETURN $1;
                    CREATE TABLE t (n int); CREATE INDEX i ON t (f(n))""")
    with messages(conn, "WARNING") as warnings:
        deploy(conn, {"functions": ["CREATE FUNCTION f(int) RETURNS int IMMUTABLE RETURN -$1"]})
    assert len(warnings) == 1 and "index public.i" in warnings[0]


def test_an_extension_comes_before_its_users_and_is_dropped_after_them(db, require):
    require("citext", "cube", "earthdistance")
    start = dump(db)
    blueprint = {"schemas": ["public"], "extensions": ["earthdistance", "citext", "cube"],
                 "complete": True, "tables": [{"name": "t", "fields": [field("a", "citext")]}]}
    deploy(db.conn, blueprint)
    assert call(db.conn, "plan_all", blueprint) == []
    assert "types" not in blueprint_of(db.conn)
    deploy(db.conn, previous(db.conn), allow_drop=True)
    assert dump(db) == start


class Refusal(NamedTuple):
    blueprint: dict
    sqlstate: str
    words: str


def view(query):
    return {"views": [{"name": "w", "query": query}]}


REFUSALS = {
    "an unknown key": Refusal({"view": []}, "22023", 'unknown key "view"'),
    "a key of a table": Refusal({"tables": [{"name": "u", "fields": [{"nme": "a"}]}]}, "22023",
                                'tables[0].fields[0].nme ("u")'),
    "a name twice": Refusal({"types": [{"name": "u", "labels": []}],
                             "tables": [{"name": "public.u", "fields": []}]}, "22023",
                            "also at types[0]"),
    "a missing type": Refusal({"tables": [{"name": "u", "fields": [field("a", "nope")]}]}, "42704",
                              "table public.u, at tables[0]"),
    "a missing column": Refusal(view("SELECT nope FROM t"), "42703", "view public.w, at views[0]"),
    "two statements": Refusal(view("SELECT 1; DROP TABLE t"), "42601", "exactly one query"),
    "no function": Refusal({"functions": ["DROP TABLE t"]}, "42601", "functions[0]"),
    "a body's syntax": Refusal(
        {"functions": ["CREATE FUNCTION g() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETRUN; END'"]},
        "42601", "function public.g(), at functions[0]"),
    "no consent": Refusal({"sequences": [{"name": "s", "absent": True}]}, "55000",
                          "drop sequence public.s"),
    "a view that would break": Refusal({"tables": [{"name": "t", "fields": [field("m", "mood")]}]},
                                       "2BP01", "view public.v"),
    "a type that is used": Refusal({"types": [{"name": "mood", "absent": True}]}, "2BP01",
                                   "column m of table t"),
    "a table that is not listed": Refusal({"types": [{"name": "mood", "labels": []}]}, "2BP01",
                                          "column m of table t"),
    "a schema with contents": Refusal({"schemas": [{"name": "public", "absent": True}],
                                       "unmanaged": ["t"], "complete": True}, "2BP01", "table t"),
    "both names exist": Refusal({"views": [{"name": "v", "renamedFrom": "t", "query": "SELECT"}]},
                                "42710", "both it and t exist"),
}


@pytest.mark.parametrize("function", ["plan_all_sql", "deploy"])
def test_a_refusal_names_its_cause_and_changes_nothing(db, function):
    db.conn.execute("""CREATE TYPE mood AS ENUM ('a'); CREATE TABLE t (n int, m mood);
                       CREATE VIEW v AS SELECT n FROM t; CREATE SEQUENCE s""")
    start = dump(db)

    def check(case):
        error = refusal(db.conn, function, case.blueprint)
        assert error.sqlstate == case.sqlstate and case.words in error.message_primary, (
            error.sqlstate, error.message_primary)
        assert error.message_hint

    for_each(REFUSALS, check)
    assert dump(db) == start
    assert value(db.conn, "SELECT count(*) FROM reconcile.deployments") == 0


def test_fail_and_never_only_report(conn):
    assert "missing" in refusal(conn, "deploy", TYPED, strategy="FAIL").message_detail
    with messages(conn, "WARNING") as warnings:
        assert call(conn, "migrate_all", TYPED, strategy="NEVER") == []
    assert len(warnings) == 1
