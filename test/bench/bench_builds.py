"""run_builds with two workers against one, and what the watcher adds to DDL on other tables."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import psycopg

from common import compare, connect

Connection = psycopg.Connection[Any]

SCALE = float(os.environ.get("BENCH_SCALE", "1"))
ROWS = round(500_000 * SCALE)
TARGETS = 8
CONTRACTS = round(1_000 * SCALE)
DDL = ["CREATE TABLE scratch (id bigint PRIMARY KEY, name text)", "ALTER TABLE scratch ADD n int",
       "CREATE INDEX ON scratch (n)", "ALTER TABLE scratch RENAME n TO m", "DROP TABLE scratch"]


def build(connection: Connection, parallelism: int) -> None:
    connection.execute(f"SET reconcile.parallelism = {parallelism}")
    connection.execute("CALL reconcile.run_builds()")


def build_by_hand() -> None:
    """What the machine allows for two processes."""
    def build_half(first: int) -> None:
        with connect(options="-c jit=off") as connection:
            for i in range(first, TARGETS + 1, 2):
                connection.execute(f"SELECT reconcile.build('{{t{i}}}')")

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(build_half, (1, 2)))


def compare_builds(connection: Connection) -> None:
    connection.execute(f"""
        CREATE TABLE raw AS SELECT i::text AS id, (i / 7.0)::numeric(12,2)::text AS total,
            (date '2026-01-01' + i % 365)::text AS day FROM generate_series(1, {ROWS}) i;
        SELECT reconcile.register('t' || i, '[{{"name": "id", "type": "bigint"}},
            {{"name": "total", "type": "numeric"}}, {{"name": "day", "type": "date"}}]', 'raw')
        FROM generate_series(1, {TARGETS}) i""")
    build(connection, 1)
    empty = "TRUNCATE " + ", ".join(f"t{i + 1}" for i in range(TARGETS))

    def setup() -> None:
        connection.execute(empty)
        connection.execute("CHECKPOINT")

    compare(f"run_builds of {TARGETS} independent targets of {ROWS:,} rows",
            {"parallelism 1": partial(build, connection, 1),
             "parallelism 2": partial(build, connection, 2),
             "two connections that build half each": build_by_hand}, setup=setup, rounds=5)


def run_ddl(connection: Connection) -> None:
    for statement in 20 * DDL:
        connection.execute(statement)


def with_contracts(admin: Connection, name: str) -> Connection:
    admin.execute(f"CREATE DATABASE {name}")
    connection = connect(dbname=name)
    connection.execute("CREATE EXTENSION reconcile; CREATE SCHEMA app; CREATE TABLE app.t ()")
    for i in range(CONTRACTS):
        connection.execute(f"CREATE TABLE t{i} (id int); SELECT reconcile.register('t{i}')")
    connection.execute("SELECT reconcile.register_all('app', schemas => '{app}')")
    return connection


def main() -> None:
    with connect(options="-c jit=off") as connection:
        connection.execute("CREATE EXTENSION IF NOT EXISTS reconcile")
        with with_contracts(connection, "plain") as plain, \
                with_contracts(connection, "watched") as watched:
            watched.execute("CALL reconcile.watch()")
            compare(f"100 DDL statements on another table, beside {CONTRACTS:,} contracts",
                    {"without the watcher": partial(run_ddl, plain),
                     "with it": partial(run_ddl, watched)}, rounds=41)
        compare_builds(connection)


if __name__ == "__main__":
    main()
