"""The context of a write's error names the target and the user's own code, not our statement."""

import psycopg
import pytest
from psycopg.types.json import Jsonb

from harness.documents import field


def context_of(conn, query, *parameters):
    with pytest.raises(psycopg.Error) as caught:
        conn.execute(query, parameters)
    return caught.value.diag.context


@pytest.mark.parametrize("mode", ["APPEND", "OVERWRITE", "UPDATE"])
def test_it_names_the_target(conn, mode):
    conn.execute("CREATE TABLE t (id int PRIMARY KEY CHECK (id > 0))")
    write = "SELECT reconcile.write_query('t', 'SELECT -1 AS id', %s)"
    assert context_of(conn, write, mode) == "writing to public.t"


@pytest.mark.parametrize("function", ["write", "load"])
def test_it_keeps_the_context_of_a_trigger(conn, function):
    conn.execute("""
        CREATE TABLE t (id int);
        CREATE TABLE feed AS SELECT 1 AS id;
        CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM FROM nope; END';
        CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION f()""")
    assert context_of(conn, f"SELECT reconcile.{function}('t', 'feed', 'APPEND')").splitlines() == [
        "PL/pgSQL function f() line 1 at PERFORM", "writing to public.t"]


def test_it_does_not_quote_what_creates_the_target(conn):
    conn.execute("""
        CREATE FUNCTION refuse() RETURNS event_trigger LANGUAGE plpgsql AS
          $$BEGIN RAISE 'no'; END$$;
        CREATE FUNCTION feed(requested jsonb) RETURNS void LANGUAGE plpgsql AS $$BEGIN
          PERFORM reconcile.write_query('t', 'SELECT 1 AS id', 'APPEND', requested => requested);
        END$$""")
    document = Jsonb({"fields": [field("id")], "indexes": [{"definition": "(id) WITH (nope = 1)"}]})
    write = "SELECT reconcile.write_query('t', 'SELECT 1 AS id', 'APPEND', requested => %s)"
    assert context_of(conn, write, document) is None
    assert "CREATE INDEX" in context_of(conn, "SELECT reconcile.migrate('t', %s)", document)

    conn.execute("CREATE EVENT TRIGGER refuse ON ddl_command_start EXECUTE FUNCTION refuse()")
    inner = "PL/pgSQL function refuse() line 1 at RAISE"
    assert context_of(conn, write, document) == inner
    first, caller, last = context_of(conn, "SELECT feed(%s)", document).splitlines()
    assert (first, last) == (inner, "PL/pgSQL function feed(jsonb) line 2 at PERFORM")
    assert "write_query" in caller
