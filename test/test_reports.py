"""Tests faults that users met in other schema tools. Most are in the shared cases/reports.json."""

import json

import psycopg
import pytest
from psycopg.types.json import Jsonb

ARGUMENTS = "'public.t', %(requested)s, %(policy)s"


def call(db, query, case):
    values = {"requested": Jsonb(case["requested"]), "policy": case["policy"]}
    return db.conn.execute(query.format(ARGUMENTS), values).fetchall()


def by_migrate(db, case):
    return bool(call(db, "SELECT * FROM reconcile.migrate({}, allow_drop => true)", case))


def by_script(db, case, online=False):
    [(script,)] = call(db, f"SELECT reconcile.plan_sql({{}}, online => {online})", case)
    result = db.psql(script, check=False)
    if result.returncode != 0:
        raise psycopg.DataError(result.stderr)
    return bool(script)


def online(db, case):
    """A change that rewrites the table is refused online, and made the plain way."""
    if call(db, "SELECT FROM reconcile.plan({}) WHERE rewrite", case):
        with pytest.raises(psycopg.errors.FeatureNotSupported):
            by_script(db, case, online=True)
        return by_script(db, case)
    return by_script(db, case, online=True)


def run_case(db, case, apply):
    db.conn.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    db.conn.execute(case["before"])
    if case["expect"] == "refuses":
        with pytest.raises(psycopg.DatabaseError) as refusal:
            apply(db, case)
        assert not isinstance(refusal.value, psycopg.InternalError)
    else:
        assert apply(db, case) == (case["expect"] == "migrates")
        assert call(db, "SELECT sql FROM reconcile.plan({})", case) == []
    assert db.conn.execute(case["check"]).fetchone() == (True,)


@pytest.mark.parametrize("apply", [by_migrate, by_script, online])
def test_reported_cases(db, shared, apply):
    cases = json.loads((shared / "cases" / "reports.json").read_text())
    failures = {}
    for case in cases:
        try:
            run_case(db, case, apply)
        except (AssertionError, psycopg.Error, pytest.fail.Exception) as error:
            failures[case["id"]] = error
    assert cases
    assert failures == {}


def test_rows_newer_than_the_snapshot_count(db):
    """A check made before the ALTER would miss them under REPEATABLE READ."""
    db.conn.execute("CREATE TABLE t (id int, n numeric)")
    migrator = db.connect()
    migrate = "SELECT reconcile.migrate('t', %s, 'STRICT')"
    fields = [{"name": "id", "type": "serial"}, {"name": "n", "type": "int"}]

    migrator.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT; SAVEPOINT start")
    db.conn.execute("INSERT INTO t VALUES (7, 1.5)")
    with pytest.raises(psycopg.errors.ErrorInAssignment):
        migrator.execute(migrate, [Jsonb(fields)])
    migrator.execute("ROLLBACK TO start")

    migrator.execute(migrate, [Jsonb([fields[0], {"name": "n", "type": "numeric"}])])
    migrator.execute("COMMIT")
    assert db.conn.execute("INSERT INTO t DEFAULT VALUES RETURNING id").fetchone() == (8,)
