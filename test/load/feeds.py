"""Shorthand for staging a feed and loading it."""

import json
from typing import NamedTuple

from psycopg import sql
from psycopg.types.json import Jsonb

from harness.queries import column


class Loaded(NamedTuple):
    written: int
    deleted: int
    rejected: int
    changes: list[str]


def stage(conn, header, *rows):
    """Makes the table feed, with a text column for each name, as COPY would leave it."""
    columns = sql.SQL(", ").join(sql.SQL("{} text").format(sql.Identifier(name)) for name in header)
    conn.execute(sql.SQL("DROP TABLE IF EXISTS feed; CREATE TABLE feed ({})").format(columns))
    with conn.cursor().copy("COPY feed FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


def stage_column(conn, *cells):
    stage(conn, ["a"], *([cell] for cell in cells))


def stage_events(conn, *events, type="jsonb"):
    """Makes the table feed with one JSON column. A string is taken as JSON text."""
    conn.execute(f"DROP TABLE IF EXISTS feed; CREATE TABLE feed (payload {type})")
    conn.execute(f"INSERT INTO feed SELECT unnest(%s::text[])::{type}",
                 [[event if isinstance(event, str) else json.dumps(event) for event in events]])


def load(conn, target="t", source="feed", **arguments):
    named = "".join(f", {name} => %s" + "::real" * (name == "max_rejected") for name in arguments)
    values = [Jsonb(item) if isinstance(item, (dict, list)) else item
              for item in arguments.values()]
    return Loaded(*conn.execute(f"SELECT * FROM reconcile.load(%s, %s{named})",
                                [target, source, *values]).fetchone())


def shape(conn, table="t"):
    return dict(conn.execute("""
        SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
        WHERE attrelid = %s::regclass AND attnum > 0 ORDER BY attnum""", [table]).fetchall())


def printed(conn, table="t"):
    """The table's rows as the server prints them, sorted."""
    return sorted(column(conn, f"SELECT r::text FROM {table} r"))


def rejects(conn):
    return conn.execute("SELECT path, sqlstate FROM t_rejects").fetchall()
