"""A migration against hand-written SQL, and how planning grows with the number of columns."""

import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import psycopg

from common import compare, connect

Connection = psycopg.Connection[Any]

SCALE = float(os.environ.get("BENCH_SCALE", 1))
ROWS = int(2_000_000 * SCALE)
CALLS = max(1, int(500 * SCALE))


class Retype(NamedTuple):
    """A column's old type, its value in row i, and its new type."""

    old: str
    value: str
    new: str


WIDENED = {
    "a": Retype(old="integer", value="i", new="bigint"),
    "b": Retype(old="smallint", value="i % 1000", new="integer"),
    "c": Retype(old="numeric(8,2)", value="i % 1000 / 4.0", new="numeric(14,4)"),
    "d": Retype(old="real", value="i % 1000", new="double precision"),
    "e": Retype(old="varchar(20)", value="'row ' || i", new="text"),
}
# The server would round or cut these without a word, so the migration checks each value.
GUARDED = {
    "a": Retype(old="bigint", value="i", new="integer"),
    "b": Retype(old="numeric", value="i % 1000", new="integer"),
    "c": Retype(old="text", value="(i % 1000 / 4.0)::numeric(8,2)", new="numeric(8,2)"),
    "d": Retype(old="timestamp", value="date '2020-01-01' + i % 1000", new="date"),
    "e": Retype(old="text", value="'row ' || i", new="varchar(20)"),
}
PARSED = {
    "a": Retype(old="text", value="i", new="integer"),
    "b": Retype(old="text", value="round(i % 9973 / 100.0, 2)", new="numeric(12,2)"),
    "c": Retype(old="text", value="date '2020-01-01' + i % 1000", new="date"),
    "d": Retype(old="text", value="timestamp '2020-01-01' + i * interval '1 s'", new="timestamp"),
    "e": Retype(old="text", value="i % 2 = 0", new="boolean"),
}

CATALOG_QUERY = """
    SELECT attname, format_type(atttypid, atttypmod), attnotnull, pg_get_expr(adbin, adrelid)
    FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attrelid = 'orders'::regclass AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT indexrelid::regclass::name, pg_get_indexdef(indexrelid), indisvalid, NULL
    FROM pg_index WHERE indrelid = 'orders'::regclass
    UNION ALL
    SELECT conname, pg_get_constraintdef(oid), convalidated, NULL
    FROM pg_constraint WHERE conrelid = 'orders'::regclass"""
TYPES = ("integer", "text", "numeric(12,2) DEFAULT 0", "timestamptz NOT NULL", "varchar(40)")
PLAN = "SELECT * FROM reconcile.plan(%s::text, %s::jsonb, 'STRICT')"


def rolled_back(connection: Connection, statement: str) -> None:
    with connection.transaction(force_rollback=True):
        connection.execute(statement)


def rewrite(connection: Connection, title: str, columns: dict[str, Retype]) -> None:
    values = ", ".join(f"({value})::{old} AS {name}" for name, (old, value, _) in columns.items())
    connection.execute(f"CREATE TABLE big AS SELECT {values} FROM generate_series(1, {ROWS}) AS i")
    connection.execute("VACUUM FREEZE big")
    by_hand = ", ".join(f"ALTER {name} TYPE {new} USING {name}::{new}"
                        for name, (_, _, new) in columns.items())
    document = json.dumps([{"name": name, "type": new} for name, (_, _, new) in columns.items()])

    compare(f"{title}, {ROWS:,} rows", {
        "ALTER TABLE": partial(rolled_back, connection, f"ALTER TABLE big {by_hand}"),
        "migrate": partial(rolled_back, connection,
                           f"SELECT reconcile.migrate('big', '{document}', 'STRICT')"),
    }, rounds=8)
    connection.execute("DROP TABLE big")


def documents(connection: Connection, table: str, width: int, share: int) -> tuple[str, str]:
    """Creates a table. Returns its document, and one that widens every share-th column."""
    columns = ", ".join(f"c{i} {TYPES[i % len(TYPES)]}" for i in range(width))
    connection.execute(f"""CREATE TABLE {table} ({columns}, PRIMARY KEY (c3), CHECK (c2 >= 0));
                           CREATE INDEX ON {table} (c1); CREATE UNIQUE INDEX ON {table} (c4, c3)""")
    (document,), = connection.execute("SELECT reconcile.schema_of(%s::regclass)", [table])
    same = json.dumps(document)
    for field in document["fields"][::share]:
        field["type"] = "bigint"
    return same, json.dumps(document)


def planning(connection: Connection) -> None:
    def repeated(query: str, *arguments: str) -> None:
        for _ in range(CALLS):
            connection.execute(query, arguments).fetchall()

    same, changed = documents(connection, "orders", 20, 20)
    compare(f"plan for 20 columns, {CALLS} calls: the aim is 1x", {
        "catalog query": partial(repeated, CATALOG_QUERY),
        "plan, no change": partial(repeated, PLAN, "orders", same),
        "plan, one change": partial(repeated, PLAN, "orders", changed),
    })


def growth(connection: Connection) -> None:
    tables = {width: documents(connection, f"wide_{width}", width, len(TYPES))
              for width in (160, 480, 1600)}
    for which, title in enumerate(("no change", "every fifth column changed")):
        compare(f"plan, {title}: linear growth is 3x and 10x",
                {f"{width:,} columns": partial(connection.execute, PLAN,
                                               [f"wide_{width}", pair[which]])
                 for width, pair in tables.items()})


def read_until(stop: threading.Event, relation: str) -> None:
    with connect() as connection:
        while not stop.is_set():
            connection.execute(f"SELECT pg_sleep(0.005 + random() * 0.035) FROM {relation}")


def contention(connection: Connection) -> None:
    """The table and its view are never free, so a migration must queue for both."""
    connection.execute("CREATE TABLE busy AS SELECT 'x'::varchar(10) AS a;"
                       "CREATE VIEW busy_view AS TABLE busy")
    stop = threading.Event()
    with ThreadPoolExecutor(16) as pool:
        for relation in ("busy", "busy_view") * 8:
            pool.submit(read_until, stop, relation)
        try:
            compare("changing a column under a view, among 16 readers", {
                "LOCK": partial(rolled_back, connection, "LOCK busy_view"),
                "migrate": partial(rolled_back, connection, """
                    SELECT reconcile.migrate('busy', '[{"name": "a", "type": "text"}]')"""),
            }, setup=partial(time.sleep, 0.1))
        finally:
            stop.set()


def main() -> None:
    with connect() as connection:
        connection.execute("CREATE EXTENSION IF NOT EXISTS reconcile")
        rewrite(connection, "widening five columns", WIDENED)
        rewrite(connection, "narrowing five columns, each value checked", GUARDED)
        rewrite(connection, "parsing five text columns, each value checked", PARSED)
        planning(connection)
        growth(connection)
        contention(connection)


if __name__ == "__main__":
    main()
