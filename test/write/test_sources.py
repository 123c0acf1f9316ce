"""Tests that a write reads the very source that its caller meant."""

from collections import namedtuple

from harness.cases import each_case
from harness.queries import column

Case = namedtuple("Case", "query result")

# The server's deparser prints each of these as a query with another meaning.
QUERIES = {
    "an output column has the name of the sort key":
        Case("SELECT id::text AS v, -id AS at FROM s ORDER BY s.at LIMIT 1", "1"),
    "a json literal has a key twice":
        Case("""SELECT '{"a": 1,  "a": 2}'::json::text AS v, 0 AS at""", '{"a": 1,  "a": 2}'),
    "the query ends in a comment and a semicolon":
        Case("SELECT 'x' AS v, 0 AS at -- done\n;", "x")}


@each_case(QUERIES)
def test_a_query_means_what_it_means_on_its_own(conn, case):
    conn.execute("""CREATE TABLE s AS VALUES (1, 10), (2, 20);
                    ALTER TABLE s RENAME column1 TO id; ALTER TABLE s RENAME column2 TO at;
                    CREATE TABLE t (v text, at int)""")
    conn.execute("SELECT reconcile.write_query('t', %s, 'APPEND')", [case.query])
    assert column(conn, "SELECT v FROM t") == [case.result]


def test_a_new_target_does_not_hide_a_source_of_the_same_name(conn):
    conn.execute("""CREATE SCHEMA clean; CREATE SCHEMA raw; SET search_path = clean, raw;
                    CREATE TABLE raw.a AS SELECT 1 AS n; CREATE TABLE raw.b AS SELECT 2 AS n;
                    SELECT reconcile.write('clean.a', 'a', 'APPEND', evolve => true);
                    SELECT reconcile.write_query('clean.b', 'TABLE b', 'APPEND', evolve => true)""")
    assert column(conn, "TABLE clean.a UNION ALL TABLE clean.b") == [1, 2]


def test_a_renamed_json_value_stays_that_value(conn):
    conn.execute("""CREATE TABLE s AS SELECT '"10115"'::jsonb AS zip; CREATE TABLE t (code jsonb);
                    SELECT reconcile.write('t', 's', 'APPEND', requested =>
                        '[{"name": "code", "type": "int", "renamedFrom": "zip"}]')""")
    assert column(conn, "TABLE t") == ["10115"]
