"""Tests run_builds and monitor, in the caller's process and in workers."""

import random
import threading

import psycopg
import pytest
from psycopg.types.json import Jsonb

from contract.test_contract import wait_for
from harness.cases import seed_range
from harness.documents import field
from harness.queries import column, messages, value

WORKERS = "FROM pg_stat_activity WHERE backend_type = 'reconcile worker' AND datname = "\
          "current_database()"
either_way = pytest.mark.parametrize("parallelism", [1, 3])


def target(conn, name, query, fields=(field("n"),), partition=None, **keys):
    conn.execute(f"CREATE VIEW {name}_source AS {query}")
    conn.execute("SELECT reconcile.register(%s::text, %s, %s, partition => %s)", [
        name, Jsonb({"fields": list(fields), **keys}), f"{name}_source",
        partition and Jsonb(partition)])


def run(conn, parallelism, arguments=""):
    conn.execute(f"SET reconcile.parallelism = {parallelism}")
    conn.execute(f"CALL reconcile.run_builds({arguments})")


def actions(conn):
    return dict(conn.execute("SELECT relation, action FROM reconcile.builds ORDER BY started_at"))


@pytest.mark.parametrize("seed", seed_range(3))
def test_workers_give_the_tables_of_a_serial_run(new_database, seed):
    rng = random.Random(seed)
    names = [f"t{i}" for i in range(10)]
    rng.shuffle(names)
    reads = {name: rng.sample(names[:i], min(i, rng.randint(0, 2))) for i, name in enumerate(names)}
    failing = rng.sample(names[2:], 2)
    rows, expected = {}, {}
    for name in names:
        stopped = any(expected[f"public.{read}"] != "written" for read in reads[name])
        expected[f"public.{name}"] = ("skipped" if stopped else "failed" if name in failing
                                      else "written")
        rows[name] = (sorted([1] + [n + 1 for read in reads[name] for n in rows[read]])
                      if expected[f"public.{name}"] == "written" else [])
    for parallelism in 1, 4:
        conn = new_database().conn
        for name in names:
            conn.execute(f"CREATE TABLE {name} (n int CHECK (n <> {int(name in failing)}))")
            target(conn, name, " UNION ALL ".join(
                [f"SELECT 1 AS n FROM pg_sleep({rng.random() / 50})",
                 *(f"SELECT n + 1 FROM {read}" for read in reads[name])]))
        with pytest.raises(psycopg.errors.CheckViolation, match="of 10 builds failed"):
            run(conn, parallelism)
        assert {name: column(conn, f"SELECT n FROM {name} ORDER BY n") for name in names} == rows
        assert actions(conn) == expected


def test_a_worker_runs_as_the_owner_with_the_callers_settings(db, conn):
    owner = db.create_role("keeper")
    conn.execute("GRANT CREATE ON SCHEMA public TO keeper")
    for name in "a", "b":
        target(owner, name, "SELECT concat_ws(' ', current_user, current_setting('app.tenant'),"
               " current_setting('TimeZone')) AS who, pg_backend_pid() AS n",
               [field("who", "text"), field("n")])
    conn.execute("ALTER ROLE keeper NOLOGIN; SET app.tenant = 'é'; SET TimeZone = 'Asia/Tokyo'")
    for become in "RESET ROLE", "SET ROLE keeper", "SET SESSION AUTHORIZATION keeper":
        conn.execute(become)
        run(conn, 2)
        rows = conn.execute("TABLE a UNION ALL TABLE b").fetchall()
        assert {who for who, _ in rows} == {"keeper é Asia/Tokyo"}
        assert len({conn.info.backend_pid, *(pid for _, pid in rows)}) == 3


@either_way
def test_an_error_and_a_notice_come_back_whole(conn, parallelism):
    conn.execute("""CREATE FUNCTION fail() RETURNS int LANGUAGE plpgsql AS $$BEGIN
        RAISE WARNING 'näher'; RAISE SQLSTATE 'U0001' USING MESSAGE = 'kaputt ß', DETAIL = 'why',
            HINT = 'how', CONSTRAINT = 'c', TABLE = 't'; END$$; SET client_encoding = LATIN1""")
    target(conn, "a", "SELECT fail() AS n")
    with messages(conn, "WARNING") as warnings, pytest.raises(psycopg.Error) as caught:
        run(conn, parallelism)
    said = caught.value.diag
    assert (said.sqlstate, said.message_primary, said.message_detail, said.message_hint,
            said.constraint_name, said.table_name) == (
        "U0001", "1 of 1 builds failed:\npublic.a: kaputt ß", "why", "how", "c", "t")
    assert "function fail() line 2" in said.context and "näher" in warnings[0]


@either_way
def test_a_failed_migration_stops_only_its_readers(conn, parallelism):
    conn.execute("CREATE TABLE a (n int); INSERT INTO a VALUES (NULL)")
    target(conn, "a", "SELECT 1 AS n", [field("n", nullable=False)],
           policies={"migrationPolicy": "STRICT"})
    target(conn, "b", "TABLE a")
    target(conn, "c", "SELECT 1 AS n")
    target(conn, "d", "SELECT 1 AS n")
    conn.execute("DROP VIEW d_source")
    with pytest.raises(psycopg.errors.NotNullViolation, match="2 of 4 builds failed"):
        run(conn, parallelism)
    assert actions(conn) == {"public.a": "failed", "public.b": "created", "public.c": "written",
                             "public.d": "failed"}


def test_targets_with_a_foreign_key_keep_their_order(conn):
    conn.execute("CREATE TABLE a (n int PRIMARY KEY); CREATE TABLE b (n int REFERENCES a)")
    target(conn, "a", "SELECT 1 AS n FROM pg_sleep(0.3)")
    target(conn, "b", "SELECT 1 AS n")
    run(conn, 2)
    assert column(conn, "TABLE b") == [1]


@either_way
def test_daily_partitions_and_on_error(conn, parallelism):
    conn.execute("""CREATE TABLE raw (day date, n text);
        INSERT INTO raw VALUES ('2026-01-01', '1'), ('2026-01-02', '2'), ('2026-01-02', 'x')""")
    target(conn, "daily", "TABLE raw", [field("day", "date"), field("n")], {"day": "2025-01-01"},
           onError="skip")
    target(conn, "whole", "SELECT count(*) AS n FROM raw")
    for day in "01", "02", "02":
        run(conn, parallelism, f"""partition => '{{"Day": "2026-01-{day}"}}'""")
    assert column(conn, "SELECT n FROM daily ORDER BY day") == [1, 2]
    assert column(conn, "TABLE whole") == [3]
    assert conn.execute("""SELECT partition ->> 'day', reason, written FROM reconcile.builds
                           WHERE relation = 'public.daily' ORDER BY started_at""").fetchall() == [
        ("2026-01-01", "it was missing; the partition is empty", 1),
        ("2026-01-02", "the partition is empty; 1 row was skipped", 1),
        ("2026-01-02", "the partition has rows", None)]
    assert column(conn, "SELECT status FROM reconcile.verify()") == ["ok", "ok"]
    assert column(conn, "SELECT version FROM reconcile.contracts") == [1, 1]
    with pytest.raises(psycopg.errors.UndefinedColumn, match="not a column of any target"):
        run(conn, parallelism, """partition => '{"dya": "2026-01-01"}'""")


@pytest.mark.parametrize("slots", [0, 1])
def test_without_free_workers_the_call_does_the_work(new_cluster, new_database, slots):
    conn = new_database(new_cluster({"max_worker_processes": slots,
                                     "max_logical_replication_workers": 0}), "d").conn
    for name in "abc":
        target(conn, name, "SELECT pg_backend_pid() AS n")
    run(conn, 3)
    pids = column(conn, "TABLE a UNION ALL TABLE b UNION ALL TABLE c")
    assert pids.count(conn.info.backend_pid) == (0 if slots else 3) and len(pids) == 3
    conn.execute("CALL reconcile.monitor()")


def test_a_worker_that_cannot_connect_leaves_the_task_to_the_caller(db, conn):
    owner = db.create_role("keeper")
    conn.execute("GRANT CREATE ON SCHEMA public TO keeper; ALTER ROLE keeper NOLOGIN")
    target(owner, "a", "SELECT pg_backend_pid() AS n")
    run(owner, 2)
    assert column(owner, "TABLE a") == [owner.info.backend_pid]


@pytest.mark.parametrize("stop, whom", [("cancel", "caller"), ("terminate", "caller"),
                                        ("terminate", "workers")])
def test_stopping_the_call_or_a_worker_leaves_nothing_running(db, conn, stop, whom):
    for name in "ab":
        target(conn, name, "SELECT 1 AS n FROM pg_sleep(100)")
    caller, errors = db.connect(), []
    pid = caller.info.backend_pid

    def call():
        try:
            run(caller, 2)
        except psycopg.Error as error:
            errors.append(error)

    thread = threading.Thread(target=call)
    thread.start()
    wait_for(conn, f"SELECT {WORKERS} AND wait_event = 'PgSleep' HAVING count(*) = 2")
    conn.execute(f"SELECT pg_{stop}_backend(pid) {WORKERS}" if whom == "workers"
                 else f"SELECT pg_{stop}_backend({pid})")
    thread.join()
    wait_for(conn, f"SELECT {WORKERS} HAVING count(*) = 0")
    assert len(errors) == 1 and column(conn, "TABLE a UNION ALL TABLE b") == []
    assert actions(conn) == ({"public.a": "failed", "public.b": "failed"} if whom == "workers"
                             else {})


def test_run_builds_must_be_able_to_commit(conn):
    with pytest.raises(psycopg.errors.InvalidTransactionTermination), conn.transaction():
        conn.execute("CALL reconcile.run_builds()")
    target(conn, "a", "SELECT 1 AS n", policies={"parallelism": 2})
    conn.execute("DO $$BEGIN FOR i IN 1..2 LOOP CALL reconcile.run_builds(); END LOOP; END$$")
    assert column(conn, "SELECT written FROM reconcile.builds") == [1, 1]


def test_monitor_finds_the_same_with_workers(conn):
    here = {"name": "here", "overall": f"pg_backend_pid() = {conn.info.backend_pid}"}
    for i in range(30):
        conn.execute(f"CREATE TABLE t{i} (n int); SELECT reconcile.register('t{i}')")
    conn.execute("SELECT reconcile.register_all('app'); DROP TABLE t7; ALTER TABLE t9 ADD m int")
    found = []
    for parallelism in 1, 3:
        conn.execute(f"SET reconcile.parallelism = {parallelism}")
        with pytest.raises(psycopg.Error, match="3 of 31 contracts failed") as caught:
            conn.execute("CALL reconcile.monitor()")
        found.append((str(caught.value), conn.execute(
            "SELECT relation, status, differences FROM reconcile.status ORDER BY 1").fetchall()))
    assert found[0] == found[1]
    conn.execute("RESET reconcile.parallelism")
    conn.execute("SELECT reconcile.register('t1', %s)", [Jsonb(
        {"fields": [], "checks": [here], "policies": {"parallelism": 2}})])
    status = "SELECT status FROM reconcile.status WHERE relation = 'public.t1'"
    conn.execute("CALL reconcile.monitor(fail => false)")
    assert value(conn, status) == "failed"
    with conn.transaction():
        conn.execute("CALL reconcile.monitor(fail => false)")
    assert value(conn, status) == "tolerated"


@either_way
def test_the_next_call_builds_what_a_failure_left_stale(conn, parallelism):
    conn.execute("""CREATE TABLE b (k int, n int CHECK (n = 0)); INSERT INTO b VALUES (1, 0);
                    CREATE TABLE a (LIKE b); SET default_transaction_isolation = serializable""")
    for name, query in ("a", "SELECT 1 AS k, 7 AS n"), ("b", "TABLE a"):
        target(conn, name, query, [field("k"), field("n")], {"k": 1})
    with pytest.raises(psycopg.errors.CheckViolation):
        run(conn, parallelism)
    conn.execute("ALTER TABLE b DROP CONSTRAINT b_n_check")
    for action in "written", "skipped":
        run(conn, parallelism)
        assert actions(conn) == {"public.a": "skipped", "public.b": action}
    assert column(conn, "SELECT n FROM b") == [7]


def test_a_blueprint_does_not_drop_what_another_contract_builds(conn):
    target(conn, "a", "SELECT 1 AS n", policies={"outputMode": "APPEND"})
    conn.execute("SELECT reconcile.register_all('app')")
    run(conn, 1)
    with pytest.raises(psycopg.errors.InvalidObjectDefinition, match="ask for different things"):
        run(conn, 1, "allow_drop => true")
    assert column(conn, "TABLE a") == [1, 1]


def test_a_contract_adds_to_the_table_that_a_blueprint_creates(conn):
    conn.execute("SELECT reconcile.register_all('app', %s)",
                 [Jsonb({"tables": [{"name": "public.t", "fields": [field("a")]}]})])
    conn.execute("SELECT reconcile.register('t', %s)", [Jsonb([field("a"), field("b")])])
    assert column(conn, "SELECT action FROM reconcile.build()") == ["migrated"] * 2
    assert column(conn, "SELECT action FROM reconcile.build()") == ["skipped"] * 2


@either_way
def test_a_failed_commit_fails_only_its_target(conn, parallelism):
    conn.execute("""CALL reconcile.watch(); CREATE TABLE kept (n int); CREATE TABLE a (n int);
        SELECT reconcile.register('kept', reconcile.schema_of('kept') || '{"enforce": true}');
        CREATE FUNCTION harm() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN ALTER TABLE kept DROP n; RETURN NEW; END';
        CREATE TRIGGER harm BEFORE INSERT ON a FOR EACH ROW EXECUTE FUNCTION harm()""")
    for name in "ab":
        target(conn, name, "SELECT 1 AS n")
    with pytest.raises(psycopg.Error, match="1 of 3 builds failed"):
        run(conn, parallelism)
    assert actions(conn) == {"public.a": "failed", "public.b": "written"}
    assert column(conn, "TABLE a UNION ALL TABLE b") == [1]
