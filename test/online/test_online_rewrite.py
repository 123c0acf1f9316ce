"""migrate_online ends as the plain migration does, whatever happens meanwhile."""

import re
import threading
import time
from contextlib import contextmanager

import psycopg
import pytest
from psycopg.types.json import Jsonb

from harness.queries import column, messages, value
from harness.waiting import wait_until

from .busy import TABLES, differing_rows, document, migrate_online, traces, traffic

BIGINT = {"id": {"type": "bigint"}}

DEPENDENTS = """
    CREATE TABLE kind (id int PRIMARY KEY); INSERT INTO kind VALUES (1);
    ALTER TABLE t ADD kind int DEFAULT 1 REFERENCES kind, ADD CHECK (id > 0);
    INSERT INTO t (id) VALUES (9000); INSERT INTO mirror (id) VALUES (9000);
    CREATE TABLE child (t int REFERENCES t); INSERT INTO child VALUES (9000);
    COMMENT ON CONSTRAINT child_t_fkey ON child IS 'kept';
    CREATE VIEW v AS SELECT id, amount FROM t; GRANT SELECT ON v, t TO pg_monitor;
    CREATE MATERIALIZED VIEW m AS SELECT id FROM t WHERE id = 9000 UNION SELECT 0;
    ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
    CREATE POLICY few ON t USING (id < 10)"""

CHANGES = {
    "a key widens": BIGINT,
    "text is parsed": {"amount": {"type": "integer"}},
    "a generated column's source widens": {"n": {"type": "bigint"}, "kind": {"type": "bigint"}},
    "new columns are filled": {
        "next": {"type": "bigint", "using": "id % 1 + 5", "default": "5"},
        "token": {"type": "uuid", "default": "gen_random_uuid()", "nullable": False},
        "thrice": {"type": "integer", "generated": "n * 3"}},
}


def dump(db):
    return re.sub(r"(?m)^\\(un)?restrict .*", "", db.pg_dump("--schema-only"))


def assert_sound(conn):
    conn.execute("CREATE EXTENSION IF NOT EXISTS amcheck")
    assert column(conn, "SELECT msg FROM verify_heapam('t', check_toast => true)") == []
    conn.execute("SELECT bt_index_parent_check(indexrelid, true) FROM pg_index"
                 " WHERE indrelid = 't'::regclass")
    assert differing_rows(conn) == traces(conn) == []


@pytest.fixture(autouse=True)
def amcheck(require):
    require("amcheck")


@pytest.mark.parametrize("change", CHANGES)
def test_under_traffic_it_ends_as_the_plain_migration(new_database, change):
    db, plain = new_database(), new_database()
    owner = db.create_role(f"owner_{db.name}")
    plain.conn.execute(f"GRANT ALL ON SCHEMA public TO owner_{db.name}; SET ROLE owner_{db.name}")
    for conn in (owner, plain.conn):
        conn.execute(TABLES)
        conn.execute(DEPENDENTS)
    requested = document(owner, **CHANGES[change])
    plain.conn.execute("SELECT reconcile.migrate('t', %s, 'STRICT')", [Jsonb(requested)])
    oid = value(owner, "SELECT 't'::regclass::oid")

    owner.execute("SET reconcile.online_batch_pages = 1; SET reconcile.online_pause = 5")
    with traffic(db):
        migrate_online(owner, requested)

    def tables(database):
        return re.sub(r"(?m)^.*(SCHEMA public|Name: SCHEMA).*\n", "", dump(database)).split()

    assert [word for word in tables(db) if word != "--"] == [
        word for word in tables(plain) if word != "--"]
    assert_sound(db.conn)
    assert column(db.conn, "SELECT id FROM m") == column(plain.conn, "SELECT id FROM m")
    assert value(db.conn, "SELECT count(*) FROM t WHERE twice IS DISTINCT FROM n * 2") == 0
    assert value(db.conn, "SELECT reltoastrelid::regclass::text FROM pg_class WHERE oid = %s",
                 oid) == f"pg_toast.pg_toast_{oid}"
    if "next" in CHANGES[change]:
        assert column(db.conn, "SELECT id FROM t WHERE (next, thrice)"
                               " IS DISTINCT FROM (5, n * 3)") == []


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


def both(conn, statement):
    for table in ("t", "mirror"):
        conn.execute(statement.format(table))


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
    both(restored.conn, "DELETE FROM {} WHERE id = 5")
    migrate_online(restored.conn, halfway)
    assert differing_rows(restored.conn) == []


def test_the_helpers_go_with_their_table_and_are_closed_to_others(db):
    db.conn.execute(f"ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC; {TABLES};"
                    "ALTER TABLE t ENABLE ROW LEVEL SECURITY")
    with cancelled_while_copying(db, document(db.conn, **BIGINT)):
        assert db.conn.execute("""
            SELECT has_table_privilege('pg_monitor', oid, 'SELECT'), relrowsecurity FROM pg_class
            WHERE relrewrite <> 0 AND relkind = 'r'""").fetchall() == [(False, True)] * 2
        assert value(db.conn, "SELECT count(*) FROM pg_class WHERE relrewrite <> 0") == 3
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
    {"constraints": [{"name": "once", "definition": "UNIQUE (body)"}]}])
def test_a_new_rule_is_checked_against_the_rows(conn, rule):
    conn.execute(TABLES)
    with pytest.raises(psycopg.IntegrityError):
        migrate_online(conn, document(conn, **BIGINT) | rule)
    assert value(conn, "SELECT pg_typeof(id)::text FROM t LIMIT 1") == "integer"
    migrate_online(conn, document(conn, **BIGINT))
    assert_sound(conn)


def test_a_new_foreign_key_is_valid_only_once_the_rows_are_checked(conn):
    conn.execute(TABLES + "; CREATE TABLE numbers (n int PRIMARY KEY)")
    requested = document(conn, **BIGINT) | {
        "constraints": [{"name": "known", "definition": "FOREIGN KEY (n) REFERENCES numbers"}]}
    valid = "SELECT convalidated FROM pg_constraint WHERE conname = 'known'"
    with pytest.raises(psycopg.errors.ForeignKeyViolation, match="has been rewritten"):
        migrate_online(conn, requested)
    assert not value(conn, valid)
    conn.execute("INSERT INTO numbers SELECT n FROM t")
    migrate_online(conn, requested)
    assert value(conn, valid)
    assert_sound(conn)


REFUSED = {
    "no primary key": "CREATE TABLE t (id int)",
    "stays or only widens": "CREATE TABLE t (id text PRIMARY KEY)",
    "a partition": "CREATE TABLE t (id int PRIMARY KEY) PARTITION BY LIST (id);"
                   "CREATE TABLE p PARTITION OF t DEFAULT",
    "exclusion constraint": "CREATE TABLE t (id int PRIMARY KEY, EXCLUDE (id WITH =))",
    "whole row": "CREATE TABLE t (id int PRIMARY KEY); CREATE INDEX ON t ((t.* IS NULL))",
    "gets other values": "CREATE TABLE t (k int PRIMARY KEY, id numeric UNIQUE);"
                         "CREATE TABLE c (id int REFERENCES t (id))",
}


def test_what_cannot_be_done_safely_is_refused_before_anything_starts(conn):
    for words, tables in REFUSED.items():
        conn.execute(f"DROP TABLE IF EXISTS t, c; {tables}")
        with pytest.raises(psycopg.errors.FeatureNotSupported, match=words):
            migrate_online(conn, document(conn, **BIGINT))
        assert traces(conn) == []
    with pytest.raises(psycopg.errors.FeatureNotSupported, match="depends on the time"):
        migrate_online(conn, document(conn, k={"type": "bigint"},
                                      at={"type": "timestamptz", "default": "now()"}))
    with pytest.raises(psycopg.errors.ActiveSqlTransaction), conn.transaction():
        migrate_online(conn, document(conn, **BIGINT))
    conn.execute("SET session_replication_role = replica")
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState):
        migrate_online(conn, document(conn, **BIGINT))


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


def test_a_function_that_could_read_tables_is_refused(conn):
    conn.execute(TABLES + "; CREATE FUNCTION f() RETURNS int STABLE RETURN 1")
    with pytest.raises(psycopg.errors.FeatureNotSupported, match="not immutable"):
        migrate_online(conn, document(conn, new={"type": "int", "using": "f()"}))


def test_a_key_whose_operator_is_off_the_path(conn, require):
    require("ltree")
    conn.execute("""CREATE SCHEMA x; CREATE EXTENSION ltree SCHEMA x;
                    CREATE TABLE t (k x.ltree PRIMARY KEY, id int);
                    INSERT INTO t VALUES ('a', 1)""")
    migrate_online(conn, document(conn, **BIGINT))
    assert value(conn, "SELECT pg_typeof(id)::text FROM t") == "bigint"


def test_only_the_owner_migrates_and_nobody_borrows_the_trigger(db):
    db.conn.execute(TABLES)
    requested, stranger = document(db.conn, **BIGINT), db.create_role(f"stranger_{db.name}")
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        migrate_online(stranger, requested)
    with pytest.raises(psycopg.errors.TriggerProtocolViolated):
        stranger.execute("""CREATE TABLE own (n int); CREATE TRIGGER x AFTER INSERT ON own FOR EACH
                            ROW EXECUTE FUNCTION reconcile.log_key(1, 1);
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
