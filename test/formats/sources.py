"""Calls the importer and the exporter, and makes a source with one field, a, in each format."""

import json

from psycopg.types.json import Jsonb


def load(conn, source, format=None):
    text = source if isinstance(source, str) else json.dumps(source)
    query = "SELECT reconcile.import_schema(%s::text, %s::text)"
    return conn.execute(query, [text, format]).fetchone()[0]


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
