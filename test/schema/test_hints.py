"""The hint of an error in a document or blueprint fits the mistake, or there is none."""

import json
from pathlib import Path
from typing import NamedTuple

import psycopg
import pytest
from psycopg.types.json import Jsonb

from harness.cases import for_each
from harness.documents import field

DOCS = Path(__file__).parents[2] / "docs"
FIELDS = [field("id"), field("title", "text")]

IN_PATH = "Check the spelling and the search_path, or create it first."
BY_NAME = "Check the name, or create it first."
IN_BLUEPRINT = "Correct that entry, or add what it names to the blueprint."
QUOTES = "If it is meant as a string, put it in single quotes"
VALUE = "Write that value in a form that its type takes."
NO_FUNCTION = "No function matches"


class Mistake(NamedTuple):
    call: str
    argument: object
    hint: str | None  # its beginning


def table(hint, **keys):
    return Mistake("migrate('t', %s)", {"fields": FIELDS, **keys}, hint)


def column(hint, type="int", **keys):
    return Mistake("migrate('old', %s)", [*FIELDS, field("x", type, **keys)], hint)


def constraint(hint, definition):
    return table(hint, constraints=[{"definition": definition}])


def index(hint, definition):
    return table(hint, indexes=[{"definition": definition}])


def bound(hint, text):
    return table(hint, partitionBy="LIST (id)", partitions=[{"name": "t1", "bound": text}])


def blueprint(hint, **keys):
    return Mistake("migrate_all(%s)", keys, hint)


def view(hint, query):
    return blueprint(hint, views=[{"name": "v", "query": query}])


def query(hint, text):
    return Mistake("write_query('old', %s #>> '{}', 'APPEND')", text, hint)


MISTAKES = {
    "missing referenced table": constraint(IN_PATH, "FOREIGN KEY (id) REFERENCES nope"),
    "missing schema": constraint(BY_NAME, "FOREIGN KEY (id) REFERENCES nope.t"),
    "missing referenced column": constraint(None, "FOREIGN KEY (id) REFERENCES old (nope)"),
    "missing function": constraint(NO_FUNCTION, "CHECK (nope(id))"),
    "missing type in a cast": constraint(BY_NAME, "CHECK (id::nope IS NULL)"),
    "missing column": constraint("The columns here are id, title.", "CHECK (nope > 0)"),
    "misspelled column": constraint('Did you mean "title"?', "CHECK (titel > '')"),
    "another table's column": constraint(None, "CHECK (old.id > 0)"),
    "check that is no condition": constraint(None, "CHECK (id)"),
    "bad literal in a check": constraint(VALUE, "CHECK (id > 'x')"),
    "subquery in a check": constraint(None, "CHECK (id IN (SELECT 1))"),
    "constraint without its keyword": constraint("Write one CHECK", "id > 0"),
    "missing access method": index(BY_NAME, "USING nope (id)"),
    "missing operator class": index(BY_NAME, "(title nope_ops)"),
    "operator class of another type": index(None, "(title int4_ops)"),
    "missing collation in an index": index(BY_NAME, "(title COLLATE nope)"),
    "index without parentheses": index("Write the text from USING on", "lower(title)"),
    "missing column of a wide table": table(
        None, fields=[field(f"c{i}") for i in range(31)], primaryKey="nope"),
    "missing operator class in a partitioning": table(BY_NAME, partitionBy="RANGE (id nope)"),
    "partitioning without a strategy": table("Write the text after PARTITION BY", partitionBy="id"),
    "bound of another strategy": bound(
        "After FOR VALUES, a LIST takes IN", "FOR VALUES FROM (1) TO (2)"),
    "bad literal in a bound": bound(VALUE, "FOR VALUES IN ('x')"),
    "bare word in a bound": bound(QUOTES, "FOR VALUES IN (north)"),
    "half a bound": bound("Write DEFAULT", "IN (1)"),
    "missing trigger function": table(
        IN_PATH, triggers=[{"name": "g", "definition": "BEFORE INSERT EXECUTE FUNCTION nope()"}]),
    "missing role of a policy": table(
        BY_NAME, rowPolicies=[{"name": "p", "definition": "TO nope USING (true)"}]),
    "missing role of a grant": table(
        "Create the role", grants=[{"role": "nope", "privileges": ["SELECT"]}]),
    "option of a table": table("Use the storage parameters of CREATE TABLE", options={"nope": 1}),
    "option of a view": blueprint(
        "Use the options of CREATE VIEW",
        views=[{"name": "v", "query": "SELECT 1", "options": {"nope": 1}}]),
    "missing sequence": column(IN_PATH, default="nextval('nope')"),
    "bare word as a default": column(QUOTES, "text", default="new"),
    "bare words as a default": column(
        "Write one SQL expression. A string", "text", default="not known yet"),
    "bare date as a default": column("A date needs single quotes", "date", default="2026-01-31"),
    "bad literal as a default": column(VALUE, default="'x'"),
    "subquery as a default": column(None, default="(SELECT 1)"),
    "aggregate in a generated column": column(None, generated="sum(id)"),
    "missing type": column("Use a PostgreSQL type", "nope"),
    "length out of range": column(None, "varchar(0)"),
    "missing collation": column("Use a name from pg_collation", "text", collation="nope"),
    "requested column in a using": column("The columns here are id, title.", using="x + 1"),
    "missing table in a backfill": column(IN_PATH, backfill="(SELECT 1 FROM nope)"),
    "half a backfill": column("Write one SQL expression over the requested", backfill="1 +"),
    "missing table in a view": view(IN_BLUEPRINT, "TABLE nope"),
    "bad syntax in a view": view("Correct that entry.", "SELEC 1"),
    "column twice in a view": view("Correct that entry.", "SELECT id, id FROM old"),
    "missing table in a query": query(IN_PATH, "TABLE nope"),
    "query that cannot compare": query(None, "SELECT DISTINCT '1'::json AS id"),
    "statement that is no query": query("Pass one query", "DELETE FROM old"),

    "swapped letters in a key": column('Did you mean "name"?', nmae="x"),
    "key in snake case": table('Did you mean "primaryKey"?', primary_key="id"),
    "key like no other": column(None, colour="red"),
    "very long key": column(None, **{"nullable" * 100: True}),
    "another tool's key": column('Did you mean "nullable"?', notNull=True),
    "another tool's key elsewhere": table(None, null=True),
    "field's key in a blueprint": blueprint(
        'The key "nullIf" belongs in a field or a table.', nullIf=""),
    "field's key among the policies": table(
        'The key "nullIf" belongs in a field or a table.', policies={"nullIf": ""}),
    "table's key in a field": column('The key "primaryKey" belongs in a table.', primaryKey=True),
    "policy in a table": table(
        'The key "migrationPolicy" belongs in "policies".', migrationPolicy="STRICT"),
    "blueprint as a document": table('The key "tables" belongs in a blueprint.', tables=[]),
    "misspelled or misplaced": blueprint(
        'Did you mean "types"? The key "type" belongs in a field.', type=[]),
}


def hint_of(conn, mistake):
    with pytest.raises(psycopg.Error) as caught:
        conn.execute(f"SELECT reconcile.{mistake.call}", [Jsonb(mistake.argument)])
    return caught.value.diag.message_hint


def test_a_hint_fits_the_mistake(conn):
    def check(mistake):
        hint = hint_of(conn, mistake)
        assert (hint and hint[:len(mistake.hint or hint)]) == mistake.hint

    conn.execute("CREATE TABLE old (id int, title text)")
    for_each(MISTAKES, check)


def test_every_key_is_told_where_it_belongs(conn):
    common = {"name", "description", "definition", "schema", "$schema"}
    schemas = [json.loads(path.read_text()) for path in DOCS.glob("*.schema.json")]
    keys = {key for schema in schemas for part in schema["definitions"].values()
            for key in part.get("properties", ())}

    def check(key):
        assert f'"{key}" belongs in' in (hint_of(conn, table(None, replicaIdentity={key: 1})) or "")

    for_each({key: key for key in sorted(keys - common)}, check)
