"""Tests what the watcher records, what it refuses, and what it must leave alone."""

import psycopg
import pytest
from psycopg.types.json import Jsonb

from harness.cases import for_each
from harness.documents import field
from harness.queries import column, messages, value

Drifted = psycopg.errors.ObjectNotInPrerequisiteState

SETUP = """
    CREATE SCHEMA app; CREATE TYPE app.pair AS (a int);
    CREATE TABLE app.parents (id int PRIMARY KEY);
    CREATE TABLE app.t (id serial PRIMARY KEY, n int CHECK (n > 0), p app.pair,
        parent int REFERENCES app.parents) PARTITION BY RANGE (id);
    CREATE TABLE app.low PARTITION OF app.t FOR VALUES FROM (0) TO (9);
    CREATE INDEX by_n ON app.t (n); CREATE POLICY own ON app.t USING (true);
    CREATE FUNCTION app.keep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
    CREATE TRIGGER keep BEFORE INSERT ON app.t FOR EACH ROW EXECUTE FUNCTION app.keep();
    CREATE TABLE app.unrelated (a int)"""

RELATED = [
    "ALTER TABLE app.t ADD x int", "ALTER TABLE app.t DROP n", "ALTER TABLE app.t RENAME n TO m",
    "ALTER TABLE app.t RENAME TO u", "ALTER TABLE app.t SET SCHEMA public", "DROP TABLE app.t",
    "ALTER TABLE app.t ALTER n SET DEFAULT 1", "ALTER TABLE app.t ENABLE ROW LEVEL SECURITY",
    "ALTER TABLE app.t OWNER TO pg_monitor", "CREATE INDEX ON app.t (parent)",
    "DROP INDEX app.by_n", "ALTER INDEX app.by_n RENAME TO other", "DROP POLICY own ON app.t",
    "ALTER POLICY own ON app.t USING (false)", "DROP TRIGGER keep ON app.t",
    "DROP FUNCTION app.keep CASCADE", "ALTER FUNCTION app.keep RENAME TO hold",
    "ALTER TYPE app.pair ADD ATTRIBUTE b int", "ALTER TYPE app.pair RENAME TO couple",
    "DROP TYPE app.pair CASCADE", "ALTER TABLE app.parents RENAME TO elders",
    "ALTER TABLE app.parents RENAME id TO key",
    "DROP TABLE app.parents CASCADE", "ALTER SEQUENCE app.t_id_seq INCREMENT 2",
    "COMMENT ON COLUMN app.t.n IS 'x'", "GRANT SELECT ON app.t TO PUBLIC",
    "GRANT SELECT ON ALL TABLES IN SCHEMA app TO PUBLIC", "DROP TABLE app.low",
    "ALTER TABLE app.t DETACH PARTITION app.low",
    "CREATE TABLE app.rest PARTITION OF app.t DEFAULT",
    "ALTER SCHEMA app RENAME TO shop", "DROP SCHEMA app CASCADE"]

UNRELATED = [
    "ALTER TABLE app.unrelated ADD b int", "DROP TABLE app.unrelated", "CREATE TABLE t (a int)",
    "CREATE TEMP TABLE t (a serial)", "COMMENT ON SCHEMA app IS 'x'",
    "CREATE VIEW v AS TABLE app.t",
    "ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC", "CREATE PUBLICATION p",
    "REINDEX TABLE app.low", "CREATE TABLE u (); CLUSTER app.low USING low_pkey; DROP TABLE u",
    "DROP TABLE IF EXISTS app.nothing", "GRANT USAGE ON LANGUAGE sql TO PUBLIC",
    "DO $$BEGIN BEGIN DROP TABLE app.t; RAISE 'undo'; EXCEPTION WHEN OTHERS THEN END;"
    " CREATE TABLE u (); END$$"]


@pytest.fixture
def conn(conn):
    conn.execute("CALL reconcile.watch()")
    return conn


def enforce(conn, table="t"):
    conn.execute("""SELECT reconcile.register(%(t)s::text, reconcile.schema_of(%(t)s::regclass)
                    || '{"enforce": true, "policies": {"migrationPolicy": "STRICT"}}')""",
                 {"t": table})


@pytest.fixture
def enforced(conn):
    conn.execute("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1)")
    enforce(conn)
    return conn


def test_the_commands_that_touch_a_table_are_recorded_and_no_others(conn):
    conn.execute(SETUP + "; SELECT reconcile.register('app.t')")

    def check(statement):
        with conn.transaction(force_rollback=True), messages(conn, "WARNING") as warnings:
            conn.execute(f"SELECT 1;\n {statement}; SELECT 2")
            assert column(conn, "SELECT statement FROM reconcile.changes") == (
                [statement] if statement in RELATED else [])
        assert [warning for warning in warnings if "watcher" in warning] == []

    for_each({statement: statement for statement in RELATED + UNRELATED}, check)


def test_a_blueprint_covers_its_schemas_and_what_it_lists(conn):
    conn.execute(SETUP + "; CREATE TABLE listed (); CREATE TABLE unlisted ()")
    conn.execute("SELECT reconcile.register_all('app', %s)", [Jsonb({
        "schemas": ["app"], "unmanaged": ["audit_*"],
        "tables": [{"name": "listed", "fields": []}]})])
    seen = ["CREATE TABLE app.fresh ()", "CREATE TYPE app.mood AS ENUM ()",
            "ALTER TYPE app.mood ADD VALUE 'x'", "DROP FUNCTION app.keep CASCADE",
            "ALTER TABLE listed ADD a int"]
    for statement in [*seen, "CREATE TABLE app.audit_1 (id serial PRIMARY KEY)",
                      "ALTER TABLE app.audit_1 ALTER id TYPE bigint",
                      "ALTER TABLE unlisted ADD a int"]:
        conn.execute(statement)
    assert conn.execute("SELECT relation, statement FROM reconcile.changes ORDER BY changed_at"
                        ).fetchall() == [("app", statement) for statement in seen]


def test_enforce_fails_the_commit_unless_the_shape_is_registered_or_restored(enforced):
    for statement in "ALTER TABLE t ADD x int", "DROP TABLE t", "ALTER TABLE t RENAME TO u":
        with pytest.raises(Drifted, match="enforced contract of public.t"):
            enforced.execute(statement)
    assert column(enforced, "SELECT command FROM reconcile.changes") == []
    enforced.execute("ALTER TABLE t ADD x int; ALTER TABLE t DROP x")
    enforced.execute("BEGIN; SAVEPOINT s; ALTER TABLE t ADD x int; ROLLBACK TO s; COMMIT")
    enforced.execute("ALTER TABLE t ADD x int; SELECT reconcile.register('t')")
    for statement in ("BEGIN; SAVEPOINT s; ALTER TABLE t DROP x; RELEASE s; COMMIT",
                      "DO $$BEGIN ALTER TABLE t DROP x; COMMIT; END$$",
                      "SET LOCAL session_replication_role = replica; ALTER TABLE t DROP x"):
        with pytest.raises(Drifted):
            enforced.execute(statement)
    enforced.execute("DROP TABLE t; SELECT reconcile.unregister('t')")


def test_an_enforced_blueprint(conn):
    conn.execute(SETUP)
    conn.execute("""SELECT reconcile.register_all('app', reconcile.blueprint_of('{app}')
                    || '{"enforce": true, "policies": {"migrationPolicy": "STRICT"}}')""")
    for statement in "CREATE TABLE app.extra ()", "DROP POLICY own ON app.t":
        with pytest.raises(Drifted, match="register_all in the same transaction"):
            conn.execute(statement)
        conn.execute(statement + "; SELECT reconcile.register_all('app')")


def test_our_migrations_pass_and_a_feed_does_not(enforced):
    with pytest.raises(Drifted):
        enforced.execute("SELECT reconcile.write_query('t', 'SELECT 2 AS id, 3 AS x', 'APPEND',"
                         " evolve => true)")
    with messages(enforced, "WARNING") as warnings:
        enforced.execute("SELECT reconcile.migrate('t', %s)", [Jsonb([field("x")])])
        enforced.execute("CALL reconcile.migrate_online('t', %s)", [Jsonb(
            {"fields": [field("id", "bigint")], "indexes": [{"columns": ["x"]}]})])
        enforced.execute("CALL reconcile.deploy(%s, online => true)", [Jsonb(
            {"tables": [{"name": "t", "fields": [field("n", "bigint")]}]})])
        enforced.execute("SELECT reconcile.build(allow_drop => true)")
    assert warnings == [] and value(enforced, "SELECT status FROM reconcile.verify()") == "ok"
    assert len(column(enforced, "SELECT statement FROM reconcile.changes")) == 4


def test_a_concurrent_command_is_recorded_and_not_left_half_done(enforced):
    enforced.execute("CREATE INDEX CONCURRENTLY by_n ON t (n)")
    enforced.execute("DROP INDEX CONCURRENTLY by_n")
    assert column(enforced, "SELECT command FROM reconcile.changes ORDER BY changed_at") == [
        "CREATE INDEX", "DROP INDEX"]


def test_a_dump_has_the_watcher_and_its_records_and_a_restore_passes(db, enforced, new_database):
    enforced.execute("""CREATE TABLE feed AS SELECT 1 AS a; ALTER TABLE t ADD x int;
        SELECT reconcile.register('t'), reconcile.register('copy', reconcile.schema_of('feed'),
            source => 'feed'); SELECT reconcile.build(); SELECT reconcile.register_all('app')""")
    copy = new_database(extension=False)
    copy.psql(db.pg_dump())
    for view in "changes", "builds", "contracts", "contract_states":
        rows = enforced.execute(f"SELECT * FROM reconcile.{view} ORDER BY 1, 2").fetchall()
        assert rows and rows == copy.conn.execute(
            f"SELECT * FROM reconcile.{view} ORDER BY 1, 2").fetchall()
    copy.psql(db.pg_dump("--clean", "--table=t"))
    with pytest.raises(Drifted):
        copy.conn.execute("ALTER TABLE t DROP x")
    copy.psql(db.pg_dump("--clean"))
    assert set(column(copy.conn, "SELECT status FROM reconcile.verify()")) == {"ok"}


def test_a_fault_of_the_watcher_stops_no_command(db, enforced):
    other = db.connect()
    with other.transaction(), messages(enforced, "WARNING") as warnings:
        other.execute("LOCK reconcile.contract_states")
        enforced.execute("CREATE TABLE u ()")
    assert "the watcher has missed this command" in warnings[0]
    enforced.execute("UPDATE reconcile.contract_versions SET requested = '7'; DROP TABLE u")
    enforced.execute("ALTER TABLE t ADD x int; DROP EXTENSION reconcile CASCADE")
    enforced.execute("DROP TABLE t")


def test_nobody_learns_of_or_forbids_what_is_not_theirs(db, conn):
    alice, bob = db.create_role("alice"), db.create_role("bob")
    conn.execute("GRANT CREATE ON SCHEMA public TO alice, bob")
    alice.execute("CREATE TABLE mine (); SELECT reconcile.register('mine')")
    alice.execute("""SELECT reconcile.register_all('all', '{"schemas": ["public"], "enforce": true,
                     "complete": true, "policies": {"migrationPolicy": "STRICT"}}')""")
    bob.execute("CREATE TABLE his ()")
    alice.execute("SELECT reconcile.unregister('all')")
    conn.execute("DO $$BEGIN PERFORM 'secret'; ALTER TABLE mine ADD a int; END$$")
    conn.execute("SET ROLE alice; ALTER TABLE mine ADD b int; RESET ROLE")
    admin = value(conn, "SELECT session_user")
    query = "SELECT changed_by, login, statement FROM reconcile.changes ORDER BY changed_at"
    assert alice.execute(query).fetchall() == [(admin, admin, None),
                                               ("alice", admin, "ALTER TABLE mine ADD b int")]
    assert "secret" in conn.execute(query).fetchone()[2] and not bob.execute(query).fetchall()
    with pytest.raises(Drifted) as caught:
        alice.execute("CALL reconcile.monitor()")
    assert "changed by alice at" in str(caught.value) and "secret" not in str(caught.value)
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        alice.execute("CALL reconcile.watch(false)")


def test_the_switch(enforced):
    enforced.execute("CALL reconcile.watch()")
    with messages(enforced, "NOTICE") as notices:
        enforced.execute("SELECT reconcile.blueprint_of()")
    assert notices == []
    for _ in range(2):
        enforced.execute("CALL reconcile.watch(false)")
    enforced.execute("ALTER TABLE t ADD x int")
    assert column(enforced, "SELECT command FROM reconcile.changes") == []
    with messages(enforced, "WARNING") as warnings:
        enforce(enforced)
    assert "not enforced while the watcher is off" in warnings[0]


def test_a_locked_blueprint_asks_for_another_try(db, conn):
    conn.execute(SETUP + """; SET reconcile.lock_timeout = 10; SELECT reconcile.register_all('app',
        reconcile.blueprint_of('{app}') || '{"enforce": true}')""")
    other = db.connect()
    with other.transaction(), pytest.raises(psycopg.errors.LockNotAvailable, match="Try again"):
        other.execute("LOCK app.unrelated")
        conn.execute("ALTER TABLE app.t ADD x int")


def test_serializable_transactions_do_not_conflict_over_the_log(db, conn):
    sessions = {"a": conn, "b": db.connect()}
    for name in sessions:
        conn.execute(f"CREATE TABLE {name} (); SELECT reconcile.register('{name}')")
    for step in ("BEGIN ISOLATION LEVEL SERIALIZABLE", "ALTER TABLE {} ADD x int",
                 "ALTER TABLE {} ADD y int", "COMMIT"):
        for name, session in sessions.items():
            session.execute(step.format(name))
    assert len(column(conn, "SELECT command FROM reconcile.changes")) == 4


def test_monitor_does_not_blame_an_accepted_change(enforced):
    enforced.execute("ALTER TABLE t ADD x int; SELECT reconcile.register('t')")
    enforced.execute("SELECT reconcile.migrate('t', %s)", [Jsonb([field("y")])])
    with pytest.raises(Drifted, match="reconcile.migrate") as caught:
        enforced.execute("CALL reconcile.monitor()")
    assert "ADD x" not in str(caught.value)


def test_another_event_trigger_hides_no_command(enforced):
    enforced.execute("""CREATE FUNCTION meddle() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN
            CREATE TEMP TABLE IF NOT EXISTS seen ();
            BEGIN CREATE TEMP TABLE undone (); RAISE 'undo'; EXCEPTION WHEN OTHERS THEN END; END$$;
        CREATE EVENT TRIGGER meddle ON sql_drop EXECUTE FUNCTION meddle()""")
    with pytest.raises(Drifted, match="reconcile.unregister"), enforced.transaction():
        enforced.execute("DROP TABLE t")
        assert column(enforced, "SELECT command FROM reconcile.changes") == ["DROP TABLE"]


def test_a_contract_that_is_newer_than_the_snapshot_is_enforced(db, conn):
    conn.execute("CREATE TABLE t (n int)")
    other = db.connect()
    other.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    enforce(conn)
    with pytest.raises(Drifted):
        other.execute("ALTER TABLE t DROP n; COMMIT")


def test_two_transactions_accept_their_changes_in_turn(db, conn, start):
    conn.execute("""SELECT reconcile.register_all('app', reconcile.blueprint_of()
                    || '{"enforce": true, "policies": {"migrationPolicy": "STRICT"}}')""")
    change = "CREATE TABLE {} (); SELECT reconcile.register_all('app')"
    conn.execute("BEGIN; " + change.format("a"))
    second = start(db.connect(), change.format("b"))
    conn.execute("COMMIT")
    second.result()
    assert value(conn, "SELECT status FROM reconcile.verify()") == "ok"
