"""Tests the types and names that load infers, and that no spelling changes a value in silence."""

import csv
import json
from collections import Counter
from decimal import Decimal

import psycopg
import pytest

from harness.cases import each_case, for_each
from harness.queries import column, messages, value
from load.feeds import load, printed, shape, stage, stage_column, stage_events

TIMESTAMP = "timestamp without time zone"
UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"

# The cells, the type that they get, and how the values then print; None if they stay as they are.
TYPED = [
    (["1", "-2147483648", "", None], "integer", ["1", "-2147483648", None, None]),
    (["1", "2147483648"], "bigint", None), (["1", "9223372036854775808"], "numeric", None),
    (["3.0", "4.0", "NaN"], "integer", ["3", "4", None]), (["3.00", "4.00"], "numeric", None),
    (["0.125", "52.55889892578125"], "numeric", None),
    (["1.5e3", "2E-1"], "numeric", ["1500", "0.2"]),
    (["+5", "-5", "\u22126"], "integer", ["5", "-5", "-6"]),
    (["1,234,567", "1,234", "1 234", "1'234", "12,34,567"], "integer",
     ["1234567", "1234", "1234", "1234", "1234567"]),
    (["$1,234.50", "($7.00)", "7.10-", ".5"], "numeric", ["1234.50", "-7.00", "-7.10", "0.5"]),
    (["1.234,50 €", "1.234", "0,125", "1\u202f000,1"], "numeric",
     ["1234.50", "1234", "0.125", "1000.1"]),
    (["Yes", "no", " N/A "], "boolean", ["true", "false", None]),
    (["t", "F"], "boolean", ["true", "false"]), ([UUID, "-"], "uuid", [UUID, None]),
    (["10:30:00"], "time without time zone", None),
    (["2026-01-05", "2026/1/6"], "date", ["2026-01-05", "2026-01-06"]),
    (["5.1.2026", "25.01.2026", "2026-01-07"], "date", ["2026-01-05", "2026-01-25", "2026-01-07"]),
    (["1/5/2026", "01/25/2026"], "date", ["2026-01-05", "2026-01-25"]),
    (["5 Jan 2026", "January 6, 2026", "07-JAN-2026"], "date",
     ["2026-01-05", "2026-01-06", "2026-01-07"]),
    (["1/25/2026 1:05 PM", "1/5/2026"], TIMESTAMP, ["2026-01-25 13:05:00", "2026-01-05 00:00:00"]),
    (["2026-01-05T10:30:00.5", "2026-01-05 10:30"], TIMESTAMP,
     ["2026-01-05 10:30:00.5", "2026-01-05 10:30:00"]),
    (["2026-01-05T10:30:00Z", "2026-01-05 10:30:00+0100"], "timestamp with time zone",
     ["2026-01-05 10:30:00+00", "2026-01-05 09:30:00+00"]),
    *((cells, "text", None) for cells in [
        ["007", "8"], ["+49 30 1234"], ["+49", "+1"], ["NA", "EU"], ["NA", "N/A"], ["12E3", "5"],
        ["F", "F"], ["1,23"] + ["1,2,3"], ["12%"], ["1", "one"], ["2026-02-30"], ["", " "],
        ["2026-01-05 10:30:00.1234567"], ["1.2.3"], ["0x1F"], ["1_000"], ["(1"], ["--1"]])]

# The cells, the type of a target that they cannot go to, and the message's words.
OPEN = [
    (["05/01/2026", "06/01/2026"], "date", "day or the month first"),
    (["25/01/2026", "01/25/2026"], "date", "has the day first"),
    (["25/01/26"], "date", "no year of four digits"),
    (["1,234", "12"], "numeric", "decimals or a group"),
    (["$5", "€5"], "numeric", "two currencies")]


@pytest.fixture
def conn(conn):
    conn.execute("SET TimeZone = UTC")
    return conn


def test_a_column_gets_a_type_only_if_no_value_changes(conn):
    def check(case):
        cells, type, expected = case
        conn.execute("DROP TABLE IF EXISTS t")
        stage_column(conn, *cells)
        assert load(conn)[:3] == (len(cells), 0, 0)
        assert (shape(conn), column(conn, "SELECT a::text FROM t")) == ({"a": type},
                                                                        expected or cells)

    for style in "ISO, MDY", "ISO, YMD":
        conn.execute(f"SET DateStyle = '{style}'")
        for_each({str(case[0]): case for case in TYPED}, check)


def test_two_readings_stay_text_or_fail_until_they_are_settled(conn):
    def check(case):
        cells, type, words = case
        conn.execute("DROP TABLE IF EXISTS t")
        stage_column(conn, *cells)
        with messages(conn, "WARNING") as warnings:
            load(conn)
        assert column(conn, "TABLE t") == cells and words in "".join(warnings)
        conn.execute(f"DROP TABLE t; CREATE TABLE t (a {type})")
        with pytest.raises(psycopg.errors.InvalidParameterValue, match=words):
            load(conn)

    for_each({str(case[0]): case for case in OPEN}, check)


@pytest.mark.parametrize("by_setting", [False, True])
def test_a_policy_settles_them(conn, by_setting):
    stage(conn, ["day", "amount"], ["05/01/26", "1,234"])
    for order, mark, row in ("DMY", "COMMA", "(2026-01-05,1.234)"), ("MDY", "POINT",
                                                                     "(2026-05-01,1234)"):
        conn.execute("DROP TABLE IF EXISTS t")
        if by_setting:
            conn.execute(f"SET reconcile.date_order = {order}; SET reconcile.decimal_mark = {mark}")
        load(conn, requested={} if by_setting
             else {"policies": {"dateOrder": order, "decimalMark": mark}})
        assert printed(conn) == [row]


def test_a_point_before_three_digits_is_never_read_in_silence(conn):
    stage_column(conn, "1.234", "12")
    with messages(conn, "WARNING") as warnings:
        load(conn)
    assert printed(conn) == ["(1.234)", "(12)"] and "decimals or a group" in warnings[0]
    conn.execute("DROP TABLE t; CREATE TABLE t (a int)")
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="decimals or a group"):
        load(conn)


HEADER = ["order_id", "customer_name", "unit_price", "quantity", "is_paid", "ordered_on"]
ROWS = [["1", "Acme", "1234.50", "3", "true", "2026-01-25"],
        ["2", "Globex", "-12.00", "1200", "false", "2026-02-03"],
        ["3", "Initech", "", "", "", ""]]


def respelled(**columns):
    return [[columns[name][i] if name in columns else cell for name, cell in zip(HEADER, row)]
            for i, row in enumerate(ROWS)]


# The header, the rows, and the words of a message if the rows cannot be the same.
SAVED = {
    "titles": (["\ufeffOrder ID", " Customer Name ", "Unit-Price", "QUANTITY", "Is\xa0Paid?",
                "Ordered.On"], ROWS, None),
    "camel case": (["orderID", "CustomerName", "unitPrice", "Quantity", "isPaid", "orderedOn"],
                   ROWS, None),
    "padded cells": (HEADER, [[cell if i == 1 else f" {cell}\xa0" for i, cell in enumerate(row)]
                              for row in ROWS], None),
    "padded names": (HEADER, respelled(customer_name=["Acme\xa0", "Globex", "Initech"]),
                     "keeps the blanks"),
    "N/A for a name": (HEADER, respelled(customer_name=["Acme", "Globex", "N/A"]), 'keeps "N/A"'),
    "decimal commas": (HEADER, respelled(unit_price=["1.234,50\xa0€", "-12,00 €", ""]), None),
    "accounting": (HEADER, respelled(unit_price=["$1,234.50", "($12.00)", "-"]), None),
    "groups of blanks": (HEADER, respelled(quantity=["3", "1\xa0200", ""]), None),
    "groups of commas": (HEADER, respelled(quantity=["3", "1,200", ""]), "decimals or a group"),
    "groups of points": (HEADER, respelled(unit_price=["1.234,50", "-12,00", ""],
                                           quantity=["3", "1.200", ""]), "decimals or a group"),
    "floats": (HEADER, respelled(quantity=["3.0", "1200.0", "NaN"]), None),
    "words": (HEADER, respelled(is_paid=["Yes", "NO", "n/a"], quantity=["3", "1200", "#N/A"],
                                ordered_on=["2026-01-25", "2026-02-03", "NULL"]), None),
    "day first": (HEADER, respelled(ordered_on=["25.01.2026", "3.2.2026", ""]), None),
    "month first": (HEADER, respelled(ordered_on=["1/25/2026", "2/3/2026", ""]), None),
    "month names": (HEADER, respelled(ordered_on=["Jan 25, 2026", "3 February 2026", ""]), None),
    "short years": (HEADER, respelled(ordered_on=["1/25/26", "2/3/26", ""]), "four digits")}


@pytest.mark.parametrize("exists", [False, True], ids=["new", "existing"])
def test_a_table_saved_another_way_gives_the_same_rows_or_a_message(conn, exists):
    stage(conn, HEADER, *ROWS)
    load(conn, "clean")

    def check(case):
        header, rows, words = case
        conn.execute("DROP TABLE IF EXISTS t" + "; CREATE TABLE t (LIKE clean)" * exists)
        stage(conn, header, *rows)
        with messages(conn, "WARNING") as said:
            try:
                load(conn)
            except psycopg.errors.InvalidParameterValue as error:
                said.append(str(error))
        if words:
            assert words in "".join(said)
        else:
            assert (shape(conn), printed(conn), said) == (shape(conn, "clean"),
                                                          printed(conn, "clean"), [])

    for_each(SAVED, check)


def test_odd_headers_find_their_columns_again(conn):
    header = ["HTTPServer", "userIDs", "Größe (m²)", "#", "Xmin", "select", "2nd", "Name", "name"]
    for batch in 1, 2:
        stage(conn, header, [str(n) for n in range(len(header))])
        assert bool(load(conn).changes) == (batch == 1)
    assert list(shape(conn)) == ["http_server", "user_ids", "größe_m²", "#", "xmin_1",
                                 "select", "2nd", "Name", "name"]
    assert printed(conn) == ["(0,1,2,3,4,5,6,7,8)"] * 2


def test_two_headers_that_are_as_close_to_one_column_are_an_error(conn):
    conn.execute("CREATE TABLE t (order_id int)")
    stage(conn, ["Order ID", "orderId"], ["1", "2"])
    with pytest.raises(psycopg.errors.AmbiguousColumn):
        load(conn)


def test_json_keeps_its_kinds_and_gets_times(conn):
    stage_events(conn,
                 {"zip": "10115", "at": "2026-01-05T10:00:00Z", "n": 1, "mixed": 1, "id": UUID,
                  "payload": {"a": None}, "ok": True, "never": None, "k" * 80: 1},
                 {"n": "2.5", "mixed": "x", "payload": [1], "ok": None})
    load(conn)
    types = shape(conn)
    assert [types.pop(name) for name in list(types) if name.startswith("kkk")] == ["integer"]
    assert types == {"at": "timestamp with time zone", "id": "uuid", "mixed": "jsonb",
                     "n": "numeric", "ok": "boolean", "payload": "jsonb", "zip": "text"}
    assert conn.execute("SELECT payload, mixed, n::text FROM t").fetchall() == [
        ({"a": None}, 1, "1"), ([1], "x", "2.5")]
    assert load(conn).changes == []


def test_spellings_of_a_key_are_one_column_unless_an_object_has_two(conn):
    stage_events(conn, {"orderId": 1, "a": 1, "A": 2}, {"order_id": 2})
    with messages(conn, "WARNING") as warnings:
        load(conn)
    assert conn.execute("SELECT order_id FROM t").fetchall() == [(1,), (2,)]
    assert printed(conn) == ["(,,2)", "(2,1,1)"] and "spelled nearly" in warnings[0]


def test_the_inferred_document_reads_the_same_in_a_view_and_a_load(conn):
    stage(conn, ["Order ID", "Total", "Day"], ["1", "1.234,50 €", "25.01.2026"], ["2", "n/a", ""])
    document = value(conn, "SELECT reconcile.infer_schema_of('feed')")
    assert document == {
        "policies": {"lossyValues": "REJECT", "nameMatching": "LOOSE", "decimalMark": "COMMA"},
        "fields": [{"name": "order_id", "type": "integer", "renamedFrom": "Order ID"},
                   {"name": "total", "type": "numeric", "renamedFrom": "Total", "nullIf": ["n/a"]},
                   {"name": "day", "type": "date", "renamedFrom": "Day", "format": "DD.MM.YYYY"}]}
    load(conn, requested=document)
    conn.execute("SELECT reconcile.create_view('v', 'feed', %s)", [json.dumps(document)])
    rows = ["(1,1234.50,2026-01-25)", "(2,,)"]
    assert printed(conn) == printed(conn, "v") == rows
    conn.execute("SELECT reconcile.migrate('feed', %s, 'STRICT')", [json.dumps(document)])
    assert printed(conn, "feed") == rows


NOT_TEXT = {
    "countries.csv": {"id": "integer"}, "regions.csv": {"id": "integer"},
    "currency-codes.csv": {"minor_unit": "integer"},
    "navaids.first3000.csv": {
        **dict.fromkeys(["id", "frequency_khz", "elevation_ft", "dme_frequency_khz",
                         "dme_elevation_ft"], "integer"),
        **dict.fromkeys(["latitude_deg", "longitude_deg", "dme_latitude_deg", "dme_longitude_deg",
                         "slaved_variation_deg", "magnetic_variation_deg"], "numeric")}}


@each_case({name: name for name in NOT_TEXT})
def test_real_files_load_with_every_value(conn, shared, case):
    with open(shared / "data" / case, newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    stage(conn, header, *rows)
    assert load(conn)[:3] == (len(rows), 0, 0)
    types = shape(conn)
    assert {name: type for name, type in types.items() if type != "text"} == NOT_TEXT[case]
    assert Counter(conn.execute("TABLE t")) == Counter(
        tuple(cell if type == "text" else None if cell in ("", "-") else Decimal(cell)
              for cell, type in zip(row, types.values())) for row in rows)
