"""Conformed reads against a hand-written view and a PL/pgSQL function: time and memory."""

import os
from functools import partial
from typing import Any, NamedTuple

import psycopg
from psycopg.types.json import Jsonb

from common import compare, connect
from memory import peak_private_kb

ROWS = int(2_000_000 * float(os.environ.get("BENCH_SCALE") or 1))
SIZES = (ROWS // 10, ROWS)
LOOKUPS = 1_000
STRUCTS = ROWS * 3 // 20

# Each case runs in one process, so that the ratios do not depend on idle cores.
OPTIONS = "-c jit=off -c max_parallel_workers_per_gather=0"

# One amount in a hundred is no number.
SETUP = """
    CREATE SCHEMA rows_{rows};
    SET search_path = rows_{rows};
    CREATE TABLE orders AS
    SELECT i AS id, 'user' || i || '@example.com' AS mail, i % 50 AS quantity,
           CASE WHEN i % 100 = 0 THEN 'n/a' ELSE round(i % 9973 / 100.0, 2)::text END AS dirty,
           round(i % 9973 / 100.0, 2)::text AS total
    FROM generate_series(1, {rows}) AS i;
    ALTER TABLE orders ADD PRIMARY KEY (id);

    CREATE VIEW by_hand AS
    SELECT id, mail AS email, quantity::bigint, total::numeric(12,2), NULL::text AS note
    FROM orders;
    CREATE FUNCTION return_query() RETURNS SETOF by_hand STABLE LANGUAGE plpgsql
        AS 'BEGIN RETURN QUERY TABLE by_hand; END';
    SELECT reconcile.create_view('conformed', 'orders', '[
        {{"name": "id", "type": "integer"}},
        {{"name": "email", "type": "text", "renamedFrom": "mail"}},
        {{"name": "quantity", "type": "bigint"}},
        {{"name": "total", "type": "numeric(12,2)"}},
        {{"name": "note", "type": "text"}}]');

    SELECT reconcile.create_view('plain_key', 'orders', '[{{"name": "id", "type": "integer"}}]'),
           reconcile.create_view('widened_key', 'orders', '[{{"name": "id", "type": "bigint"}}]');

    CREATE FUNCTION try_numeric(value text) RETURNS numeric IMMUTABLE STRICT LANGUAGE plpgsql AS
        'BEGIN RETURN value::numeric(12,2); EXCEPTION WHEN data_exception THEN RETURN NULL; END';
    CREATE VIEW caught AS SELECT try_numeric(dirty) AS dirty FROM orders;
    SELECT reconcile.create_view('nulled', 'orders',
        '[{{"name": "dirty", "type": "numeric(12,2)"}}]', on_error => 'null')"""

READS = {"hand-written view": "by_hand", "conformed view": "conformed"}
KEYS = {"a plain key": "plain_key", "a widened key": "widened_key"}
FUNCTION = {"PL/pgSQL RETURN QUERY": "return_query()"}
TOLERANT = {"on_error => 'null'": "nulled", "PL/pgSQL exception block": "caught"}

SCAN = "SELECT count(email), sum(quantity), sum(total), count(note) FROM {}"
TOLERANT_SCAN = "SELECT count(dirty), sum(dirty) FROM {}"
NOT_INLINED = """
    SELECT sum(total) FROM reconcile.conform((SELECT 'orders'),
        '[{"name": "total", "type": "numeric"}]') AS t(total numeric)"""

# At full scale this is one value of 300,000 structs, which is 8 MB as text.
LARGE_VALUE = """
    CREATE TABLE large AS
    SELECT jsonb_agg(jsonb_build_object('a', i::text, 'b', i % 1000)) AS items
    FROM generate_series(1, {structs}) AS i;
    CREATE VIEW large_by_hand AS
    SELECT (SELECT jsonb_agg(jsonb_build_object('a', (item ->> 'a')::bigint, 'b', item ->> 'b'))
            FROM jsonb_array_elements(items) AS item) AS items
    FROM large;
    SELECT reconcile.create_view('large_conformed', 'large',
        '[{{"name": "items", "type": "array<struct<a:bigint,b:text>>"}}]')"""
LARGE_READS = {"hand-written view": "large_by_hand", "conformed view": "large_conformed"}

# The loops run in the server, where no round trip hides a difference.
LOOKUP_LOOPS = {
    "prepared": "SELECT * INTO STRICT found_row FROM {source} WHERE id = key",
    "unprepared": "EXECUTE 'SELECT * FROM {source} WHERE id = ' || key INTO STRICT found_row",
}
LOOP = """
    DO $$ DECLARE found_row record; key bigint; BEGIN
        FOR i IN 1..{count} LOOP key := 1 + i::bigint * 7919 % {rows}; {lookup}; END LOOP;
    END $$"""


class Conversions(NamedTuple):
    """Columns by name, each with its type and its value in row i, and the jsonb that holds them."""

    columns: dict[str, tuple[str, str]]
    json: str = ""
    share: float = 1


FOUR = {"a": ("integer", "i"), "b": ("numeric(12,2)", "round(i % 9973 / 100.0, 2)"),
        "c": ("date", "date '2020-01-01' + i % 1000"),
        "d": ("timestamp", "timestamp '2020-01-01' + i * interval '1.5 s'")}
TEN = FOUR | {"e": ("bigint", "i * 1000::bigint"), "f": ("boolean", "i % 2 = 0"),
              "g": ("text", "'user' || i"), "h": ("text", "'open'"),
              "j": ("double precision", "i % 360 / 8::float"), "k": ("integer", "i % 50")}
PADDING = "(SELECT jsonb_agg(md5((i + n)::text)) FROM generate_series(1, 200) n)"
CONVERSIONS = {
    "four parsed text columns": Conversions(FOUR),
    "an interval and an address, which the server parses": Conversions(
        {"a": ("interval", "i * interval '1.5 s'"), "b": ("inet", "inet '10.0.0.0' + i")},
        share=0.25),
    "ten fields of a small jsonb": Conversions(TEN, "jsonb_build_object({}) AS p", 0.25),
    "ten fields of a TOASTed jsonb": Conversions(
        TEN, f"jsonb_build_object({{}}, 'rest', {PADDING}) AS p", 0.005)}


def compare_queries(connection: psycopg.Connection[Any], title: str, query: str,
                    sources: dict[str, str], rounds: int) -> None:
    """The first, untimed run of each also shows that all give the same answer."""
    queries = {name: query.format(source) for name, source in sources.items()}
    answers = {connection.execute(text).fetchone() for text in queries.values()}
    assert len(answers) == 1, answers
    compare(title, {name: partial(connection.execute, text) for name, text in queries.items()},
            rounds=rounds, warmup=0)


def compare_lookups(connection: psycopg.Connection[Any], rows: int) -> None:
    for kind, lookup in LOOKUP_LOOPS.items():
        count = LOOKUPS * (10 if kind == "prepared" else 2)
        for sources in READS, KEYS:
            loops = {name: LOOP.format(count=count, rows=rows, lookup=lookup.format(source=source))
                     for name, source in sources.items()}
            compare(f"{count:,} {kind} key lookups in {rows:,} rows",
                    {name: partial(connection.execute, loop) for name, loop in loops.items()},
                    rounds=15)
    compare_queries(connection, f"one key lookup in {rows:,} rows, from the client",
                    "SELECT * FROM {} WHERE id = 1", READS | FUNCTION, 5)


def peak_after(rows: int, query: str) -> int:
    with connect(options=f"{OPTIONS} -c search_path=rows_{rows}") as connection:
        return peak_private_kb(connection, query)


def report_memory() -> None:
    print(f"\nthe backend's peak private memory in a scan of {SIZES[0]:,} and of {SIZES[1]:,} rows")
    for name, query in {
            "hand-written view": SCAN.format("by_hand"),
            "conformed view": SCAN.format("conformed"),
            "on_error => 'null'": TOLERANT_SCAN.format("nulled"),
            "not inlined": NOT_INLINED}.items():
        small, large = (peak_after(rows, query) for rows in SIZES)
        print(f"  {name:<20} {small:9,} kB {large:9,} kB  {large / small:.2f}x")


def report_large_value() -> None:
    with connect(options=OPTIONS) as connection:
        connection.execute(LARGE_VALUE.format(structs=STRUCTS))
        compare_queries(connection, f"one jsonb array of {STRUCTS:,} structs",
                        "SELECT jsonb_hash_extended(items, 0) FROM {}", LARGE_READS, 3)
    print("\nthe backend's peak private memory for that array")
    peaks = {}
    for name, view in LARGE_READS.items():
        with connect(options=OPTIONS) as connection:
            peaks[name] = peak_private_kb(connection, f"SELECT pg_column_size(items) FROM {view}")
        print(f"  {name:<20} {peaks[name]:9,} kB  {peaks[name] / peaks['hand-written view']:.2f}x")


def report_conversions() -> None:
    with connect(options=OPTIONS) as connection:
        for title, case in CONVERSIONS.items():
            rows = int(ROWS * case.share)
            fields = [{"name": name, "type": kind} | ({"from": ["p", name]} if case.json else {})
                      for name, (kind, _) in case.columns.items()]
            values = ", ".join(
                f"'{name}', {value}" if case.json else f"({value})::text AS {name}"
                for name, (_, value) in case.columns.items())
            casts = ", ".join((f"(p ->> '{name}')" if case.json else name) + f"::{kind} AS {name}"
                              for name, (kind, _) in case.columns.items())
            connection.execute(f"""
                DROP TABLE IF EXISTS feed CASCADE;
                CREATE TABLE feed AS SELECT {case.json.format(values) or values}
                    FROM generate_series(1, {rows}) i;
                CREATE VIEW cast_by_hand AS SELECT {casts} FROM feed""")
            connection.execute("VACUUM (FREEZE, ANALYZE) feed")
            for on_error in ("error", "null", "skip"):
                connection.execute(
                    "SELECT reconcile.create_view(%s, 'feed', %s, on_error => %s)",
                    [f"on_{on_error}", Jsonb(fields), on_error])
            scan = "SELECT " + ", ".join(f"count({name})" for name in case.columns) + " FROM {}"
            compare_queries(connection, f"{title}, {rows:,} rows", scan,
                            {"hand-written view": "cast_by_hand", "conformed view": "on_error"}, 7)
            compare_queries(connection, "the same by on_error", scan,
                            {"'null'": "on_null", "'skip'": "on_skip"}, 7)


def main() -> None:
    report_conversions()
    with connect(options=OPTIONS) as connection:
        for rows in SIZES:
            connection.execute(SETUP.format(rows=rows))
            connection.execute("VACUUM (FREEZE, ANALYZE) orders")
            compare_queries(connection, f"a full scan of {rows:,} rows", SCAN,
                            READS | FUNCTION, 15)
            compare_lookups(connection, rows)
            compare_queries(connection, f"a scan of {rows:,} rows with 1% bad values",
                            TOLERANT_SCAN, TOLERANT, 1 if rows > 1_000_000 else 5)
    report_memory()
    report_large_value()


if __name__ == "__main__":
    main()
