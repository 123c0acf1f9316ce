\pset format unaligned
\pset tuples_only on
\set VERBOSITY sqlstate
SET search_path = public, reconcile;
SET client_min_messages = warning;
CREATE FUNCTION pg_temp.columns(regclass) RETURNS text LANGUAGE sql AS $$
  SELECT string_agg(concat_ws(' ', attname, format_type(atttypid, atttypmod),
                              CASE WHEN attnotnull THEN 'not null' END), ', ' ORDER BY attnum)
  FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped $$;

-- A missing target gets the source's columns, and none of its keys, defaults or sequences
CREATE TABLE s (id serial PRIMARY KEY, "A b" varchar(3) COLLATE "C", n numeric(4,1) DEFAULT 1);
INSERT INTO s ("A b") VALUES ('x'), ('y');
SELECT * FROM write('made', 's', 'OVERWRITE');
SELECT pg_temp.columns('made'), pg_collation_for("A b"), made FROM made ORDER BY id;
SELECT * FROM write_query('pg_temp."Made"', 'SELECT 1 AS a, 2 AS "A", NULL AS b', 'ERROR_IF_EXISTS');
SELECT pg_temp.columns('"Made"'), * FROM "Made";

-- or is as requested
SELECT * FROM write('keyed', 's', 'UPDATE', requested => '{"primaryKey": ["key"], "fields": [
  {"name": "key", "type": "bigint", "renamedFrom": "id"},
  {"name": "n", "type": "int", "using": "n * 10"},
  {"name": "seq", "type": "int", "identity": "always"},
  {"name": "tag", "type": "text", "default": "''new''"},
  {"name": "twice", "type": "int", "generated": "n * 2"}]}');
SELECT pg_temp.columns('keyed');
TABLE keyed ORDER BY key;

-- A failed write creates nothing
SELECT * FROM write_query('never', 'SELECT 1 / (2 - id) AS n FROM s', 'APPEND');
SELECT * FROM write('never', 's', 'UPDATE');
SELECT * FROM write('never', 'never', 'APPEND');
SELECT * FROM write('no_schema.never', 's', 'APPEND');
SELECT * FROM write_query('never', 'SELECT ROW(1, 2) AS r', 'APPEND');
SELECT to_regclass('never') IS NULL;

-- evolve adds and widens, never narrows, and never turns to text
CREATE TABLE e (a int NOT NULL DEFAULT 5, b varchar(2), c bigint, d int, f numeric(3,1), g int[]);
INSERT INTO e VALUES (1, 'ab', 1, 1, 1.5, '{1}');
CREATE VIEW over_e AS SELECT a FROM e;
\set wider 'SELECT 5000000000 AS a, ''abcd''::varchar(4) AS b, 2 AS c, ''2''::text AS d, 1000 AS f, ARRAY[2::bigint] AS g, true AS added'
SELECT * FROM write_query('e', :'wider', 'APPEND');
SELECT * FROM write_query('e', :'wider' || ' WHERE 1 / (random() * 0)::int = 1', 'APPEND', evolve => true);
SELECT * FROM write_query('e', :'wider', 'IGNORE_IF_EXISTS', evolve => true);
SELECT pg_temp.columns('e');
SELECT * FROM write_query('e', :'wider', 'APPEND', evolve => true);
SELECT pg_temp.columns('e');
SELECT * FROM write_query('e', 'SELECT c AS "ADDED2", c::smallint FROM e', 'APPEND', evolve => true);
SELECT * FROM write_query('e', $$SELECT '3' AS x, 'left out' AS y$$, 'APPEND', evolve => true,
  requested => '[{"name": "added3", "type": "int", "renamedFrom": "x", "nullable": false}]');
SELECT e FROM e ORDER BY a, c;

-- Identity values of the source are kept; generated columns are computed anew
CREATE TABLE i (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, gone int, v int,
                twice int GENERATED ALWAYS AS (v * 2) STORED);
ALTER TABLE i DROP gone;
SELECT * FROM write_query('i', 'SELECT 1 AS v', 'APPEND');
SELECT * FROM write_query('i', 'SELECT 10 AS id, 2 AS v, 99 AS twice', 'APPEND');
SELECT * FROM write_query('i', 'SELECT 10 AS id, 3 AS v', 'UPDATE');
SELECT * FROM write('i', 'i', 'OVERWRITE');
SELECT * FROM write_query('i', 'SELECT 4 AS v', 'APPEND', column_policy => 'ADD_COLUMNS_OR_ERROR');
TABLE i ORDER BY id;
CREATE TABLE j (code text PRIMARY KEY, id int GENERATED ALWAYS AS IDENTITY, v int);
INSERT INTO j (code, v) VALUES ('a', 1);
SELECT * FROM write_query('j', 'SELECT code, id, 2 AS v FROM j', 'UPDATE');
SELECT * FROM write_query('j', 'SELECT code, v + 1 AS v FROM j', 'UPDATE');
TABLE j;

-- The rows of inheritance children are not the target's
CREATE TABLE parent (id int PRIMARY KEY, v int);
CREATE TABLE heir (extra int) INHERITS (parent);
INSERT INTO heir VALUES (1, 1, 1);
SELECT * FROM write_query('parent', 'SELECT 2 AS id', 'ERROR_IF_EXISTS');
SELECT * FROM write_query('parent', 'SELECT 3 AS id', 'OVERWRITE');
SELECT * FROM write_query('parent', 'SELECT 1 AS id, 5 AS v', 'UPDATE');
SELECT tableoid::regclass, * FROM parent ORDER BY id, v;

-- Triggers fire, and the counts are of the rows that were really written
CREATE TABLE watched (id int);
CREATE TABLE audit (event text);
CREATE FUNCTION watch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  INSERT INTO audit VALUES (TG_OP || ' ' || coalesce(NEW.id, OLD.id));
  RETURN CASE WHEN NEW.id = 2 THEN NULL ELSE coalesce(NEW, OLD) END; END $$;
CREATE TRIGGER watch BEFORE INSERT OR DELETE ON watched FOR EACH ROW EXECUTE FUNCTION watch();
SELECT * FROM write('watched', 's', 'APPEND');
SELECT * FROM write('watched', 'watched', 'OVERWRITE');
SELECT string_agg(event, ', ') FROM audit;

-- What is no table
CREATE MATERIALIZED VIEW frozen AS TABLE s;
SELECT * FROM write('frozen', 's', 'OVERWRITE');
SELECT * FROM write('s_id_seq', 's', 'APPEND');
SELECT * FROM write('s_pkey', 's', 'APPEND', evolve => true);
SELECT * FROM write('made', 's_pkey', 'APPEND');
SELECT * FROM write('made', 'frozen', 'OVERWRITE');

DROP TABLE s, made, keyed, e, i, j, parent, watched, audit CASCADE;
DROP FUNCTION watch;
