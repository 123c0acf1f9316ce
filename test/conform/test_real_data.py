"""Tests reads and migrations of real CSV files, which are loaded as text.

The expected values are what Python reads from the same files.
"""

import csv
import json
import re
from collections import Counter
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from typing import NamedTuple

import pytest
from psycopg import errors, sql


class Typed(NamedTuple):
    """The keys of a field, and Python's way to read its text."""

    keys: dict
    read: Callable


TEXT = Typed({"type": "text"}, str)
CODE = Typed({"type": "char(2)", "nullable": False}, str)
KEY = Typed({"type": "bigint", "nullable": False}, int)
INTEGER = Typed({"type": "integer"}, int)
NUMERIC = Typed({"type": "numeric"}, Decimal)
FLOAT = Typed({"type": "double precision"}, float)

# These are the fields of each file that are not plain text.
FILES = {
    "countries.csv": {
        "id": KEY, "code": CODE, "continent": CODE,
        "keywords": Typed({"type": "text[]", "using": "string_to_array(keywords, ',')"},
                          lambda text: text.split(","))},
    "regions.csv": {
        "id": KEY, "continent": CODE, "iso_country": CODE,
        "local_code": Typed({"type": "varchar(8)"}, str)},
    "navaids.first3000.csv": {
        "id": KEY, "iso_country": CODE, "frequency_khz": INTEGER, "elevation_ft": INTEGER,
        "dme_frequency_khz": INTEGER, "latitude_deg": FLOAT, "longitude_deg": NUMERIC,
        "magnetic_variation_deg": Typed({"type": "numeric(6,3)"}, Decimal),
        "usageType": Typed({"type": "varchar(8)"}, str)},
    "currency-codes.csv": {
        "AlphabeticCode": Typed({"type": "char(3)"}, str),
        "NumericCode": Typed({"type": "smallint"}, int),
        "MinorUnit": Typed({"type": "smallint", "nullIf": ["-"]},
                           lambda text: None if text == "-" else int(text))},
}


def load(conn, path):
    """Copies the file into the all-text table raw, and returns its rows as Python reads them."""
    with path.open(encoding="utf-8", newline="") as file:
        records = list(csv.DictReader(file))
    conn.execute(sql.SQL("CREATE TABLE raw ({})").format(sql.SQL(", ").join(
        sql.SQL("{} text").format(sql.Identifier(name)) for name in records[0])))
    with conn.cursor().copy("COPY raw FROM STDIN (FORMAT csv, HEADER)") as copy:
        copy.write(path.read_bytes())
    return records


def bag(rows):
    return Counter(tuple(tuple(v) if isinstance(v, list) else v for v in row) for row in rows)


@pytest.mark.parametrize("name", FILES)
def test_typed_view_then_migration(conn, shared, name):
    records = load(conn, shared / "data" / name)
    fields = {key: FILES[name].get(key, TEXT) for key in records[0]}
    document = json.dumps([{"name": key, **keys} for key, (keys, _) in fields.items()])
    expected = [{key: read(record[key]) if record[key] else None
                 for key, (_, read) in fields.items()} for record in records]

    def check(relation):
        rows = conn.execute(f"TABLE {relation}").fetchall()
        assert bag(rows) == bag(row.values() for row in expected)
        for key in [key for key, (_, read) in fields.items() if read in (int, Decimal)]:
            assert conn.execute(f'SELECT sum("{key}") FROM {relation}').fetchone() == \
                (sum(row[key] or 0 for row in expected),)

    conn.execute("SELECT reconcile.create_view('typed', 'raw', %s)", [document])
    check("typed")
    assert conn.execute("SELECT * FROM reconcile.rejects('raw', %s)", [document]).fetchall() == []
    assert conn.execute("SELECT * FROM reconcile.migrate('raw', %s, 'STRICT')",
                        [document]).fetchall()
    check("raw")
    assert conn.execute("SELECT * FROM reconcile.plan('raw', %s, 'STRICT')",
                        [document]).fetchall() == []
    check("typed")


def test_currencies_load_with_their_bad_values_listed(conn, shared):
    records = load(conn, shared / "data" / "currency-codes.csv")
    document = json.dumps([
        {"name": "entity", "type": "text"},
        {"name": "code", "type": "char(3)", "renamedFrom": "AlphabeticCode", "nullable": False},
        {"name": "digits", "type": "smallint", "renamedFrom": "MinorUnit"},
        {"name": "withdrawn", "type": "date", "renamedFrom": "WithdrawalDate",
         "format": "YYYY-MM"}])
    good, bad = [], []
    for record in records:
        entity, _, code, _, digits, month = record.values()
        reasons = [reason for reason, applies in [
            (("code", None, "23"), not code),
            (("digits", digits, "22"), not re.fullmatch(r"\d*", digits)),
            (("withdrawn", month, "22"), not re.fullmatch(r"(\d{4}-\d\d)?", month))] if applies]
        bad += [(entity, *reason) for reason in reasons]
        if not reasons:
            good.append((entity, code, int(digits) if digits else None,
                         date.fromisoformat(month + "-01") if month else None))
    assert Counter(path for _, path, _, _ in bad) == {"code": 3, "digits": 13, "withdrawn": 16}

    conn.execute("""CREATE TABLE currencies
                    (entity text, code char(3) NOT NULL, digits smallint, withdrawn date)""")
    insert = """INSERT INTO currencies
                SELECT * FROM reconcile.conform_as(NULL::currencies, 'raw', %s, on_error => %s)"""
    with pytest.raises((errors.DataError, errors.NotNullViolation)):
        conn.execute(insert, [document, "error"])
    conn.execute(insert, [document, "skip"])
    assert bag(conn.execute("TABLE currencies")) == bag(good)
    assert bag(conn.execute("""SELECT source_row ->> 'Entity', path, value, left(sqlstate, 2)
                               FROM reconcile.rejects('raw', %s)""", [document])) == bag(bad)
