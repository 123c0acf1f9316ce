"""Tests the field key `backfill`."""

import psycopg
import pytest
from psycopg.types.json import Jsonb

from harness.documents import field
from harness.queries import column, value

REGION = "(SELECT region FROM customers c WHERE c.id = t.customer)"
KEPT = [field("id"), field("customer")]


def by_migrate(db, owner, fields):
    owner.execute("SELECT reconcile.migrate('t', %s, 'STRICT', allow_drop => true)",
                  [Jsonb(fields)])


def by_script(db, owner, fields):
    db.psql("SET search_path = '';" + value(owner, "SELECT reconcile.plan_sql('t', %s, 'STRICT')",
                                            Jsonb(fields)), user="owner")


routes = pytest.mark.parametrize("apply", [by_migrate, by_script])


@pytest.fixture
def owner(db):
    conn = db.create_role("owner")
    conn.execute("""
        CREATE TABLE customers (id int PRIMARY KEY, region text);
        INSERT INTO customers VALUES (1, 'north'), (2, 'south');
        CREATE TABLE t (id int, customer int REFERENCES customers INITIALLY DEFERRED);
        INSERT INTO t VALUES (10, 1), (20, 2)""")
    return conn


def rows(db):
    return db.conn.execute("TABLE t ORDER BY 1").fetchall()


@routes
def test_a_new_column_is_filled_from_another_table_and_then_gets_its_default(db, owner, apply):
    fields = [field("id", "bigint"), field("customer"),
              field("region", "text", nullable=False, default="'new'", backfill=REGION)]
    apply(db, owner, fields)
    owner.execute("INSERT INTO t VALUES (30, 1)")
    assert rows(db) == [(10, 1, "north"), (20, 2, "south"), (30, 1, "new")]
    assert column(owner, "SELECT sql FROM reconcile.plan('t', %s, 'STRICT')", Jsonb(fields)) == []


@routes
def test_only_the_nulls_of_an_existing_column_are_filled(db, owner, apply):
    owner.execute("ALTER TABLE t ADD area text; UPDATE t SET area = 'kept' WHERE id = 10")
    apply(db, owner, [*KEPT, field("region", "text", renamedFrom="area", nullable=False,
                                   backfill=REGION)])
    assert rows(db) == [(10, 1, "kept"), (20, 2, "south")]


@routes
def test_it_reads_dropped_renamed_and_earlier_filled_columns(db, owner, apply):
    apply(db, owner, [field("number", renamedFrom="id"), field("region", "text", backfill=REGION),
                      field("label", "text", backfill="region || number")])
    assert rows(db) == [(10, "north", "north10"), (20, "south", "south20")]


@routes
def test_no_trigger_or_rule_fires_and_no_row_is_hidden(db, owner, apply):
    owner.execute("""
        CREATE FUNCTION negate() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN new.id = -new.id; RETURN new; END';
        CREATE TRIGGER negate BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION negate();
        CREATE RULE ignore AS ON UPDATE TO t WHERE old.id = 20 DO INSTEAD NOTHING;
        ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
        ALTER TABLE customers ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY""")
    apply(db, owner, [*KEPT, field("region", "text", backfill=REGION)])
    assert rows(db) == [(10, 1, "north"), (20, 2, "south")]
    assert column(owner, "SELECT id FROM t UNION SELECT id FROM customers") == []
    db.conn.execute("UPDATE t SET region = region")
    assert column(db.conn, "SELECT id FROM t ORDER BY id") == [-10, 20]


@routes
def test_no_trigger_fires_when_a_row_moves_to_another_partition(db, owner, apply):
    owner.execute("""
        DROP TABLE t; CREATE TABLE t (id int, customer int) PARTITION BY LIST (customer);
        CREATE TABLE one PARTITION OF t FOR VALUES IN (1); CREATE TABLE rest PARTITION OF t DEFAULT;
        INSERT INTO t VALUES (10, NULL);
        CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
        CREATE TRIGGER skip BEFORE INSERT ON one FOR EACH ROW EXECUTE FUNCTION skip()""")
    apply(db, owner, [field("id"), field("customer", nullable=False, backfill="1")])
    assert rows(db) == [(10, 1)]


@routes
def test_rows_that_are_hidden_behind_a_view_fail_the_migration(db, owner, apply):
    owner.execute("""ALTER TABLE customers ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
                     CREATE VIEW v AS TABLE customers""")
    with pytest.raises(Exception, match="row-level security"):
        apply(db, owner, [*KEPT, field("region", "text", backfill="(SELECT max(region) FROM v)")])
    assert rows(db) == [(10, 1), (20, 2)]


@pytest.mark.parametrize("first, backfill, message", [
    pytest.param(field("number", renamedFrom="id"), "to_jsonb(t)", "whole row", id="old names"),
    pytest.param(field("id", "bigint"), "(SELECT max(id) FROM v)", "taken down", id="a view")])
def test_reading_what_the_migration_changes_meanwhile_is_refused(db, owner, first, backfill,
                                                                 message):
    owner.execute("CREATE VIEW v AS TABLE t")
    with pytest.raises(psycopg.errors.FeatureNotSupported, match=message):
        by_migrate(db, owner, [first, field("customer"), field("n", "text", backfill=backfill)])


def test_a_subquery_may_read_the_columns_of_the_table_that_stay(db, owner):
    by_migrate(db, owner, [*KEPT, field("rank", backfill="(SELECT count(*) FROM t x"
                                                         " WHERE x.id <= t.id)")])
    assert rows(db) == [(10, 1, 1), (20, 2, 2)]


@pytest.mark.parametrize("before, after", [("DEFAULT", "full"), ("FULL", "default")])
def test_a_published_table_keeps_a_replica_identity_while_it_is_filled(db, owner, before, after):
    db.conn.execute(f"ALTER TABLE t REPLICA IDENTITY {before}; CREATE PUBLICATION p FOR TABLE t")
    by_migrate(db, owner, {"fields": [*KEPT, field("n", backfill="1")], "primaryKey": ["id"],
                           "replicaIdentity": after})
    assert rows(db) == [(10, 1, 1), (20, 2, 1)]


def test_another_roles_row_policy_is_refused(db, owner):
    db.conn.execute("""ALTER TABLE customers OWNER TO postgres, ENABLE ROW LEVEL SECURITY;
                       GRANT SELECT ON customers TO owner""")
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="hide rows of public.customers"):
        by_migrate(db, owner, [*KEPT, field("region", "text", backfill=REGION)])


def test_rows_that_are_newer_than_the_snapshot_are_filled_too(db, owner):
    owner.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    db.conn.execute("INSERT INTO t VALUES (30, 2)")
    by_migrate(db, owner, [*KEPT, field("region", "text", backfill=REGION)])
    owner.execute("COMMIT")
    assert column(db.conn, "SELECT region FROM t ORDER BY id") == ["north", "south", "south"]


def test_a_row_that_stays_null_is_foreseen_and_changes_nothing(db, owner):
    owner.execute("INSERT INTO t VALUES (30, NULL)")
    fields = [*KEPT, field("region", "text", nullable=False, backfill=REGION)]
    assert owner.execute("SELECT path, problem, rows FROM reconcile.preflight('t', %s)",
                         [Jsonb(fields)]).fetchall() == [("region", "would be NULL", 1)]
    with pytest.raises(psycopg.errors.NotNullViolation):
        by_migrate(db, owner, fields)
    assert rows(db) == [(10, 1), (20, 2), (30, None)]


@pytest.mark.parametrize("keys, arguments, message", [
    pytest.param({"backfill": "1; DROP TABLE t"}, "", '"backfill" of "n"', id="two statements"),
    pytest.param({"backfill": "1 WHERE false"}, "", "exactly one expression", id="a clause"),
    pytest.param({"backfill": "now()"}, "", "not integer", id="another type"),
    pytest.param({"backfill": "1", "identity": "always"}, "", "has a backfill", id="identity"),
    pytest.param({"backfill": "1"}, ", online => true", "cannot run online", id="online")])
def test_what_cannot_run_is_refused_while_planning(owner, keys, arguments, message):
    with pytest.raises(psycopg.Error, match=message):
        owner.execute(f"SELECT reconcile.plan('t', %s{arguments})", [Jsonb([field("n", **keys)])])
