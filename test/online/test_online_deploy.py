"""deploy with online => true rewrites tables under traffic, and ends as a plain deployment."""

import psycopg
import pytest

from harness.queries import column, value
from release.releases import blueprint_of, call, deploy, entry

from .busy import TABLES, assert_sound, committed_at_the_swap, dump, traces, traffic

SHOP = TABLES + """;
    INSERT INTO t (id) VALUES (9000); INSERT INTO mirror (id) VALUES (9000);
    CREATE TABLE items (id serial PRIMARY KEY, t int REFERENCES t, state text, note text);
    INSERT INTO items (t, state) SELECT 9000, 'Open' FROM generate_series(1, 500);
    CREATE VIEW v AS SELECT t.id, state FROM t JOIN items ON items.t = t.id;
    CREATE TABLE other (n int)"""


def field(blueprint, table, name):
    return entry(entry(blueprint["tables"], table)["fields"], name)


def release(conn):
    """Widens both ends of a key, converts to a new type by a new function, renames and indexes."""
    blueprint = blueprint_of(conn)
    field(blueprint, "t", "id")["type"] = field(blueprint, "items", "t")["type"] = "bigint"
    field(blueprint, "items", "state").update(type="state", using="tidy(state)::state")
    field(blueprint, "items", "note").update(name="remark", renamedFrom="note")
    blueprint["types"] = [{"name": "state", "labels": ["open", "done"]}]
    blueprint["functions"] = [{"definition": "CREATE FUNCTION tidy(s text) RETURNS text"
                                             " LANGUAGE plpgsql AS 'BEGIN RETURN lower(s); END'"}]
    entry(blueprint["tables"], "other")["indexes"] = [{"name": "by_n", "columns": ["n"]}]
    return blueprint


def test_a_release_under_traffic_ends_as_the_plain_one(new_database):
    db, plain = new_database(), new_database()
    owner = db.create_role(f"owner_{db.name}")
    plain.conn.execute(f"GRANT CREATE ON SCHEMA public TO owner_{db.name};"
                       f"SET ROLE owner_{db.name}")
    for conn in (owner, plain.conn):
        conn.execute(SHOP)
    blueprint = release(owner)
    deploy(plain.conn, blueprint)

    steps = call(owner, "plan_all", blueprint, online=True)
    assert [(step.target, step.lock) for step in steps if step.rewrite] == [
        ("public.items", "AccessShareLock"), ("public.t", "AccessShareLock")]
    script, = call(owner, "plan_all_sql", blueprint, online=True)[0]
    owner.execute("SET reconcile.online_batch_pages = 2; SET reconcile.online_pause = 2")
    with traffic(db):
        deploy(owner, blueprint, online=True, expect_script=script)

    assert dump(db) == dump(plain)
    assert column(owner, "SELECT DISTINCT state::text FROM v") == ["open"]
    assert owner.execute("SELECT steps, finished_at IS NOT NULL FROM reconcile.deployments"
                         ).fetchall() == [(len(steps), True)]
    assert_sound(db.conn)


def test_a_release_that_has_stopped_goes_on_or_is_given_up(db):
    db.conn.execute(SHOP + "; UPDATE items SET state = 'lost' WHERE id = 77")
    before, blueprint = dump(db), release(db.conn)
    for gives_up in (True, False):
        with pytest.raises(psycopg.DataError, match=r"\(id\)=\(77\) of public.items"):
            deploy(db.conn, blueprint, online=True)
        assert column(db.conn, "SELECT relation::text FROM reconcile.online_migrations"
                               " ORDER BY 1") == ["items", "t"]
        for table in ("items", "t") if gives_up else ():
            db.conn.execute("CALL reconcile.abort_online(%s)", [table])
        assert (dump(db) == before) == gives_up
    db.conn.execute("UPDATE items SET state = 'done' WHERE id = 77")
    deploy(db.conn, blueprint, online=True)
    assert call(db.conn, "plan_all", blueprint) == []
    assert_sound(db.conn)


def test_its_script_stops_before_it_would_lock_the_table(db):
    db.conn.execute(SHOP)
    script, = call(db.conn, "plan_all_sql", release(db.conn), online=True)[0]
    assert "only CALL reconcile.deploy" in db.psql(script, check=False).stderr
    assert value(db.conn, "SELECT pg_typeof(id)::text FROM t LIMIT 1") == "integer"


def test_a_row_that_a_backfill_writes_at_the_swap_is_kept(db):
    db.conn.execute("""
        CREATE TABLE kinds (id serial, name text); CREATE TABLE t (name text);
        CREATE FUNCTION new_kind(text) RETURNS int LANGUAGE sql
            AS 'INSERT INTO kinds (name) VALUES ($1) RETURNING id'""")
    blueprint = blueprint_of(db.conn)
    field(blueprint, "kinds", "id")["type"] = "bigserial"
    entry(blueprint["tables"], "t")["fields"].append(
        {"name": "kind", "type": "int", "backfill": "new_kind(name)"})
    committed_at_the_swap(db, blueprint, "INSERT INTO t VALUES ('last')",
                          lambda conn, wanted: deploy(conn, wanted, online=True))
    assert column(db.conn, "SELECT kinds.name FROM t JOIN kinds ON id = kind") == ["last"]


BASE = """
    CREATE TYPE mood AS ENUM ('a', 'b'); CREATE SEQUENCE q;
    CREATE TABLE p (id int PRIMARY KEY) PARTITION BY LIST (id);
    CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1); INSERT INTO p VALUES (1);
    CREATE TABLE t (id int, mood mood, p int REFERENCES p); INSERT INTO t VALUES (7, 'a', 1);
    CREATE TABLE other (n int); INSERT INTO other VALUES (1);
    CREATE FUNCTION top() RETURNS int STABLE LANGUAGE sql AS 'SELECT max(id)::int FROM t';
    CREATE FUNCTION times(n int, factor int = 1) RETURNS int RETURN n * factor"""


def add(blueprint, table, **keys):
    entry(blueprint["tables"], table)["fields"].append({"name": "new", "type": "int", **keys})


def lose_a_label(blueprint):
    blueprint["types"][0]["labels"] = ["a"]


def read_the_table_in_a_default(blueprint):
    add(blueprint, "other", default="top()")


def detach_what_it_refers_to(blueprint):
    entry(blueprint["tables"], "p")["partitions"] = []
    blueprint["tables"].append({"name": "p1", "fields": [
        {"name": "id", "type": "int", "nullable": False}]})


def share_a_new_sequence(blueprint):
    add(blueprint, "t", type="serial")
    add(blueprint, "other", default="nextval('t_new_seq')")


def change_a_default_argument(blueprint):
    add(blueprint, "t", using="times(id)")
    for function in blueprint["functions"]:
        function["definition"] = function["definition"].replace("DEFAULT 1", "DEFAULT 2")


def change_a_sequence(blueprint):
    add(blueprint, "t", default="nextval('q')")
    blueprint["sequences"][0]["increment"] = 10


def test_what_would_give_other_rows_is_refused(conn):
    conn.execute(BASE)
    for change, words in [(lose_a_label, "need type mood"),
                          (read_the_table_in_a_default, "while it is empty"),
                          (detach_what_it_refers_to, "while it is empty"),
                          (share_a_new_sequence, "fills several columns"),
                          (change_a_default_argument, "need function times"),
                          (change_a_sequence, "need sequence q")]:
        blueprint = blueprint_of(conn)
        field(blueprint, "t", "id")["type"] = "bigint"
        change(blueprint)
        with pytest.raises(psycopg.errors.FeatureNotSupported, match=words):
            deploy(conn, blueprint, online=True, allow_drop=True)
        assert traces(conn) == []
