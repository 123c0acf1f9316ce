\pset format unaligned
\pset tuples_only on
\set VERBOSITY sqlstate
SET search_path = public, reconcile;
CREATE TABLE t (id int NOT NULL, price numeric(5,2), code varchar(3), note text DEFAULT 'none');
CREATE TABLE s (id text, price text, code text, junk text);
INSERT INTO s VALUES ('1', '1.50', 'abcdef', ''), ('2', 'n/a', 'b', ''), ('3', '', NULL, ''),
  ('4', '1000', 'd', '');
CREATE VIEW shown AS SELECT string_agg(t::text, ' ' ORDER BY id) FROM t;

-- Notices name what is discarded and what is filled; an error names the column
\set VERBOSITY terse
SELECT * FROM write('t', 's', 'OVERWRITE');
SELECT * FROM write('t', 't', 'OVERWRITE');
CREATE TABLE whole (n bigint);
SELECT * FROM write_query('whole', 'SELECT 1.5::float8 AS n', 'APPEND', evolve => true);
\set VERBOSITY sqlstate
SET client_min_messages = warning;

SELECT * FROM write('t', 's', 'OVERWRITE', on_error => 'null');
TABLE shown;
INSERT INTO s VALUES ('x', '5', 'e', ''), (NULL, '6', 'f', '');
SELECT * FROM write('t', 's', 'OVERWRITE', on_error => 'null');
SELECT * FROM write('t', 's', 'OVERWRITE', on_error => 'skip');
TABLE shown;
SELECT count(DISTINCT source_row) FROM rejects('s', schema_of('t'));

-- A request says how to read the source. A row is skipped once, at whichever step it fails.
\set request '[{"name": "id", "type": "int"}, {"name": "price", "type": "numeric", "nullIf": ["n/a"]}, {"name": "note", "type": "text", "using": "upper(code)"}]'
SELECT * FROM write('t', 's', 'OVERWRITE', requested => :'request', on_error => 'skip');
TABLE shown;
SELECT * FROM write('t', 's', 'OVERWRITE', requested => :'request', on_error => 'skip',
  column_policy => 'ADD_COLUMNS_OR_IGNORE');
TABLE shown;

-- The request's default beats the target's, and neither touches a row that is updated
CREATE TABLE k (id int PRIMARY KEY, a text DEFAULT 'table', b text DEFAULT 'table');
INSERT INTO k VALUES (1, 'kept', 'kept');
SELECT * FROM write_query('k', 'SELECT generate_series(1, 2) AS id', 'UPDATE', requested => '[
  {"name": "id", "type": "int"}, {"name": "a", "type": "text", "default": "''request''"},
  {"name": "b", "type": "text"}]');
TABLE k ORDER BY id;

-- Policies: the argument, then the document, then the setting
SELECT * FROM write('t', 's', 'APPEND', column_policy => 'ERROR');
SELECT * FROM write_query('t', 'SELECT 1 AS id', 'APPEND', column_policy => 'REMOVE_COLUMNS_OR_ERROR');
SELECT * FROM write_query('t', 'SELECT 1 AS id, 2 AS junk', 'APPEND', column_policy => 'ADD_COLUMNS_OR_ERROR');
SELECT * FROM write_query('t', 'SELECT 1::bigint AS id', 'APPEND', type_policy => 'CAST_COMPATIBLE_OR_ERROR');
SELECT * FROM write_query('t', $$SELECT 1 AS id, 'long' AS code$$, 'APPEND', char_policy => 'IGNORE');
SELECT * FROM write_query('t', $$SELECT 1 AS id, 'long' AS code$$, 'APPEND', char_policy => 'IGNORE', on_error => 'skip');
SELECT * FROM write_query('t', 'SELECT 1::bigint AS id, 2 AS junk', 'OVERWRITE', column_policy => 'IGNORE', type_policy => 'IGNORE');
SET reconcile.output_type_mismatch_policy = 'ERROR';
SELECT * FROM write_query('t', 'SELECT 2::smallint AS id', 'APPEND');
SELECT * FROM write_query('t', 'SELECT 2::smallint AS id', 'APPEND', requested =>
  '{"fields": [{"name": "id", "type": "int"}], "policies": {"typeMismatchPolicy": "CAST_ALWAYS"}}');
SELECT * FROM write_query('t', 'SELECT 3::smallint AS id', 'APPEND', type_policy => 'CAST_ALWAYS');
RESET reconcile.output_type_mismatch_policy;
TABLE shown;

-- A volatile source is evaluated once for each row
CREATE SEQUENCE counter;
SELECT * FROM write_query('t', $$SELECT nextval('counter')::text AS id FROM generate_series(1, 3)$$,
  'OVERWRITE', on_error => 'skip');
SELECT * FROM write_query('t', $$SELECT nextval('counter')::text AS id$$, 'APPEND', '{"id": 4}');
SELECT * FROM write_query('t', 'SELECT 0 AS n', 'APPEND', requested =>
  '[{"name": "id", "type": "int", "nullable": false, "using": "nextval(''counter'')"}]');
SELECT string_agg(id::text, ' ' ORDER BY id) FROM t;

-- Nested values go by name too
CREATE TYPE pair AS (a int, b text);
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TABLE n (p pair, list bigint[], d positive, doc jsonb);
SELECT * FROM write_query('n', $$SELECT '{"b": "x", "a": "1"}'::jsonb AS p, '{{1},{2}}'::text[] AS list,
  d, '{"k": 1}'::text AS doc FROM generate_series(0, 1) d$$, 'APPEND', on_error => 'skip');
TABLE n;

DROP TABLE t, s, whole, k, n CASCADE;
DROP SEQUENCE counter;
DROP TYPE pair, positive;
