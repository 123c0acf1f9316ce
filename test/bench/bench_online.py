"""migrate_online against a plain ALTER TABLE and pg_repack, all under writes."""

import os
import random
import statistics
import subprocess
import threading
import time
from collections.abc import Callable
from typing import Any

import psycopg
from psycopg.types.json import Jsonb

from common import connect

ROWS = round(2_000_000 * float(os.environ.get("BENCH_SCALE", "1")))
RATE = 300
FIGURES = ("seconds", "longest stall, ms", "WAL, MB", "size, MB", "private memory, MB")

Migration = Callable[[psycopg.Connection[Any]], None]


def fill(rows: int) -> None:
    with connect() as connection:
        connection.execute(f"""
            DROP TABLE IF EXISTS t;
            CREATE TABLE t AS SELECT i AS id, i % 1000 AS kind, md5(i::text) AS name, 0 AS n
                FROM generate_series(1, {rows}) i;
            ALTER TABLE t ADD PRIMARY KEY (id);
            CREATE INDEX ON t (kind); CREATE INDEX ON t (name)""")
        connection.execute("VACUUM ANALYZE t")
        connection.execute("CHECKPOINT")


def plain(connection: psycopg.Connection[Any]) -> None:
    connection.execute("ALTER TABLE t ALTER id TYPE bigint; ANALYZE t")


def online(connection: psycopg.Connection[Any]) -> None:
    requested = connection.execute("SELECT reconcile.schema_of('t')").fetchall()[0][0]
    requested["fields"][0]["type"] = "bigint"
    connection.execute("CALL reconcile.migrate_online('t', %s)", [Jsonb(requested)])


def pg_repack(connection: psycopg.Connection[Any]) -> None:
    """It copies the table as it is, since it cannot change a type."""
    subprocess.run(["pg_repack", "--table=t", "--no-order", "--elevel=WARNING"], check=True)


def private_megabytes(pid: int) -> float:
    with open(f"/proc/{pid}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("RssAnon:")) / 1e3


def under_writes(migrate: Migration, rows: int) -> tuple[float, ...]:
    """The FIGURES of one migration. The memory is that of the connection which it is given."""
    fill(rows)
    stop, stalls, memory = threading.Event(), [0.0], [0.0]

    def write() -> None:
        with connect() as writer:
            while not stop.wait(max(1 / RATE - stalls[-1], 0)):
                start = time.perf_counter()
                writer.execute("UPDATE t SET n = n + 1 WHERE id = %s", [random.randint(1, rows)])
                stalls.append(time.perf_counter() - start)

    def watch(pid: int) -> None:
        while not stop.wait(0.02):
            memory.append(private_megabytes(pid))

    with connect() as connection:
        threads = [threading.Thread(target=write),
                   threading.Thread(target=watch, args=[connection.info.backend_pid])]
        lsn = connection.execute("SELECT pg_current_wal_insert_lsn()").fetchall()[0][0]
        for thread in threads:
            thread.start()
        start = time.perf_counter()
        try:
            migrate(connection)
            seconds = time.perf_counter() - start
        finally:
            stop.set()
            for thread in threads:
                thread.join()
        wal, size = connection.execute(
            "SELECT pg_current_wal_insert_lsn() - %s::pg_lsn, pg_total_relation_size('t')",
            [lsn]).fetchall()[0]
    return seconds, 1000 * max(stalls), float(wal) / 1e6, size / 1e6, max(memory)


def main() -> None:
    migrations = [plain, online]
    with connect() as connection:
        connection.execute("CREATE EXTENSION IF NOT EXISTS reconcile")
        if connection.execute("SELECT FROM pg_available_extensions WHERE name = 'pg_repack'"
                              ).rowcount:
            connection.execute("CREATE EXTENSION pg_repack")
            migrations.append(pg_repack)
        else:
            print("This server has no pg_repack, so that is left out.")
    for rows in (ROWS // 10, ROWS):
        rounds = [[under_writes(migrate, rows) for migrate in migrations] for _ in range(3)]
        print(f"\nAn integer key of {rows:,} rows becomes bigint; medians, and ratios to the first")
        print(" " * 22 + "".join(f"{migrate.__name__:>18}" for migrate in migrations))
        for number, name in enumerate(FIGURES):
            print(f"  {name:20}" + "".join(
                f"{statistics.median(run[n][number] for run in rounds):10.2f} "
                f"({statistics.median(run[n][number] / run[0][number] for run in rounds):5.2f})"
                for n, migrate in enumerate(migrations)
                if migrate is not pg_repack or "memory" not in name), flush=True)


if __name__ == "__main__":
    main()
