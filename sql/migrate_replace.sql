\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/sql/include/migrate.sql
\i :root/sql/include/facts.sql
\set ECHO all

CREATE ROLE regress_migrate_owner;
CREATE TABLE t (id int PRIMARY KEY, a int NOT NULL, s text);
INSERT INTO t VALUES (1, 7, 'x');
SELECT doc('id bigint NOT NULL; a bigint NOT NULL; s text') AS wider \gset
CREATE FUNCTION replaced(requested jsonb, setup text) RETURNS text RETURN kept(requested, setup, 'STRICT', 'REPLACE');

-- The owner, grants, row policies, triggers and views are kept
SELECT replaced(:'wider', $$ALTER TABLE t OWNER TO regress_migrate_owner, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
  GRANT SELECT, UPDATE (a) ON t TO PUBLIC; CREATE POLICY p ON t USING (s <> '');
  CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION pass(); ALTER TABLE t DISABLE TRIGGER g;
  CREATE VIEW v AS TABLE t; CREATE MATERIALIZED VIEW mv AS SELECT count(*) FROM v;
  ALTER DEFAULT PRIVILEGES GRANT DELETE ON TABLES TO PUBLIC$$);
-- So is what the document does not manage
SELECT replaced(:'wider', $$CREATE INDEX i ON t (lower(s)); ALTER TABLE t ADD CHECK (a > 0), SET UNLOGGED,
  SET (fillfactor = 50, toast.autovacuum_enabled = false), ALTER s SET STORAGE MAIN, REPLICA IDENTITY FULL;
  COMMENT ON TABLE t IS 'about'$$);
SELECT replaced(:'wider'::jsonb || '{"indexes": [], "unmanaged": ["i"]}', 'CREATE INDEX i ON t (s)');
-- The replica identity, and the right to use a serial's sequence
SELECT replaced(:'wider'::jsonb || '{"indexes": [{"name": "u", "columns": ["a"], "unique": true}]}',
  'CREATE UNIQUE INDEX u ON t (a); ALTER TABLE t REPLICA IDENTITY USING INDEX u');
SELECT replaced(doc('id bigint NOT NULL; a int NOT NULL; s text; ' || n), 'ALTER TABLE t ADD n serial; GRANT USAGE ON t_n_seq TO PUBLIC')
  FROM unnest(ARRAY['n serial', $$n int NOT NULL {"default": "nextval('t_n_seq')"}$$]) AS n;

-- A view follows a renamed column
SELECT outcome(doc('n date {"renamedFrom": "a"}'), 'CREATE VIEW v AS SELECT a FROM t',
  $$SELECT state('t') || '; ' || state('v')$$, strategy => 'ALTER_REPLACE');
-- Other partitioning
SELECT outcome(doc('id int; a int; s text', '{"partitionBy": "hash (id)"}'), '',
  $$SELECT pg_get_partkeydef('t'::regclass) || ', ' || objects('t')$$, strategy => 'ALTER_REPLACE');

-- Or it is refused, by name
SELECT outcome(doc('id bigint NOT NULL; a int NOT NULL'), setup, strategy => 'REPLACE', naming => 'blocker') FROM unnest(ARRAY[
  'CREATE TABLE blocker (id int REFERENCES t)', 'CREATE VIEW blocker AS SELECT s FROM t',
  'CREATE POLICY blocker ON t USING (s > '''')', 'CREATE TABLE blocker (r t)',
  'CREATE FUNCTION blocker() RETURNS SETOF t BEGIN ATOMIC TABLE t; END',
  'ALTER TABLE t ADD n serial; CREATE TABLE blocker (n int DEFAULT nextval(''t_n_seq''))',
  'DROP TABLE t; CREATE TABLE t (id int) PARTITION BY LIST (id); CREATE TABLE t1 PARTITION OF t DEFAULT;
    CREATE VIEW blocker AS TABLE t1']) AS setup;
SELECT outcome(doc('id bigint', '{"unmanaged": ["s"]}'), strategy => 'REPLACE', naming => '"s"');

-- The plan marks the step that loses the rows
SELECT sql FROM plan('t', :'wider', 'STRICT', 'REPLACE') WHERE destructive;
DROP ROLE regress_migrate_owner;

DROP SCHEMA m CASCADE;
