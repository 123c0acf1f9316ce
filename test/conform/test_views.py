"""Tests views of conformed rows, and the privileges and row policies of every way to read."""

import json
from typing import NamedTuple

import pytest
from psycopg import errors

from harness.cases import each_case
from harness.queries import column

FIELDS = [{"name": "id", "type": "int"}, {"name": "total", "type": "numeric(6,2)"},
          {"name": "Note", "type": "varchar(3)", "renamedFrom": "memo"}]
FIRST = ["(1,2.50,abc)"]


@pytest.fixture
def conn(conn):
    conn.execute("""CREATE TABLE t (memo text, id int PRIMARY KEY, total text);
                    INSERT INTO t VALUES ('abcd', 1, '2.5')""")
    return conn


def create_view(conn, name="v", source="t", fields=FIELDS, options=""):
    return conn.execute(f"SELECT reconcile.create_view(%s, %s, %s {options})::oid",
                        [name, source, json.dumps(fields)]).fetchone()[0]


def contents(conn, view="public.v"):
    return column(conn, f"SELECT (v.*)::text FROM {view} v ORDER BY 1")


class Stage(NamedTuple):
    """A change that builds on those before it, and the row that the view then shows."""

    change: str
    row: str


SOURCE_STAGES = {
    "unchanged": Stage(change="SELECT", row="(1,2.50,abc)"),
    "types changed": Stage(
        change="ALTER TABLE t ALTER total TYPE float8 USING 3, ALTER id TYPE bigint",
        row="(1,3.00,abc)"),
    "collation changed": Stage(
        change='ALTER TABLE t ALTER memo TYPE text COLLATE "C"', row="(1,3.00,abc)"),
    "columns renamed and added": Stage(
        change="ALTER TABLE t RENAME memo TO note; ALTER TABLE t ADD more int", row="(1,3.00,abc)"),
    "column dropped": Stage(change="ALTER TABLE t DROP total", row="(1,,abc)"),
    "table swapped": Stage(
        change="""CREATE TABLE new AS SELECT '2' AS "ID", 4 AS total;
                  ALTER TABLE t RENAME TO old; ALTER TABLE new RENAME TO t""",
        row="(2,4.00,)"),
    "table made anew": Stage(
        change="DROP TABLE t; CREATE TABLE t AS SELECT 'x' AS memo", row="(,,x)"),
}


def test_late_binding_view_outlives_its_source(conn, db):
    assert [create_view(conn)] == column(conn, "SELECT 'v'::regclass::oid")
    reader = db.connect()
    reader.execute("PREPARE q AS SELECT v::text FROM v")
    for name, case in SOURCE_STAGES.items():
        conn.execute(case.change)
        assert column(reader, "EXECUTE q") == contents(conn) == [case.row], name
    conn.execute("DROP TABLE t")
    with pytest.raises(errors.UndefinedTable, match="public.t"):
        reader.execute("EXECUTE q")


LENIENT_STAGES = {
    "requested column widened": Stage(change="ALTER id TYPE bigint", row="(abcd,1,2.5)"),
    "other column retyped": Stage(change="ALTER total TYPE numeric USING 3", row="(abcd,1,3)"),
    "columns dropped and added": Stage(change="DROP memo, ADD more int", row="(,1,3)"),
}


def test_view_keeps_its_shape_under_lenient_policies(conn):
    create_view(conn, fields=[{"name": "id", "type": "bigint"}], options=", 'IGNORE', 'IGNORE'")
    for name, case in LENIENT_STAGES.items():
        conn.execute(f"ALTER TABLE t {case.change}")
        assert contents(conn) == [case.row], name
    conn.execute("ALTER TABLE t ALTER id TYPE numeric USING 1.5")
    with pytest.raises(errors.DataError, match='"id"'):
        contents(conn)
    conn.execute("ALTER TABLE t DROP id")
    assert contents(conn) == ["(,,3)"]


def test_view_ignores_its_readers_session(conn, db):
    conn.execute("""
        CREATE SCHEMA "it's";
        CREATE TABLE "it's"."T t" AS SELECT 'glad' AS feeling, 'a\\b' AS raw;
        CREATE TYPE "it's".mood AS ENUM ('glad');
        CREATE FUNCTION "it's".twice(text) RETURNS text RETURN $1 || $1;
        CREATE FUNCTION public.twice(text) RETURNS text RETURN 'wrong';
        CREATE TABLE public."T t" ();
        SET search_path = "it's"; SET DateStyle = DMY""")
    fields = [{"name": "feeling", "type": "mood"},
              {"name": "doubled", "type": "varchar(5)", "using": "twice(raw) || '\\'"},
              {"name": "day", "type": "date", "default": "'1/2/2026'"}]
    create_view(conn, "public.late", '"T t"', fields)
    create_view(conn, "public.plain", '"T t"', fields, ", late_binding => false")
    for settings in ["SET search_path = ''", "SET standard_conforming_strings = off",
                     "SET reconcile.output_column_mismatch_policy = error",
                     "SET reconcile.output_type_mismatch_policy = ignore",
                     "SET reconcile.output_char_varchar_policy = ignore"]:
        reader = db.connect()
        reader.execute(settings)
        for view in ["late", "plain"]:
            assert column(reader, f"SELECT concat_ws(' ', feeling, doubled, day) "
                                  f"FROM public.{view}") == ["glad a\\ba\\ 2026-02-01"]


def test_view_keeps_its_policies_and_on_error(conn):
    conn.execute("""INSERT INTO t VALUES ('e', 2, 'bad');
                    SET reconcile.output_char_varchar_policy = ignore""")
    create_view(conn, "nulls", options=", on_error => 'null'")
    create_view(conn, "skips", fields={"fields": FIELDS[1:2],
                                       "policies": {"columnMismatchPolicy": "IGNORE"}},
                options=", on_error => 'skip'")
    conn.execute("RESET ALL")
    assert contents(conn, "nulls") == ["(1,2.50,abcd)", "(2,,e)"]
    assert contents(conn, "skips") == ["(abcd,1,2.50)"]


def test_dump_and_restore(conn, db, new_database):
    conn.execute("""CREATE TYPE pair AS (a int, b text);
                    ALTER TABLE t ADD doc jsonb DEFAULT '{"a": "5"}'""")
    fields = FIELDS + [{"name": "doc", "type": "pair"}]
    create_view(conn, "a_late", fields=fields)
    create_view(conn, "a_plain", fields=fields, options=", late_binding => false")
    conn.execute("CREATE VIEW a_nested AS TABLE a_late")
    restored = new_database(extension=False)
    restored.psql(db.pg_dump())
    for view in ["a_late", "a_plain", "a_nested"]:
        assert contents(restored.conn, view) == ['(1,2.50,abc,"(5,)")']
    restored.conn.execute("DROP VIEW a_plain; ALTER TABLE t DROP total")
    assert contents(restored.conn, "a_nested") == ['(1,,abc,"(5,)")']


def test_only_a_plain_view_depends_locks_and_updates(conn, db):
    create_view(conn)
    create_view(conn, "plain", options=", late_binding => false")
    with pytest.raises(errors.DependentObjectsStillExist):
        conn.execute("DROP TABLE t")
    with pytest.raises(errors.ObjectNotInPrerequisiteState):
        conn.execute("UPDATE v SET id = 2")
    other = db.connect()
    for view, unlocked in [("v", [1]), ("plain", [])]:
        with conn.transaction():
            assert column(conn, f"SELECT id FROM {view} FOR UPDATE") == [1]
            assert column(other, "SELECT id FROM t FOR UPDATE SKIP LOCKED") == unlocked
    assert conn.execute("UPDATE plain SET id = 2").rowcount == 1


class Shape(NamedTuple):
    """The fields with which the view is replaced, and the row that it then shows."""

    fields: list
    row: str


SHAPES = {
    "one more field": Shape(fields=FIELDS + [{"name": "more", "type": "int"}], row="(1,2.50,abc,)"),
    "reversed": Shape(fields=FIELDS[::-1], row="(abc,2.50,1)"),
    "one field of another type": Shape(fields=[{"name": "id", "type": "bigint"}], row="(1)"),
}


@pytest.mark.parametrize("late_binding", [True, False])
def test_replacing_with_another_shape(conn, db, late_binding):
    options = f", late_binding => {late_binding}"
    db.create_role("keeper")
    db.create_role("reader")
    create_view(conn, options=options)
    conn.execute("""GRANT SELECT ON t TO keeper, reader; ALTER VIEW v OWNER TO keeper;
                    GRANT SELECT ON v TO reader; ALTER VIEW v SET (security_barrier);
                    COMMENT ON VIEW v IS 'kept'; COMMENT ON COLUMN v.id IS 'also kept';
                    CREATE VIEW above AS SELECT id FROM v""")
    facts = """SELECT (relowner, relacl, reloptions, obj_description(oid),
                       (SELECT col_description(attrelid, attnum) FROM pg_attribute
                        WHERE attrelid = c.oid AND attname = 'id'))::text
               FROM pg_class c WHERE relname = 'v'"""
    before = column(conn, facts)
    for name, case in SHAPES.items():
        assert [create_view(conn, fields=case.fields, options=options)] == \
            column(conn, "SELECT 'v'::regclass::oid")
        assert contents(db.connect("reader")) == [case.row], name
        assert (contents(conn, "above"), column(conn, facts)) == (["(1)"], before), name

    with pytest.raises(errors.DependentObjectsStillExist, match="above"):
        create_view(conn, fields=FIELDS[1:], options=options)
    assert contents(conn) == contents(conn, "above") == ["(1)"]


def test_only_its_owner_replaces_a_view(conn, db):
    create_view(conn)
    other = db.create_role("other")
    conn.execute("GRANT ALL ON t, v TO other; CREATE SCHEMA closed")
    for name in ["v", "closed.v"]:
        with pytest.raises(errors.InsufficientPrivilege):
            create_view(other, name, fields=FIELDS[:1])
    assert contents(conn) == FIRST


ID = """'[{"name": "id", "type": "int"}]'"""

# Each gives the id of every row of t that its caller can see.
READS = [
    f"SELECT id FROM reconcile.conform('t', {ID}) c(id int)",
    f"SELECT id FROM reconcile.read('t'::regclass, {ID}) c(id int)",
    f"SELECT id FROM ROWS FROM (reconcile.conform('t', {ID}) AS (id int)) WITH ORDINALITY",
    "SELECT id FROM reconcile.conform_as(NULL::only_id, 't')",
    "SELECT (reconcile.conform_as(NULL::only_id, 't')).id",
    f"SELECT (c -> 'id')::int FROM reconcile.conform_to_jsonb('t', {ID}) c",
    f"SELECT (reconcile.conform_to_jsonb('t', {ID}) -> 'id')::int",
    "SELECT id FROM v",
    "SELECT id FROM (SELECT id FROM above OFFSET 0) o",
]
REJECTS = """SELECT (source_row -> 'id')::int
             FROM reconcile.rejects('t', '[{"name": "memo", "type": "int"}]')"""
ALL_READS = READS + [REJECTS, REJECTS + " WITH ORDINALITY"]


@pytest.fixture
def ann(conn, db):
    """A role that may read the views on t, but not t."""
    create_view(conn, fields=FIELDS[:1])
    create_view(conn, "plain", options=", late_binding => false")
    db.create_role("bob")
    ann = db.create_role("ann")
    conn.execute("""CREATE TYPE only_id AS (id int); CREATE VIEW above AS TABLE v;
                    INSERT INTO t VALUES ('ann', 2, '0'), ('bob', 3, '0');
                    GRANT SELECT ON v, above, plain TO ann, bob""")
    return ann


def assert_denied(conn, queries):
    for query in queries:
        with pytest.raises(errors.InsufficientPrivilege):
            conn.execute(query)


def test_reading_needs_select_on_the_source(conn, ann):
    assert_denied(ann, ALL_READS)
    assert column(ann, "SELECT count(*) FROM plain") == [3]
    conn.execute("GRANT SELECT ON t TO ann")
    for i, query in enumerate(ALL_READS):
        ann.execute(f"PREPARE q{i} AS {query}")
        assert sorted(column(ann, f"EXECUTE q{i}")) == [1, 2, 3]
    conn.execute("REVOKE SELECT ON t FROM ann")
    assert_denied(ann, [f"EXECUTE q{i}" for i in range(len(ALL_READS))])


def test_reading_needs_usage_on_the_schema(conn, ann):
    conn.execute("""CREATE SCHEMA closed; CREATE TABLE closed.t AS TABLE t;
                    GRANT SELECT ON closed.t TO ann""")
    create_view(conn, source="closed.t", fields=FIELDS[:1])
    assert_denied(ann, ["TABLE v", f"SELECT reconcile.conform_sql('closed.t', {ID})"])


def test_column_privileges(conn, ann):
    conn.execute("GRANT SELECT (id) ON t TO ann")
    for query in READS:
        assert sorted(column(ann, query)) == [1, 2, 3], query
    assert_denied(ann, [REJECTS] + [
        f"SELECT * FROM reconcile.conform_to_jsonb('t', {arguments})" for arguments in [
            f"{ID}, 'IGNORE'", """'[{"name": "x", "type": "int", "using": "length(memo)"}]'""",
            """'[{"name": "x", "type": "text", "renamedFrom": "memo"}]'"""]])


def test_row_policies_follow_the_role(conn, ann):
    conn.execute("""GRANT SELECT ON t TO ann, bob; ALTER TABLE t ENABLE ROW LEVEL SECURITY;
                    CREATE POLICY anns ON t TO ann USING (id = 2);
                    CREATE POLICY bobs ON t TO bob USING (id IN (SELECT 3))""")
    for i, query in enumerate(ALL_READS):
        conn.execute(f"PREPARE q{i} AS {query}")
        for role, expected in [("NONE", [1, 2, 3]), ("ann", [2]), ("bob", [3]), ("ann", [2])]:
            conn.execute(f"SET ROLE {role}")
            assert sorted(column(conn, f"EXECUTE q{i}")) == expected, query
            assert sorted(column(conn, query)) == expected, query
    conn.execute("RESET ROLE; ALTER POLICY anns ON t USING (id = 1); SET ROLE ann")
    for i in range(len(ALL_READS)):
        assert column(conn, f"EXECUTE q{i}") == [1]
    conn.execute("SET row_security = off")
    assert_denied(conn, ALL_READS)


class Barrier(NamedTuple):
    """The setup hides from ann all rows of the source but her own."""

    source: str
    setup: str


BARRIERS = {
    "policy": Barrier(
        source="t",
        setup="""ALTER TABLE t ENABLE ROW LEVEL SECURITY; GRANT SELECT ON t TO ann;
                 CREATE POLICY own ON t USING (memo = current_user)"""),
    "view": Barrier(
        source="own",
        setup="""CREATE VIEW own WITH (security_barrier) AS
                     SELECT * FROM t WHERE memo = current_user;
                 GRANT SELECT ON own TO ann"""),
}


@each_case(BARRIERS)
def test_hidden_rows_reach_no_expression(conn, ann, case):
    conn.execute(case.setup)
    seen = set()
    ann.add_notice_handler(lambda notice: seen.add(notice.message_primary))
    ann.execute("""CREATE FUNCTION tell(text) RETURNS text COST 0.0001 STABLE LANGUAGE plpgsql
                   AS $$ BEGIN RAISE NOTICE '%', $1; RETURN $1; END $$""")
    fields = """'[{"name": "x", "type": "text", "using": "tell(memo)", "nullable": false}]'"""
    assert column(ann, f"""SELECT x FROM reconcile.conform('{case.source}', {fields},
                           on_error => 'skip') c(x text) WHERE tell(x) <> ''""") == ["ann"]
    assert seen == {"ann"}
