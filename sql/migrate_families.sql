\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/sql/include/migrate.sql
\set ECHO all

CREATE TABLE t (id int, zone int, a int, PRIMARY KEY (id, zone)) PARTITION BY LIST (zone);
CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1) PARTITION BY RANGE (id);
CREATE TABLE t11 PARTITION OF t1 DEFAULT;
CREATE TABLE t2 (gone int, a int, zone int NOT NULL, id int NOT NULL);
ALTER TABLE t2 DROP gone;
ALTER TABLE t ATTACH PARTITION t2 DEFAULT;
INSERT INTO t VALUES (1, 1, 10), (2, 2, 20);

-- Partitions follow, whatever their column order, and so do views of them
SELECT outcome(doc('id int; zone int; n bigint NOT NULL {"renamedFrom": "a"}; c int {"using": "a + 1"}'),
  'CREATE VIEW v AS SELECT a FROM t2', $$SELECT concat_ws('; ', state('t11'), state('t2'), state('v'))$$);
SELECT outcome(doc('id int; zone int; a int', '{"partitionBy": "list(ZONE)", "indexes": [{"name": "i", "columns": ["a"]}],
  "constraints": [{"name": "c", "definition": "check (a > 0)"}]}'), '', $$SELECT objects('t11')$$);
SELECT outcome(doc('id int; z int {"renamedFrom": "zone"}; a int', '{"partitionBy": "LIST (z)"}'));
SELECT outcome(doc('id int; zone int; a varchar(1)'));

-- No ALTER changes the partitioning, or the type of a key at any level
SELECT outcome(doc('id int; zone int; a int', keys)) FROM jsonb_array_elements('[
  {"partitionBy": "HASH (zone)"}, {"partitionBy": "LIST (id)"}, {"partitionBy": null}]') AS keys;
SELECT outcome(doc('id int; zone bigint; a int'), naming => 'zone');
SELECT outcome(doc('id bigint; zone int; a int'), naming => '"id"');

-- A foreign key to a partitioned table is one constraint, not one for each partition
CREATE TABLE referrer (id int, zone int, CONSTRAINT fk FOREIGN KEY (id, zone) REFERENCES t);
SELECT count(*) FROM diff('referrer', doc('id int; zone int',
  '{"constraints": [{"name": "fk", "definition": "foreign key (id, zone) references t"}]}'));
DROP TABLE referrer;

-- A partition keeps what it has from its parent, and can have more
SELECT count(*) FROM migrate('t2', doc('id int; zone int; a int', '{"primaryKey": [], "indexes": [{"name": "own", "columns": ["a"]}]}'), 'STRICT');
SELECT objects('t2');
SELECT answer($$SELECT plan('t2', doc('a bigint'))$$);
DROP TABLE t;

-- Creating one
SELECT outcome(doc('day date', '{"partitionBy": "range (day)", "primaryKey": ["day"]}'), '',
  $$SELECT pg_get_partkeydef('t'::regclass) || ', ' || objects('t')$$);

-- Inheritance
CREATE TABLE t (a int, b int);
CREATE TABLE child (c int) INHERITS (t);
INSERT INTO child VALUES (1, 2, 3);
SELECT outcome(doc('n bigint {"renamedFrom": "a"}; d int {"using": "b * 2"}'), '', $$SELECT state('child')$$, allow_drop => true);
SELECT answer(format('SELECT count(*) FROM migrate(''child'', %L, ''STRICT'', allow_drop => true)', doc(fields)))
  FROM unnest(ARRAY['a bigint; b int; c int', 'b int; c int', 'a int; b int; c bigint']) AS fields;
SELECT state('child');
SELECT outcome(doc('a bigint; b int'), strategy => 'REPLACE');
-- Filling a new column must not overwrite the one that a child has of that name
SELECT outcome(doc('a int; b int; c int {"using": "a * 100"}'), '', $$SELECT state('child')$$, naming => '"c"') ~ '^plan refuses: \w+$';
DROP TABLE t, child;

-- A foreign table's declaration changes; it has no rows to convert, and no indexes
CREATE FOREIGN DATA WRAPPER migrate_wrapper;
CREATE SERVER migrate_server FOREIGN DATA WRAPPER migrate_wrapper;
CREATE FOREIGN TABLE t (a int OPTIONS (column_name 'x'), b text, gone int) SERVER migrate_server;
SELECT outcome(doc('n bigint NOT NULL {"renamedFrom": "a"}; b date; c int {"default": 1}',
    '{"description": "far", "constraints": [{"name": "c", "definition": "check (c > 0)"}]}'), '',
  $$SELECT concat_ws('; ', columns('t'), objects('t'), obj_description(attrelid), attfdwoptions)
    FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum = 1$$, allow_drop => true);
SELECT outcome(doc('a int', '{"primaryKey": ["a"]}'), policy => 'RELAXED');
SELECT outcome(doc('c int {"using": "a"}'), policy => 'RELAXED');
SELECT outcome(doc('a bigint'), strategy => 'REPLACE');
DROP FOREIGN DATA WRAPPER migrate_wrapper CASCADE;

-- A temporary table stays one
SELECT strategy, outcome(doc('a bigint; id serial'), 'CREATE TEMP TABLE t AS SELECT 1 AS a',
    $$SELECT (relpersistence, contents('t')) FROM pg_class WHERE oid = 't'::regclass$$, strategy => strategy)
  FROM unnest('{ALTER,REPLACE}'::text[]) AS strategy;

DROP SCHEMA m CASCADE;
