"""Tests what an application meets between the steps of an online plan.

The reasons of the steps must also name every other table that they lock.
"""

import itertools
from collections import namedtuple

import pytest

from harness.cases import for_each
from migrate.support import steps

# Each side is a script that is run on the bare table t, whose one row is (1, 1, 1).
Change = namedtuple("Change", "before after")


def alter(*commands):
    return "ALTER TABLE t " + ", ".join(commands) + ";"


def check(name, condition):
    return f"ADD CONSTRAINT {name} CHECK ({condition})"


def refers(name, column, table, action=""):
    return f"ADD CONSTRAINT {name} FOREIGN KEY ({column}) REFERENCES {table} {action}"


def unique_index(name, columns):
    return f"CREATE UNIQUE INDEX {name} ON t (part, {columns});"


def default(value):
    return f"ALTER a SET DEFAULT {value}"


NOT_NULL = "ALTER a SET NOT NULL"

# Each change is tried in both directions.
CHANGES = {
    "NOT NULL comes with a default": Change("", alter(NOT_NULL, default(5))),
    "a check comes with a default": Change(
        alter(default(-1)), alter(default(5), check("c", "a > 0"))),
    "a check and the default move together": Change(
        alter(default(5), check("c", "a < 10")),
        alter(default(50), check("c", "a = 1 OR a > 10"))),
    "a foreign key comes with a default": Change(
        alter(default(50)), alter(default(5), refers("f", "a", "small"))),
    "a foreign key and the default move together": Change(
        alter(default(5), refers("f", "a", "small")),
        alter(default(50), refers("f", "a", "large"))),
    "a unique index comes with a default": Change(
        alter(default(1)), alter(default(5)) + unique_index("u", "a")),
    "a primary key comes with a default": Change(
        "", alter(default(5), "ADD CONSTRAINT k PRIMARY KEY (part, a)")),
    "a check is redefined": Change(alter(check("c", "a > 0")), alter(check("c", "a >= 0"))),
    "a check gives way to another": Change(
        alter(check("c", "a > 0")), alter(check("d", "a > 0 AND b > 0"))),
    "a check gives way to NOT NULL": Change(alter(check("c", "a IS NOT NULL")), alter(NOT_NULL)),
    "a check gives way to a foreign key": Change(
        alter(check("c", "a < 10")), alter(refers("f", "a", "small"))),
    "a foreign key is redefined": Change(
        alter(refers("f", "a", "small")), alter(refers("f", "a", "small", "ON DELETE CASCADE"))),
    "a foreign key gives way to another": Change(
        alter(refers("f", "a", "small")), alter(refers("g", "a", "large"), check("c", "b > 0"))),
    "a unique index is redefined": Change(unique_index("u", "a"), unique_index("u", "a, b")),
    "a unique index gives way to another": Change(unique_index("u", "a"), unique_index("w", "b")),
    "a unique index gives way to a constraint": Change(
        unique_index("u", "a"), alter("ADD CONSTRAINT k UNIQUE (part, a)")),
    "a unique index gives way to a check": Change(
        unique_index("u", "a"), alter(check("c", "b = 1"))),
    "a primary key moves": Change(alter("ADD CONSTRAINT k PRIMARY KEY (part, a)"),
                                  alter("ADD CONSTRAINT k PRIMARY KEY (part, b)")),
    "a primary key gives way to a unique key and a check": Change(
        alter("ADD CONSTRAINT k PRIMARY KEY (part, a)"),
        alter("ADD CONSTRAINT u UNIQUE (part, a)", check("c", "a IS NOT NULL"))),
    "a required column is added": Change(
        alter(check("c", "a > 0")), alter("ADD n int NOT NULL DEFAULT 1", check("c", "a * n > 0"))),
}

VALUES = ["DEFAULT", "NULL", "-1", "1", "5", "10", "50"]
INSERTS = [f"INSERT INTO t (part, a, b) VALUES (1, {a}, {b})"
           for a, b in itertools.product(VALUES, VALUES)]

PRELUDE = """
    CREATE TABLE small (id int PRIMARY KEY); INSERT INTO small VALUES (1), (5);
    CREATE TABLE large (id int PRIMARY KEY); INSERT INTO large VALUES (1), (50);
    CREATE FUNCTION accepts(statement text) RETURNS boolean LANGUAGE plpgsql AS $$
    BEGIN
        EXECUTE statement;
        RAISE 'undo the insert';
    EXCEPTION
        WHEN raise_exception THEN RETURN true;
        WHEN integrity_constraint_violation THEN RETURN false;
    END $$"""


def create(conn, script, partitioned=False):
    conn.execute("DROP TABLE IF EXISTS t CASCADE; CREATE TABLE t (part int NOT NULL, a int, b int)"
                 + (" PARTITION BY LIST (part); CREATE TABLE t_1 PARTITION OF t FOR VALUES IN (1)"
                    if partitioned else "") + f"; INSERT INTO t VALUES (1, 1, 1); {script}")


def plan(conn, change, partitioned=False, online=True):
    """Leaves t as it is before the change, and returns the steps."""
    create(conn, change.after, partitioned)
    document, = conn.execute("SELECT reconcile.schema_of('t')::text").fetchone()
    create(conn, change.before, partitioned)
    return steps.plan(conn, document, online)


def accepted(conn):
    return {insert for insert, in conn.execute(
        "SELECT s FROM unnest(%s::text[]) AS s WHERE accepts(s)", [INSERTS])}


@pytest.mark.parametrize("partitioned", [False, True], ids=["plain", "partitioned"])
@pytest.mark.parametrize("backwards", [False, True], ids=["forwards", "backwards"])
def test_an_insert_that_fares_alike_before_and_after_does_so_throughout(conn, partitioned,
                                                                        backwards):
    def check_change(change):
        planned = plan(conn, change, partitioned)
        states = [accepted(conn)]
        for step in planned:
            conn.execute(step.sql)
            states.append(accepted(conn))
        always, ever = states[0] & states[-1], states[0] | states[-1]
        assert planned and always
        for number, state in enumerate(states):
            where = f"after step {number} of\n{steps.show(planned)}"
            if always - state:
                raise AssertionError(f"{min(always - state)} is refused {where}")
            if state - ever:
                raise AssertionError(f"{min(state - ever)} is accepted {where}")

    conn.execute(PRELUDE)
    for_each({name: Change(change.after, change.before) if backwards else change
              for name, change in CHANGES.items()}, check_change)


KEY = alter("ADD CONSTRAINT k PRIMARY KEY (a)")
INCOMING = "DROP TABLE IF EXISTS lines; CREATE TABLE lines (a int REFERENCES t (a));"

REACH_OTHER_TABLES = {
    "a foreign key is added": Change("", alter(refers("f", "a", "small"))),
    "a foreign key is dropped": Change(alter(refers("f", "a", "small")), ""),
    "a foreign key moves": Change(alter(refers("f", "a", "small")),
                                  alter(refers("f", "a", "large"))),
    "a referring column is dropped": Change(alter(refers("f", "a", "small")), alter("DROP a")),
    "a key that is referred to is replaced": Change(
        KEY + INCOMING, alter("ADD CONSTRAINT k PRIMARY KEY (a) INCLUDE (b)")),
}
REWRITE_AND_REACH_OTHER_TABLES = {
    "a referring column is widened": Change(
        alter(refers("f", "a", "small")), alter("ALTER a TYPE bigint", refers("f", "a", "small"))),
    "a column that is referred to is widened": Change(
        KEY + INCOMING, KEY + alter("ALTER a TYPE bigint")),
}

OTHER_LOCKED_TABLES = """
    SELECT relname FROM pg_locks JOIN pg_class ON oid = relation
    WHERE pid = pg_backend_pid() AND relnamespace = 'public'::regnamespace AND relkind = 'r'
          AND relname <> 't'"""


@pytest.mark.parametrize("online", [False, True], ids=["plain", "online"])
def test_the_reasons_name_every_other_table_that_is_locked(conn, online):
    def check_change(change):
        planned, locked = plan(conn, change, online=online), set()
        for step in planned:
            if not step.transactional:
                conn.execute(step.sql)
                continue
            with conn.transaction():
                conn.execute(step.sql)
                locked |= {name for name, in conn.execute(OTHER_LOCKED_TABLES)}
        reasons = "; ".join(step.reason for step in planned)
        assert locked and all(name in reasons for name in locked), f"{locked}: {reasons}"

    conn.execute(PRELUDE)
    changes = REACH_OTHER_TABLES | ({} if online else REWRITE_AND_REACH_OTHER_TABLES)
    for_each(changes, check_change)
