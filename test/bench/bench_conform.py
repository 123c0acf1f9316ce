"""Conformed reads against a hand-written view and a PL/pgSQL function: time and memory."""

import os
from functools import partial
from typing import Any

import psycopg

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
    SELECT i::bigint AS id, 'user' || i || '@example.com' AS mail, i % 50 AS quantity,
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
        {{"name": "id", "type": "bigint"}},
        {{"name": "email", "type": "text", "renamedFrom": "mail"}},
        {{"name": "quantity", "type": "bigint"}},
        {{"name": "total", "type": "numeric(12,2)"}},
        {{"name": "note", "type": "text"}}]');

    CREATE FUNCTION try_numeric(value text) RETURNS numeric IMMUTABLE STRICT LANGUAGE plpgsql AS
        'BEGIN RETURN value::numeric(12,2); EXCEPTION WHEN data_exception THEN RETURN NULL; END';
    CREATE VIEW caught AS SELECT try_numeric(dirty) AS dirty FROM orders;
    SELECT reconcile.create_view('nulled', 'orders',
        '[{{"name": "dirty", "type": "numeric(12,2)"}}]', on_error => 'null')"""

READS = {"hand-written view": "by_hand", "conformed view": "conformed"}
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
        compare(f"{count:,} {kind} key lookups in {rows:,} rows", {
            name: partial(connection.execute,
                          LOOP.format(count=count, rows=rows, lookup=lookup.format(source=source)))
            for name, source in READS.items()}, rounds=15)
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


def main() -> None:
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
