"""Tests migrations that share a transaction or a statement with other work."""

import psycopg
import pytest

from harness.queries import column

WIDER = """'[{"name": "id", "type": "bigint"}]'"""


def test_one_statement_migrates_two_tables_under_one_view(conn):
    conn.execute(f"""
        CREATE TABLE a AS SELECT 1 AS id; CREATE TABLE b AS SELECT 2 AS id;
        CREATE VIEW v AS SELECT a.id + b.id AS total FROM a, b;
        SELECT FROM unnest('{{a,b}}'::text[]) AS name, reconcile.migrate(name, {WIDER})""")
    assert conn.execute("SELECT total, pg_typeof(total)::text FROM v").fetchall() == [(3, "bigint")]


@pytest.fixture
def linked(conn):
    """A table `late`, whose foreign key is checked at the commit."""
    conn.execute("""
        CREATE TABLE parent (key int PRIMARY KEY); INSERT INTO parent VALUES (1);
        CREATE TABLE late (id int, key int CONSTRAINT link REFERENCES parent INITIALLY DEFERRED)""")
    return conn


def test_a_constraint_is_still_deferred_after_its_table_is_migrated(linked):
    with linked.transaction():
        linked.execute(f"""INSERT INTO late VALUES (1, 1);
                           SELECT reconcile.migrate('late', {WIDER});
                           INSERT INTO late VALUES (2, 2); INSERT INTO parent VALUES (2)""")
    assert column(linked, "SELECT id FROM late ORDER BY id") == [1, 2]


@pytest.mark.parametrize("declared", ["DEFERRABLE", "NOT DEFERRABLE"])
def test_a_namesake_of_a_deferred_constraint_stays_immediate(linked, declared):
    linked.execute(f"CREATE TABLE prompt (key int CONSTRAINT link REFERENCES parent {declared})")
    with linked.transaction(force_rollback=True):
        linked.execute(f"INSERT INTO late VALUES (1, 1); SELECT reconcile.migrate('late', {WIDER})")
        with pytest.raises(psycopg.errors.ForeignKeyViolation):
            linked.execute("INSERT INTO prompt VALUES (9)")
