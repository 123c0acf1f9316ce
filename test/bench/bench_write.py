"""write against the statements that a person would write: time and memory."""

import os
from functools import partial
from typing import NamedTuple

from common import compare, connect
from memory import peak_private_kb

ROWS = int(2_000_000 * float(os.environ.get("BENCH_SCALE") or 1))
SIZES = (ROWS // 10, ROWS)

# The baselines do not analyze either.
OPTIONS = ("-c jit=off -c max_parallel_workers_per_gather=0 -c reconcile.analyze_table=off"
           " -c client_min_messages=warning")

TARGETS = """
    CREATE UNLOGGED TABLE orders (id bigint, email text, quantity bigint, total numeric(12,2))
        WITH (autovacuum_enabled = off);
    CREATE UNLOGGED TABLE keyed (LIKE orders, PRIMARY KEY (id)) WITH (autovacuum_enabled = off)"""

FEED = """
    CREATE UNLOGGED TABLE feed_{0} AS
    SELECT i AS id, 'user' || i || '@example.com' AS email, i % 50 AS quantity,
           (i % 9973 / 100.0)::numeric(6,2)::text AS total
    FROM generate_series(1, {0}) AS i"""

INSERT = "INSERT INTO {1} SELECT id, email, quantity, total::numeric(12,2) FROM feed_{0}"
UPSERT = f"""{INSERT} ON CONFLICT (id) DO UPDATE
    SET email = excluded.email, quantity = excluded.quantity, total = excluded.total"""
WRITE = "SELECT * FROM reconcile.write('{1}', 'feed_{0}', '%s', on_error => '%s')"


class Comparison(NamedTuple):
    """The statements write to the target at each size. A filled target has rows before."""

    target: str
    filled: bool
    sizes: tuple[int, ...]
    statements: dict[str, str]


COMPARISONS = {
    "APPEND": Comparison(
        target="orders", filled=False, sizes=SIZES,
        statements={
            "INSERT ... SELECT": INSERT, "write": WRITE % ("APPEND", "error")}),
    "OVERWRITE": Comparison(
        target="orders", filled=True, sizes=SIZES,
        statements={
            "DELETE, INSERT ... SELECT": f"DELETE FROM {{1}}; {INSERT}",
            "write": WRITE % ("OVERWRITE", "error"),
            "write, on_error => 'skip'": WRITE % ("OVERWRITE", "skip"),
            "write_query":
                "SELECT * FROM reconcile.write_query('{1}', 'TABLE feed_{0}', 'OVERWRITE')"}),
    "UPDATE": Comparison(
        target="keyed", filled=True, sizes=SIZES[:1],
        statements={
            "INSERT ... ON CONFLICT": UPSERT, "write": WRITE % ("UPDATE", "error")}),
}


def reset_sql(target: str, rows: int, filled: bool) -> str:
    return f"TRUNCATE {target}; {INSERT.format(rows, target) if filled else ''}"


def peak_in(rows: int, statement: str) -> int:
    with connect(options=OPTIONS) as connection:
        return peak_private_kb(connection, statement.format(rows, "orders"))


def main() -> None:
    with connect(options=OPTIONS) as connection:
        connection.execute(TARGETS)
        for rows in SIZES:
            connection.execute(FEED.format(rows))
            connection.execute(f"VACUUM (FREEZE, ANALYZE) feed_{rows}")
        for mode, (target, filled, sizes, cases) in COMPARISONS.items():
            for rows in sizes:
                compare(f"{mode} of {rows:,} rows",
                        {name: partial(connection.execute, statement.format(rows, target))
                         for name, statement in cases.items()}, rounds=5,
                        setup=partial(connection.execute, reset_sql(target, rows, filled)))

        print(f"\nthe backend's peak private memory writing {SIZES[0]:,} and {ROWS:,} rows")
        connection.execute("TRUNCATE orders")
        for name, statement in {"INSERT ... SELECT": INSERT, "APPEND": WRITE % ("APPEND", "error"),
                                "OVERWRITE, 'skip'": WRITE % ("OVERWRITE", "skip")}.items():
            small, large = (peak_in(rows, statement) for rows in SIZES)
            print(f"  {name:<20} {small:9,} kB {large:9,} kB  {large / small:.2f}x")
            connection.execute("TRUNCATE orders")


if __name__ == "__main__":
    main()
