"""A random pair of tables, and what migrating the first to the second must give."""

import json
import random
from dataclasses import dataclass

import psycopg

from . import catalog
from .tables import Generator, quote


@dataclass
class Pair:
    before_sql: str
    after_sql: str
    document: str
    definition: list
    columns: list   # those whose values can be foreseen
    rows: list      # None if the rows do not fit the second table, or would lose something


def reset(conn, script):
    conn.execute(f"DROP SCHEMA public CASCADE; CREATE SCHEMA public; {script}")


def _copy_rows(conn, old, new):
    """Fills the new t from old_rows by hand. Returns False if that fails or changes a value."""
    kept = [(old.columns[key], column) for key, column in new.columns.items()
            if key in old.columns and not column.generated]
    casts = [f"{quote(was.name)}::{now.type}" for was, now in kept]
    # The other families' values fit all of their types.
    lossless = " AND ".join(f"{cast}::numeric IS NOT DISTINCT FROM {quote(was.name)}::numeric"
                            for cast, (was, _) in zip(casts, kept)
                            if was.family == "fraction") or "true"
    try:
        with conn.transaction():
            return 3 == conn.execute(
                f"INSERT INTO t ({', '.join(quote(now.name) for _, now in kept)}) "
                f"OVERRIDING SYSTEM VALUE SELECT {', '.join(casts)} FROM old_rows "
                f"WHERE {lossless}").rowcount
    except (psycopg.DataError, psycopg.IntegrityError):
        return False


def _build(conn, old, new):
    before_sql = old.create_sql() + old.insert_sql() + old.dependents_sql()
    reset(conn, f"{before_sql} CREATE TEMP TABLE old_rows AS TABLE t")
    reset(conn, new.create_sql())
    fits = _copy_rows(conn, old, new)
    conn.execute(new.dependents_sql())
    columns = [column.name for key, column in new.columns.items()
               if column.source.startswith("DEFAULT") or not column.source
               or (key in old.columns and not column.generated)
               or (column.generated and set(new.columns) <= set(old.columns))]
    return Pair(before_sql, new.create_sql(), None, catalog.definition(conn), columns,
                catalog.rows(conn, columns) if fits else None)


def _document(conn, old, new):
    document, = conn.execute("SELECT reconcile.schema_of('t')").fetchone()
    for (key, column), entry in zip(new.columns.items(), document["fields"]):
        if key in old.columns and old.columns[key].name != column.name:
            entry["renamedFrom"] = old.columns[key].name
    return json.dumps(document, ensure_ascii=False)


def make_pair(conn, seed):
    """Draws until the server accepts both tables. The database needs tables.PRELUDE."""
    generator = Generator(random.Random(seed))
    while True:
        old = generator.table()
        new = generator.changed(old)
        with conn.transaction(force_rollback=True):
            try:
                pair = _build(conn, old, new)
            except (psycopg.DataError, psycopg.IntegrityError, psycopg.ProgrammingError,
                    psycopg.NotSupportedError, psycopg.errors.ObjectNotInPrerequisiteState):
                continue
            pair.document = _document(conn, old, new)
            return pair
