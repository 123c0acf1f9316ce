"""For each kind of table and of change, migrate_online under traffic ends as migrate does."""

from typing import NamedTuple

import psycopg
import pytest
from psycopg.types.json import Jsonb

from harness.queries import column, value

from .busy import TABLES, assert_sound, document, dump, migrate_online, traces, traffic

BIGINT = {"id": {"type": "bigint"}}

DEPENDENTS = TABLES + """;
    CREATE TABLE kind (id int PRIMARY KEY); INSERT INTO kind VALUES (1);
    ALTER TABLE t ADD kind int DEFAULT 1 REFERENCES kind, ADD CHECK (id > 0);
    INSERT INTO t (id) VALUES (9000); INSERT INTO mirror (id) VALUES (9000);
    CREATE TABLE child (t int REFERENCES t); INSERT INTO child VALUES (9000);
    COMMENT ON CONSTRAINT child_t_fkey ON child IS 'kept';
    CREATE TABLE parted (t int REFERENCES t) PARTITION BY LIST (t);
    CREATE TABLE part PARTITION OF parted DEFAULT; INSERT INTO parted VALUES (9000);
    CREATE VIEW v AS SELECT id, amount FROM t; GRANT SELECT ON v, t TO pg_monitor;
    CREATE MATERIALIZED VIEW m AS SELECT id FROM t WHERE id = 9000 UNION SELECT 0;
    ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
    CREATE POLICY few ON t USING (id < 10);
    CREATE TABLE names AS SELECT i AS n, 'name ' || i AS name FROM generate_series(1, 9) i;
    ALTER TABLE names ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY"""

ROWS = """;
    INSERT INTO t (id, n, amount, body) SELECT i, i, i, 'x' FROM generate_series(1, 3000) i;
    INSERT INTO t (id) VALUES (9000);
    CREATE TABLE mirror AS SELECT id::int, n, amount, body FROM t; CREATE INDEX ON mirror (id)"""

# One partition has its columns in another order, and one has partitions itself.
PARTITIONED = """
    CREATE TABLE t (id int PRIMARY KEY, n int, amount text, body text) PARTITION BY RANGE (id);
    CREATE TABLE low (gap int, body text, amount text, n int, id int NOT NULL);
    ALTER TABLE low DROP gap; ALTER TABLE t ATTACH PARTITION low FOR VALUES FROM (0) TO (1000);
    CREATE TABLE high PARTITION OF t DEFAULT PARTITION BY HASH (id);
    CREATE TABLE even PARTITION OF high FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE odd PARTITION OF high FOR VALUES WITH (MODULUS 2, REMAINDER 1);
    CREATE INDEX ON t (n); CREATE INDEX ON odd (amount)""" + ROWS


class Kind(NamedTuple):
    tables: str
    changes: dict
    holds: str = "true"  # for every row afterwards
    keys: dict = {}


KINDS = {
    "a key widens": Kind(DEPENDENTS, BIGINT, "(SELECT count(*) FROM m) = 1"),
    "text is parsed": Kind(DEPENDENTS, {"amount": {"type": "integer"}}),
    "a generated column's source widens": Kind(
        DEPENDENTS, {"n": {"type": "bigint"}, "kind": {"type": "bigint"}},
        "twice IS NOT DISTINCT FROM n * 2"),
    "new columns are filled": Kind(DEPENDENTS, {
        "next": {"type": "bigint", "using": "id % 1 + 5", "default": "5"},
        "token": {"type": "uuid", "default": "gen_random_uuid()", "nullable": False},
        "thrice": {"type": "integer", "generated": "n * 3"}},
        "(next, thrice) IS NOT DISTINCT FROM (5, n * 3)"),
    "a backfill reads another table": Kind(DEPENDENTS, {
        "name": {"type": "text", "nullable": False, "default": "'later'", "backfill":
                 "coalesce((SELECT name FROM names WHERE names.n = t.n), 'none')"}},
        "name <> 'later' AND (name = 'none') = (id > 9) OR n IS DISTINCT FROM id"),
    "new columns are numbered": Kind(TABLES, {
        "number": {"type": "bigserial"},
        "other": {"type": "int", "identity": "always", "sequence": {"start": 7, "increment": 3}}},
        "other % 3 = 1 AND (SELECT count(DISTINCT number) = count(*) FROM t)"
        " AND number <= (SELECT last_value FROM t_number_seq)"),
    "a key gets other values": Kind(
        "CREATE TABLE t (id numeric PRIMARY KEY, n int, amount text, body text)" + ROWS + """;
        CREATE TABLE parted (t int REFERENCES t) PARTITION BY LIST (t);
        CREATE TABLE part PARTITION OF parted DEFAULT; INSERT INTO parted VALUES (9000)""", BIGINT,
        "(SELECT bool_and(convalidated) FROM pg_constraint)"),
    "it has no key, and equal rows": Kind(
        "CREATE TABLE t (id int, n int, amount text, body text)" + ROWS +
        "; INSERT INTO t TABLE t; INSERT INTO mirror TABLE mirror", BIGINT),
    "it is partitioned": Kind(
        PARTITIONED + "; CREATE TABLE child (t int REFERENCES t); INSERT INTO child VALUES (9000)",
        {"n": {"type": "bigint"}, "amount": {"type": "integer"}, "number": {"type": "serial"},
         "copy": {"type": "int", "backfill": "(SELECT 7)", "default": "7"}},
        "copy = 7 AND (SELECT count(DISTINCT number) = count(*) FROM t)"),
    "it has a child": Kind(
        "CREATE TABLE t (id int, n int, amount text, body text);"
        "CREATE TABLE heir (own text DEFAULT 'own') INHERITS (t);"
        "INSERT INTO heir (id) SELECT generate_series(5000, 5009);"
        "INSERT INTO heir (id) SELECT generate_series(1, 500)" + ROWS, BIGINT,
        "(SELECT bool_and(own = 'own') FROM heir)"),
    "it has an exclusion and a deferred key": Kind(
        "CREATE TABLE t (id int PRIMARY KEY DEFERRABLE INITIALLY DEFERRED, n int, amount text,"
        " body text, EXCLUDE USING gist (int8range(id, id + 1) WITH &&))" + ROWS, BIGINT),
    "it becomes logged": Kind(TABLES + "; ALTER TABLE t SET UNLOGGED", {},
                              keys={"unlogged": False}),
    "it becomes unlogged": Kind(TABLES, {}, keys={"unlogged": True}),
    "it gets a new composite type": Kind(TABLES, {**BIGINT, "place": {"type": {
        "kind": "struct", "name": "place",
        "fields": [{"name": "x", "type": "int"}, {"name": "y", "type": "int"}]}}}),
}


@pytest.mark.parametrize("name", KINDS)
def test_under_traffic_it_ends_as_the_plain_migration(new_database, name):
    kind, db, plain = KINDS[name], new_database(), new_database()
    owner = db.create_role(f"owner_{db.name}")
    plain.conn.execute(f"GRANT CREATE ON SCHEMA public TO owner_{db.name};"
                       f"SET ROLE owner_{db.name}")
    for conn in (owner, plain.conn):
        conn.execute(kind.tables)
    requested = document(owner, **kind.changes) | kind.keys
    plain.conn.execute("SELECT reconcile.migrate('t', %s, 'STRICT')", [Jsonb(requested)])
    oid = value(owner, "SELECT 't'::regclass::oid")

    owner.execute("SET reconcile.online_batch_pages = 2; SET reconcile.online_pause = 2")
    with traffic(db):
        migrate_online(owner, requested)

    assert dump(db) == dump(plain)
    assert_sound(db.conn)
    assert db.conn.execute(f"SELECT * FROM t WHERE ({kind.holds}) IS NOT TRUE").fetchall() == []
    assert value(db.conn, "SELECT 't'::regclass::oid") == oid
    assert column(db.conn, """
        SELECT oid FROM pg_class WHERE reltoastrelid <> 0 AND oid > 16384
        AND reltoastrelid::regclass::text <> 'pg_toast.pg_toast_' || oid""") == []


AT_REST = {
    "NULLs are filled, and a generated column follows": (
        "CREATE TABLE t (a int, b int GENERATED ALWAYS AS (a * 2) STORED, old text, CHECK (a > 0));"
        "INSERT INTO t (a, old) VALUES (1, '5'), (NULL, '6')",
        [{"name": "a", "type": "int", "nullable": False, "backfill": "old::int"},
         {"name": "b", "type": "int", "generated": "a * 2"}]),
    "a column becomes a serial": (
        "CREATE TABLE t (a text); INSERT INTO t VALUES ('41')",
        [{"name": "b", "type": "serial", "renamedFrom": "a"}]),
    "a using reads the whole row and tableoid": (
        "CREATE TABLE t (a int); INSERT INTO t VALUES (1)",
        [{"name": "a", "type": "int"}, {"name": "b", "type": "text", "using": "t::text"},
         {"name": "c", "type": "bool", "using": "tableoid = 't'::regclass"}]),
    "a backfill reads the whole row of a child": (
        "CREATE TABLE t (a int); CREATE TABLE heir (own int) INHERITS (t);"
        "INSERT INTO heir VALUES (1, 2)",
        [{"name": "a", "type": "int"}, {"name": "b", "type": "jsonb", "backfill": "to_jsonb(t)"}]),
    "a function that fails is never needed": (
        "CREATE TABLE t (a int); INSERT INTO t VALUES (1);"
        "CREATE FUNCTION f() RETURNS int STABLE LANGUAGE plpgsql AS $$ BEGIN RAISE 'no'; END $$",
        [{"name": "a", "type": "int"},
         {"name": "b", "type": "int", "backfill": "coalesce(a, f())"}]),
    "keys that differ as text": (
        "CREATE TABLE t (a text PRIMARY KEY, b int); INSERT INTO t VALUES ('01', 1), ('2', 2)",
        [{"name": "a", "type": "text"}, {"name": "b", "type": "bigint"}]),
    "an index is invalid": (
        "CREATE TABLE t (a int); INSERT INTO t VALUES (1); CREATE INDEX i ON t (a);"
        "UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'i'::regclass",
        [{"name": "a", "type": "bigint"}]),
    "a column is virtual": (
        "CREATE TABLE t (a int, b int GENERATED ALWAYS AS (a + 1) VIRTUAL NOT NULL, c int);"
        "INSERT INTO t (a) VALUES (1)",
        [{"name": "a", "type": "int"}, {"name": "c", "type": "bigint", "using": "b"},
         {"name": "d", "type": "int", "backfill": "b + 1"},
         {"name": "b", "type": "int", "generated": "a + 1", "virtual": True, "nullable": False}]),
}


@pytest.mark.parametrize("name", AT_REST)
def test_at_rest_it_stores_what_the_plain_migration_stores(new_database, name):
    tables, requested = AT_REST[name]
    db, plain = new_database(), new_database()
    if "VIRTUAL" in tables and db.conn.info.server_version < 180000:
        pytest.skip("this server has no virtual columns")
    for conn in (db.conn, plain.conn):
        conn.execute(tables)
    plain.conn.execute("SELECT reconcile.migrate('t', %s, 'STRICT', allow_drop => true)",
                       [Jsonb(requested)])
    migrate_online(db.conn, requested)
    state = ("SELECT t::text FROM t UNION ALL SELECT last_value::text FROM pg_sequences"
             " WHERE schemaname = 'public' ORDER BY 1")
    assert column(db.conn, state) == column(plain.conn, state)
    assert dump(db) == dump(plain)


def test_keys_that_become_equal_stop_it_and_lose_no_row(conn):
    conn.execute("CREATE TABLE t (id text PRIMARY KEY); INSERT INTO t VALUES ('01'), ('1')")
    with pytest.raises(psycopg.errors.UniqueViolation, match="t_pkey"):
        migrate_online(conn, document(conn, id={"type": "int", "using": "id::int"}))
    assert column(conn, "SELECT id FROM t ORDER BY id") == ["01", "1"]


def test_a_backfill_obeys_a_check_that_is_not_valid(conn):
    conn.execute("CREATE TABLE t (n int); INSERT INTO t VALUES (-5), (NULL);"
                 "ALTER TABLE t ADD CONSTRAINT positive CHECK (n > 0) NOT VALID")
    with pytest.raises(psycopg.errors.CheckViolation, match=r"ctid \(0,2\).*positive"):
        migrate_online(conn, document(conn, n={"nullable": False, "backfill": "-1"}))
    migrate_online(conn, document(conn, n={"nullable": False, "backfill": "1"}))
    assert column(conn, "SELECT n FROM t ORDER BY n") == [-5, 1]


FILLED = {"nullable": False, "backfill": "1"}

REFUSED = {
    "whole row": ("CREATE TABLE t (id int); CREATE INDEX ON t ((t.* IS NULL))", BIGINT),
    "temporary": ("CREATE TEMPORARY TABLE t (id int)", BIGINT),
    "is published": ("CREATE TABLE t (id int); ALTER TABLE t REPLICA IDENTITY FULL;"
                     "CREATE PUBLICATION p FOR TABLE t", {"id": FILLED}),
    "move rows": ("CREATE TABLE t (id int) PARTITION BY LIST (id);"
                  "CREATE TABLE p PARTITION OF t DEFAULT", {"id": FILLED}),
    "NOT VALID": ("CREATE TABLE t (k int PRIMARY KEY, id int);"
                  "ALTER TABLE t ADD FOREIGN KEY (id) REFERENCES t NOT VALID", {"id": FILLED}),
    "gets new values too": ("CREATE TABLE t (id int, n int)", {
        "id": FILLED, "n": FILLED | {"backfill": "(SELECT max(u.id) FROM t u)"}}),
}


def test_what_cannot_be_done_safely_is_refused_before_anything_starts(conn):
    for words, (tables, changes) in REFUSED.items():
        conn.execute(f"DROP TABLE IF EXISTS t; {tables}")
        with pytest.raises(psycopg.errors.FeatureNotSupported, match=words):
            migrate_online(conn, document(conn, **changes))
        assert traces(conn) == []
    with pytest.raises(psycopg.errors.ActiveSqlTransaction), conn.transaction():
        migrate_online(conn, document(conn, **BIGINT))
    conn.execute("SET session_replication_role = replica")
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState):
        migrate_online(conn, document(conn, **BIGINT))
