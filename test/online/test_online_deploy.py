"""deploy with online => true rewrites tables under traffic, and ends as a plain deployment."""

import psycopg
import pytest

from harness.queries import column, value
from release.releases import blueprint_of, call, deploy, entry

from .busy import TABLES, assert_sound, dump, traces, traffic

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


def test_a_type_that_is_made_anew_is_refused(conn):
    conn.execute("CREATE TYPE mood AS ENUM ('a', 'b'); CREATE TABLE t (mood mood)")
    blueprint = blueprint_of(conn)
    blueprint["types"][0]["labels"] = ["a"]
    with pytest.raises(psycopg.errors.FeatureNotSupported, match="need type mood"):
        deploy(conn, blueprint, online=True, allow_drop=True)
    assert traces(conn) == []
