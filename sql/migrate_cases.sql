\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/sql/include/migrate.sql
\set ECHO all

-- Single cases, each with its right outcome. Only wrong ones are listed.
SET allow_in_place_tablespaces = on;
CREATE TABLESPACE regress_elsewhere LOCATION '';
CREATE FUNCTION struct(name text, fields text, keys jsonb = '{}') RETURNS jsonb RETURN jsonb_build_array(
  jsonb_build_object('name', 'p', 'type', doc(fields, jsonb_build_object('kind', 'struct', 'name', name))) || keys);

-- Requests that make no sense
SELECT count(*), array_agg((requested, got)) FILTER (WHERE got <> 'plan refuses: ' || expected) FROM (VALUES
  (struct('int4', 'x int'), '42611'),
  (struct('pair', 'x serial'), '42611'),
  (struct('pair', 'x int', '{"default": "ROW(1)"}'), '0A000'),
  (doc('a array<pg_node_tree>'), '42611'),
  (doc('a int {"using": "1", "from": ["j"]}'), '42611'),
  (doc('a int {"identity": "always", "nullable": true}'), '42611'),
  (doc('a int {"generated": "(random() * 9)::int"}'), '42P17'),
  (doc('a int; b int {"generated": "other.a"}'), '42P01'),
  (doc('a int', '{"indexes": [{"definition": "USING btree (a) INCLUDE ((a + 1))"}]}'), '0A000'),
  (doc('a int', '{"constraints": [{"definition": "UNIQUE USING INDEX i"}]}'), '42601'),
  (doc('a int', '{"constraints": [{"definition": "FOREIGN KEY (a) REFERENCES keyless"}]}'), '42830'),
  (doc('a int', '{"constraints": [{"definition": "FOREIGN KEY (a) REFERENCES keyless (z)"}]}'), '42703'),
  (doc('a int', '{"partitionBy": "RANGE (a) TABLESPACE pg_default"}'), '42601'),
  (doc('a int', '{"policies": {"lockTimeout": "soon"}}'), '22023'),
  (doc('a int', '{"policies": {"analyzeTable": "perhaps"}}'), '22023')
) cases (requested, expected), outcome(requested, 'CREATE TABLE keyless (a int)') got;

-- What is in the way
SELECT count(*), array_agg((setup, got)) FILTER (WHERE got <> 'plan refuses: ' || expected) FROM (VALUES
  ('CREATE TABLE t (a int, g int GENERATED ALWAYS AS (a) STORED)',
   doc('a int; g int {"generated": "a + 1"}; b int {"using": "g"}'), NULL, '0A000', '"g"'),
  ('CREATE TABLE t (a int, g int GENERATED ALWAYS AS (a) STORED)',
   doc('', '{"unmanaged": ["g"]}'), NULL, '2BP01', '"g"'),
  ($$CREATE FOREIGN DATA WRAPPER w; CREATE SERVER s FOREIGN DATA WRAPPER w;
     CREATE TABLE t (k int, a text) PARTITION BY LIST (k); CREATE FOREIGN TABLE far PARTITION OF t DEFAULT SERVER s$$,
   doc('k int; a int'), NULL, '42809', 'far'),
  ('CREATE TABLE p (a int CONSTRAINT c CHECK (a > 0)); CREATE TABLE t () INHERITS (p)',
   doc('a int', '{"constraints": [{"name": "c", "definition": "CHECK (a > 1)"}]}'), NULL, '42P16', 'inherited'),
  ('CREATE TABLE t (a int); CREATE INDEX n ON t (a)',
   doc('a int', '{"constraints": [{"name": "n", "definition": "UNIQUE (a)"}]}'), NULL, '42710', 'index n'),
  ('CREATE TYPE pair AS (x int, y int); CREATE TABLE t (p pair); CREATE VIEW v AS SELECT (p).y FROM t',
   struct('pair', 'x int'), NULL, '2BP01', 'm.v'),
  ('CREATE TYPE pair AS (x int, y int); CREATE TYPE box2 AS (p pair); CREATE TABLE t (p pair); CREATE TABLE u (b box2)',
   struct('pair', 'x int'), NULL, '2BP01', 'm.u.b'),
  ('CREATE TABLE pair (x int); CREATE TABLE t (p pair)', struct('pair', 'x int; y int'), NULL, '42809', 'm.pair'),
  ('CREATE TYPE pair AS (x text); CREATE TABLE t (p pair)',
   struct('pair', 'x text {"collation": "C"}'), NULL, '0A000', 'collation'),
  ('CREATE TABLE t (a int, b int); CREATE INDEX mine ON t (b)',
   doc('a int', '{"unmanaged": ["mine"]}'), 'REPLACE', '2BP01', 'mine'),
  ('CREATE TABLE t (a int); CREATE VIEW v AS TABLE t; ALTER EXTENSION plpgsql ADD VIEW v',
   doc('a bigint'), NULL, '2BP01', 'extension'),
  ($$CREATE TABLE t (a int PRIMARY KEY, b int);
     CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT b FROM t GROUP BY a; END$$,
   doc('a int NOT NULL; b int', '{"primaryKey": []}'), NULL, '2BP01', 'm.f()')
) cases (setup, requested, strategy, expected, naming),
  outcome(requested, setup, strategy => strategy, naming => naming) got;

-- Text with more than its type has room for
SELECT count(*), array_agg((value, type, got)) FILTER (WHERE got <> 'migrate refuses: 22005') FROM (VALUES
  ('2030-01-02 03:04:05.1234567', 'timestamp'), ('2030-01-02 03:04', 'time')) cases (value, type),
  outcome(doc('a ' || type), format('CREATE TABLE t AS SELECT %L::text AS a', value)) got;

SELECT outcome(doc('a timestamp {"format": "YYYY-MM-DD OF"}'), $$CREATE TABLE t AS SELECT '2030-01-02 +02' AS a$$);

-- What must work
SELECT 'CREATE TABLE t (a int, g int GENERATED ALWAYS AS (a) STORED,
    CONSTRAINT k UNIQUE (g) WITH (fillfactor = 60) USING INDEX TABLESPACE regress_elsewhere);
  CREATE UNIQUE INDEX i ON t (g) TABLESPACE regress_elsewhere WHERE a > 0' AS stored,
  '{"indexes": [{"name": "i", "columns": ["a"]}], "constraints": [{"name": "k", "definition": "UNIQUE (a)"}]}' AS rekeyed \gset
SELECT count(*), array_agg((setup, got)) FILTER (WHERE got <> expected) FROM (VALUES
  -- a change of case alone, and an unmanaged column that is missing
  ('CREATE TABLE t AS SELECT 1 AS a', doc('A int {"renamedFrom": "a"}; b int', '{"unmanaged": ["b"]}'), NULL,
   $$SELECT state('t')$$, 'A integer = (1)'),
  ($$CREATE TABLE t (a varchar(5) DEFAULT NULL); INSERT INTO t VALUES ('7')$$, doc('a int'), NULL,
   $$SELECT state('t')$$, 'a integer = (7)'),
  ($$CREATE TABLE t AS SELECT 1 AS a$$, doc($$a int; b int {"using": "'5'"}$$), NULL,
   $$SELECT state('t')$$, 'a integer, b integer = (1,5)'),
  ($$CREATE TYPE e AS ENUM ('a', 'b'); CREATE TYPE f AS ENUM ('b', 'a'); CREATE TABLE t AS SELECT 'b'::e AS a$$,
   doc('a f'), NULL, $$SELECT state('t')$$, 'a f = (b)'),
  ($$CREATE TABLE t AS SELECT '{1.5}'::numeric(2,1)[] AS a$$, doc('a int[]', '{"policies": {"migrationPolicy": "RELAXED"}}'),
   NULL, $$SELECT state('t')$$, 'a numeric(11,1)[] = ({1.5})'),
  -- composite types
  ('CREATE TYPE pair AS (x int, y int); CREATE TABLE t AS SELECT 1 AS a',
   struct('pair', 'x int; y int', '{"using": "ROW(a, a + 1)"}'), NULL, $$SELECT state('t')$$, 'p pair = ("(1,2)")'),
  ($$CREATE TABLE t AS SELECT '{"x": 1}'::jsonb AS j$$,
   struct('pair', 'x int {"description": "left"}', '{"from": ["j"]}'), NULL,
   $$SELECT state('t') || ' ' || columns('pair')$$, $$p pair = ("(1)") x integer 'left'$$),
  ('CREATE TYPE pair AS (x int); CREATE TABLE t (p pair)',
   struct('pair', 'x int {"description": "left"}; y int {"description": "right"}'), NULL,
   $$SELECT columns('pair')$$, $$x integer 'left', y integer 'right'$$),
  -- a name that another index gives up, or that a later one asks for
  ('CREATE TABLE t (a int, b int); CREATE INDEX one ON t (a); CREATE INDEX two ON t (b)',
   doc('a int; b int', '{"indexes": [{"name": "two", "columns": ["a"]}]}'), NULL,
   $$SELECT objects('t')$$, 'two USING btree (a)'),
  ('CREATE TABLE t (a int, b int)',
   doc('a int; b int', '{"indexes": [{"columns": ["a"]}, {"name": "t_a_idx", "columns": ["b"]}]}'), NULL,
   $$SELECT objects('t')$$, 't_a_idx USING btree (b), t_a_idx1 USING btree (a)'),
  -- what is kept
  ($$CREATE TABLE t (a int CONSTRAINT c CHECK (a > 0)); COMMENT ON CONSTRAINT c ON t IS 'why'$$,
   doc('a int', '{"constraints": [{"name": "c", "definition": "CHECK (a > 1)"}]}'), NULL,
   $$SELECT obj_description(oid) FROM pg_constraint WHERE conrelid = 't'::regclass$$, 'why'),
  ($$CREATE TABLE t (k int, g int GENERATED ALWAYS AS (k) STORED) PARTITION BY LIST (k);
     CREATE TABLE part PARTITION OF t DEFAULT; COMMENT ON COLUMN part.g IS 'own'$$,
   doc('k int; g int {"generated": "k + 1"}'), NULL,
   $$SELECT columns('part')$$, $$k integer, g integer GENERATED (k + 1) 'own'$$),
  ('CREATE TABLE t (a int, g int GENERATED ALWAYS AS (a) STORED); CREATE INDEX old ON t (g)',
   doc('a int; g int {"generated": "a + 1"}', '{"indexes": [{"name": "new", "columns": ["g"]}]}'), NULL,
   $$SELECT objects('t')$$, 'new USING btree (g)'),
  ('CREATE TABLE t (k int) PARTITION BY LIST (k); CREATE TABLE part PARTITION OF t DEFAULT; CREATE POLICY p ON part USING (true)',
   doc('k bigint'), 'REPLACE', $$SELECT state('t') || coalesce(to_regclass('part')::text, '')$$, 'k bigint = no rows'),
  -- tablespaces
  ('CREATE TABLE t (a int) TABLESPACE regress_elsewhere; CREATE MATERIALIZED VIEW v TABLESPACE regress_elsewhere AS TABLE t',
   doc('a bigint'), 'REPLACE', 'SELECT elsewhere()', 't v'),
  ('', doc('a int', '{"indexes": [{"name": "i", "definition": "USING btree (a) TABLESPACE regress_elsewhere"}],
     "constraints": [{"name": "u", "definition": "UNIQUE (a) USING INDEX TABLESPACE regress_elsewhere"}]}'), NULL,
   'SELECT elsewhere()', 'i u'),
  (:'stored', doc('a int; g int {"generated": "a + 1"}'), NULL, 'SELECT elsewhere()', 'i k {fillfactor=60}'),
  (:'stored', doc('a bigint; g int', :'rekeyed'), 'REPLACE', 'SELECT elsewhere()', 'i k {fillfactor=60}'),
  (:'stored', doc('a int; g int', :'rekeyed'), NULL, 'SELECT elsewhere()', 'i k {fillfactor=60}'),
  (:'stored', doc('a int; g int', '{"constraints": [{"name": "k", "definition": "UNIQUE (a) WITH (fillfactor = 70)"}],
     "indexes": [{"name": "i", "definition": "USING btree (a) TABLESPACE pg_default"}]}'), NULL,
   'SELECT elsewhere()', 'k {fillfactor=70}'),
  -- other spellings of what is there
  ('CREATE TABLE t (a text); CREATE INDEX i ON t (a COLLATE "C")',
   doc('a text', '{"indexes": [{"name": "i", "definition": "USING btree ((a COLLATE \"C\"))"}]}'), NULL,
   'SELECT 1', 'no steps: 1'),
  ('CREATE TABLE t (a int CONSTRAINT c CHECK (tableoid::int > a))',
   doc('a int', '{"constraints": [{"name": "c", "definition": "check (TABLEOID::int4 > a)"}]}'), NULL,
   'SELECT 1', 'no steps: 1'),
  ('CREATE TABLE t (a int, g bool GENERATED ALWAYS AS (a BETWEEN 1 AND 9 AND a <> 5) STORED)',
   doc('a int; g bool {"generated": "a >= 1 AND a <= 9 AND a <> 5"}'), NULL, 'SELECT 1', 'no steps: 1')
) cases (setup, requested, strategy, probe, expected), outcome(requested, $$
  CREATE FUNCTION elsewhere() RETURNS text RETURN (
    SELECT string_agg(concat_ws(' ', relname, reloptions), ' ' ORDER BY relname) FROM pg_class
    WHERE reltablespace <> 0 AND relnamespace = 'm'::regnamespace);$$ || setup,
  probe, coalesce(requested #>> '{policies,migrationPolicy}', 'STRICT'), strategy, allow_drop => true) got;

-- What preflight finds
SELECT count(*), array_agg((setup, got)) FILTER (WHERE got IS DISTINCT FROM expected) FROM (VALUES
  ('CREATE TABLE t AS SELECT -1 AS a; ALTER TABLE t ADD CONSTRAINT c CHECK (a > 0) NOT VALID',
   doc('a int', '{"constraints": [{"name": "c", "definition": "CHECK (a > 0)"}]}'), '(c,"violates the check",1,-1)'),
  ($$CREATE TYPE inner2 AS (x int, y int); CREATE TYPE outer2 AS (n int, i inner2);
     CREATE TABLE t AS SELECT 0 AS k, '(1,"(2,3)")'::outer2 AS p$$,
   doc('k int; p struct<n:int,i:struct<x:int>>'), '(p.i.y,"would be dropped",1,3)'),
  ('CREATE TABLE t AS SELECT 1 AS a', doc('a int; r float8 {"default": "random()"}; g float8 {"generated": "r + 2"}',
   '{"constraints": [{"definition": "CHECK (g < 0)"}]}'), NULL)
) cases (setup, requested, expected), LATERAL (SELECT string_agg(finding, ' ') FROM given(setup,
  format($$SELECT * FROM preflight('t', %L, 'STRICT')$$, requested)) finding) found (got);

-- A script that drops data says so, plain or online
CREATE TABLE wide (a int, b int);
SET client_min_messages = notice;
SELECT plan_sql('wide', doc('a int; c int'), 'STRICT', online => online) <> '' FROM unnest('{f,t}'::bool[]) online;
SET client_min_messages = warning;

-- A script means the same where another schema comes before pg_catalog
SET search_path = m, pg_catalog, reconcile;
SELECT plan_sql('t', doc('a int'));
RESET search_path;

DROP TABLESPACE regress_elsewhere;
DROP SCHEMA m CASCADE;
