"""A migration that is cancelled, or whose server stops, finishes or aborts without a trace."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness.queries import column, value
from harness.waiting import wait_until

from .busy import TABLES, assert_sound, both, document, dump, migrate_online

# The conversion, an index and the swap's ALTER TABLE all call hold(), and so does ANALYZE.
HOLD = """;
    CREATE FUNCTION hold(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
        IF n = 2900 AND current_setting('test.stop_in', true) =
                (SELECT phase FROM reconcile.online_migrations) THEN
            PERFORM pg_sleep(600);
        END IF;
        RETURN n;
    END $$;
    CREATE INDEX ON t (hold(n));
    CREATE FUNCTION hold_swap() RETURNS event_trigger LANGUAGE plpgsql
        AS 'BEGIN PERFORM hold(2900 + (0 * random())::int); END';
    CREATE EVENT TRIGGER hold_swap ON ddl_command_end EXECUTE FUNCTION hold_swap()"""

PHASES = ["copying", "indexing", "catching up", "finishing"]


def interrupted(db, phase, interrupt, **keys):
    """Begins a migration, interrupts it in this phase, and returns its document."""
    requested = document(db.conn, id={"type": "bigint"},
                         amount={"type": "int", "using": "hold(amount::int)"}) | keys
    conn = db.connect()
    conn.execute(f"SET test.stop_in = '{phase}'; SET reconcile.online_batch_pages = 5")
    with ThreadPoolExecutor(1) as pool:
        migration = pool.submit(migrate_online, conn, requested)
        wait_until(lambda: migration.done() or column(
            db.conn, "SELECT 1 FROM pg_stat_activity WHERE pid = %s AND wait_event = 'PgSleep'",
            conn.info.backend_pid), f"the migration is {phase}")
        interrupt(conn)
        with pytest.raises(psycopg.OperationalError):
            migration.result()
    return requested


def assert_goes_on(db, phase, requested, aborts, before):
    conn = db.connect()
    assert value(conn, "SELECT phase FROM reconcile.online_migrations") == phase
    both(conn, "UPDATE {} SET id = id + 5000, n = 0 WHERE id % 9 = 0")
    if aborts:
        conn.execute("CALL reconcile.abort_online('t')")
        assert (dump(db) == before) == (phase != "finishing")
    else:
        migrate_online(conn, requested)
        assert value(conn, "SELECT pg_typeof(id)::text FROM t LIMIT 1") == "bigint"
    assert_sound(conn)


@pytest.mark.parametrize("phase", PHASES)
def test_a_cancel(db, phase):
    db.conn.execute(TABLES + HOLD)
    requested = interrupted(db, phase, lambda conn: conn.cancel())
    assert_goes_on(db, phase, requested, False, None)


@pytest.mark.slow
def test_a_crash(new_cluster, new_database):
    cluster = new_cluster({"wal_level": "minimal", "max_wal_senders": 0, "wal_skip_threshold": 0,
                           "synchronous_commit": "on"})
    for phase in PHASES:
        for aborts in (False, True):
            db = new_database(cluster)
            db.conn.execute(TABLES + HOLD)
            before = dump(db)
            requested = interrupted(db, phase, lambda conn: cluster.crash_and_restart())
            assert_goes_on(db, phase, requested, aborts, before)
    cluster.crash_and_restart()
    assert_sound(db.connect())

    # A crash empties an unlogged copy, though the job says that it is complete.
    db = new_database(cluster)
    db.conn.execute(TABLES + HOLD)
    requested = interrupted(db, "indexing", lambda conn: cluster.crash_and_restart(), unlogged=True)
    assert_goes_on(db, "indexing", requested, False, None)
