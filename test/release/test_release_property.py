"""Tests that every way to deploy the blueprint of a random schema B on A ends with B, or with A.

The judges are pg_dump, pg_locks and the rows. $RECONCILE_ROUNDS is the number of pairs, and
$RECONCILE_SEED the first one's seed.
"""

import json
import re
from collections import Counter

import psycopg
import pytest
from psycopg.rows import namedtuple_row

from harness.cases import seed_range
from harness.queries import value
from migrate.support.steps import show
from release.support.dice import A, B, Dice
from release.support.pairs import Pair, assert_same_dump, dump, load
from release.support.schemas import CREATE_ROLES
from release.support.watch import run_watched

SEEDS = seed_range(rounds=4)


class Refused(Exception):
    def __init__(self, sqlstate, message):
        super().__init__(message)
        self.sqlstate = sqlstate


def call(conn, statement, blueprint):
    return conn.cursor(row_factory=namedtuple_row).execute(
        statement.replace("...", "%s::jsonb, 'STRICT'"), [blueprint])


def plan_all(conn, blueprint):
    return call(conn, "SELECT * FROM reconcile.plan_all(...)", blueprint).fetchall()


def by_migrate_all(db, pair, plan):
    ran = call(db.conn, "SELECT * FROM reconcile.migrate_all(..., allow_drop => true)",
               pair.blueprint).fetchall()
    assert ran == [step._replace(transaction=1) for step in plan], f"another plan ran:\n{show(ran)}"


def without_consent(db, pair, plan):
    call(db.conn, "CALL reconcile.deploy(...)", pair.blueprint)
    assert not any(step.destructive for step in plan), "it dropped without consent"


def by_deploy(db, pair, plan):
    call(db.conn, "CALL reconcile.deploy(..., allow_drop => true)", pair.blueprint)


def by_online_deploy(db, pair, plan):
    call(db.conn, "CALL reconcile.deploy(..., allow_drop => true, online => true)", pair.blueprint)


def by_script(db, pair, plan):
    script, = call(db.conn, "SELECT reconcile.plan_all_sql(..., allow_drop => true)",
                   pair.blueprint).fetchone()
    result = db.psql(f"SET search_path = '';\n{script}", "-v", "VERBOSITY=verbose", check=False)
    if result.returncode:
        raise Refused(*re.search(r"ERROR:  (\w{5}): (.*)", result.stderr).groups())


def by_steps(db, pair, plan):
    faults = run_watched(db.conn, plan)
    assert not faults, "\n".join(faults)


ROUTES = [by_deploy, by_migrate_all, by_script, by_steps, by_online_deploy, without_consent]


def justify(pair, plan, route, error):
    """Why the refusal is right."""
    if pair.spoiled and error.sqlstate[:2] in ("22", "23"):
        return "the rows do not fit"
    if route is by_migrate_all and error.sqlstate == "55P04" and plan[-1].transaction > 1:
        return "new labels must commit"
    if route is by_online_deploy and error.sqlstate == "0A000" and (
            "as it is only after the swap" in str(error) and any(step.rewrite for step in plan)):
        return "a rewrite needs what the release replaces"
    if route is by_online_deploy and error.sqlstate == "0A000" and (
            "cannot both drop a partition" in str(error) and "DETACH PARTITION" in show(plan)):
        return "drops a partition"
    if route is without_consent and "allow_drop" in (error.diag.message_hint or "") and any(
            step.destructive for step in plan):
        return "needs consent"
    raise AssertionError(f"refused with {error.sqlstate}: {error}")


def check_way_back(db, pair, data):
    previous = value(db.conn, "SELECT previous FROM reconcile.deployments")
    try:
        db.conn.execute("CALL reconcile.deploy(%s::jsonb, allow_drop => true)",
                        [json.dumps(previous)])
    except psycopg.Error as error:
        raise AssertionError(f"the way back is refused with {error.sqlstate}: {error}") from error
    assert_same_dump(dump(db), pair.dump_a, "the way back does not lead to A")
    assert pair.kept_data(db.conn, A) == data, "the way back has changed the rows"


def check_route(db, pair, route):
    """Returns the outcome's name."""
    conn = db.conn
    load(conn, pair.a.sql_with_rows)
    data = pair.kept_data(conn, A)
    plan = plan_all(conn, pair.blueprint)
    try:
        route(db, pair, plan)
    except (psycopg.Error, Refused) as error:
        reason = justify(pair, plan, route, error)
        # Only a plan that commits as it goes can leave a part of the work done.
        if reason != "the rows do not fit" or route is by_migrate_all or (
                route is not by_online_deploy and plan[-1].transaction == 1):
            assert_same_dump(dump(db), pair.dump_a, "a refusal has changed A")
            assert pair.kept_data(conn, A) == data, "a refusal has changed the rows"
        return reason

    assert not pair.spoiled, "rows that do not fit were accepted"
    assert_same_dump(dump(db), pair.dump_b, "the result is not B")
    assert pair.kept_data(conn, B) == data, "the kept rows have changed"
    again = plan_all(conn, pair.blueprint)
    assert not again, f"the second plan is not empty:\n{show(again)}"
    if route is by_deploy and plan:
        check_way_back(db, pair, data)
    return "deployed"


def test_random_pairs(db):
    db.conn.execute(CREATE_ROLES)
    outcomes, failures = Counter(), []
    for seed in SEEDS:
        pair = Pair(db, Dice(seed))
        for route in ROUTES:
            try:
                outcomes[check_route(db, pair, route)] += 1
            except (AssertionError, psycopg.Error) as error:
                failures.append(f"=== seed {seed}, {route.__name__}: {error}\n"
                                f"-- A\n{pair.a.sql_with_rows}-- B\n{pair.b.sql}")
                break
    print(outcomes)
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)
    if len(SEEDS) >= 4:
        assert outcomes["deployed"] >= 2 * len(SEEDS)
