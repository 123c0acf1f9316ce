"""Tests each step's predicted lock, rewrite, scan and bytes against what the server does."""

import json
from typing import NamedTuple

import psycopg
import pytest

from harness.cases import each_case, for_each
from migrate.support import catalog, changes, steps
from migrate.support.changes import CHANGES, RETYPES
from migrate.support.tables import PRELUDE

shapes = pytest.mark.parametrize("partitioned", [False, True], ids=["plain", "partitioned"])


@pytest.fixture
def conn(db):
    db.conn.execute(PRELUDE)
    return db.conn


def check(conn, writer, change, partitioned):
    """With a writer, the plan is the online one. Returns the plain plan."""
    changes.create(conn, change, partitioned)
    goal = changes.goal(conn, change)
    with conn.transaction():
        conn.execute("SET TRANSACTION READ ONLY")
        plan = plain = steps.plan(conn, goal.document)
    assert plan
    if writer and any(step.rewrite for step in plain):
        with pytest.raises(psycopg.errors.FeatureNotSupported):
            steps.plan(conn, goal.document, online=True)
        return plain
    if writer:
        plan = steps.plan(conn, goal.document, online=True)
    assert steps.run_checked(conn, writer, plan) <= 1, steps.show(plan)
    assert all(step.scan == (step.bytes > 0) for step in plan), plan
    catalog.assert_same(catalog.definition(conn), goal.definition)
    return plain


def drops_expressions_in_subpartitions(conn):
    """Older minor releases refuse that, also by hand."""
    try:
        with conn.transaction(force_rollback=True):
            conn.execute("""
                CREATE TABLE top (a int, b int GENERATED ALWAYS AS (a) STORED)
                    PARTITION BY LIST (a);
                CREATE TABLE middle PARTITION OF top DEFAULT PARTITION BY LIST (a);
                CREATE TABLE leaf PARTITION OF middle DEFAULT;
                ALTER TABLE top ALTER b DROP EXPRESSION""")
    except psycopg.errors.FeatureNotSupported:
        return False
    return True


@shapes
@pytest.mark.parametrize("online", [False, True], ids=["at once", "online"])
def test_each_kind_of_change(db, conn, partitioned, online):
    writer = db.connect() if online else None
    cases = {name: change for name, change in CHANGES.items()
             if change.partitionable or not partitioned}
    if partitioned and not drops_expressions_in_subpartitions(conn):
        del cases["stop generating"]
    for_each(cases, lambda change: check(conn, writer, change, partitioned))


@shapes
def test_type_changes_under_indexes_and_constraints(conn, partitioned):
    retypes = RETYPES[::6] if partitioned else RETYPES
    cases = {f"{old} to {new}, {name}": change for old, new, value in retypes
             for name, change in changes.retypes(old, new, value).items()}
    for_each(cases, lambda change: check(conn, None, change, partitioned))


class Zone(NamedTuple):
    """The session's time zone, and whether the change rewrites the table there."""

    name: str
    rewrites: bool


ZONES = {
    "UTC": Zone(name="UTC", rewrites=False),
    "Berlin": Zone(name="Europe/Berlin", rewrites=True),
}


@each_case(ZONES)
def test_adding_a_time_zone_is_free_only_in_utc(conn, case):
    conn.execute("SELECT set_config('timezone', %s, false)", [case.name])
    change = changes.retypes("timestamp", "timestamptz", "202#-01-01")["bare"]
    assert [step.rewrite for step in check(conn, None, change, False)] == [case.rewrites]


@shapes
@pytest.mark.parametrize("fields", [
    [{"name": "b", "type": "bigint", "renamedFrom": "a"}],
    [{"name": "b", "type": "int", "renamedFrom": "a"}],
    [{"name": "a", "type": "int", "nullable": False, "using": "coalesce(a, 0)"}],
    [{"name": "a", "type": "int", "nullable": False, "using": "a"}],
    [{"name": "a", "type": "text", "using": "'n' || a"},
     {"name": "b", "type": "lib.positive", "nullable": False, "using": "a + id"},
     {"name": "c", "type": "int", "using": "a"}],
    [{"name": "b", "type": {"kind": "struct", "name": "made",
                            "fields": [{"name": "x", "type": "int"}]}}],
], ids=["rename and widen", "rename", "fill", "fill with itself", "using", "new type"])
def test_what_only_a_document_can_say(conn, partitioned, fields):
    changes.create(conn, changes.on_integer(changes.INDEX, ""), partitioned)
    document = json.dumps([{"name": "id", "type": "int", "nullable": False}, *fields])
    assert steps.run_checked(conn, None, steps.plan(conn, document)) <= 1
    assert steps.plan(conn, document) == []


@pytest.mark.parametrize("strategy", ["ALTER", "REPLACE"], ids=["create", "replace"])
def test_a_new_table(conn, strategy):
    change = changes.on_integer(changes.VIEWS if strategy == "REPLACE" else "", "; ".join([
        changes.KEY, changes.INDEX, changes.CHECK, changes.FOREIGN, changes.alter("ADD b serial")]))
    changes.create(conn, change, False)
    goal = changes.goal(conn, change)
    if strategy == "ALTER":
        conn.execute("DROP TABLE t")
    assert steps.run_checked(conn, None, steps.plan(conn, goal.document, strategy=strategy)) == 0
    catalog.assert_same(catalog.definition(conn), goal.definition)


@shapes
def test_bytes_are_the_rows_for_a_scan_and_everything_for_a_rewrite(conn, partitioned):
    changes.create(conn, changes.on_integer(changes.INDEX, ""), partitioned)
    conn.execute("INSERT INTO t SELECT i % 4, i FROM generate_series(1, 3000) AS i")
    heap, total = conn.execute("SELECT sum(pg_relation_size(oid)), sum(pg_total_relation_size(oid))"
                               f" FROM ({steps.FAMILY}) AS family").fetchone()
    assert total > heap > 100_000
    for change, size in (("ALTER a SET DEFAULT 1", 0), ("ALTER a SET NOT NULL", heap),
                         ("ADD CHECK (a > 0)", heap), ("ALTER a TYPE bigint", total)):
        goal = changes.goal(conn, changes.on_integer("", changes.alter(change)))
        assert [step.bytes for step in steps.plan(conn, goal.document)] == [size], change


def test_allow_rewrite_refuses_just_what_would_rewrite(conn):
    def refuses_or_keeps_the_file(change):
        changes.create(conn, change, False)
        goal, before = changes.goal(conn, change), catalog.definition(conn)
        file = "SELECT pg_relation_filenode('t')"
        old_file = conn.execute(file).fetchone()
        try:
            steps.migrate(conn, goal.document, allow_drop=True, allow_rewrite=False)
            assert conn.execute(file).fetchone() == old_file
        except psycopg.errors.ObjectNotInPrerequisiteState:
            catalog.assert_same(catalog.definition(conn), before)
            steps.migrate(conn, goal.document, allow_drop=True)
            assert conn.execute(file).fetchone() != old_file

    for_each(CHANGES, refuses_or_keeps_the_file)


@pytest.mark.parametrize("objects", [
    {"primaryKey": [], "constraints": [{"name": "k", "definition": "UNIQUE (a)"}]},
    {"primaryKey": {"name": "i", "columns": ["id"]}, "indexes": []},
], ids=["held by the key", "held by an index"])
def test_no_plan_takes_a_name_that_relaxed_cannot_free(conn, objects):
    changes.create(conn, changes.on_integer(f"{changes.KEY}; {changes.INDEX}", ""), False)
    with pytest.raises(psycopg.errors.DuplicateObject):
        conn.execute("SELECT FROM reconcile.plan('t', %s::jsonb, 'RELAXED')",
                     [json.dumps({"fields": [], **objects})])


def test_a_new_identity_on_a_partitioned_table_is_planned_only_where_it_runs(conn):
    changes.create(conn, changes.on_integer("", ""), True)
    document = json.dumps([{"name": "id", "type": "int", "nullable": False},
                           {"name": "b", "type": "int", "identity": "always"}])
    if conn.info.server_version >= 170000:
        assert steps.run_checked(conn, None, steps.plan(conn, document)) == 1
    else:
        with pytest.raises(psycopg.errors.FeatureNotSupported):
            steps.plan(conn, document)
