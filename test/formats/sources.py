"""Calls the importer and the exporter, and makes a source with one field, a, in each format."""

import json
from typing import Any, NamedTuple

import psycopg
import pytest
from psycopg.types.json import Jsonb

from harness.queries import messages


def load(conn, source, format=None, name=None):
    text = source if isinstance(source, str) else json.dumps(source)
    if name is not None:
        query = "SELECT reconcile.import_schema(%s::text, %s::text, %s::text)"
        return conn.execute(query, [text, format, name]).fetchone()[0]
    query = "SELECT reconcile.import_schema(%s::text, %s::text)"
    return conn.execute(query, [text, format]).fetchone()[0]


def load_noting(conn, source, format=None, name=None):
    """The document, and the notices that its import gave."""
    with messages(conn, "NOTICE") as notices:
        document = load(conn, source, format, name)
    # These notices have neither a detail nor a hint.
    return document, [notice.removesuffix(" None None") for notice in notices]


def refusal(conn, source, format=None, name=None):
    with pytest.raises(psycopg.Error) as error:
        load(conn, source, format, name)
    return error.value.diag


class Refused(NamedTuple):
    source: Any
    sqlstate: str
    message: str
    format: str | None = None

    def check(self, conn):
        error = refusal(conn, self.source, self.format)
        assert self.message in error.message_primary
        assert error.sqlstate == self.sqlstate
        assert error.message_hint


def types(document):
    return {field["name"]: field["type"] for field in document["fields"]}


def create(conn, document):
    """Make table t of the document, and return its columns."""
    conn.execute("DROP TABLE IF EXISTS t")
    conn.execute("SELECT reconcile.migrate('t', %s)", [Jsonb(document)])
    return conn.execute("""
        SELECT attname, format_type(atttypid, atttypmod), NOT attnotnull FROM pg_attribute
        WHERE attrelid = 't'::regclass AND attnum > 0 ORDER BY attnum""").fetchall()


def default_row(conn, document):
    create(conn, document)
    return conn.execute("INSERT INTO t DEFAULT VALUES RETURNING to_jsonb(t)").fetchone()[0]


def dump(conn, document, format):
    query = "SELECT reconcile.export_schema(%s, %s)"
    return conn.execute(query, [Jsonb(document), format]).fetchone()[0]


def spark(type, **metadata):
    return {"type": "struct", "fields": [{"name": "a", "type": type, "metadata": metadata}]}


def paimon(type):
    return {"highestFieldId": 0, "primaryKeys": [], "fields": [{"name": "a", "type": type}]}


def iceberg(type, **keys):
    return {"type": "struct", "fields": [{"id": 1, "name": "a", "required": False, "type": type,
                                          **keys}]}


def avro(type, **keys):
    return {"type": "record", "name": "r", "fields": [{"name": "a", "type": type, **keys}]}


def flowman(**keys):
    return {"kind": "inline", "fields": [{"name": "a", **keys}]}


def json_schema(**keywords):
    return {"properties": {"a": keywords}}
