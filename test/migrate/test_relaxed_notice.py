"""The notice about a stated type or NOT NULL that RELAXED leaves as it is."""

from typing import NamedTuple

from psycopg.sql import SQL, Literal
from psycopg.types.json import Jsonb

from harness.cases import each_case
from harness.documents import field, struct
from harness.queries import messages

FIELDS = [field("id"), field("title", "text", nullable=False)]
NOTICE = ('RELAXED leaves public.t wider than requested: "id" stays bigint instead of integer; '
          '"title" still allows NULL')


class Call(NamedTuple):
    sql: str
    tells: bool


CALLS = {
    "migrate": Call("SELECT reconcile.migrate('t', {document})", True),
    "migrate_online": Call("CALL reconcile.migrate_online('t', {document})", True),
    "migrate_all": Call("SELECT reconcile.migrate_all({blueprint})", True),
    "deploy": Call("CALL reconcile.deploy({blueprint})", True),
    "deploy online": Call("CALL reconcile.deploy({blueprint}, online => true)", True),
    "STRICT": Call("SELECT reconcile.migrate('t', {document}, 'STRICT')", False),
    "NEVER": Call("SELECT reconcile.migrate('t', {document}, strategy => 'NEVER')", False),
    "diff": Call("SELECT reconcile.diff('t', {document})", False),
    "plan": Call("SELECT reconcile.plan('t', {document})", False),
    "plan_all": Call("SELECT reconcile.plan_all({blueprint})", False),
    "write": Call(
        "SELECT reconcile.write('t', 'feed', 'APPEND', evolve => true,"
        " requested => {document})", False),
    "load": Call("SELECT reconcile.load('t', 'feed', requested => {document})", False),
}


def notices(conn, sql, fields):
    blueprint = {"tables": [{"name": "t", "fields": fields}]}
    with messages(conn, "NOTICE") as texts:
        conn.execute(SQL(sql).format(document=Literal(Jsonb(fields)),
                                     blueprint=Literal(Jsonb(blueprint))))
    return [text.partition(" None ")[0] for text in texts if "RELAXED" in text]


@each_case(CALLS)
def test_only_a_migration_that_runs_tells_and_only_once(conn, case):
    conn.execute("CREATE TABLE feed AS SELECT 1 AS id, 'a' AS title, 2 AS amount, 3 AS added")

    # With nothing to do, with a column to add, and with a rewrite.
    for more in [], [field("added")], [field("amount", "bigint")]:
        conn.execute("DROP TABLE IF EXISTS t")
        conn.execute("CREATE TABLE t (id bigint, title text, amount int PRIMARY KEY)")
        if "STRICT" in case.sql:
            more = [field("amount")]
        elif "write" in case.sql or "load" in case.sql:
            more = [field("added"), field("amount")]
        assert notices(conn, case.sql, FIELDS + more) == ([NOTICE] if case.tells else [])


def test_a_replaced_table_is_as_requested(conn):
    for call in "migrate('t', {document}", "migrate_all({blueprint}":
        conn.execute("DROP TABLE IF EXISTS t; CREATE TABLE t (id bigint, title text)")
        sql = f"SELECT reconcile.{call}, strategy => 'REPLACE', allow_drop => true)"
        assert notices(conn, sql, [*FIELDS, field("added")]) == []


def test_what_the_document_does_not_state_is_not_told(conn):
    conn.execute("CREATE TABLE t (id int NOT NULL, extra text)")
    assert notices(conn, CALLS["migrate"].sql, [field("id")]) == []


def test_an_attribute_is_named_by_its_path(conn):
    conn.execute("CREATE TYPE spot AS (x bigint); CREATE TABLE t (at spot)")
    assert notices(conn, CALLS["migrate"].sql, [field("at", struct(field("x")))]) == [
        'RELAXED leaves public.t wider than requested: "at.x" stays bigint instead of integer']
