"""Deployments among other sessions: roles, tenants, locks, interruptions and the history."""

import os
import re
import subprocess
import threading

import psycopg
import pytest
from psycopg import sql
from psycopg.types.json import Jsonb

from harness.build import CHECKOUT
from harness.documents import field
from harness.queries import column, value

from .releases import blueprint_of, call, deploy, dump, entry, previous, refusal
from .test_changes import CHANGES

OLD = """CREATE TYPE mood AS ENUM ('a'); CREATE FUNCTION f() RETURNS int RETURN 1;
         CREATE TABLE t (id int PRIMARY KEY, m mood); CREATE TABLE u (t int REFERENCES t);
         CREATE VIEW v AS SELECT id, f() FROM u JOIN t ON id = u.t;
         INSERT INTO t VALUES (1); INSERT INTO u VALUES (1)"""


def widened(conn, type="bigint"):
    blueprint = blueprint_of(conn)
    for name in "tu":
        entry(blueprint["tables"], name)["fields"][0]["type"] = type
    return blueprint


def with_new_label(conn):
    blueprint = blueprint_of(conn)
    blueprint["types"][0]["labels"].append("b")
    entry(blueprint["tables"], "t")["fields"][1]["default"] = "'b'"
    return blueprint


def statement(blueprint, more=""):
    return sql.SQL("CALL reconcile.deploy({}, 'STRICT'" + more + ")").format(Jsonb(blueprint))


def test_an_ordinary_role_deploys_and_sees_only_its_own_history(new_database):
    db, wanted = new_database(), new_database()
    wanted.conn.execute(CHANGES["everything from nothing"].after)
    role, other = db.create_role("app"), db.create_role("other")
    db.conn.execute(f"GRANT CREATE ON DATABASE {db.name} TO app")
    start = blueprint_of(role)
    deploy(role, blueprint_of(wanted.conn))
    wanted.conn.execute("GRANT CREATE ON SCHEMA public TO app, other")
    assert blueprint_of(role) == blueprint_of(wanted.conn)

    assert column(role, "SELECT deployed_by FROM reconcile.deployments") == ["app"]
    assert column(other, "SELECT id FROM reconcile.deployments") == []
    assert refusal(other, "deploy", previous(role), allow_drop=True).sqlstate == "42501"
    deploy(role, previous(role), allow_drop=True)
    assert blueprint_of(role) == start


def test_tenants_share_a_blueprint_but_no_object(db):
    db.conn.execute(f"CREATE SCHEMA one; SET search_path = one; {OLD}; CREATE TABLE public.t ();"
                    "CREATE SEQUENCE s; ALTER TABLE u ALTER t SET DEFAULT nextval('s')")
    relative = "SELECT reconcile.blueprint_of(ARRAY[%s], relative => true)"
    blueprint = value(db.conn, relative, "one")
    assert "one" not in str(blueprint)
    db.conn.execute("SET search_path = \"Two\", public")
    deploy(db.conn, blueprint)
    db.conn.execute("DROP SCHEMA one CASCADE")
    assert value(db.conn, relative, "Two") == blueprint
    assert value(db.conn, "SELECT reconcile.schema_of('public.t')")["fields"] == []


def test_planning_stops_no_reader_or_writer_and_leaves_nothing(db):
    db.conn.execute(OLD)
    blueprint, start = widened(db.conn), dump(db)
    blueprint["types"][0]["labels"] = ["z"]
    blueprint["functions"] = ["CREATE FUNCTION f() RETURNS text RETURN 'one'"]
    db.conn.execute("""
        CREATE SCHEMA spy; CREATE SEQUENCE spy.calls;
        CREATE FUNCTION spy.count() RETURNS event_trigger LANGUAGE plpgsql
            AS $$BEGIN PERFORM nextval('spy.calls'); END$$;
        CREATE EVENT TRIGGER spy ON ddl_command_start EXECUTE FUNCTION spy.count()""")
    holder = db.connect()
    with holder.transaction():
        holder.execute("LOCK t, u, v IN EXCLUSIVE MODE")
        assert any(row.rewrite for row in call(db.conn, "plan_all", blueprint))
    assert not value(db.conn, "SELECT is_called FROM spy.calls")
    db.conn.execute("DROP SCHEMA spy CASCADE")
    assert dump(db) == start


def test_a_standby_can_diff_and_says_why_it_cannot_plan(new_cluster, new_database):
    primary = new_database(new_cluster(), "postgres")
    primary.conn.execute(OLD)
    standby = new_database(new_cluster(primary=primary.cluster), "postgres", extension=False).conn
    blueprint = widened(standby)
    assert [row.change for row in call(standby, "diff_all", blueprint)] == ["type", "type"]
    assert refusal(standby, "plan_all", blueprint).sqlstate == "25006"

    blueprint = blueprint_of(standby)
    entry(blueprint["tables"], "t")["fields"].append(field("more"))
    assert [row.reason for row in call(standby, "plan_all", blueprint)] == ["add column more"]


def test_only_deploy_can_use_a_new_label(conn):
    conn.execute(OLD)
    blueprint = with_new_label(conn)
    assert [row.transaction for row in call(conn, "plan_all", blueprint)] == [1, 2]
    error = refusal(conn, "migrate_all", blueprint)
    assert error.sqlstate == "55P04" and "deploy" in error.message_hint
    deploy(conn, blueprint, expect_script=call(conn, "plan_all_sql", blueprint)[0][0])
    assert value(conn, "INSERT INTO t VALUES (2) RETURNING m") == "b"


def test_the_expected_script_must_be_the_plan(conn):
    conn.execute(OLD)
    blueprint = widened(conn)
    script = call(conn, "plan_all_sql", blueprint)[0][0]
    conn.execute("CREATE VIEW since AS SELECT 1")
    error = refusal(conn, "deploy", blueprint, expect_script=script)
    assert error.sqlstate == "55000" and "since" in error.message_detail
    conn.execute("DROP VIEW since")
    deploy(conn, blueprint, expect_script="\ufeff" + script.replace("\n", "\r\n").rstrip())
    assert call(conn, "plan_all", blueprint) == []


@pytest.mark.parametrize("online", [False, True])
def test_a_cancelled_deployment_finishes_when_called_again(db, start, online):
    db.conn.execute(OLD)
    first, blueprint = dump(db), with_new_label(db.conn)
    entry(blueprint["tables"], "u")["indexes"] = [{"name": "i", "columns": ["t"]}]
    writer, deployer = db.connect(), db.connect()
    with writer.transaction():
        writer.execute("LOCK u IN ROW EXCLUSIVE MODE")
        running = start(deployer, statement(blueprint, f", online => {online}"))
        db.conn.execute("SELECT pg_cancel_backend(%s)", [deployer.info.backend_pid])
        with pytest.raises(psycopg.errors.QueryCanceled):
            running.result()
    assert column(db.conn, "SELECT finished_at FROM reconcile.deployments") == [None]

    deploy(db.conn, blueprint, online=online)
    assert call(db.conn, "plan_all", blueprint) == []
    assert column(db.conn, "SELECT finished_at > started_at FROM reconcile.deployments") == [True]
    deploy(deployer, previous(db.conn))
    assert dump(db) == first


@pytest.mark.parametrize("online", [False, True])
def test_several_deployments_at_once_do_the_work_once(db, online):
    db.conn.execute(OLD)
    blueprint = with_new_label(db.conn)
    blueprint["tables"].append({"name": "new", "fields": [field("id", "serial")]})
    entry(blueprint["tables"], "u")["indexes"] = [{"name": "i", "columns": ["t"]}]
    finished = []

    def run(conn):
        deploy(conn, blueprint, online=online)
        finished.append(conn)

    threads = [threading.Thread(target=run, args=[db.connect()]) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(finished) == 3
    assert value(db.conn, "SELECT count(*) FROM reconcile.deployments") == 1
    assert call(db.conn, "plan_all", blueprint) == []


@pytest.mark.parametrize("first, then", [("t", "v"), ("u", "t"), ("v", "u")])
def test_a_reader_never_deadlocks(db, start, first, then):
    db.conn.execute(OLD)
    reader = db.connect()
    with reader.transaction():
        reader.execute(f"TABLE {first}")
        running = start(db.connect(), statement(widened(db.conn)))
        assert len(reader.execute(f"TABLE {then}").fetchall()) == 1
    running.result()
    assert value(reader, "SELECT pg_typeof(id)::text FROM v") == "bigint"


def test_an_online_deployment_builds_a_key_before_its_foreign_key(new_database):
    db, wanted = new_database(), new_database()
    db.conn.execute("CREATE TABLE a (z int); CREATE TABLE z (n int); CREATE VIEW v AS TABLE z")
    wanted.conn.execute("""
        CREATE FUNCTION f(int) RETURNS int IMMUTABLE RETURN $1;
        CREATE TABLE z (n int UNIQUE, more text); CREATE INDEX ON z (f(n));
        CREATE TABLE a (z int NOT NULL REFERENCES z (n)); CREATE TABLE b (z int REFERENCES z (n));
        CREATE VIEW v AS SELECT more, n FROM z""")
    blueprint = blueprint_of(wanted.conn)
    steps = call(db.conn, "plan_all", blueprint, online=True)
    assert len({step.transaction for step in steps if step.target == "public.v"}) == 1
    assert not any(step.scan and step.lock == "AccessExclusiveLock" for step in steps)
    with pytest.raises(psycopg.errors.ActiveSqlTransaction), db.conn.transaction():
        deploy(db.conn, blueprint, online=True)
    deploy(db.conn, blueprint, online=True)
    assert dump(db) == dump(wanted)


def test_a_release_too_large_for_the_lock_table_says_what_to_raise(new_cluster, new_database):
    settings = {"max_locks_per_transaction": "10", "max_connections": "10"}
    conn = new_database(new_cluster(settings), "postgres").conn
    error = refusal(conn, "deploy", {"tables": [
        {"name": f"t{n}", "fields": [field("id", "serial"), field("note", "text")]}
        for n in range(1000)]})
    assert error.sqlstate == "53200" and "max_locks_per_transaction from 10" in error.message_hint
    assert value(conn, "SELECT to_regclass('t0')") is None


def test_the_history_survives_a_dump(new_database):
    db, restored = new_database(), new_database(extension=False)
    db.conn.execute(OLD)
    deploy(db.conn, widened(db.conn))
    restored.psql(db.pg_dump())
    history = "TABLE reconcile.deployments"
    assert restored.conn.execute(history).fetchall() == db.conn.execute(history).fetchall() != []
    deploy(restored.conn, previous(restored.conn))
    assert column(restored.conn, "SELECT id FROM reconcile.deployments ORDER BY id") == [1, 2]


def test_the_guides_recipes_work_and_fail_when_a_step_does(new_cluster, new_database, stage,
                                                           tmp_path):
    db = new_database(new_cluster(), "postgres")
    write, review, apply, back = re.findall(
        r"```sh\n(.*?)```", (CHECKOUT / "docs/deploying.md").read_text(), re.S)

    def works(recipe):
        return subprocess.run(["bash", "-c", recipe], cwd=tmp_path, capture_output=True, env={
            "PATH": f"{stage.build.config('bindir')}:{os.environ['PATH']}", "PGUSER": "postgres",
            "PGHOST": db.conn.info.host, "PGPORT": str(db.conn.info.port)}).returncode == 0

    assert not any(map(works, (write, review, apply, back)))
    start = dump(db)
    (tmp_path / "schema.sql").write_text(OLD)
    assert works(write) and not works(apply)
    assert works(review) and works(apply)
    assert column(db.conn, "SELECT id FROM v") == []
    assert works(back) and dump(db) == start
    (tmp_path / "blueprint.json").write_text('{"views": [{"name": "v", "query": "TABLE nope"}]}')
    assert not works(review)
