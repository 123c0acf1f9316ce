"""Tests that plan, plan_sql and preflight take only weak locks, and work on a hot standby."""

import json

SETUP = """
    CREATE TYPE address AS (zip text);
    CREATE TABLE plain (id integer PRIMARY KEY, total text);
    CREATE TABLE viewed (id serial PRIMARY KEY, total text CHECK (total <> ''));
    CREATE VIEW on_top AS SELECT id FROM viewed;
    CREATE TABLE referring (id integer REFERENCES viewed);
    CREATE TABLE parted (id integer, total text) PARTITION BY RANGE (id);
    CREATE TABLE part PARTITION OF parted DEFAULT;
    CREATE TABLE nested (total text, home address);
    CREATE TABLE busy (id integer GENERATED ALWAYS AS IDENTITY, total text DEFAULT '0',
                       code varchar(3) UNIQUE, twice bigint GENERATED ALWAYS AS (id * 2) STORED);
    CREATE POLICY positive ON busy USING (id > 0);
    CREATE MATERIALIZED VIEW kept AS SELECT id, code FROM busy;
    INSERT INTO busy (total) VALUES ('0.125');
    INSERT INTO plain (id, total) VALUES (1, '0.125');
    INSERT INTO viewed (total) VALUES ('0.125');
    INSERT INTO parted (total) VALUES ('0.125');
    INSERT INTO nested (total) VALUES ('0.125')"""

ID = {"name": "id", "type": "bigint"}
TOTAL = {"name": "total", "type": "numeric(6,2)"}
HOME = {"name": "home", "type": {"kind": "struct", "name": "address", "fields": [
    {"name": "zip", "type": "text"}, {"name": "city", "type": "text"}]}}
REQUESTS = {
    "plain": [ID, TOTAL],
    "viewed": {"fields": [ID, TOTAL], "constraints": []},
    "parted": [{**ID, "type": "integer"}, TOTAL],
    "nested": [TOTAL, HOME],
    # New bounds make the plan look at the position of the sequence.
    "busy": [{**ID, "identity": "always", "sequence": {"max": 1000}}, TOTAL,
             {"name": "code", "type": "varchar(9)"},
             {"name": "twice", "type": "bigint", "generated": "id * 2"}],
}
PREVIEWS = {
    "plan": "SELECT sql, lock, rewrite FROM reconcile.plan(%s, %s, 'STRICT')",
    "plan_sql": "SELECT reconcile.plan_sql(%s, %s, 'STRICT')",
    "preflight": "SELECT * FROM reconcile.preflight(%s, %s, 'STRICT')",
}


def previews(connection):
    """What each function says of a type change in each table."""
    return {f"{function} of {table}":
            connection.execute(query, [table, json.dumps(request)]).fetchall()
            for function, query in PREVIEWS.items() for table, request in REQUESTS.items()}


def test_a_standby_previews_a_type_change_as_its_primary_does(new_cluster, new_database):
    primary = new_database(new_cluster())
    primary.conn.execute(SETUP)
    standby = primary.connect(host=new_cluster(primary=primary.cluster).host)
    assert standby.execute("SELECT pg_is_in_recovery()").fetchone() == (True,)
    expected = previews(primary.conn)
    assert all(expected.values())
    assert previews(standby) == expected


def test_a_preview_holds_nothing_above_access_share(conn):
    conn.execute(SETUP)
    with conn.transaction():
        previews(conn)
        modes = conn.execute("""
            SELECT DISTINCT mode FROM pg_locks
            WHERE pid = pg_backend_pid() AND locktype <> 'virtualxid'""").fetchall()
    assert modes == [("AccessShareLock",)]


def test_two_previews_do_not_wait_for_each_other(db, conn):
    conn.execute(SETUP)
    other = db.connect()
    # The first transaction outlasts the second preview, so any wait would end in an error.
    for connection in (conn, other):
        connection.execute("SET lock_timeout = 100; SET reconcile.lock_timeout = 100")
    with conn.transaction():
        assert previews(conn) == previews(other)
