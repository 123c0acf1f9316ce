"""Tests that the direct readers of text and jsonb give just what the server's parsers give.

The texts are common spellings and seeded mutations of them.
"""

import json
import random
from decimal import Decimal

import pytest

from harness.cases import each_case, seed_range
from harness.documents import field
from harness.queries import value

TEXTS = 600
SETTINGS = [("ISO, MDY", "UTC"), ("SQL, DMY", "Europe/Berlin"), ("German", "America/St_Johns"),
            ("Postgres, YMD", "Australia/Lord_Howe")]

# Blank text is NULL, and the bytes are compared too, since a numeric can print alike and differ.
BY_SERVER = """
    DROP FUNCTION IF EXISTS by_server;
    CREATE FUNCTION by_server(value text) RETURNS {0} LANGUAGE plpgsql AS $$
    BEGIN RETURN nullif(btrim(value), '')::{0}; EXCEPTION WHEN data_exception THEN RETURN NULL; END
    $$"""
DIFFERENCES = """
    SELECT t.a, v.a::text, by_server(t.a)::text FROM t JOIN v USING (id)
    WHERE NOT ROW(v.a)::record *= ROW(by_server(t.a))::record"""


def digits(rng, count):
    return "".join(rng.choices("0123456789" if rng.random() < 0.7 else "0009", k=count))


def integer(rng):
    edge = rng.choice([2 ** 15, 2 ** 31, 2 ** 63, 10 ** 18]) + rng.randint(-2, 1)
    return rng.choice(["", "-"]) + rng.choice([str(edge), digits(rng, rng.randint(1, 20))])


def decimal(rng):
    whole = rng.choice(["", "-"]) + digits(rng, rng.choice([1, 1, 2, 3, 4, 5, 8, 9, 13, 17]))
    return whole + rng.choice(["", "." + digits(rng, rng.choice([1, 2, 3, 4, 5, 7, 9, 14, 17]))])


def boolean(rng):
    return rng.choice(["t", "f", "true", "false", "TRUE", "yes", "0"])


def uuid(rng):
    return "-".join("".join(rng.choices("0123456789abcdefABCDEF", k=n)) for n in (8, 4, 4, 4, 12))


def date(rng):
    if rng.random() < 0.3:  # The clocks change on these days in one of the zones.
        return rng.choice(["2026-03-29", "2026-10-25", "2026-03-08", "2026-11-01", "2026-04-05"])
    year = rng.choice([0, 1, 12, 99, 1582, 1883, 1900, 1999, 2000, 2024, 2026, 2100, 9999])
    month = rng.choice([0, 1, 2, 2, 4, 12, 13])
    return f"{year:04}-{month:02}-{rng.choice([1, 12, 28, 29, 31]):02}"


def time(rng):
    clock = ":".join(f"{rng.choice(values):02}"
                     for values in ([0, 1, 2, 2, 12, 23, 24], [0, 0, 30, 59], [0, 0, 1, 59, 60]))
    return clock + rng.choice(["", "." + digits(rng, rng.randint(1, 8))])


def timestamp(rng):
    zone = rng.choice(["", "", "", "Z", "+00", "-08", "+05:30", "-15:59", "+16", "+0100"])
    return date(rng) + rng.choice(["", *[rng.choice(" T") + time(rng) + zone] * 5])


def mutated(rng, text):
    for _ in range(rng.choice([0, 0, 1, 1, 2])):
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice(["", *"0019 -+.:,eTZ/xé_"]) + text[at + rng.randint(0, 1):]
    return text


SPELLINGS = {
    "smallint": integer, "integer": integer, "bigint": integer, "numeric": decimal,
    "numeric(12,2)": decimal, "numeric(5,5)": decimal, "numeric(38,18)": decimal,
    "numeric(4,0)": decimal, "numeric(3,5)": decimal, "numeric(4,-2)": decimal, "real": decimal,
    "double precision": decimal, "boolean": boolean, "uuid": uuid, "date": date, "time": time,
    "time(2)": time, "timestamp": timestamp, "timestamp(0)": timestamp, "timestamptz": timestamp,
    "timestamptz(3)": timestamp}


def create_view(conn, fields, on_error="null"):
    conn.execute("SELECT reconcile.create_view('v', 't', %s, on_error => %s)",
                 [json.dumps([field("id"), *fields]), on_error])


def fill(conn, texts):
    conn.execute("""DROP TABLE IF EXISTS t; CREATE TABLE t (id serial, a text, p jsonb);
                    SET jit = off; SET client_min_messages = error""")
    conn.execute("""INSERT INTO t (a, p)
                    SELECT a, jsonb_build_object('k', a) FROM unnest(%s::text[]) a""", [texts])


def test_text_reads_as_the_server_reads_it(conn):
    for seed in seed_range(1):
        for kind, spell in SPELLINGS.items():
            rng = random.Random(f"{seed} {kind}")
            fill(conn, [mutated(rng, spell(rng)) for _ in range(TEXTS)])
            conn.execute(BY_SERVER.format(kind))
            for source in {}, {"from": ["p", "k"]}:
                create_view(conn, [field("a", kind, **source)])
                for style, zone in SETTINGS if spell in (date, timestamp) else SETTINGS[:1]:
                    conn.execute(f"SET DateStyle = '{style}'; SET TimeZone = '{zone}'")
                    assert conn.execute(DIFFERENCES).fetchall() == [], (seed, kind, style, source)
                assert 0 < value(conn, "SELECT count(a) FROM v") < TEXTS, (seed, kind)


def test_json_numbers_convert_as_the_server_casts_them(conn):
    for seed in seed_range(1):
        rng = random.Random(seed)
        fill(conn, [f"{Decimal(rng.choice([integer, decimal])(rng)):f}" for _ in range(2 * TEXTS)])
        conn.execute("UPDATE t SET p = jsonb_build_object('k', a::numeric)")
        for kind in (kind for kind, spell in SPELLINGS.items() if spell in (integer, decimal)):
            conn.execute(BY_SERVER.format(kind).replace("'')::", "'')::numeric::"))
            create_view(conn, [field("a", kind, **{"from": ["p", "k"]})])
            assert conn.execute(DIFFERENCES).fetchall() == [], (seed, kind)


def test_paths_find_what_the_operator_finds(conn):
    fill(conn, [])
    conn.execute("INSERT INTO t (p) SELECT unnest(%s::jsonb[])", [[
        None, "null", "7", "[]", '[1, [2, 3], {"k": 4}]', '{"k": [10, 11]}',
        '{"k": {"k": 5, "0": 6, "-1": 7, "": 8}, "1": [9], "0": null}']])
    steps = ["k", "0", "1", "2", "-1", "-9", "+1", " 1", "1x", "", "99999999999"]
    for path in [[one] for one in steps] + [[one, two] for one in steps[:4] for two in steps]:
        create_view(conn, [field("a", "text", **{"from": ["p", *path]})])
        assert value(conn, """SELECT array_agg(id) FROM t JOIN v USING (id)
                              WHERE v.a IS DISTINCT FROM p #>> %s""", path) is None, path


@pytest.mark.parametrize("on_error", ["error", "null", "skip"])
def test_each_row_gets_its_own_toasted_values(conn, on_error):
    conn.execute("""
        CREATE TABLE t AS
        SELECT i AS id, jsonb_build_object('k', i, 'rest', repeat('x', 9000)) AS packed,
               jsonb_build_object('k', -i, 'rest', array_agg(md5(n::text))) AS outside
        FROM generate_series(1, 20) i, generate_series(1, 300) n GROUP BY i""")
    create_view(conn, [field(name, **{"from": [source, "k"]})
                       for name, source in zip("abcd", ["packed", "outside"] * 2)], on_error)
    assert conn.execute("SELECT x.a, y.b, y.c, x.d FROM v x JOIN v y ON y.id = 21 - x.id ORDER BY 1"
                        ).fetchall() == [(i, i - 21, 21 - i, -i) for i in range(1, 21)]


def test_a_toasted_value_is_fetched_once_for_all_its_fields(conn):
    conn.execute("""CREATE TABLE t AS SELECT 1 AS id, jsonb_object_agg('k' || n, md5(n::text)) AS p
                    FROM generate_series(1, 300) n""")
    create_view(conn, [field(f"k{n}", "text", **{"from": ["p", f"k{n}"]}) for n in range(1, 6)])
    fetches = """SELECT pg_stat_get_xact_numscans(indexrelid) FROM pg_index, pg_class
                 WHERE oid = 't'::regclass AND indrelid = reltoastrelid"""
    with conn.transaction():
        start = value(conn, fetches)
        conn.execute("SELECT * FROM v")
        assert value(conn, fetches) == start + 1


def test_skip_runs_a_users_check_once_for_each_value(conn):
    conn.execute("""
        CREATE SEQUENCE checks;
        CREATE DOMAIN counted AS int CHECK (VALUE IS NULL OR nextval('checks') > 0 AND VALUE > 2);
        CREATE TABLE t AS SELECT i AS id, i::text AS a FROM generate_series(1, 10) i""")
    create_view(conn, [field("a", "counted")], "skip")
    assert conn.execute("SELECT sum(a), currval('checks') FROM v").fetchone() == (52, 10)


@each_case({"text": {"compute": "a"}, "jsonb": {"from": ["p", "k"]}})
def test_null_if_comes_before_a_direct_reader(conn, case):
    fill(conn, ["-1", "-10", "1900-01-01", "f"])
    create_view(conn, [field(name, kind, nullIf=["-1", "1900-01-01", "f"], **case)
                       for name, kind in [("n", "int"), ("d", "date"), ("b", "boolean")]])
    assert conn.execute("SELECT n, d, b FROM v WHERE num_nonnulls(n, d, b) > 0"
                        ).fetchall() == [(-10, None, None)]


def test_skip_does_not_take_the_value_of_another_statement(conn):
    conn.execute("CREATE TABLE t AS SELECT 1 AS id, timestamp '1970-01-01 09:00' AS a")
    create_view(conn, [field("a", "timestamptz")], "skip")
    with conn.transaction():
        conn.execute("SET TimeZone = UTC; DECLARE c CURSOR FOR TABLE v; FETCH c")
        conn.execute("SET TimeZone = 'Asia/Tokyo'")
        assert value(conn, "SELECT extract(epoch FROM a) FROM v") == 0
