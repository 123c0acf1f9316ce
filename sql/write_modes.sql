\pset format unaligned
\pset tuples_only on
\set VERBOSITY sqlstate
SET search_path = public, reconcile;
SET client_min_messages = warning;

CREATE TABLE t (id int PRIMARY KEY, name text, qty int DEFAULT 7);
CREATE TABLE s (qty text, "ID" bigint, name varchar(9));
INSERT INTO s VALUES ('10', 1, 'a'), (' ', 2, 'b');
CREATE VIEW shown AS SELECT string_agg(t::text, ' ' ORDER BY id) FROM t;

-- Results are written|deleted|skipped. Columns go by name, whatever their order, case and type.
SELECT * FROM write('t', 's', 'ERROR_IF_EXISTS');
TABLE shown;
SELECT * FROM write('t', 's', 'ERROR_IF_EXISTS');
SELECT * FROM write_query('t', 'SELECT 9 AS id', 'ignoreIfExists');
SELECT * FROM write_query('t'::regclass, 'SELECT 3 AS id; -- the end', 'append');
TABLE shown;

-- UPDATE sets only what the source has, NULL included. A row with nothing to set is not written.
SELECT * FROM write_query('t', $$VALUES (1, NULL), (4, 'd')$$, 'UPDATE', requested => '[
  {"name": "id", "type": "int", "renamedFrom": "column1"},
  {"name": "name", "type": "text", "renamedFrom": "column2"}]');
SELECT * FROM write_query('t', 'SELECT 2 AS id, 20 AS qty', 'upsert');
SELECT * FROM write_query('t', 'SELECT generate_series(4, 5) AS id', 'UPDATE');
TABLE shown;

-- All or nothing: a repeated key, a key that is taken, a bad value in the last row
SELECT * FROM write_query('t', 'SELECT 1 AS id, generate_series(1, 2) AS qty', 'UPDATE');
SELECT * FROM write_query('t', 'SELECT generate_series(9, 5, -1) AS id', 'APPEND');
SELECT * FROM write_query('t', $$SELECT unnest('{1,2,x}'::text[]) AS id$$, 'OVERWRITE');
TABLE shown;

-- UPDATE needs a key on both sides
SELECT * FROM write('s', 't', 'UPDATE');
SELECT * FROM write_query('t', 'SELECT 1 AS qty', 'UPDATE');

-- The source may read the target: directly, in a query, or behind a volatile function
CREATE FUNCTION current_rows() RETURNS SETOF t VOLATILE LANGUAGE plpgsql
  AS 'BEGIN RETURN QUERY TABLE t; END';
CREATE VIEW through AS SELECT * FROM current_rows();
SELECT * FROM write('t', 't', 'OVERWRITE');
SELECT * FROM write('t', 'through', 'OVERWRITE');
SELECT * FROM write_query('t', 'SELECT id + 1 AS id, qty FROM t WHERE id < 3', 'OVERWRITE');
SELECT * FROM write_query('t', 'SELECT id + 2 AS id FROM t', 'APPEND');
TABLE shown;
SELECT * FROM write_query('t', 'TABLE t LIMIT 0', 'OVERWRITE');
SELECT * FROM write('t', 's', 'IGNORE_IF_EXISTS');

-- Names that the statement might use for its own parts
CREATE TABLE feed (id int PRIMARY KEY, source int NOT NULL, old int, excluded int);
CREATE TABLE deleted AS SELECT 1 AS id, 2 AS source;
CREATE TABLE excluded (LIKE feed INCLUDING ALL);
SELECT * FROM write_query('feed', 'TABLE deleted', 'OVERWRITE', on_error => 'skip');
SELECT * FROM write_query('feed', 'SELECT id, 3 AS old, 4 AS excluded FROM feed', 'UPDATE');
SELECT * FROM write('excluded', 'feed', 'UPDATE');
TABLE excluded;

-- An update is judged by the row that results, not by the one that would have been inserted
CREATE DOMAIN required AS int NOT NULL;
CREATE TABLE span (id int PRIMARY KEY, lo int, hi int DEFAULT 0, CHECK (lo <= hi));
CREATE TABLE strict (id int PRIMARY KEY, a int, b int NOT NULL, c required);
INSERT INTO span VALUES (1, 0, 100);
INSERT INTO strict VALUES (1, 1, 2, 3);
SELECT * FROM write_query('span', 'SELECT 1 AS id, 50 AS lo', 'UPDATE');
SELECT * FROM write_query('strict', 'SELECT 1 AS id, 50 AS a', 'UPDATE');
SELECT * FROM write_query('strict', 'SELECT 2 AS id, 50 AS a', 'UPDATE');
SELECT span, strict FROM span, strict;

-- A key may be of any types that have an index
CREATE TYPE side AS ENUM ('left', 'right');
CREATE TABLE odd (a side, b int[], c int4range, d required, e varchar(3), f s, v int, w int,
                  PRIMARY KEY (a, b, c, d, e, f));
INSERT INTO odd VALUES ('left', '{1}', '[1,2)', 1, 'x', '(,1,)', 1, 1);
SELECT * FROM write_query('odd', 'SELECT a, b, c, generate_series(1, 2) AS d, e, f, 2 AS v FROM odd', 'UPDATE');
SELECT d, v, w FROM odd ORDER BY d;
DROP TABLE odd;
DROP TYPE side;

-- Overwriting refuses a foreign key that would act, and passes one whose rows come back
CREATE TABLE child (id int CONSTRAINT fk REFERENCES t);
INSERT INTO child VALUES (1);
SELECT * FROM write('t', 's', 'OVERWRITE');
SELECT * FROM write_query('t', 'SELECT 2 AS id', 'OVERWRITE');
ALTER TABLE child DROP CONSTRAINT fk, ADD CONSTRAINT fk FOREIGN KEY (id) REFERENCES t ON DELETE CASCADE;
SELECT * FROM write('t', 's', 'OVERWRITE');
ALTER TABLE child DROP CONSTRAINT fk, ADD FOREIGN KEY (id) REFERENCES t ON DELETE SET NULL;
SELECT * FROM write('t', 's', 'OVERWRITE');
SELECT * FROM write('t', 's', 'UPDATE');
TABLE child;
DROP TABLE child;

BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT * FROM write('t', 's', 'UPDATE');
SELECT * FROM write('t', 's', 'OVERWRITE');
ROLLBACK;
BEGIN READ ONLY;
SELECT * FROM write('t', 's', 'OVERWRITE');
ROLLBACK;

-- Bad arguments
SELECT * FROM write('t', 's');
SELECT * FROM write('t', 's', NULL);
SELECT * FROM write(NULL, 's', 'APPEND');
SELECT * FROM write('t', NULL, 'APPEND');
SELECT * FROM write('t', 's', 'REPLACE');
SELECT * FROM write('t', 's', 'APPEND', on_error => 'ignore');
SELECT * FROM write('t', 'nowhere', 'IGNORE_IF_EXISTS');
SELECT * FROM write('shown', 's', 'APPEND');
SELECT * FROM write_query('t', 'SELECT 1 AS other', 'OVERWRITE');
SELECT * FROM write_query('t', 'SELECT 8 AS id, 9 AS id', 'APPEND');
SELECT * FROM write_query('t', '', 'APPEND');
SELECT * FROM write_query('t', 'SELECT 8 AS id; DELETE FROM t', 'APPEND');
SELECT * FROM write_query('t', 'SELECT 8 AS id) x, (SELECT 1', 'APPEND');
SELECT * FROM write_query('t', 'WITH d AS (DELETE FROM s RETURNING *) TABLE d', 'APPEND');
SELECT * FROM write_query('t', 'SELECT 8 AS id INTO other', 'APPEND');
SELECT * FROM write_query('t', 'SELECT $1 AS id', 'APPEND');
TABLE shown;

-- Statistics follow a write unless analyze_table is off
CREATE TABLE counted (id int) WITH (autovacuum_enabled = off);
SET reconcile.analyze_table = off;
SELECT * FROM write('counted', 's', 'APPEND');
SELECT reltuples FROM pg_class WHERE oid = 'counted'::regclass;
RESET reconcile.analyze_table;
SELECT * FROM write('counted', 's', 'APPEND');
SELECT reltuples FROM pg_class WHERE oid = 'counted'::regclass;

DROP TABLE t, s, feed, deleted, excluded, span, strict, counted CASCADE;
DROP DOMAIN required;
