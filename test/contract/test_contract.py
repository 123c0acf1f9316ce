"""Tests contracts under pg_cron, across dump and restore, and in large numbers."""

import json
import time

import psycopg
import pytest

REGISTRY = ["contract_versions", "contract_states", "contract_changes", "contract_builds"]
DUMPED = "reconcile.contract_dump"


def wait_for(conn, query, *params):
    deadline = time.monotonic() + 60
    while (row := conn.execute(query, params).fetchone()) is None:
        assert time.monotonic() < deadline, f"no row from {query}"
        time.sleep(0.05)
    return row


def listen(db):
    """Returns a function that gives the notifications so far."""
    listener, payloads = db.connect(), []
    listener.add_notify_handler(lambda notify: payloads.append(json.loads(notify.payload)))
    listener.execute("LISTEN reconcile_drift")

    def received():
        listener.execute("SELECT")
        return [(each["relation"], each["previous"], each["status"]) for each in payloads]
    return received


def test_a_scheduled_check_fails_and_says_what_drifted(new_cluster, new_database):
    """To spare the waits for a full minute, the runs are @reboot jobs, which each await their turn.

    They start when pg_cron's database appears. So it is prepared under the one other name that
    pg_cron installs in.
    """
    cluster = new_cluster({"shared_preload_libraries": "pg_cron", "cron.database_name": "shop"})
    admin = new_database(cluster, "postgres", extension=False).conn
    db = new_database(cluster, "contrib_regression")
    db.conn.execute("""
        CREATE EXTENSION pg_cron;
        CREATE TABLE orders (id bigint PRIMARY KEY, total numeric(12,2));
        SELECT reconcile.register('orders');
        CREATE TABLE turns (run integer);
        CREATE FUNCTION turn(n integer) RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN
            WHILE NOT EXISTS (SELECT FROM turns WHERE run = n)
                LOOP PERFORM pg_sleep(0.05); END LOOP;
            RETURN true;
        END $$;
        SELECT cron.schedule_in_database(
                'run ' || run, '@reboot', format('CALL reconcile.monitor(fail => turn(%s))', run),
                'postgres')
            FROM generate_series(1, 3) run;
        UPDATE cron.job SET database = 'shop'""")
    db.close()
    admin.execute("ALTER DATABASE contrib_regression RENAME TO shop")
    db.name = "shop"
    conn = db.connect()
    received = listen(db)

    def run_job(run):
        conn.execute("INSERT INTO turns VALUES (%s)", [run])
        return wait_for(conn, "SELECT status, return_message FROM cron.job_run_details"
                              " WHERE jobid = %s AND end_time IS NOT NULL", run)

    assert run_job(1)[0] == "succeeded"
    conn.execute("ALTER TABLE orders ALTER total TYPE integer")
    for run in (2, 3):
        status, message = run_job(run)
        assert status == "failed"
        assert "public.orders" in message and "column total" in message
    assert conn.execute("SELECT status, differences #>> '{0,path}' FROM reconcile.status"
                        ).fetchall() == [("drifted", "total")]
    assert received() == [("public.orders", "ok", "drifted")]


@pytest.mark.parametrize("in_workers", ["off", "on"])
def test_in_both_modes_of_pg_cron_a_job_names_the_role(new_cluster, new_database, in_workers):
    """The jobs start as in the test above."""
    cluster = new_cluster({"shared_preload_libraries": "pg_cron", "cron.database_name": "shop",
                           "cron.use_background_workers": in_workers, "max_worker_processes": 12,
                           "reconcile.parallelism": 2})
    admin = new_database(cluster, "postgres", extension=False).conn
    db = new_database(cluster, "contrib_regression")
    db.conn.execute("""
        CREATE EXTENSION pg_cron; CALL reconcile.watch();
        CREATE ROLE clerk; CREATE TABLE orders (total numeric); ALTER TABLE orders OWNER TO clerk;
        CREATE VIEW kind AS SELECT backend_type FROM pg_stat_activity WHERE pid = pg_backend_pid();
        SELECT reconcile.register('orders'),
            reconcile.register('daily', reconcile.schema_of('kind'), source => 'kind');
        SET ROLE clerk; ALTER TABLE orders ALTER total TYPE integer; RESET ROLE;
        SELECT cron.schedule_in_database(call, '@reboot', call, 'postgres')
            FROM unnest(ARRAY['CALL reconcile.monitor()',
                              'CALL reconcile.run_builds(''{daily}'')']) call;
        UPDATE cron.job SET database = 'shop'""")
    db.close()
    admin.execute("ALTER DATABASE contrib_regression RENAME TO shop")
    db.name = "shop"
    conn = db.connect()
    checked, built = (wait_for(conn, "SELECT status, return_message FROM cron.job_run_details"
                               " WHERE jobid = %s AND end_time IS NOT NULL", job) for job in (1, 2))
    assert (checked[0], built[0]) == ("failed", "succeeded")
    for words in "column total: type", "changed by clerk", "ALTER total TYPE integer":
        assert words in checked[1]
    assert conn.execute("TABLE daily").fetchall() == [("reconcile worker",)]
    assert conn.execute("SELECT status FROM reconcile.status WHERE relation = 'public.orders'"
                        ).fetchall() == [("drifted",)]


def test_one_notification_for_each_change(db, conn):
    received = listen(db)
    conn.execute("CREATE TABLE t (a int); SELECT reconcile.register('t');"
                 "SELECT reconcile.register('absent', '[]')")
    for change in ["SELECT", "ALTER TABLE t ADD b int", "ALTER TABLE t ADD c int", "DROP TABLE t",
                   "CREATE TABLE t (a int)"]:
        conn.execute(change)
        for _ in range(2):
            with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState):
                conn.execute("CALL reconcile.monitor()")
    changes = [(None, "ok"), ("ok", "drifted"), ("drifted", "missing"), ("missing", "ok")]
    assert received() == [("public.absent", None, "missing"),
                          *(("public.t", *change) for change in changes[1:])]
    # The history also has the second added column, which left the status as it was.
    assert conn.execute("SELECT previous, status FROM reconcile.history"
                        " WHERE relation = 'public.t' ORDER BY changed_at").fetchall() == [
        *changes[:2], ("drifted", "drifted"), *changes[2:]]


def fill_registry(conn, table):
    conn.execute(f"""
        CREATE TABLE {table}_feed AS SELECT 1 AS id;
        SELECT reconcile.register('{table}', '[]');
        SELECT reconcile.register('{table}', '[{{"name": "id", "type": "bigint"}}]',
                                  '{table}_feed', partition => '{{"id": 1}}')""")
    conn.execute("CALL reconcile.monitor(fail => false)")
    conn.execute("SELECT reconcile.build()")
    conn.execute("CALL reconcile.monitor()")


def registry(conn, owner="%"):
    tables = [conn.execute(f"SELECT t::text FROM reconcile.{table} t WHERE owner LIKE %s"
                           " ORDER BY 1", [owner]).fetchall() for table in REGISTRY]
    assert all(tables)
    return tables


def test_dump_and_restore(db, conn, new_database):
    fill_registry(db.create_role("alice"), "hers")
    fill_registry(conn, "mine")
    copy = new_database(extension=False)
    for options in [], ["--clean", "--column-inserts"]:
        copy.psql(db.pg_dump(*options))
        assert registry(copy.conn) == registry(conn)
    assert copy.connect("alice").execute("SELECT relation, status FROM reconcile.verify()"
                                         ).fetchall() == [("public.hers", "ok")]


def test_parallel_restore(db, conn, new_database, tmp_path):
    fill_registry(conn, "mine")
    copy = new_database(extension=False)
    for name, options in ("custom", []), ("directory", ["-j2"]):
        db.pg_dump("-F", name, *options, "-f", tmp_path / name)
        copy.run("pg_restore", "-j2", "--clean", "--if-exists", "--exit-on-error", "-d", copy.name,
                 tmp_path / name)
        assert registry(copy.conn) == registry(conn)


def test_data_only_restore(db, conn, new_database):
    fill_registry(conn, "mine")
    copy = new_database(extension=False)
    schema = db.pg_dump("--schema-only", "--clean", "--if-exists")
    for parts in [[]], [["--disable-triggers", "-T", DUMPED], ["-t", DUMPED]]:
        copy.psql(schema + "".join(db.pg_dump("--data-only", *options) for options in parts))
        assert registry(copy.conn) == registry(conn)


def test_an_ordinary_role_dumps_its_own_contracts(db, conn, new_database):
    fill_registry(db.create_role("alice"), "hers")
    fill_registry(db.create_role("bob"), "secret")
    conn.execute("DROP TABLE secret, secret_feed")
    db.create_role("backup", "IN ROLE pg_read_all_data")
    for user, owner in [("alice", "alice"), ("backup", "%")]:
        copy = new_database(extension=False)
        copy.psql(db.pg_dump("-U", user))
        assert registry(copy.conn) == registry(conn, owner)


def test_a_dropped_schema_is_missing(conn):
    conn.execute("CREATE SCHEMA s; CREATE TYPE s.e AS ENUM (); CREATE TABLE s.t (e s.e);"
                 "SELECT reconcile.register('s.t'); DROP SCHEMA s CASCADE")
    with pytest.raises(psycopg.Error, match="s.t: missing"):
        conn.execute("CALL reconcile.monitor('{s}')")
    conn.execute("SELECT reconcile.unregister('s.t')")


def test_build_puts_no_plain_table_in_the_place_of_something_else(conn):
    conn.execute("""
        CREATE TABLE plain (a int) PARTITION BY LIST (a);
        CREATE TABLE part PARTITION OF plain DEFAULT;
        CREATE VIEW shown AS TABLE plain;
        CREATE FOREIGN DATA WRAPPER nothing; CREATE SERVER nowhere FOREIGN DATA WRAPPER nothing;
        CREATE FOREIGN TABLE far (a int) SERVER nowhere;
        SELECT reconcile.register(name) FROM unnest('{plain,part,shown}'::text[]) name;
        SELECT reconcile.register('far', source => 'plain');
        DROP TABLE plain CASCADE; DROP FOREIGN TABLE far""")
    warnings = []
    conn.add_notice_handler(lambda notice: warnings.append(notice.sqlstate))
    assert conn.execute("SELECT action FROM reconcile.build('{plain,part,shown}')"
                        ).fetchall() == [("created",), ("skipped",), ("skipped",)]
    assert warnings == ["42P01"] * 2
    with pytest.raises(psycopg.errors.UndefinedTable):
        conn.execute("SELECT reconcile.build('{far}')")
    conn.execute("SELECT reconcile.register('shown', reconcile.requested_schema('shown'))")
    assert conn.execute("SELECT action FROM reconcile.build('{shown}')").fetchone() == ("created",)


def test_a_source_has_rows(conn):
    conn.execute("CREATE TYPE pair AS (a int); CREATE TABLE t (a serial PRIMARY KEY)")
    for source in "pair", "t_a_seq", "t_pkey":
        with pytest.raises(psycopg.errors.WrongObjectType):
            conn.execute("SELECT reconcile.register('t', source => %s)", [source])


def test_a_document_cannot_lengthen_the_wait_but_a_cancel_ends_it(db, conn):
    conn.execute("""CREATE TABLE t (); SELECT reconcile.register('t',
                    '{"fields": [], "policies": {"lockTimeout": 0}}')""")
    db.connect().execute("BEGIN; LOCK t")
    conn.execute("SET reconcile.lock_timeout = '10ms'; SET statement_timeout = '30s'")
    assert conn.execute("SELECT status FROM reconcile.verify()").fetchall() == [("locked",)]
    conn.execute("SET reconcile.lock_timeout = 0; SET statement_timeout = '50ms'")
    with pytest.raises(psycopg.errors.QueryCanceled):
        conn.execute("SELECT reconcile.verify()")


def test_ten_thousand_contracts_need_no_more_locks_than_one(db, conn):
    """The contracts are copies of one that register made, since that is much quicker."""
    for first in range(1, 10_000, 1_000):
        conn.execute("".join(f"CREATE TABLE t{n} ();" for n in range(first, first + 1_000)))
    conn.execute("""
        SELECT reconcile.register('t1');
        INSERT INTO reconcile.contract_states
            SELECT 'public', 't' || n, 'postgres', 1 FROM generate_series(2, 10000) n;
        INSERT INTO reconcile.contract_versions
            SELECT (jsonb_populate_record(v, jsonb_build_object('table_name', 't' || n))).*
            FROM reconcile.contract_versions v, generate_series(2, 10000) n""")
    with conn.transaction():
        conn.execute("CALL reconcile.monitor()")
        assert conn.execute("SELECT count(*) < 50 FROM pg_locks WHERE pid = pg_backend_pid()"
                            ).fetchone() == (True,)
    assert conn.execute("SELECT status, count(*) FROM reconcile.status GROUP BY 1"
                        ).fetchall() == [("ok", 10_000)]


def test_the_message_lists_twenty_failures(conn):
    conn.execute("SELECT reconcile.register('t' || n, '[]') FROM generate_series(1, 23) n")
    with pytest.raises(psycopg.Error, match=r"^23 of 23 .*(\n.*: missing){20}\nand 3 more"):
        conn.execute("CALL reconcile.monitor()")
