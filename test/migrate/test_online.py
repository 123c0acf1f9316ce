"""Tests that an online plan blocks no writer for long, and can be finished after a break."""

from typing import NamedTuple

import psycopg
import pytest

from harness.cases import each_case, for_each
from migrate.support import catalog, changes, steps
from migrate.support.changes import CHANGES, alter, on_integer
from migrate.support.tables import PRELUDE

shapes = pytest.mark.parametrize("partitioned", [False, True], ids=["plain", "partitioned"])

SLOW = {name: CHANGES[name] for name in (
    "NOT NULL", "NOT NULL, proof dropped", "NOT NULL and wider", "add two indexes",
    "redefine an index", "add a key on a nullable column", "add a key on a new column",
    "widen the primary key", "replace a key that is referred to", "defer a unique constraint",
    "redefine a check", "add a foreign key", "redefine a foreign key", "refer to itself")}
SLOW["a unique key in place of the primary one"] = on_integer(
    f"{changes.KEY}; {changes.DOWN}",
    "DROP TABLE down; " + alter("DROP CONSTRAINT k", "ADD CONSTRAINT u UNIQUE (id)") + "; " +
    alter("ALTER id DROP NOT NULL") + f"; {changes.DOWN}")

UNIQUE = """SELECT count(*) > 0 FROM pg_index JOIN pg_class ON oid = indexrelid
            WHERE indrelid = 't'::regclass AND indisunique AND indisvalid"""


@pytest.fixture
def conn(db):
    db.conn.execute(PRELUDE)
    return db.conn


def start(conn, change, partitioned):
    changes.create(conn, change, partitioned)
    goal = changes.goal(conn, change)
    return goal, steps.plan(conn, goal.document, online=True)


def run(conn, plan):
    for step in plan:
        conn.execute(step.sql)


def finish(conn, goal, online=True):
    run(conn, steps.plan(conn, goal.document, online))
    catalog.assert_same(catalog.definition(conn), goal.definition)
    assert catalog.rows(conn, ["id"]) == ["(1)", "(2)", "(3)"]


@shapes
def test_no_step_scans_while_it_blocks_writers(conn, partitioned):
    def check(change):
        for step in start(conn, change, partitioned)[1]:
            assert not step.scan or step.lock == "ShareUpdateExclusiveLock", step.sql

    # Putting back an incoming foreign key is the documented exception.
    for_each({name: change for name, change in SLOW.items()
              if changes.DOWN not in change.setup}, check)


@shapes
def test_planning_again_after_each_step_finishes_the_job(conn, partitioned):
    def check(change):
        goal, plan = start(conn, change, partitioned)
        unique = conn.execute(UNIQUE).fetchone()[0]
        for done in range(len(plan)):
            rest = steps.plan(conn, goal.document, online=True)
            assert len(rest) == len(plan) - done, f"after {done} steps:\n{steps.show(rest)}"
            conn.execute(rest[0].sql)
            assert conn.execute(UNIQUE).fetchone()[0] >= unique, f"no key after {rest[0].sql}"
        catalog.assert_same(catalog.definition(conn), goal.definition)

    for_each(SLOW, check)


@shapes
@pytest.mark.parametrize("way", ["plain plan", "old document"])
def test_an_interrupted_plan_leaves_nothing_behind(conn, partitioned, way):
    """After any step, a plain plan can finish the job, and the old document can take it back."""
    def check(change):
        for done in range(1, len(start(conn, change, partitioned)[1])):
            changes.create(conn, change, partitioned)
            old, new = changes.goal(conn, change._replace(change="")), changes.goal(conn, change)
            run(conn, steps.plan(conn, new.document, online=True)[:done])
            finish(conn, new if way == "plain plan" else old, online=way != "plain plan")

    for_each({name: CHANGES[name] for name in (
        "add a key on a nullable column", "redefine an index", "add a foreign key")}, check)


@shapes
@pytest.mark.parametrize("name", ["redefine an index", "widen the primary key", "drop an index"])
def test_a_cancelled_concurrent_step_is_done_again(db, conn, partitioned, name):
    writer = db.connect()
    plan = start(conn, CHANGES[name], partitioned)[1]
    concurrent = [position for position, step in enumerate(plan) if not step.transactional]
    assert concurrent or (partitioned and name == "drop an index")
    for position in concurrent:
        goal, plan = start(conn, CHANGES[name], partitioned)
        run(conn, plan[:position])
        with steps.held_up(conn, writer, plan[position].sql) as future:
            conn.cancel()
            assert isinstance(future.exception(), psycopg.errors.QueryCanceled)
        assert conn.execute("SELECT FROM pg_index WHERE NOT indisvalid").rowcount == 1
        finish(conn, goal)


class Obstacle(NamedTuple):
    """The row stops the script of this entry of CHANGES, with this SQLSTATE."""

    change: str
    row: str
    sqlstate: str


OBSTACLES = {
    "NULL": Obstacle(change="NOT NULL", row="(2, NULL)", sqlstate="23514"),
    "failed check": Obstacle(change="add a check", row="(2, 0)", sqlstate="23514"),
    "missing parent": Obstacle(change="add a foreign key", row="(2, 77)", sqlstate="23503"),
    "duplicate key": Obstacle(change="add a primary key", row="(2, 0)", sqlstate="23505"),
}


@shapes
@each_case(OBSTACLES)
def test_a_script_that_a_row_stops_goes_on_once_the_row_is_gone(db, conn, partitioned, case):
    goal, _ = start(conn, CHANGES[case.change], partitioned)
    conn.execute(f"INSERT INTO t VALUES {case.row}")
    script, = conn.execute("SELECT reconcile.plan_sql('t', %s::jsonb, 'STRICT', online => true)",
                           [goal.document]).fetchone()
    result = db.run("psql", "-X", "-q", "-v", "VERBOSITY=sqlstate", input=script, check=False)
    assert result.returncode == 3 and result.stderr.split()[-1] == case.sqlstate
    assert not conn.execute("SELECT reconcile.matches('t', %s::jsonb, 'STRICT')",
                            [goal.document]).fetchone()[0]
    conn.execute("DELETE FROM t WHERE a IS DISTINCT FROM id")
    finish(conn, goal)


@pytest.mark.parametrize("name", ["add a primary key", "add a foreign key", "NOT NULL"])
def test_a_partition_that_is_added_meanwhile_is_not_missed(conn, name):
    goal, plan = start(conn, CHANGES[name], True)
    run(conn, plan[:-1])
    conn.execute("CREATE TABLE t_new PARTITION OF t_high FOR VALUES IN (9)")
    run(conn, steps.plan(conn, goal.document, online=True))
    assert sorted(line.replace("t_new", "t_two") for line in catalog.definition(conn)
                  if " t_new " in line) == [line for line in goal.definition if " t_two " in line]
