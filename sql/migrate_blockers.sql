\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/sql/include/migrate.sql
\set ECHO all

SET client_min_messages = error;
CREATE TYPE letter AS ENUM ('x');
CREATE TABLE t (id int PRIMARY KEY, a int, s text);
INSERT INTO t VALUES (1, 7, 'x');

-- What cannot be rebuilt is refused by name at planning
SELECT outcome(doc('a bigint'), setup, policy => 'RELAXED', naming => 'blocker') FROM unnest(ARRAY[
  'CREATE FUNCTION blocker() RETURNS int RETURN (SELECT a FROM t)',
  'CREATE TABLE blocker (r t)',
  'CREATE PUBLICATION blocker FOR TABLE t WHERE (a > 0)',
  'CREATE VIEW v AS SELECT a FROM t; CREATE TABLE blocker (r v[])',
  'CREATE VIEW v AS SELECT a FROM t; CREATE FUNCTION blocker(v) RETURNS int RETURN 1',
  'CREATE VIEW blocker AS SELECT chr(a) FROM t']) AS setup;

-- Nothing that reads a dropped column goes with it
SELECT outcome(doc('a int'), setup, allow_drop => true, naming => 'blocker') FROM unnest(ARRAY[
  'CREATE VIEW blocker AS SELECT s FROM t', 'CREATE MATERIALIZED VIEW blocker AS SELECT a FROM t ORDER BY s',
  'CREATE POLICY blocker ON t USING (s > '''')', 'CREATE TABLE blocker (id int REFERENCES t)',
  'CREATE TRIGGER blocker BEFORE UPDATE OF s ON t FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()',
  'ALTER TABLE t ADD n serial; CREATE TABLE blocker (n int DEFAULT nextval(''t_n_seq''))']) AS setup;

-- s = 'x'::text no longer parses once s is an enum
SELECT outcome(doc('id int; a int; s letter'), setup, naming => 'blocker') FROM unnest(ARRAY[
  $$CREATE VIEW blocker AS SELECT id FROM t WHERE s = 'x'$$, $$CREATE POLICY blocker ON t USING (s = 'x')$$,
  $$ALTER TABLE t ADD CONSTRAINT blocker CHECK (s = 'x')$$, $$CREATE INDEX blocker ON t (a) WHERE s = 'x'$$,
  $$CREATE TRIGGER blocker BEFORE UPDATE ON t FOR EACH ROW WHEN (NEW.s = 'x')
    EXECUTE FUNCTION suppress_redundant_updates_trigger()$$]) AS setup;
-- Unless the document says it anew
SELECT outcome(doc('id int; a int; s letter', $${"constraints": [{"name": "c", "definition": "check (s = 'x')"}]}$$),
  $$ALTER TABLE t ADD CONSTRAINT c CHECK (s = 'x')$$, $$SELECT objects('t')$$);

-- A foreign key whose sides could no longer be compared
SELECT outcome(doc('id text'), 'CREATE TABLE blocker (id int REFERENCES t)', policy => 'RELAXED', naming => 'blocker');

-- What the server would refuse halfway
SELECT fields, outcome(doc(fields), setup, policy => 'RELAXED') ~ '^plan refuses: (?!XX)' FROM (VALUES
  ('n numeric', 'ALTER TABLE t ADD n int GENERATED ALWAYS AS IDENTITY'),
  ('xmin int', ''),
  ('n int {"default": 1}', 'CREATE TABLE o (r t)'),
  ('a bigint', 'DROP TABLE t; CREATE TYPE shape AS (a int); CREATE TABLE t OF shape'),
  ('n int', 'CREATE TABLE p (LIKE t) PARTITION BY LIST (a); ALTER TABLE p ATTACH PARTITION t DEFAULT'),
  ('a int {"nullable": true}', 'ALTER TABLE t ALTER a SET NOT NULL; CREATE TABLE p (LIKE t) PARTITION BY LIST (a);
    ALTER TABLE p ATTACH PARTITION t DEFAULT')) AS v (fields, setup);

DROP SCHEMA m CASCADE;
