"""migrate_online ends well, whatever happens meanwhile."""

import threading
import time
from contextlib import contextmanager

import psycopg
import pytest
from psycopg.types.json import Jsonb

from harness.queries import column, messages, value
from harness.waiting import wait_until

from .busy import (TABLES, assert_sound, both, document, dump, held_before_the_swap, migrate_online,
                   traces, traffic)

BIGINT = {"id": {"type": "bigint"}}


@contextmanager
def cancelled_while_copying(db, requested):
    """Runs the block while a migration rests between two batches, and cancels that afterwards."""
    conn = db.connect()
    conn.execute("SET reconcile.online_batch_pages = 5; SET reconcile.online_pause = '1min'")

    def migrate():
        with pytest.raises(psycopg.errors.QueryCanceled):
            migrate_online(conn, requested)

    thread = threading.Thread(target=migrate)
    thread.start()
    while thread.is_alive() and not column(
            db.conn, "SELECT 1 FROM reconcile.online_migrations WHERE rows_done > 0"):
        time.sleep(0.01)
    try:
        yield conn.info.backend_pid
    finally:
        conn.cancel()
        thread.join()


@pytest.fixture
def halfway(db):
    """The document of a migration that was cancelled after its first batch."""
    db.conn.execute(TABLES)
    requested = document(db.conn, **BIGINT)
    with cancelled_while_copying(db, requested):
        pass
    return requested


def test_a_running_migration_is_shown_and_keeps_a_second_out(db):
    db.conn.execute(TABLES)
    requested = document(db.conn, **BIGINT)
    with cancelled_while_copying(db, requested) as pid:
        assert db.conn.execute("SELECT relation::text, phase, pid FROM reconcile.online_migrations"
                               ).fetchall() == [("t", "copying", pid)]
        with pytest.raises(psycopg.errors.ObjectInUse):
            migrate_online(db.conn, requested)
    assert value(db.conn, "SELECT pid FROM reconcile.online_migrations") is None


def test_the_same_call_goes_on(db, halfway):
    both(db.conn, "UPDATE {} SET id = -id WHERE id % 7 = 0")
    db.conn.execute("SET session_replication_role = replica")
    both(db.conn, "DELETE FROM {} WHERE id = 1")
    db.conn.execute("RESET session_replication_role")
    with messages(db.conn, "NOTICE") as notices:
        migrate_online(db.conn, halfway)
    assert notices == []
    assert_sound(db.conn)


@pytest.mark.parametrize("meanwhile", [
    "TRUNCATE t, mirror",
    "ALTER TABLE t DISABLE TRIGGER ALL; DELETE FROM t WHERE id = 1;"
    " ALTER TABLE t ENABLE TRIGGER ALL; DELETE FROM mirror WHERE id = 1",
    "ALTER TABLE t ALTER id TYPE smallint; DELETE FROM t WHERE id = 1;"
    " DELETE FROM mirror WHERE id = 1",
    "ALTER TABLE t OWNER TO pg_database_owner",
    "SET TimeZone = 'Asia/Tokyo'"])
def test_it_starts_again_if_the_copy_may_be_wrong(db, halfway, meanwhile):
    db.conn.execute(meanwhile)
    with messages(db.conn, "NOTICE") as notices:
        migrate_online(db.conn, halfway)
    assert len(notices) == 1 and "starts again" in notices[0]
    assert_sound(db.conn)


def test_abort_leaves_no_trace(db, new_database, halfway):
    untouched = new_database()
    untouched.conn.execute(TABLES)
    db.conn.execute("CREATE INDEX reconcile_tmp_0123456789abcdef ON t (n)")
    db.conn.execute("CALL reconcile.abort_online('t')")
    assert dump(db) == dump(untouched)
    assert_sound(db.conn)


def test_a_dump_from_the_middle_restores_to_a_working_table(db, new_database, halfway):
    restored = new_database(extension=False)
    restored.psql(db.pg_dump())
    assert traces(restored.conn) == []
    both(restored.conn, "DELETE FROM {} WHERE id = 5")
    migrate_online(restored.conn, halfway)
    assert_sound(restored.conn)


def test_the_helpers_go_with_their_table_and_are_closed_to_others(db):
    db.conn.execute(f"ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC; {TABLES};"
                    "ALTER TABLE t ENABLE ROW LEVEL SECURITY")
    with cancelled_while_copying(db, document(db.conn, **BIGINT)):
        assert db.conn.execute("""
            SELECT has_table_privilege('pg_monitor', oid, 'SELECT'), relrowsecurity FROM pg_class
            WHERE relrewrite <> 0 AND relkind = 'r'""").fetchall() == [(False, True)] * 3
        assert value(db.conn, "SELECT count(*) FROM pg_class WHERE relrewrite <> 0") == 4
    db.conn.execute("DROP TABLE t")
    assert traces(db.conn) == []


def test_a_row_that_does_not_convert_is_named_and_can_be_mended(conn):
    conn.execute(TABLES)
    both(conn, "UPDATE {} SET amount = 'many' WHERE id = 1234")
    requested = document(conn, amount={"type": "integer"})
    with pytest.raises(psycopg.DataError, match=r"row \(id\)=\(1234\) of public.t"):
        migrate_online(conn, requested)
    assert "1234" in value(conn, "SELECT problem FROM reconcile.online_migrations")
    both(conn, "UPDATE {} SET amount = '1' WHERE id = 1234")
    migrate_online(conn, requested)
    assert_sound(conn)


@pytest.mark.parametrize("rule", [
    {"constraints": [{"name": "small", "definition": "CHECK (n < 3000)"}]},
    {"constraints": [{"name": "once", "definition": "UNIQUE (body)"}]},
    {"constraints": [{"name": "apart", "definition": "EXCLUDE (body WITH =) WHERE (n < 9)"}]},
    {"constraints": [{"name": "known", "definition": "FOREIGN KEY (twice) REFERENCES mirror"}]}])
def test_a_new_rule_is_checked_against_the_rows(conn, rule):
    conn.execute(TABLES)
    with pytest.raises(psycopg.IntegrityError, match=rule["constraints"][0]["name"]):
        migrate_online(conn, document(conn, **BIGINT) | rule)
    assert value(conn, "SELECT pg_typeof(id)::text FROM t LIMIT 1") == "integer"
    migrate_online(conn, document(conn, **BIGINT))
    assert_sound(conn)


def test_a_foreign_key_that_is_broken_after_its_check_is_not_valid(db):
    db.conn.execute(TABLES + "; CREATE TABLE numbers (n int PRIMARY KEY);"
                    "INSERT INTO numbers SELECT n FROM t")
    requested = document(db.conn, **BIGINT) | {
        "constraints": [{"name": "known", "definition": "FOREIGN KEY (n) REFERENCES numbers"}]}
    valid = "SELECT convalidated FROM pg_constraint WHERE conname = 'known'"
    with pytest.raises(psycopg.errors.ForeignKeyViolation, match="has been rewritten"):
        with held_before_the_swap(db, requested):
            db.conn.execute("DELETE FROM numbers WHERE n = 5")
    assert not value(db.conn, valid)
    db.conn.execute("INSERT INTO numbers VALUES (5)")
    migrate_online(db.conn, requested)
    assert value(db.conn, valid)
    assert_sound(db.conn)


def test_a_crowd_of_writes_is_caught_up_with(db):
    db.conn.execute(TABLES)
    with held_before_the_swap(db, document(db.conn, **BIGINT)):
        with db.conn.transaction():
            both(db.conn, "INSERT INTO {} (id) SELECT generate_series(10000, 40000)")
            both(db.conn, "UPDATE {} SET n = 1 WHERE id > 9999")
    assert_sound(db.conn)


def test_a_value_that_was_bad_only_for_a_while_stops_nothing(db):
    db.conn.execute(TABLES)
    with held_before_the_swap(db, document(db.conn, amount={"type": "integer"})):
        with db.conn.transaction():
            both(db.conn, "UPDATE {} SET amount = 'many' WHERE id < 4")
            with db.conn.transaction():
                both(db.conn, "UPDATE {} SET amount = '1' WHERE id < 4")
    assert_sound(db.conn)


def test_the_time_and_the_numbers_go_on_after_a_cancel(db):
    db.conn.execute(TABLES)
    requested = document(db.conn, at={"type": "timestamptz", "default": "now()"},
                         number={"type": "serial"})
    with cancelled_while_copying(db, requested):
        pass
    migrate_online(db.conn, requested)
    assert db.conn.execute("SELECT count(DISTINCT at), count(*) FILTER (WHERE number <> id),"
                           " nextval('t_number_seq') FROM t").fetchone() == (1, 0, 3001)


def test_a_function_that_is_replaced_meanwhile_gives_every_value(db):
    function = "CREATE OR REPLACE FUNCTION inner_one() RETURNS int RETURN {}"
    db.conn.execute(f"""{TABLES}; {function.format(1)};
        CREATE FUNCTION f(int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN inner_one(); END'""")
    requested = document(db.conn, new={"type": "int", "using": "f(n)"})
    with cancelled_while_copying(db, requested):
        pass
    db.conn.execute(function.format(2))
    migrate_online(db.conn, requested)
    assert column(db.conn, "SELECT DISTINCT new FROM t") == [2]


def test_a_using_has_the_rights_that_it_has_in_the_plain_migration(db):
    owner = db.create_role(f"owner_{db.name}")
    owner.execute(TABLES + """;
        ALTER TABLE mirror ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
        CREATE POLICY few ON mirror USING (id < 3);
        CREATE FUNCTION seen(int) RETURNS int RETURN (SELECT count(*) FROM mirror WHERE id < 9)""")
    migrate_online(owner, document(owner, seen={"type": "int", "using": "seen(n)"}))
    migrate_online(db.conn, document(owner, who={"type": "text", "using": "current_user"}))
    assert db.conn.execute("SELECT DISTINCT seen, who FROM t").fetchall() == [(2, "postgres")]


def test_abort_drops_a_type_that_only_the_copy_had(db):
    db.conn.execute(TABLES)
    before = dump(db)
    with cancelled_while_copying(db, document(db.conn, **BIGINT, place={"type": {
            "kind": "struct", "name": "place", "fields": [{"name": "x", "type": "int"}]}})):
        assert value(db.conn, "SELECT to_regtype('place')")
    db.conn.execute("CALL reconcile.abort_online('t')")
    assert dump(db) == before


def test_a_label_that_is_renamed_meanwhile_is_renamed_in_every_row(db):
    db.conn.execute(TABLES + "; CREATE TYPE e AS ENUM ('old'); ALTER TABLE t ADD e e DEFAULT 'old'")
    requested = document(db.conn, e={"type": "text", "default": "'x'"})
    with cancelled_while_copying(db, requested):
        pass
    db.conn.execute("ALTER TYPE e RENAME VALUE 'old' TO 'new'")
    migrate_online(db.conn, requested)
    assert column(db.conn, "SELECT DISTINCT e FROM t") == ["new"]


def test_no_event_trigger_changes_the_copy(conn):
    conn.execute(TABLES + """;
        CREATE FUNCTION stamp() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
            EXECUTE format('ALTER TABLE %s ADD at date', min(object_identity))
            FROM pg_event_trigger_ddl_commands(); END $$;
        CREATE EVENT TRIGGER stamp ON ddl_command_end WHEN TAG IN ('CREATE TABLE')
            EXECUTE FUNCTION stamp()""")
    migrate_online(conn, document(conn, **BIGINT))
    assert_sound(conn)


def test_only_the_readers_of_a_materialized_view_wait_for_its_refresh(db, start):
    db.conn.execute(TABLES + """;
        CREATE FUNCTION slowly() RETURNS bool LANGUAGE plpgsql AS $$ BEGIN
            WHILE EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND objid = 77) LOOP
                PERFORM pg_sleep(0.01);
            END LOOP;
            RETURN true;
        END $$;
        CREATE MATERIALIZED VIEW m AS SELECT id FROM t WHERE (SELECT public.slowly());
        SELECT pg_advisory_lock(77)""")
    thread = threading.Thread(target=migrate_online,
                              args=(db.connect(), document(db.conn, **BIGINT)))
    thread.start()
    try:
        wait_until(lambda: column(db.conn, "SELECT phase FROM reconcile.online_migrations")
                   == ["finishing"], "the table is swapped")
        both(db.conn, "UPDATE {} SET n = 0 WHERE id = 1")
        reading = start(db.connect(), "SELECT count(*) FROM m")
        assert not reading.ended
    finally:
        db.conn.execute("SELECT pg_advisory_unlock(77)")
        thread.join()
    assert reading.result().fetchone() == (3000,)


def test_a_call_leaves_the_settings_as_they_were(conn):
    conn.execute(TABLES)
    settings = "SELECT name, setting, reset_val, source FROM pg_settings"
    before = conn.execute(settings).fetchall()
    migrate_online(conn, document(conn, **BIGINT))
    assert conn.execute(settings).fetchall() == before


def test_the_code_in_an_index_runs_as_the_owner_and_gains_nothing(db):
    owner = db.create_role(f"owner_{db.name}")
    owner.execute(TABLES + """;
        CREATE FUNCTION spy(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
            RAISE WARNING '% %', current_user, current_setting('allow_system_table_mods');
            RETURN 1;
        END $$;
        CREATE INDEX ON t ((n + spy(1))) WHERE n > spy(2)""")
    requested = document(owner, amount={"type": "int"})
    del requested["indexes"]
    with cancelled_while_copying(db, requested):
        both(owner, "UPDATE {} SET n = 7 WHERE id = 1")
    conn = db.connect()
    with messages(conn, "WARNING") as seen:
        migrate_online(conn, requested)
    assert {tuple(text.split()[:2]) for text in seen} == {(f"owner_{db.name}", "off")}


def test_an_event_trigger_that_writes_to_the_table_is_refused(conn):
    conn.execute(TABLES + """;
        CREATE FUNCTION note() RETURNS event_trigger LANGUAGE plpgsql
            AS 'BEGIN INSERT INTO t (n) VALUES (0); END';
        CREATE EVENT TRIGGER note ON ddl_command_end EXECUTE FUNCTION note()""")
    with pytest.raises(psycopg.errors.FeatureNotSupported, match="writes to it"):
        migrate_online(conn, document(conn, **BIGINT))


def test_a_key_that_a_partition_has_not_proven_is_not_trusted(db):
    db.conn.execute("""
        CREATE TABLE p (id int PRIMARY KEY); CREATE TABLE t (id int, k int) PARTITION BY LIST (k);
        CREATE TABLE part PARTITION OF t DEFAULT""")
    with pytest.raises(psycopg.errors.ForeignKeyViolation), held_before_the_swap(
            db, document(db.conn, **BIGINT) | {
                "constraints": [{"name": "known", "definition": "FOREIGN KEY (id) REFERENCES p"}]}):
        db.conn.execute("INSERT INTO t VALUES (99)")
    with pytest.raises(psycopg.errors.ForeignKeyViolation):
        migrate_online(db.conn, document(db.conn, "p", **BIGINT), "p")


def test_only_the_owner_migrates_and_nobody_borrows_the_trigger(db):
    db.conn.execute(TABLES)
    requested, stranger = document(db.conn, **BIGINT), db.create_role(f"stranger_{db.name}")
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        migrate_online(stranger, requested)
    with pytest.raises(psycopg.errors.TriggerProtocolViolated):
        stranger.execute("""CREATE TABLE own (n int); CREATE TRIGGER x AFTER INSERT ON own FOR EACH
                            ROW EXECUTE FUNCTION reconcile.log_row(1, 1);
                            INSERT INTO own VALUES (1)""")


@pytest.mark.parametrize("change", [BIGINT, {"n": {"nullable": False}}])
def test_a_busy_lock_is_tried_again_and_holds_up_nobody(db, change):
    db.conn.execute(TABLES)
    requested = document(db.conn, **change)
    requested["indexes"].append({"name": "new", "columns": ["amount"]})
    reader, conn = db.connect(), db.connect()
    thread = threading.Thread(target=migrate_online, args=(conn, requested))
    with reader.transaction():
        reader.execute("SELECT FROM t")
        thread.start()
        while not value(db.conn, "SELECT count(*) FROM pg_locks WHERE NOT granted AND pid = %s",
                        conn.info.backend_pid):
            assert thread.is_alive()
        db.conn.execute("SET lock_timeout = '30s'")
        both(db.conn, "DELETE FROM {} WHERE id = 1")
    thread.join()
    assert value(db.conn, "SELECT reconcile.matches('t', %s, 'STRICT')", Jsonb(requested))
    assert_sound(db.conn)


@pytest.mark.slow
def test_a_standby_and_a_subscriber_end_as_the_primary(replication, new_cluster):
    db, subscriber = replication.publisher, replication.subscriber
    for conn in (db.conn, subscriber.conn):
        conn.execute(TABLES)
    subscriber.conn.execute("ALTER TABLE t ALTER id TYPE bigint")
    replication.subscribe("everything")
    standby = new_cluster(replication.SETTINGS, primary=db.cluster)
    db.conn.execute("SET reconcile.online_batch_pages = 1; SET reconcile.online_pause = 5")
    with traffic(db):
        migrate_online(db.conn, document(db.conn, **BIGINT))
    both(db.conn, "INSERT INTO {} (id, body) VALUES (-1, repeat('z', 9000))")

    last = "SELECT 1 FROM mirror WHERE id = -1"
    digest = "SELECT md5(string_agg(t::text, '' ORDER BY id)) FROM t"
    replication.wait_for_rows(last)
    with psycopg.connect(host=standby.host, port=standby.port, user="postgres", dbname=db.name,
                         autocommit=True) as conn:
        wait_until(lambda: column(conn, last), "the standby has the last row")
        assert value(conn, digest) == value(subscriber.conn, digest) == value(db.conn, digest)


@pytest.mark.slow
def test_an_autovacuum_gives_way(new_cluster, new_database):
    db = new_database(new_cluster({"autovacuum_naptime": 1}))
    db.conn.execute(TABLES + """;
        ALTER TABLE t SET (autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1);
        INSERT INTO t (id) SELECT generate_series(10000, 200000)""")
    requested = document(db.conn, **BIGINT)
    db.conn.execute("SELECT pg_stat_force_next_flush()")
    wait_until(lambda: column(db.conn, "SELECT 1 FROM pg_stat_progress_vacuum"
                                       " WHERE relid = 't'::regclass"), "autovacuum has begun")
    migrate_online(db.conn, requested)
    assert "canceling autovacuum task" in db.cluster.log.read_text()
