"""load against a hand-written INSERT ... SELECT with casts: time and memory."""

import os
from functools import partial

from common import compare, connect
from memory import peak_private_kb

ROWS = int(2_000_000 * float(os.environ.get("BENCH_SCALE") or 1))
SIZES = (ROWS // 10, ROWS)

# The baseline does not analyze either.
OPTIONS = ("-c jit=off -c max_parallel_workers_per_gather=0 -c reconcile.analyze_table=off"
           " -c client_min_messages=warning")

RESET = """
    DROP TABLE IF EXISTS orders, orders_rejects, inferred;
    CREATE TABLE orders (id integer, email text, quantity integer CHECK (quantity >= 0),
        total numeric, ordered date, shipped timestamp) WITH (autovacuum_enabled = off)"""

# In each feed, one quantity in a hundred is this.
FEEDS = {"clean": "0", "bad": "many", "refused": "-1"}
FEED = """
    CREATE TABLE {name}_{rows} AS
    SELECT i::text AS id, 'user' || i || '@example.com' AS email,
           CASE i % 100 WHEN 0 THEN '{odd}' ELSE (i % 50)::text END AS quantity,
           round(i % 9973 / 100.0, 2)::text AS total, (date '2020-01-01' + i % 1000)::text
               AS ordered,
           (timestamp '2020-01-01' + i * interval '1 s')::text AS shipped
    FROM generate_series(1, {rows}) AS i"""

CASES = {
    "INSERT ... SELECT": """
        INSERT INTO orders SELECT id::integer, email, quantity::integer, total::numeric,
                                  ordered::date, shipped::timestamp FROM clean_{}""",
    "load into that table": "SELECT * FROM reconcile.load('orders', 'clean_{}')",
    "with 1% bad values": "SELECT * FROM reconcile.load('orders', 'bad_{}')",
    "with 1% that break a CHECK": "SELECT * FROM reconcile.load('orders', 'refused_{}')",
    "into a new table": "SELECT * FROM reconcile.load('inferred', 'clean_{}')"}


def peak_in(statement: str) -> int:
    with connect(options=OPTIONS) as connection:
        connection.execute(RESET)
        return peak_private_kb(connection, statement)


def main() -> None:
    with connect(options=OPTIONS) as connection:
        for rows in SIZES:
            for name, odd in FEEDS.items():
                connection.execute(FEED.format(name=name, rows=rows, odd=odd))
                connection.execute(f"VACUUM (FREEZE, ANALYZE) {name}_{rows}")
            compare(f"six text columns, {rows:,} rows",
                    {name: partial(connection.execute, statement.format(rows))
                     for name, statement in CASES.items()},
                    rounds=5, warmup=0, setup=partial(connection.execute, RESET))

    print(f"\nthe backend's peak private memory for {SIZES[0]:,} and {ROWS:,} rows")
    for name, statement in CASES.items():
        small, large = (peak_in(statement.format(rows)) for rows in SIZES)
        print(f"  {name:<28} {small:9,} kB {large:9,} kB  {large / small:.2f}x")


if __name__ == "__main__":
    main()
