"""Tests that a build migrates related tables in an order that works, whatever their names."""

from collections import namedtuple

import psycopg
import pytest
from psycopg.types.json import Jsonb

from harness.cases import each_case
from harness.documents import field, struct
from harness.queries import column

Case = namedtuple("Case", "setup first second loss", defaults=[""])


def table(*fields, **keys):
    return {"fields": list(fields), "policies": {"migrationPolicy": "STRICT"}, **keys}


def refers_to(target):
    return [{"name": "link", "definition": f"FOREIGN KEY (id) REFERENCES {target}"}]


# Mostly, the table a needs something that only the migration of b provides.  What a document must
# have to be registered is lost afterwards.
CASES = {
    "a foreign key to a new table":
        Case("", table(field("id"), constraints=refers_to("b")),
             table(field("id"), primaryKey=["id"])),
    "a foreign key to a new key":
        Case("CREATE TABLE a (id int); CREATE TABLE b (id int)",
             table(field("id"), constraints=refers_to("b (id)")),
             table(field("id"), primaryKey=["id"])),
    "a new parent":
        Case("", table(field("id"), inherits=["b"]), table(field("id"))),
    "a new sequence":
        Case("", table(field("id", default="nextval('b_id_seq')")),
             table(field("id", "serial"))),
    "a new composite type":
        Case("CREATE TYPE spot AS (x int)", table(field("at", "spot")),
             table(field("at", struct(field("x"), name="spot"))), loss="DROP TYPE spot"),
    "a new table's row type":
        Case("CREATE TABLE b ()", table(field("copy", "b")), table(field("id")),
             loss="DROP TABLE b"),
    "a foreign key goes, and then the key that it needs":
        Case("""CREATE TABLE b (id int NOT NULL CONSTRAINT key UNIQUE);
                CREATE TABLE a (id int CONSTRAINT link REFERENCES b (id))""",
             table(field("id"), constraints=[]),
             table(field("id", nullable=False), constraints=[], indexes=[])),
    "both change under one view":
        Case("""CREATE TABLE a (id int); CREATE TABLE b (id int);
                CREATE VIEW v AS SELECT a.id AS x, b.id AS y FROM a, b""",
             table(field("id", "bigint")), table(field("id", "bigint")))}


@each_case(CASES)
def test_a_build_satisfies_both_contracts(conn, case):
    conn.execute(case.setup)
    conn.execute("SELECT reconcile.register('a', %s), reconcile.register('b', %s)",
                 [Jsonb(case.first), Jsonb(case.second)])
    conn.execute(case.loss)
    assert "skipped" not in column(conn, "SELECT action FROM reconcile.build()")
    assert column(conn, "SELECT status FROM reconcile.verify()") == ["ok", "ok"]


def test_a_document_may_refer_to_what_a_registered_one_is_yet_to_create(conn):
    conn.execute("CREATE TABLE a (id int CONSTRAINT link CHECK (id > 0))")
    referring = Jsonb(table(field("id"), constraints=[
        {"name": "link", "definition": "FOREIGN KEY (id) REFERENCES b"}]))
    with pytest.raises(psycopg.errors.UndefinedTable):
        conn.execute("SELECT reconcile.register('a', %s)", [referring])
    conn.execute("SELECT reconcile.register('b', %s), reconcile.register('a', %s)",
                 [Jsonb(table(field("id"), primaryKey=["id"])), referring])
    assert column(conn, "SELECT action FROM reconcile.build()") == ["migrated", "created"]
    assert column(conn, "SELECT status FROM reconcile.verify()") == ["ok", "ok"]
