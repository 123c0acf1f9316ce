"""Tests that the planner replaces a conforming call by its SELECT.

A cached plan of that kind must also follow every change to what it was made from.
"""

from typing import Any, NamedTuple

import pytest
from psycopg import errors

FIELDS = """'[{"name": "id", "type": "int"}, {"name": "n", "type": "bigint"},
              {"name": "s", "type": "varchar(2)"}]'"""
CALL = f"reconcile.conform('t', {FIELDS}) AS c(id int, n bigint, s varchar(2))"

# Each stands for the view "plain", under the alias c.
STAND_INS = [
    CALL,
    CALL.replace("'t'", "'t'::regclass"),
    f"reconcile.read(requested => {FIELDS}, source => 'T', column_policy => 'ADD_REMOVE_' || "
    "'COLUMNS', char_policy => 'TRUNCATE', type_policy => 'CAST_ALWAYS') "
    "AS c(id int, n bigint, s varchar(2))",
    "reconcile.conform_as(NULL::shape, 't') AS c",
    "late AS c",
    "late_on_late AS c",
]

SHAPES = [
    "SELECT * FROM {} WHERE id = 7",
    "SELECT * FROM {} ORDER BY id DESC LIMIT 3",
    "SELECT count(*) FROM {}",
    "SELECT s, sum(n) FROM {} GROUP BY ROLLUP (s)",
    "SELECT max(id) FROM {}",
    "SELECT id, rank() OVER (ORDER BY n) FROM {} WHERE id < 20",
    "SELECT k, s FROM keys JOIN {} ON id = k",
    "SELECT k, s FROM keys LEFT JOIN {} ON id = k",
    "SELECT k, id FROM keys FULL JOIN {} ON id = k",
    "SELECT * FROM keys k(id) JOIN {} USING (id)",
    "SELECT a.id, c.s FROM (SELECT * FROM {0}) a JOIN {0} ON c.id = a.n WHERE a.id < 5",
    "SELECT * FROM keys WHERE k IN (SELECT id FROM {})",
    "SELECT * FROM keys WHERE k NOT IN (SELECT id FROM {})",
    "SELECT * FROM keys WHERE EXISTS (SELECT FROM {} WHERE id = k)",
    "SELECT * FROM keys WHERE NOT EXISTS (SELECT FROM {} WHERE id = k)",
    "SELECT * FROM keys WHERE k = 0 OR EXISTS (SELECT FROM {} WHERE id = k)",
    "SELECT (SELECT s FROM {} WHERE id = k) FROM keys",
    "WITH w AS (SELECT * FROM {}) SELECT * FROM w WHERE id = 7",
    "WITH w AS MATERIALIZED (SELECT * FROM {} WHERE id = 7) SELECT * FROM w, w other",
    "WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT id FROM r JOIN {} ON id = i + 1 "
    "WHERE i < 5) TABLE r",
    "SELECT * FROM (SELECT id FROM {0} UNION ALL SELECT id FROM {0}) u WHERE id = 7",
    "SELECT id FROM {} WHERE id < 3 UNION SELECT k FROM keys",
    "SELECT k FROM keys EXCEPT SELECT id FROM {}",
    "SELECT * FROM keys, LATERAL (SELECT s FROM {} WHERE id > k ORDER BY id LIMIT 2) l",
    "SELECT c::text, to_jsonb(c) FROM {} WHERE id = 7",
    "SELECT k, c::text FROM keys LEFT JOIN {} ON id = k",
    "SELECT to_jsonb(o.c) FROM (SELECT c FROM {} WHERE id = 7 OFFSET 0) o",
    "SELECT k, s FROM keys JOIN {} ON id = k FOR UPDATE OF keys",
    "UPDATE keys SET k = k FROM {} WHERE id = k RETURNING k, c::text",
    "DELETE FROM keys USING {} WHERE id = k RETURNING s",
    "INSERT INTO keys SELECT id FROM {} WHERE id = 9 RETURNING k",
    "WITH d AS (DELETE FROM keys WHERE k IN (SELECT id FROM {}) RETURNING k) TABLE d",
]


@pytest.fixture
def conn(conn):
    conn.execute(f"""
        CREATE TABLE t (extra int, s text, n int, id int PRIMARY KEY);
        INSERT INTO t SELECT 0, 'é' || i, i * 2, i FROM generate_series(1, 3000) i;
        CREATE TABLE keys AS SELECT unnest(ARRAY[1, 7, 9999]) AS k;
        ANALYZE t, keys;
        CREATE TYPE shape AS (id int, n bigint, s varchar(2));
        CREATE VIEW plain AS SELECT id, n::bigint, s::varchar(2) FROM t;
        SELECT reconcile.create_view('late', 't', {FIELDS});
        SELECT reconcile.create_view('late_on_late', 'late', {FIELDS})""")
    return conn


def rows(conn, query):
    return conn.execute(query).fetchall()


class Scan(NamedTuple):
    """A node of a query plan that reads something."""

    kind: str
    table: str | None
    index_name: str | None = None


def scans(conn, query):
    """The kind, table and index of each node of the plan that reads something."""
    def walk(node):
        if "Relation Name" in node or "Function Name" in node:
            yield Scan(node["Node Type"], node.get("Relation Name"), node.get("Index Name"))
        for child in node.get("Plans", []):
            yield from walk(child)

    return list(walk(rows(conn, f"EXPLAIN (FORMAT JSON) {query}")[0][0][0]["Plan"]))


def plan_text(conn, query):
    return "\n".join(line for line, in rows(conn, f"EXPLAIN {query}"))


KEY_LOOKUP = [Scan(kind="Index Scan", table="t", index_name="t_pkey")]


def test_stands_wherever_a_view_can(conn):
    def behavior(query):
        with conn.transaction(force_rollback=True):
            return scans(conn, query), sorted(rows(conn, query), key=repr)

    for shape in SHAPES:
        expected = behavior(shape.format("plain AS c"))
        for stand_in in STAND_INS:
            assert behavior(shape.format(stand_in)) == expected, shape.format(stand_in)


def test_first_statement_of_a_connection(conn, db):
    for stand_in in STAND_INS:
        query = f"SELECT * FROM {stand_in} WHERE id = 7"
        assert scans(db.connect(), query) == KEY_LOOKUP
        fresh = db.connect()
        fresh.execute(f"PREPARE q AS {query}")
        assert scans(fresh, "EXECUTE q") == KEY_LOOKUP


def test_json_functions_are_inlined_too(conn):
    for function in ["conform_to_jsonb", "rejects"]:
        query = f"""SELECT c FROM reconcile.{function}('t', '[{{"name": "s", "type": "int"}}]',
                    type_policy => 'CAST_ALWAYS') c"""
        assert scans(conn, query) == [Scan(kind="Seq Scan", table="t")]


def test_routines_cursors_and_merge(conn):
    conn.execute(f"""
        CREATE FUNCTION in_sql() RETURNS SETOF shape STABLE BEGIN ATOMIC SELECT * FROM {CALL}; END;
        CREATE FUNCTION in_plpgsql(source text, key int) RETURNS bigint LANGUAGE plpgsql AS $$
        BEGIN
          RETURN n FROM reconcile.conform_as(NULL::shape, source) WHERE id = key;
        END $$""")
    assert scans(conn, "SELECT * FROM in_sql() WHERE id = 7") == KEY_LOOKUP
    sequential = "SELECT pg_stat_get_xact_numscans('t'::regclass)"
    with conn.transaction():
        before = rows(conn, sequential)
        assert rows(conn, "SELECT sum(in_plpgsql('t', i)) FROM generate_series(1, 10) i") == \
            [(110,)]
        assert rows(conn, sequential) == before
        conn.execute("DECLARE c SCROLL CURSOR FOR SELECT id FROM late ORDER BY id")
        assert rows(conn, "FETCH LAST c") + rows(conn, "FETCH PRIOR c") == [(3000,), (2999,)]
    conn.execute(f"MERGE INTO keys USING {CALL} ON id = k WHEN MATCHED THEN UPDATE SET k = n")
    assert rows(conn, "SELECT k FROM keys ORDER BY k") == [(2,), (14,), (9999,)]


def test_partitions_are_pruned(conn):
    conn.execute("""CREATE TABLE p (id int) PARTITION BY LIST (id);
                    CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
                    CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2)""")
    assert scans(conn, "SELECT * FROM reconcile.conform_as(NULL::shape, 'p') WHERE id = 2") == \
        [Scan(kind="Seq Scan", table="p2")]


class Fallback(NamedTuple):
    """A query whose call cannot be inlined, and its one row."""

    query: str
    row: tuple


LISTED = CALL.replace("AS c(", "AS (")
FALLBACKS = {
    "WITH ORDINALITY": Fallback(
        query=f"SELECT count(*), max(ordinality) FROM ROWS FROM ({LISTED}) WITH ORDINALITY",
        row=(3000, 3000)),
    "beside another function": Fallback(
        query=f"SELECT sum(n), count(i) FROM ROWS FROM ({LISTED}, generate_series(1, 2)) "
              "r(id, n, s, i)",
        row=(3000 * 3001, 2)),
    "conform_as of a column": Fallback(
        query="SELECT count(*), min(s) FROM sources, reconcile.conform_as(NULL::shape, column1)",
        row=(6000, "é1")),
    "conform of a column": Fallback(
        query="SELECT count(*), min(s) FROM sources, " + CALL.replace("'t'", "column1"),
        row=(6000, "é1")),
}


def test_falls_back_where_it_cannot_be_inlined(conn):
    conn.execute("CREATE TABLE sources AS VALUES ('t'), ('late')")
    for name, case in FALLBACKS.items():
        assert "Function Scan" in plan_text(conn, case.query), name
        assert rows(conn, case.query) == [case.row], name


def test_stable_argument_is_not_frozen(conn):
    conn.execute("""SET my.source = 't';
                    PREPARE q AS SELECT count(*)
                    FROM reconcile.conform_to_jsonb(current_setting('my.source'), '[]')""")
    assert rows(conn, "EXECUTE q") == [(3000,)]
    conn.execute("SET my.source = 'keys'")
    assert rows(conn, "EXECUTE q") == [(3,)]


def test_parameters_keep_the_inlined_plan(conn):
    conn.execute("""PREPARE by_source(text) AS
                    SELECT * FROM reconcile.conform_as(NULL::shape, $1) WHERE id = 7;
                    PREPARE by_key(int) AS SELECT * FROM late WHERE id = $1""")
    for _ in range(8):
        assert scans(conn, "EXECUTE by_source('t')") == KEY_LOOKUP
        assert scans(conn, "EXECUTE by_key(7)") == KEY_LOOKUP
    assert rows(conn, "SELECT name FROM pg_prepared_statements WHERE generic_plans > 0") == \
        [("by_key",)]
    conn.execute("SET plan_cache_mode = force_generic_plan")
    assert rows(conn, "EXECUTE by_source('t')") == [(7, 14, "é7")]


def test_constant_fallback_is_not_priced_for_jit(conn):
    query = "SELECT * FROM reconcile.conform_as(NULL::shape, 't') WITH ORDINALITY"
    assert rows(conn, f"EXPLAIN (FORMAT JSON) {query}")[0][0][0]["Plan"]["Total Cost"] < 100000


class Stage(NamedTuple):
    """A change that builds on those before it, and what the read then gives."""

    change: str
    expected: Any


SOURCE_STAGES = {
    "unchanged": Stage(change="SELECT", expected=(7, 14, "é7")),
    "column renamed": Stage(change="ALTER TABLE t RENAME s TO former", expected=(7, 14, None)),
    "column added": Stage(change="ALTER TABLE t ADD s text DEFAULT 'new'", expected=(7, 14, "ne")),
    "type changed": Stage(
        change="DROP VIEW plain; ALTER TABLE t ALTER n TYPE text USING n + 1",
        expected=(7, 15, "ne")),
    "table swapped": Stage(
        change="ALTER TABLE t RENAME TO old; CREATE TABLE t AS SELECT '7' AS id, 1 AS n",
        expected=(7, 1, None)),
    "view in its place": Stage(
        change="DROP TABLE t; CREATE VIEW t AS SELECT 7 AS id", expected=(7, None, None)),
    "view replaced": Stage(
        change="CREATE OR REPLACE VIEW t AS SELECT 7 AS id, 2 AS n", expected=(7, 2, None)),
}


def test_cached_plan_follows_the_source(conn, db):
    reader = db.connect()
    reader.execute(f"PREPARE q AS SELECT * FROM {CALL} WHERE id = 7")
    for name, case in SOURCE_STAGES.items():
        conn.execute(case.change)
        assert rows(reader, "EXECUTE q") == [case.expected], name
        assert rows(reader, f"SELECT * FROM {CALL} WHERE id = 7") == [case.expected], name


def test_cached_plan_follows_the_settings(conn):
    query = """SELECT * FROM reconcile.{}('keys', '[{{"name": "k", "type": "text"}}]') t(k {})"""
    conn.execute(f"PREPARE output AS {query.format('conform', 'text')} LIMIT 1")
    conn.execute(f"PREPARE input AS {query.format('read', 'int')} LIMIT 1")
    for side, value in [("output", "1"), ("input", 1)]:
        assert rows(conn, f"EXECUTE {side}") == [(value,)]
        with pytest.raises(errors.DatatypeMismatch), conn.transaction():
            conn.execute(f"SET LOCAL reconcile.{side}_type_mismatch_policy = error")
            conn.execute(f"EXECUTE {side}")
        assert rows(conn, f"EXECUTE {side}") == [(value,)]


def test_cached_plan_follows_the_search_path(conn):
    conn.execute(f"""CREATE SCHEMA other; CREATE TABLE other.t AS SELECT 1 AS id;
                     PREPARE q AS SELECT count(*) FROM {CALL}""")
    assert rows(conn, "EXECUTE q") == [(3000,)]
    conn.execute("SET search_path = other")
    assert rows(conn, "EXECUTE q") == [(1,)]


DEFINITION_STAGES = {
    "unchanged": Stage(change="SELECT", expected=2),
    "function replaced": Stage(
        change="CREATE OR REPLACE FUNCTION step(int) RETURNS int IMMUTABLE RETURN $1 + 2",
        expected=3),
    "check added to the domain": Stage(
        change="ALTER DOMAIN amount ADD CHECK (VALUE > 5)", expected=None),
    "domain replaced": Stage(
        change="DROP DOMAIN amount; CREATE DOMAIN amount AS text", expected="3"),
}


def test_cached_plan_follows_what_the_document_names(conn):
    conn.execute("""
        CREATE DOMAIN amount AS int;
        CREATE FUNCTION step(int) RETURNS int IMMUTABLE RETURN $1 + 1;
        PREPARE q AS SELECT * FROM reconcile.conform_to_jsonb('keys',
          '[{"name": "a", "type": "amount", "using": "step(k)"}]', on_error => 'null') LIMIT 1""")
    for name, case in DEFINITION_STAGES.items():
        conn.execute(case.change)
        assert rows(conn, "EXECUTE q") == [({"a": case.expected},)], name


def test_unstable_literal_is_read_again(conn):
    query = """SELECT * FROM reconcile.conform_to_jsonb('keys',
               '[{"name": "d", "type": "date", "default": "''1/2/2026''"}]') LIMIT 1"""
    for style, expected in [("MDY", "2026-01-02"), ("DMY", "2026-02-01")]:
        conn.execute(f"SET DateStyle = {style}")
        assert rows(conn, query) == [({"d": expected},)]


def test_row_type_with_dropped_and_added_attributes(conn):
    conn.execute("""
        ALTER TYPE shape DROP ATTRIBUTE n;
        CREATE VIEW stored AS SELECT c, c.s FROM reconcile.conform_as(NULL::shape, 't') c
          WHERE id = 7;
        PREPARE q AS SELECT c::text, s FROM reconcile.conform_as(NULL::shape, 't') c
          WHERE id = 7""")
    assert rows(conn, "EXECUTE q") == rows(conn, "TABLE stored") == [("(7,é7)", "é7")]
    conn.execute("ALTER TYPE shape ADD ATTRIBUTE extra text")
    assert rows(conn, "EXECUTE q") == rows(conn, "TABLE stored") == [("(7,é7,0)", "é7")]
    assert scans(conn, "TABLE stored") == KEY_LOOKUP


@pytest.mark.parametrize("change", ["ALTER ATTRIBUTE n TYPE text", "DROP ATTRIBUTE n"])
def test_row_type_changed_under_a_prepared_statement(conn, change):
    """The statement would take a value for one of the old type."""
    if rows(conn, "SHOW debug_discard_caches") != [("0",)]:
        pytest.skip("with its caches discarded, the server parses the statement again")
    queries = [shape.format(f"reconcile.conform_as(NULL::shape, {rest} c")
               for rest in ["'t')", "'t') WITH ORDINALITY", "concat('t'))"]
               for shape in ["SELECT n FROM {}", "SELECT (SELECT c.n) FROM {}",
                             "SELECT n FROM keys k(id) JOIN {} USING (id)"]]
    for i, query in enumerate(queries):
        conn.execute(f"PREPARE q{i} AS {query} WHERE id = 7")
        assert rows(conn, f"EXECUTE q{i}") == [(14,)]
    conn.execute(f"ALTER TYPE shape {change}")
    for i in range(len(queries)):
        with pytest.raises(errors.DatatypeMismatch):
            conn.execute(f"EXECUTE q{i}")


def test_revoked_execute_holds(conn, db):
    reader = db.create_role("reader")
    conn.execute("GRANT SELECT ON t, late TO reader")
    reader.execute("PREPARE q AS SELECT count(*) FROM late")
    assert rows(reader, "EXECUTE q") == [(3000,)]
    conn.execute("REVOKE EXECUTE ON FUNCTION reconcile.conform(text, jsonb, text, text, text, text)"
                 " FROM PUBLIC")
    for query in ["EXECUTE q", f"SELECT * FROM {CALL}"]:
        with pytest.raises(errors.InsufficientPrivilege):
            reader.execute(query)


@pytest.fixture
def parallel(conn):
    conn.execute("""SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
                    SET min_parallel_table_scan_size = 0""")
    return conn


def test_parallel_scan_with_bad_values(parallel):
    parallel.execute("UPDATE t SET s = id WHERE id % 3 = 0")
    for on_error, count in [("null", 3000), ("skip", 1000)]:
        query = f"""SELECT count(*), sum(s) FROM reconcile.conform('t',
                    '[{{"name": "s", "type": "int"}}]', on_error => '{on_error}') c(s int)"""
        assert "Parallel Seq Scan" in plan_text(parallel, query)
        assert rows(parallel, query) == [(count, sum(range(0, 3001, 3)))]


@pytest.mark.parametrize("shape", [
    "SELECT count(s) FROM {}",
    "SELECT count(s) FROM keys JOIN {} ON true",
    "SELECT count(*) FROM t WHERE id < (SELECT count(s) FROM {})",
    "SELECT b.count FROM (SELECT count(*) FROM t) a, (SELECT count(s) FROM {}) b",
    "SELECT min(count) FROM (SELECT count(*) FROM t UNION ALL SELECT count(s) FROM {}) u",
])
def test_unsafe_select_never_runs_in_parallel_mode(parallel, shape):
    parallel.execute("""
        CREATE TYPE mood AS ENUM ('glad');
        CREATE TYPE moods AS (s mood);
        CREATE FUNCTION unsafe(text) RETURNS mood PARALLEL UNSAFE LANGUAGE plpgsql AS $$
        BEGIN
          PERFORM set_config('my.last', $1, true);
          RETURN NULL;
        END $$""")
    for arguments in ["on_error => 'null'",
                      """'[{"name": "s", "type": "mood", "using": "unsafe(s)"}]'"""]:
        for suffix in ["", "WITH ORDINALITY"]:
            source = f"reconcile.conform_as(NULL::moods, 't', {arguments}) {suffix} c"
            assert rows(parallel, shape.format(source)) == [(0,)]


def test_a_gather_planned_earlier_runs_without_workers(parallel):
    parallel.execute("CREATE TYPE mood AS ENUM ('glad'); CREATE TYPE moods AS (s mood)")
    lines = [line.strip() for line, in rows(parallel, """EXPLAIN ANALYZE
        WITH a AS MATERIALIZED (SELECT max(md5(s)) FROM t) SELECT * FROM a,
        (SELECT count(s) FROM reconcile.conform_as(NULL::moods, 't', on_error => 'null')) b""")]
    assert "Workers Launched: 0" in lines


def test_read_that_is_not_inlined_keeps_its_policies(conn):
    """By the input policies n stays as it is; conform would convert it."""
    query = """SELECT count(n) FROM reconcile.{}((SELECT 't'), '[{{"name": "n", "type": "text"}}]')
               c(n int)"""
    assert rows(conn, query.format("read")) == rows(conn, "SELECT count(n) FROM t")
    with pytest.raises(errors.DatatypeMismatch):
        conn.execute(query.format("conform"))


def test_temporary_source_stays_out_of_workers(parallel):
    parallel.execute("""CREATE TEMP TABLE mine AS SELECT k AS id FROM keys;
                        SET parallel_leader_participation = off""")
    for suffix in ["", "WITH ORDINALITY"]:
        assert rows(parallel, f"""SELECT count(*) FROM t JOIN reconcile.conform_as(NULL::shape,
                                  'mine') {suffix} c USING (id)""") == [(2,)]


def test_statement_timeout_is_no_bad_value(conn):
    conn.execute("""CREATE DOMAIN slow AS int CHECK (VALUE IS NULL OR pg_sleep(60) IS NOT NULL);
                    SET statement_timeout = 100""")
    with pytest.raises(errors.QueryCanceled):
        conn.execute("""SELECT * FROM reconcile.conform_to_jsonb('t',
                        '[{"name": "n", "type": "slow"}]', on_error => 'null')""")
