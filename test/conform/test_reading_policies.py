"""Tests the policies and keys that say how names and values are read."""

import json

import psycopg
import pytest

from harness.cases import for_each
from harness.documents import field, struct
from harness.queries import column, value

REJECT = {"lossyValues": "REJECT"}
COMMA = {"decimalMark": "COMMA"}
LOOSE = {"nameMatching": "LOOSE"}

# The source's columns, the fields, the policies, and the row; None if it has a bad value.
CASES = [
    ("1.5 AS a", [field("a")], {}, "(2)"), ("1.5 AS a", [field("a")], REJECT, None),
    ("'abc' AS a", [field("a", "varchar(2)")], REJECT, None),
    ("'1.239' AS a", [field("a", "numeric(4,2)")], REJECT, None),
    ("'2026-01-05 10:00' AS a", [field("a", "date")], REJECT, None),
    ("""'{"n": 1.5}'::jsonb AS a""", [field("a", "struct<n:int>")], REJECT, None),
    ("""'{"s": "abc"}'::jsonb AS a""", [field("a", "struct<s:varchar(2)>")], REJECT, None),
    ("'(1,234.0) ' AS a", [field("a")], REJECT, "(-1234)"),
    ("'1,234' AS a", [field("a")], {}, None),
    ("'12,34' AS a", [field("a", "numeric")], REJECT, None),
    ("'1.234,5 €' AS a, '1,5' AS b", [field("a", "numeric"), field("b", "real")], COMMA,
     "(1234.5,1.5)"),
    ("'19.90' AS a", [field("a", "numeric")], COMMA, None),
    ("""'[1.5, "2,5"]'::jsonb AS a""", [field("a", "numeric[]")], COMMA, '("{1.5,2.5}")'),
    ("""'{"n": "2,5"}'::jsonb AS a""", [field("a", "struct<n:numeric>")], COMMA,
     '("{""n"": 2.5}")'),
    ('1 AS "Order ID"', [field("order_id")], LOOSE, "(1)"),
    ('1 AS "orderId", 2 AS "ORDER_ID"', [field("order_id")], LOOSE, "(2)"),
    ('1 AS "Old Name"', [field("a", renamedFrom="old_name")], LOOSE, "(1)"),
    ("""'{"Zip Code": 1}'::jsonb AS a""", [field("a", "struct<zip_code:int>")], LOOSE,
     '("{""zip_code"": 1}")'),
    ("'25.01.2026' AS a, '1/25/2026' AS b",
     [field(name, "date", format=["DD.MM.YYYY", "MM/DD/YYYY"]) for name in "ab"], {},
     "(2026-01-25,2026-01-25)"),
    ("'x' AS a", [field("a", "date", format=["DD.MM.YYYY", "epoch_days"])], {}, None),
    ("20458 AS a, 20260105 AS b",
     [field("a", "date", format="epoch_days"), field("b", "date", format="YYYYMMDD")], {},
     "(2026-01-05,2026-01-05)"),
    ("'-1.5' AS a", [field("a", "timestamp", format="epoch_seconds")], {},
     '("1969-12-31 23:59:58.5")'),
    ("'1000'::jsonb AS a", [field("a", "timestamptz", format="epoch_millis")], {},
     '("1970-01-01 01:00:01+01")'),
    ("1500000 AS a", [field("a", "time", format="epoch_micros")], {}, "(00:00:01.5)"),
    ("86400 AS a", [field("a", "time", format="epoch_seconds")], {}, None),
    ("1001 AS a", [field("a", "timestamp", format="epoch_nanos")], REJECT, None),
    ("1 AS a", [field("a", "date", format="epoch_seconds")], REJECT, None),
    ("9e18::bigint AS a", [field("a", "timestamp", format="epoch_seconds")], {}, None),
    ("'2026-01-05' AS a", [field("a", "date", format="epoch_days")], {}, "(2026-01-05)")]


def test_a_view_keeps_its_policies_and_a_write_reads_alike(db, conn):
    reader = db.connect()
    for connection in conn, reader:
        connection.execute("SET TimeZone = 'Europe/Berlin'")
    reader.execute("""SET reconcile.lossy_values = 'REJECT'; SET reconcile.decimal_mark = 'COMMA';
                      SET reconcile.name_matching = 'LOOSE'""")

    def check(case):
        columns, fields, policies, row = case
        document = json.dumps({"fields": fields, "policies": policies})
        conn.execute(f"DROP TABLE IF EXISTS s, t; CREATE TABLE s AS SELECT {columns}")
        conn.execute("SELECT reconcile.create_view('v', 's', %s, on_error => 'skip')", [document])
        conn.execute("""SELECT reconcile.write('t', 's', 'APPEND', requested => %s,
                                               on_error => 'skip')""", [document])
        for relation in "v", "t":
            assert column(reader, f"SELECT r::text FROM {relation} r") == [row] * bool(row)

    for_each({str(case): case for case in CASES}, check)


def test_settings_reach_prepared_reads_writes_and_frozen_builds(conn):
    conn.execute("""
        CREATE TABLE s AS SELECT '1,5' AS "Net Total"; CREATE TABLE t (net_total numeric);
        PREPARE q AS SELECT net_total::text FROM reconcile.conform_as(NULL::t, 's')""")
    assert value(conn, "EXECUTE q") is None
    conn.execute("SET reconcile.name_matching = 'LOOSE'; SET reconcile.decimal_mark = 'COMMA'")
    assert value(conn, "EXECUTE q") == "1.5"
    conn.execute("""SELECT reconcile.register('t', source => 's', mode => 'APPEND');
                    SELECT reconcile.write('t', 's', 'APPEND'); RESET ALL;
                    SET reconcile.force_dirty = on; SELECT * FROM reconcile.build()""")
    assert column(conn, "SELECT net_total::text FROM t") == ["1.5", "1.5"]


def test_two_names_that_are_as_close_are_an_error(conn):
    conn.execute(
        'CREATE TABLE s (a_b int, "a b" int, c_d int); SET reconcile.name_matching = LOOSE')
    for fields in [field("aB")], [field("c d"), field("cD")]:
        with pytest.raises(psycopg.errors.AmbiguousColumn):
            conn.execute("SELECT reconcile.conform_sql('s', %s)", [json.dumps(fields)])


def test_a_documents_null_if_spares_strings_and_json(conn):
    conn.execute("""CREATE TABLE s AS SELECT '?' AS n, '?' AS word, '"?"'::jsonb AS any,
                    '{"n": "?", "word": "?"}'::jsonb AS nested""")
    document = {"nullIf": ["?"], "fields": [
        field("n"), field("word", "text"), field("any", "jsonb"),
        field("nested", struct(field("n"), field("word", "text")))]}
    conn.execute("SELECT reconcile.create_view('v', 's', %s)", [json.dumps(document)])
    assert conn.execute("TABLE v").fetchall() == [(None, "?", "?", {"n": None, "word": "?"})]


def test_rescue_takes_what_no_field_reads_as_the_source_drifts(conn):
    conn.execute("""CREATE TABLE s (id int, word text, p jsonb);
        INSERT INTO s VALUES (1, 'x', '{"a": {"b": 1, "c": null}, "list": [5, 6], "d": 2}'),
                             (2, 'y', '{"a": {"b": 1}}'), (3, 'z', '7')""")
    fields = [field("rest", "jsonb", rescue=True), field("loud", "text", compute="upper(word)"),
              field("id"), field("b", **{"from": ["p", "a", "b"]}),
              field("first", **{"from": ["p", "list", 0]})]
    conn.execute("SELECT reconcile.create_view('v', 's', %s, column_policy => 'ERROR')",
                 [json.dumps(fields)])
    conn.execute("ALTER TABLE s ADD later int; UPDATE s SET later = 9 WHERE id = 3")
    assert column(conn, "SELECT rest FROM v ORDER BY id") == [
        {"p": {"a": {"c": None}, "list": [5, 6], "d": 2}}, None, {"p": 7, "later": 9}]


def test_keys_that_cannot_work_are_refused(conn):
    conn.execute("CREATE TABLE s (a text)")

    def check(fields):
        with pytest.raises(
                (psycopg.errors.InvalidColumnDefinition, psycopg.errors.InvalidParameterValue)):
            conn.execute("SELECT reconcile.conform_sql('s', %s)", [json.dumps(fields)])

    for_each({str(fields): fields for fields in [
        [field("a", "text", rescue=True)], [field(name, "jsonb", rescue=True) for name in "ab"],
        [field("a", "date", format="epoch_weeks")], [field("a", format="epoch_days")],
        [field("a", "date", format=["YYYY", "HH"])]]}, check)
