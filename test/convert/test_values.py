"""Tests that numbers, flags, null markers and dates never change silently in a conversion."""

import json
from collections import namedtuple
from datetime import date

import psycopg
import pytest
from psycopg.types.json import Jsonb

from harness.cases import for_each
from harness.queries import messages
from migrate.support import steps

BAD = object()

# The source has one column, x. The field reads it by its former name, unless its keys say how.
Case = namedtuple("Case", "value type result keys", defaults=[{"renamedFrom": "x"}])


def check_cases(conn, cases, **policies):
    """Reads and writes each value, and lists it as a reject if it is bad."""
    def check(case):
        document = Jsonb({"fields": [{"name": "v", "type": case.type, **case.keys}],
                          "policies": policies})
        conn.execute(f"DROP TABLE IF EXISTS s, t; CREATE TABLE s AS SELECT {case.value} AS x")
        expected = [] if case.result is BAD else [({"v": case.result},)]
        rows = conn.execute("SELECT reconcile.conform_to_jsonb('s', %s, on_error => 'skip')",
                            [document]).fetchall()
        assert rows == expected, f"read {rows}"
        rejects = conn.execute("SELECT FROM reconcile.rejects('s', %s)", [document])
        assert rejects.rowcount == (case.result is BAD)
        conn.execute(f"CREATE TABLE t (v {case.type})")
        try:
            conn.execute("SELECT reconcile.write('t', 's', 'APPEND', requested => %s)", [document])
        except psycopg.DataError as error:
            assert case.result is BAD, error
        rows = conn.execute("SELECT to_jsonb(t) FROM t").fetchall()
        assert rows == expected, f"wrote {rows}"

    for_each(cases, check)


def in_json(text, type, result, column="jsonb", **keys):
    return Case(f"""'{{"k": {text}}}'::{column}""", type, result, {"from": ["x", "k"], **keys})


@pytest.mark.parametrize("policy",
                         ["ERROR", "CAST_COMPATIBLE_OR_ERROR", "CAST_COMPATIBLE_OR_IGNORE"])
def test_a_safe_type_policy_rounds_no_computed_value(conn, policy):
    check_cases(conn, {
        "from": in_json("1.5", "int", BAD),
        "from, whole": in_json("2.0", "int", 2),
        "from, decimals in a string": in_json('"1.25"', "numeric(4,1)", BAD),
        "from, in an array": in_json("[1, 1.5]", "int[]", BAD),
        "from, a time of day": in_json('"2026-01-02 03:04"', "date", BAD),
        "using": Case("3", "int", BAD, {"using": "x / 2.0"}),
        "using, whole": Case("4", "int", 2, {"using": "x / 2.0"}),
        "compute": Case("3", "int", BAD, {"compute": "x / 2.0"}),
    }, typeMismatchPolicy=policy)


def test_cast_always_rounds_a_computed_value(conn):
    check_cases(conn, {"from": in_json("1.5", "int", 2),
                       "using": Case("3", "int", 2, {"using": "x / 2.0"})})


def null_if(value, type, result, markers):
    return Case(value, type, result, {"renamedFrom": "x", "nullIf": markers})


def test_null_if_compares_values_where_the_source_is_no_text(conn):
    check_cases(conn, {
        "integer": null_if("-1", "bigint", None, "-1"),
        "another integer": null_if("-10", "bigint", -10, "-1"),
        "the same type": null_if("-1", "int", None, "-1"),
        "another scale": null_if("-1.00", "int", None, "-1"),
        "a float": null_if("'NaN'::float8", "int", None, "NaN"),
        "a date": null_if("date '9999-12-31'", "timestamp", None, "9999-12-31"),
        "a timestamp": null_if("timestamp '1900-01-01'", "date", None, "1900-01-01"),
        "a marker that the type lacks": null_if("0", "bigint", None, ["n/a", "0"]),
        "a marker that would not convert": null_if("99999", "smallint", None, "99999"),
        "a JSON number": in_json("-1", "int", None, nullIf="-1"),
    })


def test_a_json_number_is_a_date_only_by_a_format(conn):
    check_cases(conn, {
        "date": in_json("20260102", "date", BAD),
        "timestamp": in_json("260102", "timestamp", BAD),
        "timestamptz, from json": in_json("20260102", "timestamptz", BAD, column="json"),
        "time": in_json("101010", "time", BAD),
        "in an array": in_json("[20260102]", "date[]", BAD),
        "a whole column": Case("'20260102'::jsonb", "date", BAD),
        "with a format": in_json("20260102", "date", "2026-01-02", format="YYYYMMDD"),
        "a string": in_json('"20260102"', "date", "2026-01-02"),
    })


def test_every_exact_number_type_converts_to_boolean(conn):
    check_cases(conn, {f"{type} {number}": Case(f"{number}::{type}", "boolean", flag)
                       for type in ("smallint", "integer", "bigint", "numeric")
                       for number, flag in {"0": False, "1": True, "NULL": None}.items()}
                | {"an array": Case("'{1,0}'::smallint[]", "boolean[]", [True, False])})


def test_a_migration_to_boolean_keeps_only_zero_and_one(conn):
    conn.execute("CREATE TABLE t (v bigint); INSERT INTO t VALUES (0), (1), (2)")
    document = '[{"name": "v", "type": "boolean"}]'
    with pytest.raises(psycopg.DataError):
        steps.migrate(conn, document)
    conn.execute("DELETE FROM t WHERE v = 2")
    steps.migrate(conn, document)
    assert conn.execute("TABLE t ORDER BY v").fetchall() == [(False,), (True,)]


def test_json_that_has_no_text_is_a_bad_value(conn):
    check_cases(conn, {
        "a NUL": in_json(r'"a\u0000"', "text", BAD, column="json"),
        "a NUL for a number": in_json(r'"1\u0000"', "int", BAD, column="json"),
        "a NUL in an array": in_json(r'["\u0000"]', "text[]", BAD, column="json"),
        "a NUL for jsonb": in_json(r'{"a": "\u0000"}', "jsonb", BAD, column="json"),
        "half a surrogate pair": in_json(r'"\ud800"', "text", BAD, column="json"),
        "an escaped backslash": in_json(r'"\\u0000"', "text", r"\u0000", column="json"),
    })


@pytest.mark.parametrize("name", ["Order ID", "orderId", "order-id", " order_id "])
def test_a_near_name_that_leaves_a_column_null_warns(conn, name):
    conn.execute(f'CREATE TABLE s AS SELECT 1 AS "{name}", 2 AS n; '
                 "CREATE TABLE t (order_id int, n int)")
    wanted, other = {"name": "order_id", "type": "int"}, {"name": "n", "type": "int"}
    for call in ("create_view('v', 's', %s)", "conform_to_jsonb('s', %s)",
                 "write('t', 's', 'APPEND', requested => %s)"):
        with messages(conn, "WARNING") as seen:
            conn.execute(f"SELECT reconcile.{call}", [Jsonb([wanted, other])])
            conn.execute(f"SELECT reconcile.{call}",
                         [Jsonb([{**wanted, "renamedFrom": name}, other])])
        assert [name in text and "order_id" in text for text in seen] == [True], call
    with messages(conn, "WARNING") as seen:
        conn.execute("SELECT reconcile.write('t', 's', 'APPEND')")
    assert len(seen) == 1


ORDERS = {"DMY": date(2003, 2, 1), "MDY": date(2003, 1, 2), "YMD": date(2001, 2, 3)}


def dated(order=None):
    return json.dumps({"fields": [{"name": "d", "type": "date"}],
                       **({"policies": {"dateOrder": order}} if order else {})})


def dates(conn, relation):
    """The binary format gives the same dates under every DateStyle."""
    return [day for day, in conn.execute(f"SELECT d FROM {relation}", binary=True)]


@pytest.fixture
def conn(db):
    db.conn.execute("SET DateStyle = 'ISO, MDY'")
    return db.conn


@pytest.mark.parametrize("given", ["document", "setting"])
def test_date_order_holds_on_every_route(db, conn, given):
    def check(order):
        conn.execute(f"""
            SET DateStyle = 'ISO, {"DMY" if order == "MDY" else "MDY"}';
            SET reconcile.date_order = {order if given == "setting" else "SESSION"};
            DROP TABLE IF EXISTS s, migrated, scripted, written, parted CASCADE;
            CREATE TABLE s AS SELECT '01/02/03'::text AS d;
            CREATE TABLE migrated AS TABLE s; CREATE TABLE scripted AS TABLE s""")
        style = conn.execute("SHOW DateStyle").fetchone()
        document = "'" + dated(order if given == "document" else None) + "'"
        with messages(conn, "WARNING") as seen:
            conn.execute(f"""
                SELECT reconcile.migrate('migrated', {document}, 'STRICT');
                SELECT reconcile.write('written', 's', 'APPEND', requested => {document});
                SELECT reconcile.write('parted', 's', 'APPEND', requested => {document},
                                       partition => '{{"d": "01/02/03"}}');
                SELECT reconcile.create_view('late', 's', {document});
                SELECT reconcile.create_view('plain', 's', {document}, late_binding => false)""")
            db.psql(conn.execute(
                f"SELECT reconcile.plan_sql('scripted', {document}, 'STRICT')").fetchone()[0])
            for relation in ("migrated", "scripted", "written", "parted", "late", "plain",
                             f"reconcile.conform('s', {document}) AS r(d date)"):
                assert dates(conn, relation) == [ORDERS[order]], relation
        assert seen == []
        assert conn.execute("SHOW DateStyle").fetchone() == style

    for_each({order: order for order in ORDERS}, check)


def test_date_order_holds_inside_other_values(conn):
    conn.execute("CREATE TYPE visit AS (day date); CREATE DOMAIN day AS date")
    check_cases(conn, {
        "a timestamp": Case("'01.02.2003 04:05'::text", "timestamp", "2003-02-01T04:05:00"),
        "a domain": Case("'01.02.2003'::text", "day", "2003-02-01"),
        "an array": Case("ARRAY['01.02.2003']", "date[]", ["2003-02-01"]),
        "an array's text": Case("'{01.02.2003}'::text", "date[]", ["2003-02-01"]),
        "a range's text": Case("'[01.02.2003,)'::text", "daterange", "[2003-02-01,)"),
        "JSON": in_json('"01.02.2003"', "date", "2003-02-01"),
        "a struct": in_json('{"day": "01.02.2003"}', "visit", {"day": "2003-02-01"}),
        "ISO": Case("'2003-01-02'::text", "date", "2003-01-02"),
        "a format": in_json('"01.02.2003"', "date", "2003-01-02", format="MM.DD.YYYY"),
        "a null marker": Case("date '2003-02-01'", "date", None,
                              {"renamedFrom": "x", "nullIf": ["01.02.2003"]}),
        "the other order": Case("'12/31/2003'::text", "date", BAD),
    }, dateOrder="DMY")
    assert conn.execute("SELECT '01/02/2003'::date").fetchone() == (date(2003, 1, 2),)


def test_views_and_contracts_keep_their_date_order(conn):
    conn.execute(f"""
        CREATE TABLE s AS SELECT '01/02/03'::text AS d;
        SET reconcile.date_order = DMY;
        SELECT reconcile.create_view('late', 's', '{dated()}');
        SELECT reconcile.create_view('plain', 's', '{dated()}', late_binding => false);
        SELECT reconcile.register('built', '{dated()}', source => 's');
        SET reconcile.date_order = YMD;
        SELECT reconcile.build()""")
    for relation in ("late", "plain", "built"):
        assert dates(conn, relation) == [ORDERS["DMY"]], relation


def test_a_repeated_read_follows_the_setting_unless_the_document_has_an_order(conn):
    conn.execute("CREATE TABLE s AS SELECT '01/02/03'::text AS d")
    for order, day in ORDERS.items():
        conn.execute(f"SET reconcile.date_order = {order}")
        assert dates(conn, f"reconcile.conform('s', '{dated()}') AS r(d date)") == [day]
        assert dates(conn, f"reconcile.conform('s', '{dated('DMY')}') AS r(d date)") == [
            ORDERS["DMY"]]


def test_preflight_reads_dates_in_the_stated_order(conn):
    conn.execute("CREATE TABLE t (d text); INSERT INTO t VALUES ('31/12/2026'), ('12/30/2026')")
    for order, example in {"DMY": "12/30/2026", "MDY": "31/12/2026"}.items():
        assert conn.execute("SELECT example FROM reconcile.preflight('t', %s::jsonb, 'STRICT')",
                            [dated(order)]).fetchall() == [(example,)]


def test_an_unknown_date_order_is_refused(conn):
    conn.execute("CREATE TABLE s (d text)")
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="DYM"):
        conn.execute("SELECT reconcile.conform_sql('s', %s::jsonb)", [dated("DYM")])


def test_a_swappable_date_warns_once_for_a_statement_and_column(conn):
    conn.execute("""
        CREATE TABLE s AS
        SELECT '01/02/2026'::text AS first_day, '03.04.2026 05:06'::text AS last_seen,
               '2026-01-02'::text AS iso, '01/13/2026'::text AS late, '02/02/2026'::text AS twin,
               '1 Feb 2026'::text AS named
        FROM generate_series(1, 3);
        CREATE TABLE t (first_day date, last_seen timestamp, iso date, late date, twin date,
                        named date)""")
    read = "SELECT * FROM reconcile.conform_as(NULL::t, 's')"
    for statement in (read, read, "SELECT reconcile.write('t', 's', 'APPEND')",
                      "SELECT reconcile.write('t', 's', 'APPEND', on_error => 'skip')",
                      "SELECT reconcile.migrate('s', reconcile.schema_of('t'), 'STRICT')"):
        with messages(conn, "WARNING") as seen:
            conn.execute(statement)
        assert sorted(("first_day" in text, "last_seen" in text) for text in seen) == [
            (False, True), (True, False)], statement


def test_convert_refuses_a_format_for_a_type_that_has_none(conn):
    with pytest.raises(psycopg.Error, match="format"):
        conn.execute("SELECT reconcile.convert('x'::text, NULL::uuid, %s)",
                     [Jsonb({"path": "v", "format": "999"})])
