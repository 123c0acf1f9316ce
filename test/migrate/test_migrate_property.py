"""Tests that every way to migrate a random table A to schema_of(B) ends with B, or with A.

The judge is the catalog, and a copy of the rows made by hand. $RECONCILE_ROUNDS is the number of
pairs, and $RECONCILE_SEED the first one's seed.
"""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from typing import NamedTuple

import psycopg
import pytest

from harness.cases import seed_range
from migrate.support import catalog, steps
from migrate.support.pairs import make_pair, reset
from migrate.support.tables import PRELUDE

SEEDS = seed_range(rounds=15)


class Refused(Exception):
    def __init__(self, sqlstate, message):
        super().__init__(f"{sqlstate} {message}")
        self.sqlstate = sqlstate


def by_migrate(db, pair, online):
    planned = steps.plan(db.conn, pair.document)
    assert steps.migrate(db.conn, pair.document, allow_drop=True) == planned, "another plan ran"


def by_script(db, pair, online):
    script, = db.conn.execute("SELECT reconcile.plan_sql('t', %s::jsonb, 'STRICT', online => %s)",
                              [pair.document, online]).fetchone()
    result = db.psql(f"SET search_path = '';\n{script}", "-v", "VERBOSITY=verbose", check=False)
    if result.returncode:
        raise Refused(*re.search(r"ERROR:  (\w{5}): (.*)", result.stderr).groups())


def by_steps(db, pair, online):
    with db.connect() if online else nullcontext() as writer:
        rewrites = steps.run_checked(db.conn, writer, steps.plan(db.conn, pair.document, online))
    assert rewrites <= (0 if online else 1), f"{rewrites} rewrites"


def by_first_steps(db, pair, online):
    """Plans again after each step, and takes at most as many as the first plan had."""
    for _ in steps.plan(db.conn, pair.document, online):
        for step in steps.plan(db.conn, pair.document, online)[:1]:
            db.conn.execute(step.sql)


class Route(NamedTuple):
    """A way to run a migration, and whether its plan is the online one."""

    run: Callable
    online: bool


ROUTES = [
    Route(by_migrate, online=False),
    Route(by_script, online=False),
    Route(by_steps, online=False),
    Route(by_script, online=True),
    Route(by_steps, online=True),
    Route(by_first_steps, online=True),
]


def justify(conn, pair, online, error):
    """Why the refusal is right."""
    if pair.rows is None and error.sqlstate[:2] in ("22", "23"):
        return "the rows do not fit"
    if error.sqlstate == "2BP01" and "statistics object" in str(error):
        assert "STORED" in pair.after_sql, error
        return "a column with statistics must be generated anew"
    assert error.sqlstate == "0A000", f"refused with {error.sqlstate}: {error}"
    if "add identity column" in str(error):
        assert "INHERITS" in pair.before_sql or (
            "PARTITION" in pair.before_sql and conn.info.server_version < 170000), error
        return "the server adds no identity column to a table with children"
    assert online and any(step.rewrite for step in steps.plan(conn, pair.document)), error
    return "needs a rewrite"


def check_route(db, pair, route, online):
    """Returns the outcome's name."""
    conn = db.conn
    reset(conn, pair.before_sql)
    before = catalog.definition(conn), catalog.rows(conn)
    try:
        route(db, pair, online)
    except (psycopg.Error, Refused) as error:
        reason = justify(conn, pair, online, error)
        # Only steps that commit one by one can leave a part of the work done.
        if reason != "the rows do not fit" or not (online or route is by_steps):
            assert (catalog.definition(conn), catalog.rows(conn)) == before, "A has changed"
        return reason

    assert pair.rows is not None, "rows that do not fit were accepted"
    catalog.assert_same(catalog.definition(conn), pair.definition)
    catalog.assert_same(catalog.rows(conn, pair.columns), pair.rows)
    again = steps.plan(conn, pair.document)
    assert not again, f"the second plan is not empty:\n{steps.show(again)}"
    return "migrated"


def test_random_pairs(db):
    db.conn.execute(PRELUDE)
    outcomes, failures = Counter(), []
    for seed in SEEDS:
        pair = make_pair(db.conn, seed)
        for route, online in ROUTES:
            try:
                outcomes[online, check_route(db, pair, route, online)] += 1
            except AssertionError as error:
                failures.append(f"=== seed {seed}, {route.__name__}, online={online}: "
                                f"{error}\n-- A\n{pair.before_sql}-- B\n{pair.after_sql}")
                break
    print(outcomes)
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)
    if len(SEEDS) >= 15:
        assert outcomes[False, "migrated"] > 2 * outcomes[False, "the rows do not fit"]
        assert outcomes[True, "migrated"] > outcomes[True, "needs a rewrite"] / 2
