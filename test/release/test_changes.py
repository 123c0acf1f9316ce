"""Deploys one schema's blueprint on another, goes back, and judges both by pg_dump."""

from typing import NamedTuple

from harness.cases import each_case
from harness.queries import value

from .releases import blueprint_of, call, deploy, dump, previous


class Change(NamedTuple):
    """Two schemas, rows for the first, and a query that must give the same before and after."""

    before: str
    after: str
    rows: str = "SELECT"
    kept: str = "SELECT true"


TOUCH = "CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN new; END';"

CHANGES = {
    "everything from nothing": Change("SELECT", f"""
        CREATE SCHEMA "Shop"; COMMENT ON SCHEMA "Shop" IS 'ours';
        GRANT USAGE ON SCHEMA "Shop" TO pg_monitor;
        CREATE TYPE "Shop".state AS ENUM ('new', 'it''s');
        REVOKE USAGE ON TYPE "Shop".state FROM PUBLIC;
        CREATE DOMAIN code AS varchar(8) COLLATE "C" DEFAULT 'a' NOT NULL CHECK (VALUE <> '');
        CREATE TYPE spot AS (x int, at "Shop".state[]); COMMENT ON COLUMN spot.x IS 'across';
        CREATE SEQUENCE tickets AS int START 5 CYCLE; GRANT USAGE ON tickets TO pg_monitor;
        {TOUCH} CREATE PROCEDURE rest(INOUT n int = 1) LANGUAGE sql AS 'SELECT n';
        CREATE AGGREGATE total(int) (SFUNC = int4pl, STYPE = int, INITCOND = '0', PARALLEL = SAFE,
                                     MSFUNC = int4pl, MINVFUNC = int4mi, MSTYPE = int);
        CREATE AGGREGATE rows_of(*) (SFUNC = int8inc, STYPE = bigint, INITCOND = '0');
        COMMENT ON AGGREGATE rows_of(*) IS 'counts';
        CREATE TABLE a (id serial PRIMARY KEY, b int, code code, spot spot,
                        ticket int DEFAULT nextval('tickets'));
        CREATE TABLE b (id int GENERATED ALWAYS AS IDENTITY (SEQUENCE NAME counter) PRIMARY KEY,
                        a int REFERENCES a, also int DEFAULT nextval('a_id_seq'));
        ALTER TABLE a ADD FOREIGN KEY (b) REFERENCES b; GRANT USAGE ON a_id_seq TO pg_monitor;
        COMMENT ON CONSTRAINT a_pkey ON a IS 'the key'; COMMENT ON SEQUENCE counter IS 'counts';
        CREATE INDEX by_code ON a (code); COMMENT ON INDEX by_code IS 'for lookups';
        CREATE POLICY seen ON a USING (EXISTS (SELECT FROM b WHERE b.a = a.id));
        CREATE VIEW v WITH (security_barrier) AS SELECT a.*, total(b.id) FROM a, b GROUP BY a.id;
        CREATE TRIGGER touch INSTEAD OF UPDATE ON v FOR EACH ROW EXECUTE FUNCTION touch();
        COMMENT ON COLUMN v.code IS 'short'; ALTER VIEW v ALTER b SET DEFAULT 7;
        GRANT SELECT (id) ON v TO pg_monitor;
        CREATE FUNCTION all_of() RETURNS SETOF v BEGIN ATOMIC SELECT * FROM v; END;
        CREATE MATERIALIZED VIEW m WITH (fillfactor = 70) AS SELECT id FROM all_of();
        CREATE UNIQUE INDEX ON m (id);
        CREATE TABLE p (n int PRIMARY KEY) PARTITION BY LIST (n);
        CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1); CREATE VIEW first AS TABLE p1;
        CREATE TABLE child (more int) INHERITS (a)"""),
    "a key becomes uuid at both ends": Change(
        *(f"""
        CREATE TABLE team (id {type} PRIMARY KEY, name text);
        CREATE TABLE player (team {type} REFERENCES team ON DELETE CASCADE);
        CREATE VIEW v AS SELECT t.id, t.name FROM team t JOIN player ON team = t.id GROUP BY t.id
        """ for type in ("text", "uuid")),
        "INSERT INTO team VALUES (gen_random_uuid()); INSERT INTO player SELECT id FROM team",
        "SELECT id::text FROM v"),
    "a key goes with its foreign key": Change(
        "CREATE TABLE a (n int UNIQUE); CREATE TABLE z (n int REFERENCES a (n))",
        "CREATE TABLE a (n int); CREATE TABLE z (n int)"),
    "a label goes": Change(
        *(f"""
        CREATE TYPE mood AS ENUM ({labels}); CREATE DOMAIN fine AS mood CHECK (VALUE <> 'sad');
        CREATE FUNCTION glad(mood) RETURNS boolean IMMUTABLE RETURN $1 = 'glad';
        REVOKE ALL ON FUNCTION glad FROM PUBLIC; COMMENT ON TYPE mood IS 'how';
        CREATE TABLE t (m mood DEFAULT 'sad' CHECK (glad(m) OR true), ms mood[], f fine);
        CREATE INDEX ON t (m) WHERE m <> 'glad'; CREATE VIEW v AS SELECT m, glad(m) FROM t
        """ for labels in ("'sad', 'so-so', 'glad'", "'glad', 'sad'")),
        "INSERT INTO t VALUES ('glad', '{sad,glad}', 'glad')", "SELECT t::text FROM t"),
    "a new label is used at once": Change(
        "CREATE TYPE mood AS ENUM ('b'); CREATE TABLE t (m mood)", """
        CREATE TYPE mood AS ENUM ('a', 'b', 'c'); CREATE TABLE t (m mood DEFAULT 'c');
        CREATE VIEW v AS SELECT FROM t WHERE m = 'a'"""),
    "a domain changes": Change(
        """
        CREATE DOMAIN wide AS int; CREATE TABLE t (w wide);
        CREATE DOMAIN d AS int DEFAULT 1 CONSTRAINT a CHECK (VALUE > 0)
            CONSTRAINT b CHECK (VALUE < 9);
        CREATE DOMAIN e AS int; CREATE TABLE u (d d, es e[])""", """
        CREATE DOMAIN wide AS bigint; CREATE TABLE t (w wide);
        CREATE DOMAIN d AS int NOT NULL CONSTRAINT a CHECK (VALUE > 1)
            CONSTRAINT c CHECK (VALUE < 9);
        CREATE DOMAIN e AS int CHECK (VALUE > 0); CREATE TABLE u (d d, es e[])""",
        "INSERT INTO t VALUES (4); INSERT INTO u VALUES (2, '{3}')",
        "SELECT (t, u)::text FROM t, u"),
    "composite types change": Change(
        """
        CREATE TYPE a AS (x int); CREATE TYPE b AS (x int);
        CREATE TABLE t (a a, b b CHECK ((b).x > 0))""", """
        CREATE TYPE a AS (x int, y text); CREATE TYPE b AS (x bigint);
        CREATE TABLE t (a a, b b CHECK ((b).x > 0));
        CREATE VIEW v AS SELECT (a).y FROM t""",
        "INSERT INTO t VALUES (ROW(1), ROW(2))", "SELECT (a).x * 10 + (b).x FROM t"),
    "a function gets another result": Change(*(f"""
        CREATE FUNCTION f(n int) RETURNS {type} IMMUTABLE RETURN n;
        CREATE TABLE t (n int DEFAULT f(1) CHECK (f(n) > 0)); CREATE INDEX ON t (f(n));
        CREATE VIEW v AS SELECT f(n) FROM t; CREATE POLICY p ON t USING (f(n) > 1)
        """ for type in ("int", "bigint")), "INSERT INTO t VALUES (3)", "SELECT f FROM v"),
    "functions and tables need each other": Change("SELECT", """
        CREATE DOMAIN d AS int; CREATE TABLE t (n d);
        CREATE FUNCTION ok(int) RETURNS boolean RETURN $1 > (SELECT count(n) FROM t);
        ALTER DOMAIN d ADD CHECK (ok(VALUE));
        CREATE FUNCTION next() RETURNS int RETURN (SELECT max(n) + 1 FROM t);
        ALTER TABLE t ALTER n SET DEFAULT next();
        CREATE TABLE z (n int); CREATE TABLE copies (whole z)"""),
    "a view lets go of a column": Change("""
        CREATE TABLE t (a int, b int); CREATE VIEW v AS SELECT a + b AS n FROM t;
        CREATE FUNCTION f() RETURNS int RETURN (SELECT b FROM t); CREATE VIEW w AS TABLE v""", """
        CREATE TABLE t (a int); CREATE VIEW v AS SELECT a AS n FROM t;
        CREATE FUNCTION f() RETURNS int RETURN (SELECT a FROM t); CREATE VIEW w AS TABLE v"""),
    "names change hands": Change("""
        CREATE TABLE x (n int); CREATE VIEW y AS SELECT 1 AS n; CREATE VIEW z AS SELECT 1 AS n;
        CREATE TABLE a (n int); CREATE TABLE b (n int); CREATE INDEX i ON b (n)""", """
        CREATE VIEW x AS SELECT 1 AS n; CREATE TABLE y (n int);
        CREATE MATERIALIZED VIEW z AS SELECT 1 AS n;
        CREATE TABLE a (n int); CREATE TABLE b (n int); CREATE INDEX i ON a (n)"""),
    "a parent changes": Change(
        *(f"""
        CREATE TABLE parent ({columns}); CREATE TABLE child (own int) INHERITS (parent);
        CREATE INDEX ON child ({indexed}); CREATE VIEW v AS SELECT a FROM child
        """ for columns, indexed in (("a int, b int", "b"), ("a bigint, c int", "c"))),
        "INSERT INTO child (a) VALUES (1)", "SELECT a FROM v"),
    "a generated column changes under a view": Change("""
        CREATE FUNCTION f(int) RETURNS int IMMUTABLE RETURN $1;
        CREATE TABLE t (n int, g int GENERATED ALWAYS AS (f(n)) STORED);
        CREATE VIEW v AS SELECT f(g) AS g FROM t""", """
        CREATE TABLE t (n int, g int GENERATED ALWAYS AS (n + 0) STORED);
        CREATE VIEW v AS SELECT g FROM t""", "INSERT INTO t VALUES (1)", "TABLE v"),
    "tables that go need each other": Change(
        """
        CREATE TABLE kept (a int, b int); CREATE TABLE z (n int PRIMARY KEY);
        CREATE TABLE child (UNIQUE (n)) INHERITS (z);
        ALTER TABLE z ADD FOREIGN KEY (n) REFERENCES child (n);
        CREATE POLICY p ON z USING (EXISTS (SELECT b FROM child, kept))""",
        "CREATE TABLE kept (a int)"),
    "a generated column under a function over a view": Change(*(f"""
        CREATE TABLE t (id int, {columns}); CREATE VIEW v AS SELECT id, g FROM t;
        CREATE FUNCTION r() RETURNS bigint RETURN (SELECT count(*) FROM v);
        CREATE MATERIALIZED VIEW m AS SELECT r() FROM v; {more}""" for columns, more in [
            ("g int GENERATED ALWAYS AS (id) STORED",
             TOUCH + "CREATE TRIGGER i INSTEAD OF INSERT ON v FOR EACH ROW"
             " EXECUTE FUNCTION touch()"),
            ("c int, g int GENERATED ALWAYS AS (c) STORED", "")])),
    "a default's function reads a column that changes": Change("""
        CREATE TABLE a (id bigint); CREATE FUNCTION r() RETURNS int RETURN (SELECT max(id) FROM a);
        CREATE TABLE b (c int DEFAULT r())""", "CREATE TABLE a (id int); CREATE TABLE b (c int)"),
    "a child's index leaves its parent's column": Change(*(f"""
        CREATE TABLE t ({columns}); CREATE TABLE child (own int) INHERITS (t);
        CREATE INDEX i ON child ({key})""" for columns, key in [("a int, c int", "c"),
                                                                ("a int", "own")])),
    "an unlogged table gets a serial": Change(
        "CREATE UNLOGGED TABLE t (id int NOT NULL)", "CREATE UNLOGGED TABLE t (id serial)"),
    "a partition leaves": Change(
        """
        CREATE TABLE p (n int) PARTITION BY LIST (n);
        CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1)""", "CREATE TABLE p1 (n int)",
        "INSERT INTO p VALUES (1)", "SELECT n FROM p1"),
    "a sequence changes its owner": Change(
        "CREATE SEQUENCE t_a_seq AS int;"
        "CREATE TABLE t (a int NOT NULL DEFAULT nextval('t_a_seq'), b serial, c serial)",
        "CREATE SEQUENCE t_b_seq AS int;"
        "CREATE TABLE t (a serial, b int NOT NULL DEFAULT nextval('t_b_seq'), c int NOT NULL)",
        "SELECT setval('t_a_seq', 7), setval('t_b_seq', 9)",
        "SELECT a.last_value * b.last_value FROM t_a_seq a, t_b_seq b"),
}


@each_case(CHANGES)
def test_there_and_back(new_database, case):
    db, wanted = new_database(), new_database()
    db.conn.execute(case.before)
    db.conn.execute(case.rows)
    wanted.conn.execute(case.after)
    blueprint, start, kept = blueprint_of(wanted.conn), dump(db), value(db.conn, case.kept)

    with db.conn.transaction():
        db.conn.execute("SET TRANSACTION READ ONLY")
        assert any(row.required for row in call(db.conn, "diff_all", blueprint))
    call(db.conn, "preflight_all", blueprint)
    deploy(db.conn, blueprint, allow_drop=True)
    assert dump(db) == dump(wanted)
    assert call(db.conn, "diff_all", blueprint) == call(db.conn, "plan_all", blueprint) == []
    assert value(db.conn, case.kept) == kept

    db.psql(call(db.conn, "plan_all_sql", previous(db.conn), None, allow_drop=True)[0][0])
    assert dump(db) == start
    assert value(db.conn, case.kept) == kept
