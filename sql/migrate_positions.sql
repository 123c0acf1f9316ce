-- What names columns by position is not rebuilt over columns that move.
\set VERBOSITY sqlstate
CREATE TABLE t (a int, g int GENERATED ALWAYS AS (a + 100) STORED, c int);
INSERT INTO t (a, c) VALUES (1, 3);
CREATE VIEW v AS SELECT q, r FROM t AS x (p, q, r);
SELECT FROM reconcile.migrate('t', '[{"name": "a", "type": "bigint"}]');

-- Where none moves, it is.
SELECT count(*) > 0 AS migrated FROM reconcile.migrate('t', '[{"name": "c", "type": "bigint"}]');
SELECT q = 101 AND r = 3 AS same FROM v;
DROP VIEW v;

-- A new column moves those on the right of a join.
CREATE VIEW v AS SELECT r, s FROM (t CROSS JOIN (VALUES (7)) AS seven) AS j (p, q, r, s);
SELECT FROM reconcile.migrate('t', '[{"name": "c", "type": "numeric"}, {"name": "d", "type": "int"}]');
DROP VIEW v;

CREATE TABLE log (n numeric);
CREATE RULE copies AS ON DELETE TO log DO ALSO INSERT INTO log SELECT q FROM t AS x (p, q, r);
SELECT FROM reconcile.migrate('t', '[{"name": "a", "type": "bigint"}]');
DROP TABLE log;

-- A field is dropped from a composite type only for the one column that stores it.
CREATE TYPE pair AS (x int, y int);
ALTER TABLE t ADD keep pair;
SELECT FROM reconcile.plan('t', '{"unmanaged": ["a", "g", "c", "keep"], "fields": [
	{"name": "n", "type": {"kind": "struct", "name": "pair", "fields": [{"name": "x", "type": "int"}]}}]}', 'STRICT');

-- A partition can be migrated under a parent with an identity.
CREATE TABLE parent (id int GENERATED ALWAYS AS IDENTITY, v int) PARTITION BY RANGE (id);
CREATE TABLE part PARTITION OF parent DEFAULT;
SELECT count(*) AS steps FROM reconcile.migrate('part', '{"fields": [], "indexes": [{"columns": ["v"]}]}');

DROP TABLE t, parent;
DROP TYPE pair;
