"""migrate_online against a plain ALTER TABLE, both under writes."""

import os
import random
import statistics
import threading
import time
from collections.abc import Callable

from psycopg.types.json import Jsonb

from common import connect

ROWS = round(2_000_000 * float(os.environ.get("BENCH_SCALE", "1")))
RATE = 300
FIGURES = ("seconds", "longest stall, ms", "WAL, MB", "size, MB")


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


def plain() -> None:
    with connect() as connection:
        connection.execute("ALTER TABLE t ALTER id TYPE bigint; ANALYZE t")


def online() -> None:
    with connect() as connection:
        requested = connection.execute("SELECT reconcile.schema_of('t')").fetchall()[0][0]
        requested["fields"][0]["type"] = "bigint"
        connection.execute("CALL reconcile.migrate_online('t', %s)", [Jsonb(requested)])


def under_writes(migrate: Callable[[], None], rows: int) -> tuple[float, ...]:
    """The FIGURES of one migration."""
    fill(rows)
    stop, stalls = threading.Event(), [0.0]

    def write() -> None:
        with connect() as writer:
            while not stop.wait(max(1 / RATE - stalls[-1], 0)):
                start = time.perf_counter()
                writer.execute("UPDATE t SET n = n + 1 WHERE id = %s", [random.randint(1, rows)])
                stalls.append(time.perf_counter() - start)

    thread = threading.Thread(target=write)
    with connect() as connection:
        lsn = connection.execute("SELECT pg_current_wal_insert_lsn()").fetchall()[0][0]
        thread.start()
        start = time.perf_counter()
        migrate()
        seconds = time.perf_counter() - start
        stop.set()
        thread.join()
        wal, size = connection.execute(
            "SELECT pg_current_wal_insert_lsn() - %s::pg_lsn, pg_total_relation_size('t')",
            [lsn]).fetchall()[0]
    return seconds, 1000 * max(stalls), float(wal) / 1e6, size / 1e6


def main() -> None:
    with connect() as connection:
        connection.execute("CREATE EXTENSION IF NOT EXISTS reconcile")
    for rows in (ROWS // 10, ROWS):
        rounds = [(under_writes(plain, rows), under_writes(online, rows)) for _ in range(3)]
        print(f"\nAn integer key of {rows:,} rows becomes bigint: plain, online, ratio")
        for number, name in enumerate(FIGURES):
            pairs = [(first[number], second[number]) for first, second in rounds]
            print(f"  {name:18}" + "".join(
                f"{statistics.median(values):10.2f}"
                for values in (*zip(*pairs), [second / first for first, second in pairs])))


if __name__ == "__main__":
    main()
