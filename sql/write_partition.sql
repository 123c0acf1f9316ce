\pset format unaligned
\pset tuples_only on
\set VERBOSITY sqlstate
SET search_path = public, reconcile;
SET client_min_messages = warning;

CREATE TABLE t (day date, id int, v text, PRIMARY KEY (day, id)) PARTITION BY RANGE (day);
CREATE TABLE t_jan PARTITION OF t FOR VALUES FROM ('2026-01-01') TO ('2026-02-01');
CREATE TABLE t_feb (v text, id int NOT NULL, day date NOT NULL);
ALTER TABLE t ATTACH PARTITION t_feb FOR VALUES FROM ('2026-02-01') TO ('2026-03-01');
INSERT INTO t VALUES ('2026-01-01', 1, 'a'), ('2026-01-02', 1, 'b'), ('2026-02-01', 1, 'c');
CREATE VIEW shown AS
  SELECT string_agg(concat(to_char(day, 'MM-DD'), '/', id, '/', v), ' ' ORDER BY day, id) FROM t;
\set first '{"day": "2026-01-01"}'

-- Only the named rows are replaced; a column that the source lacks takes the partition's value
SELECT * FROM write_query('t', $$SELECT '2026-01-01' AS day, 2 AS id$$, 'OVERWRITE', :'first');
SELECT * FROM write_query('t', 'SELECT 3 AS id', 'OVERWRITE', '{"DAY": "2026-02-01"}');
SELECT * FROM write_query('t', 'SELECT 4 AS id', 'APPEND', :'first');
SELECT * FROM write_query('t', $$SELECT 4 AS id, 'u' AS v$$, 'UPDATE', :'first');
SELECT * FROM write_query('t', $$SELECT * FROM t WHERE day = '2026-01-01'$$, 'OVERWRITE', :'first');
TABLE shown;

-- A row outside it is an error in every mode, also where bad values are skipped
SELECT * FROM write('t', 't', 'OVERWRITE', :'first');
SELECT * FROM write('t', 't', 'UPDATE', :'first');
SELECT * FROM write('t', 't', 'OVERWRITE', :'first', on_error => 'skip');
SELECT * FROM write_query('t', 'SELECT NULL::date AS day, 9 AS id', 'APPEND', :'first');
SELECT * FROM write_query('t', $$SELECT 'soon' AS day, 9 AS id$$, 'APPEND', :'first', on_error => 'skip');

-- The two modes that ask for rows ask the partition
SELECT * FROM write_query('t', 'SELECT 5 AS id', 'ERROR_IF_EXISTS', :'first');
SELECT * FROM write_query('t', 'SELECT 5 AS id', 'IGNORE_IF_EXISTS', :'first');
SELECT * FROM write_query('t', 'SELECT 5 AS id', 'ERROR_IF_EXISTS', '{"day": "2026-01-03"}');
SELECT * FROM write_query('t', 'SELECT 6 AS id', 'IGNORE_IF_EXISTS', '{"day": "2026-01-04"}');
TABLE shown;

-- The whole table, one of its partitions, and a row that no partition takes
SELECT * FROM write('t', 't_jan', 'OVERWRITE');
SELECT * FROM write_query('t_jan', 'SELECT * FROM t WHERE id = 1', 'OVERWRITE');
SELECT * FROM write_query('t', 'SELECT 1 AS id', 'OVERWRITE', '{"day": "2027-01-01"}');
TABLE shown;

-- A foreign key to the parent guards the partitions, and the other way round
CREATE TABLE child (day date, id int, FOREIGN KEY (day, id) REFERENCES t ON DELETE CASCADE);
SELECT * FROM write('t_jan', 't', 'OVERWRITE');
DROP TABLE child;
CREATE TABLE child (day date, id int, FOREIGN KEY (day, id) REFERENCES t_jan ON DELETE CASCADE);
SELECT * FROM write('t', 't', 'OVERWRITE');

-- Any table has partitions in this sense: several columns, NULL, quotes
CREATE TABLE p (region varchar(4), n numeric(3,1), ok boolean, doc json, id int);
INSERT INTO p (region, n, ok, id) VALUES ('it''s', 1.5, true, 1), ('it''s', 2, true, 2),
  (NULL, 1.5, false, 3), ('', NULL, false, 4);
SELECT * FROM write_query('p', 'SELECT 5 AS id', 'OVERWRITE', '{"region": "it''s", "n": 1.50, "ok": true}');
SELECT * FROM write_query('p', 'SELECT 6 AS id', 'OVERWRITE', '{"region": null}');
SELECT * FROM write_query('p', 'SELECT 7 AS id', 'OVERWRITE', '{"region": ""}');
SELECT p FROM p ORDER BY id;

-- A value is never cut or rounded into another partition's
SELECT * FROM write_query('p', 'SELECT 8 AS id', 'OVERWRITE', '{"region": "it''s not"}');
SELECT * FROM write_query('p', 'SELECT 8 AS id', 'OVERWRITE', '{"n": 1.54}');
SELECT * FROM write_query('p', 'SELECT 8 AS id, 1 AS n', 'OVERWRITE', '{"id": 7.5}');

-- What is no partition
SELECT * FROM write('p', 'p', 'OVERWRITE', '{}');
SELECT * FROM write('p', 'p', 'OVERWRITE', 'null');
SELECT * FROM write('p', 'p', 'OVERWRITE', '["region"]');
SELECT * FROM write('p', 'p', 'OVERWRITE', '{"nowhere": 1}');
SELECT * FROM write('p', 'p', 'OVERWRITE', '{"id": "x"}');
SELECT * FROM write('p', 'p', 'OVERWRITE', '{"doc": 1}');
SELECT * FROM write_query('p', 'SELECT 8 AS id', 'OVERWRITE', '{"region": ["a", "b"]}');
SELECT * FROM write_query('p', 'SELECT 8 AS id', 'OVERWRITE', '{"n": ""}');
SELECT * FROM write_query('p', 'SELECT 8 AS id', 'OVERWRITE', '{"n": 1, "N": 2}');
SELECT count(*) FROM p;

-- An update with a partition leaves the rows outside it alone
CREATE TABLE k (id int PRIMARY KEY, region text, v int);
INSERT INTO k VALUES (1, 'eu', 1);
SELECT * FROM write_query('k', 'SELECT 1 AS id, 2 AS v', 'UPDATE', '{"region": "us"}');
TABLE k;

-- Keys and partitions compare as the target's columns do, under any search_path
CREATE SCHEMA elsewhere;
CREATE OPERATOR elsewhere.= (LEFTARG = text, RIGHTARG = text, FUNCTION = textne);
CREATE TABLE c (k text COLLATE "C" PRIMARY KEY, v int, w int);
INSERT INTO c VALUES ('a', 1, 1), ('b', 1, 1), ('c', 1, 1);
SET search_path = elsewhere, pg_catalog, public, reconcile;
SELECT * FROM write_query('c', $$SELECT 'a' COLLATE "POSIX" AS k, 2 AS v$$, 'UPDATE');
SELECT * FROM write_query('c', 'SELECT 3 AS v', 'OVERWRITE', '{"k": "b"}');
TABLE c ORDER BY k;

DROP SCHEMA elsewhere CASCADE;
DROP TABLE t, child, p, k, c CASCADE;
