"""Tests that a late-binding read follows the settings, needs no JIT, and notices a cycle."""

from typing import NamedTuple

import psycopg
import pytest
from psycopg import errors

from harness.cases import each_case

FIELDS = """'[{"name": "id", "type": "bigint"}]'"""


@pytest.fixture
def conn(conn):
    conn.execute(f"""CREATE TABLE t AS SELECT 1 AS id;
                     SELECT reconcile.create_view('v', 't', {FIELDS})""")
    return conn


def outcome(connection, query):
    """The rows of a query, or else its SQLSTATE."""
    try:
        return connection.execute(query).fetchall()
    except psycopg.DatabaseError as error:
        return error.sqlstate


@pytest.fixture
def plans(conn):
    """plans(query) runs a query, and returns the plans of all statements that it ran."""
    if not conn.execute("SELECT pg_jit_available()").fetchone()[0]:
        pytest.skip("this server has no JIT")
    try:
        conn.execute("LOAD 'auto_explain'")
    except errors.UndefinedFile:
        pytest.skip("this server has no auto_explain")
    conn.execute("""SET auto_explain.log_min_duration = 0; SET auto_explain.log_level = notice;
                    SET auto_explain.log_nested_statements = on""")
    notices = []
    conn.add_notice_handler(lambda notice: notices.append(notice.message_primary))

    def run(query):
        notices.clear()
        assert conn.execute(query).fetchall() == [(1,)]
        return "\n".join(notices)
    return run


CALL = f"SELECT max(id + 0) FROM reconcile.conform($1, {FIELDS}) AS t(id bigint)"


class Parameterized(NamedTuple):
    """The setup puts CALL where its source is a parameter, and the query runs it."""

    setup: str
    query: str


PARAMETERIZED = {
    "SQL function": Parameterized(
        setup=f"CREATE FUNCTION f(text) RETURNS bigint LANGUAGE sql AS $${CALL}$$",
        query="SELECT f('t')"),
    "prepared statement": Parameterized(setup=f"PREPARE q(text) AS {CALL}", query="EXECUTE q('t')"),
}


@each_case(PARAMETERIZED)
def test_a_parameter_is_no_reason_for_jit(conn, plans, case):
    conn.execute(f"{case.setup}; SET plan_cache_mode = force_generic_plan")
    small = plans(case.query)
    assert "Function Scan on conform" in small
    assert "JIT:" not in small

    # A query that is costly in itself still gets compiled.
    conn.execute("SET jit_above_cost = 0")
    assert "JIT:" in plans("SELECT max(id + 0) FROM v")


@pytest.mark.parametrize("query", [pytest.param("SELECT at::text FROM kept", id="unprepared"),
                                   pytest.param("EXECUTE q", id="prepared")])
def test_a_read_under_utc_decides_nothing_for_another_time_zone(db, conn, query):
    # Berlin's clocks show 02:30 twice on this day, so that local time cannot tell the instant.
    conn.execute(f"""
        CREATE TABLE events AS SELECT 1 AS id, timestamp '2026-10-25 00:30' AS at;
        SELECT reconcile.create_view('kept', 'events', {FIELDS}, 'IGNORE', 'IGNORE');
        ALTER TABLE events ALTER at TYPE timestamptz""")
    prepare = "PREPARE q AS SELECT at::text FROM kept"
    in_berlin = db.connect(options="-c timezone=Europe/Berlin")
    in_berlin.execute(prepare)
    assert outcome(in_berlin, query) == "22005"

    conn.execute(prepare)
    assert outcome(conn, query) == [("2026-10-25 00:30:00",)]
    conn.execute("SET timezone = 'Europe/Berlin'")
    assert outcome(conn, query) == "22005"


def test_row_security_off_stops_a_prepared_read_as_over_a_plain_view(db, conn):
    reader = db.create_role("reader")
    conn.execute("""
        INSERT INTO t VALUES (2);
        ALTER TABLE t ENABLE ROW LEVEL SECURITY;
        CREATE POLICY only_one ON t USING (id = 1);
        CREATE VIEW plain WITH (security_invoker) AS TABLE t;
        GRANT SELECT ON t, v, plain TO reader""")
    for view in ("plain", "v"):
        reader.execute(f"PREPARE read_{view} AS TABLE {view}")
        assert outcome(reader, f"EXECUTE read_{view}") == [(1,)], view
        reader.execute("SET row_security = off")
        assert outcome(reader, f"EXECUTE read_{view}") == "42501", view
        reader.execute("RESET row_security")
        assert outcome(reader, f"EXECUTE read_{view}") == [(1,)], view


ON_TOP = [
    pytest.param(f"SELECT reconcile.create_view('top', 'v', {FIELDS})", id="two views"),
    pytest.param(f"""CREATE VIEW middle AS TABLE v;
                     SELECT reconcile.create_view('top', 'middle', {FIELDS})""",
                 id="through a plain view"),
]


@pytest.mark.parametrize("on_top", ON_TOP)
def test_create_view_refuses_to_close_a_cycle(conn, on_top):
    conn.execute(on_top)
    assert outcome(conn, f"SELECT reconcile.create_view('v', 'top', {FIELDS})") == "42P17"
    assert outcome(conn, "TABLE top") == [(1,)]


@pytest.mark.parametrize("on_top", [*ON_TOP, pytest.param(
    f"""CREATE VIEW top AS SELECT id
        FROM ROWS FROM (reconcile.conform('v', {FIELDS}) AS (id bigint)) WITH ORDINALITY""",
    id="through a call that is not inlined")])
def test_a_cycle_that_a_rename_closed_is_refused_at_the_read(conn, on_top):
    conn.execute(f"{on_top}; ALTER TABLE t RENAME TO old; ALTER VIEW top RENAME TO t")
    assert outcome(conn, "TABLE v") == "42P17"

    # The error leaves nothing behind that would make the next read look like a cycle.
    conn.execute("ALTER VIEW t RENAME TO top; ALTER TABLE old RENAME TO t")
    assert outcome(conn, "TABLE top") == [(1,)]


def test_reading_one_view_twice_is_no_cycle(conn):
    conn.execute(f"""CREATE VIEW twice AS TABLE v UNION ALL TABLE v;
                     SELECT reconcile.create_view('top', 'twice', {FIELDS})""")
    assert outcome(conn, "SELECT top.id FROM top, v") == [(1,), (1,)]
