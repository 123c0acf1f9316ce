"""Tests that a dump restores materialized views that are stacked through late-binding views."""

import pytest

# Where pg_dump knows of no dependency, it refreshes materialized views in the order of their names.
STACK = """
    CREATE SCHEMA {schema};
    SET search_path = {schema};
    CREATE MATERIALIZED VIEW {inner} AS SELECT generate_series(1, 3) AS id;
    CREATE VIEW plain AS TABLE {inner};
    SELECT reconcile.create_view('lower', '{inner}', '[{{"name": "id", "type": "text"}}]');
    SELECT reconcile.create_view('late', '{source}', '[{{"name": "id", "type": "bigint"}}]');
    CREATE MATERIALIZED VIEW {outer} AS TABLE late"""

STACKS = [
    {"schema": "inner_first", "inner": "a", "source": "a", "outer": "z"},
    {"schema": "outer_first", "inner": "z", "source": "z", "outer": "a"},
    {"schema": "through_a_plain_view", "inner": "z", "source": "plain", "outer": "a"},
    {"schema": "through_a_late_binding_view", "inner": "z", "source": "lower", "outer": "a"},
]


def with_psql(db, copy, archive):
    copy.psql(db.pg_dump())


def with_pg_restore(db, copy, archive, *options):
    db.pg_dump("--format=custom", f"--file={archive}")
    copy.run("pg_restore", "--exit-on-error", f"--dbname={copy.name}", *options, archive)


def with_parallel_pg_restore(db, copy, archive):
    with_pg_restore(db, copy, archive, "--jobs=3")


def assert_populated(db):
    for stack in STACKS:
        for view in (stack["inner"], stack["outer"]):
            rows = db.conn.execute(f"TABLE {stack['schema']}.{view} ORDER BY id").fetchall()
            assert rows == [(1,), (2,), (3,)], stack


@pytest.mark.parametrize("restore", [with_psql, with_pg_restore, with_parallel_pg_restore])
def test_stacked_materialized_views_restore_with_their_rows(db, new_database, tmp_path, restore):
    for stack in STACKS:
        db.conn.execute(STACK.format(**stack))
    copy = new_database(extension=False)
    restore(db, copy, tmp_path / "archive")
    assert_populated(copy)

    # The restored database must itself make a dump that restores.
    second_copy = new_database(extension=False)
    restore(copy, second_copy, tmp_path / "archive")
    assert_populated(second_copy)
