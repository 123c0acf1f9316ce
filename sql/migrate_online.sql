\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/sql/include/migrate.sql
\set ECHO all

-- :run runs the online plan for :wanted, step by step, and then counts the steps that remain.
\set steps 'SELECT sql FROM plan(''t'', :''wanted'', ''STRICT'', online => true)'
\set run '\\set ECHO none \\\\ :steps \\gexec \\set ECHO all \\\\ SELECT count(*) FROM plan(''t'', :''wanted'', ''STRICT'');'
CREATE FUNCTION blocking_scans(requested jsonb) RETURNS bigint RETURN (
  SELECT count(*) FROM plan('t', requested, 'STRICT', online => true) WHERE scan AND lock <> 'ShareUpdateExclusiveLock');
CREATE TABLE other (id int PRIMARY KEY);
INSERT INTO other VALUES (1), (2);
SELECT doc('id int; n int NOT NULL {"renamedFrom": "a"}; s text; c int {"default": 1}', '{"primaryKey": ["id"],
  "indexes": [{"name": "i", "columns": ["s"]}], "constraints": [{"name": "c", "definition": "check (n > 0)"},
    {"name": "u", "definition": "unique (id, n)"}, {"name": "f", "definition": "foreign key (n) references other"}]}') AS wanted \gset

-- No step reads the table under a lock that stops writes
CREATE TABLE t (id int, a int, s varchar(5));
CREATE INDEX i ON t (a);
CREATE VIEW v AS SELECT s FROM t;
INSERT INTO t VALUES (1, 1, 'x'), (2, 2, 'y');
SELECT blocking_scans(:'wanted');
SELECT bool_and(transactional = (sql !~ 'CONCURRENTLY')), bool_or(NOT transactional)
  FROM plan('t', :'wanted', 'STRICT', online => true);
:run
SELECT state('t'), objects('t'), state('v');
DROP TABLE t CASCADE;

-- A partitioned table, partition by partition
CREATE TABLE t (id int, a int, s varchar(5)) PARTITION BY LIST (id);
CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1);
CREATE TABLE t2 PARTITION OF t DEFAULT PARTITION BY RANGE (id);
CREATE TABLE t21 PARTITION OF t2 DEFAULT;
INSERT INTO t VALUES (1, 1, 'x'), (2, 2, 'y');
SELECT blocking_scans(:'wanted');
:run
SELECT state('t'), objects('t');
SELECT (SELECT count(*) FILTER (WHERE indisvalid) || ' of ' || count(*) FROM pg_index WHERE indrelid = relid),
    (SELECT count(*) FROM pg_constraint WHERE conrelid = relid AND contype <> 'n' AND convalidated)
  FROM pg_partition_tree('t');
DROP TABLE t;

-- After a step fails, planning again finishes the job and leaves nothing behind
CREATE TABLE t (id int, a int, s varchar(5));
INSERT INTO t VALUES (1, 1, 'x'), (1, 2, 'y');
\set VERBOSITY sqlstate
\set ECHO none
SELECT sql FROM plan('t', :'wanted', 'STRICT', online => true) WHERE step <= (
  SELECT min(step) FROM plan('t', :'wanted', 'STRICT', online => true) WHERE sql ~ 'UNIQUE INDEX') \gexec
\set ECHO all
SELECT count(*) FROM pg_index WHERE indrelid = 't'::regclass AND NOT indisvalid;
UPDATE t SET id = a;
:run
SELECT state('t'), objects('t');

-- What needs a rewrite is an error
SELECT answer(format('SELECT plan(''t'', %L, online => true)', doc(field)))
  FROM unnest(ARRAY['n bigint', 'r float8 {"default": "random()"}', 'r int {"using": "n"}']) AS field;
SELECT answer($$SELECT plan('t', doc('r int'), strategy => 'REPLACE', online => true)$$);
DROP TABLE t;

-- The key moves, and a foreign key to it goes on with its successor
CREATE TABLE t (id int PRIMARY KEY, a int);
CREATE TABLE referrer (id int REFERENCES t);
SELECT doc('id int NOT NULL; a int', '{"primaryKey": ["a"], "constraints": [{"definition": "unique (id)"}]}') AS wanted \gset
:run
SELECT objects('t'), objects('referrer');
DROP TABLE t, referrer;

-- What a partition has already is not built again
CREATE TABLE t (id int NOT NULL, a int) PARTITION BY LIST (id);
CREATE TABLE t1 PARTITION OF t (PRIMARY KEY (id)) DEFAULT;
CREATE INDEX own ON t1 (a);
SELECT doc('id int; a int', '{"primaryKey": ["id"], "indexes": [{"columns": ["a"]}]}') AS wanted \gset
:run
SELECT objects('t1');

DROP SCHEMA m CASCADE;
