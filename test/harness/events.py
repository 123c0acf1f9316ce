"""Lands JSON events in a table, for the tests of inference and of evolving writes."""

import json
from typing import Any

import psycopg

from .queries import value


def infer_from_events(conn: psycopg.Connection[Any], *events: object) -> Any:
    """Puts the events in the table landing, and returns their document."""
    conn.execute("DROP TABLE IF EXISTS landing; CREATE TABLE landing (body jsonb)")
    conn.execute("INSERT INTO landing SELECT unnest(%s::jsonb[])", [list(map(json.dumps, events))])
    return value(conn, "SELECT reconcile.infer_schema(body, 'body') FROM landing")
