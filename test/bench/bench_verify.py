"""verify against a hand-written SQL check and Alembic's comparison, and how it grows."""

import os
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import alembic
import psycopg
import sqlalchemy
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from common import compare, connect, measure, report

Connection = psycopg.Connection[Any]

TABLES = max(10, round(1_000 * float(os.environ.get("BENCH_SCALE", "1"))))

# Each table has an id and 19 columns of these types in turn.
TYPES = {"text": sqlalchemy.Text(), "integer": sqlalchemy.Integer(),
         "numeric(12,2)": sqlalchemy.Numeric(12, 2), "varchar(80)": sqlalchemy.String(80),
         "timestamptz": sqlalchemy.DateTime(timezone=True), "boolean": sqlalchemy.Boolean()}
COLUMNS = {f"c{i}": list(TYPES)[i % len(TYPES)] for i in range(19)}

CREATE = f"""
    CREATE TABLE t{{0}} (id bigint PRIMARY KEY,
        {", ".join(f"{name} {type_}" for name, type_ in COLUMNS.items())}, CHECK (c1 >= 0));
    CREATE INDEX ON t{{0}} (c0);
    SELECT reconcile.register('t{{0}}');"""

# What one would write without the extension: keep the printed definitions, and print them again.
HAND_WRITTEN = """
    CREATE SCHEMA by_hand;
    CREATE VIEW by_hand.printed AS
    SELECT c.oid::regclass::text AS relation, c.oid,
        ARRAY(SELECT concat_ws(' ', attname, format_type(atttypid, atttypmod), attnotnull,
                               attcollation, attidentity, attgenerated, pg_get_expr(adbin, adrelid))
              FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
              WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum)
        || ARRAY(SELECT pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid = c.oid ORDER BY 1)
        || ARRAY(SELECT conname || ' ' || pg_get_constraintdef(oid)
                 FROM pg_constraint WHERE conrelid = c.oid ORDER BY 1) AS definitions
    FROM pg_class c WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace;
    CREATE TABLE by_hand.stored AS SELECT oid, definitions FROM by_hand.printed"""
CHECK_BY_HAND = """
    SELECT count(*) FROM by_hand.stored s LEFT JOIN by_hand.printed p USING (oid)
    WHERE p.definitions = s.definitions"""
VERIFY = "SELECT count(*) FROM reconcile.verify() WHERE status = 'ok'"
REGISTER_ALIKE = """
    SELECT reconcile.register(entry ->> 'name', '{"triggers": [], "rowPolicies": [], "grants": [],
        "rowSecurity": false, "options": {}, "replicaIdentity": "default", "unlogged": false,
        "inherits": [], "partitions": [], "partitionBy": null, "description": null,
        "policies": {"migrationPolicy": "STRICT"}}' || entry)
    FROM jsonb_array_elements(reconcile.blueprint_of('{public}') -> 'tables') entry"""


def add_tables(connection: Connection, numbers: range) -> None:
    for first in numbers[::100]:
        batch = range(first, min(first + 100, numbers.stop))
        connection.execute("".join(map(CREATE.format, batch)))
    connection.execute("ANALYZE pg_class, pg_attribute, pg_index, pg_constraint")


def expect(connection: Connection, query: str, count: int) -> None:
    if connection.execute(query).fetchone() != (count,):
        raise SystemExit(f"not all of {count} tables passed {query}")


def in_new_session(query: str, count: int) -> None:
    with connect(options="-c jit=off") as connection:
        expect(connection, query, count)


def alembic_check() -> Callable[[], None]:
    metadata = sqlalchemy.MetaData()
    for number in range(TABLES):
        sqlalchemy.Table(
            f"t{number}", metadata,
            sqlalchemy.Column("id", sqlalchemy.BigInteger, primary_key=True),
            *(sqlalchemy.Column(name, TYPES[type_]) for name, type_ in COLUMNS.items()),
            sqlalchemy.CheckConstraint("c1 >= 0"), sqlalchemy.Index(f"t{number}_c0_idx", "c0"))
    engine = sqlalchemy.create_engine("postgresql://")

    def check() -> None:
        with engine.connect() as connection, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            context = MigrationContext.configure(
                connection, opts={"compare_type": True, "compare_server_default": True})
            if differences := compare_metadata(context, metadata):
                raise SystemExit(f"Alembic finds a difference: {differences[0]}")

    return check


def compare_blueprint(connection: Connection, title: str) -> None:
    """A blueprint also covers triggers, grants and the like, so the baseline's documents do too.

    Each of the other two sets of contracts exists only in a transaction that is rolled back.
    """
    whole = "SELECT count(*) FROM reconcile.verify('app') WHERE status = 'ok'"
    with connect(options="-c jit=off") as alike, alike.transaction(force_rollback=True), \
            connect(options="-c jit=off") as other, other.transaction(force_rollback=True):
        alike.execute(REGISTER_ALIKE)
        other.execute("SELECT reconcile.register_all('app', schemas => '{public}')")
        compare(f"{title}, as one blueprint",
                {"the tables one by one": partial(expect, alike, VERIFY, TABLES),
                 "the blueprint": partial(expect, other, whole, 1),
                 "only columns, indexes and constraints":
                     partial(expect, connection, VERIFY, TABLES)})


def main() -> None:
    with connect(options="-c jit=off") as connection:
        connection.execute("CREATE EXTENSION IF NOT EXISTS reconcile")
        add_tables(connection, range(TABLES))
        connection.execute(HAND_WRITTEN)
        verify = partial(expect, connection, VERIFY, TABLES)
        title = f"{TABLES:,} tables of 20 columns"

        compare(f"{title}, in one session",
                {"hand-written SQL": partial(expect, connection, CHECK_BY_HAND, TABLES),
                 "verify": verify,
                 "monitor": partial(connection.execute, "CALL reconcile.monitor()")})
        compare(f"{title}, each in a new session, as under pg_cron",
                {"hand-written SQL": partial(in_new_session, CHECK_BY_HAND, TABLES),
                 "verify": partial(in_new_session, VERIFY, TABLES)}, rounds=3)
        compare(f"{title}, against Alembic {alembic.__version__}",
                {"verify": verify, "compare_metadata": alembic_check()}, rounds=3, warmup=0)

        compare_blueprint(connection, title)

        seconds = measure({f"{TABLES:,} tables": verify}, rounds=3)
        add_tables(connection, range(TABLES, 10 * TABLES))
        seconds |= measure({f"{10 * TABLES:,} tables":
                            partial(expect, connection, VERIFY, 10 * TABLES)}, rounds=3)
        report("verify: linear growth is 10x", seconds)


if __name__ == "__main__":
    main()
