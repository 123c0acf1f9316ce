\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/sql/include/migrate.sql
\set ECHO all

CREATE TABLE t (a int, b text);
INSERT INTO t VALUES (1, 'x');

-- Bad arguments
SELECT call, answer('SELECT ' || call) FROM unnest(ARRAY[
  $$migrate(NULL::text, '[]')$$, $$migrate('t', NULL)$$, $$migrate('t', '[]', allow_drop => NULL)$$,
  $$plan('t', '[]', online => NULL)$$, $$matches('t', NULL)$$, $$migrate('t', '[]', 'LAX')$$,
  $$migrate('t', '[]', strategy => 'DROP')$$, $$migrate('', '[]')$$, $$migrate('a.b.c.d', '[]')$$,
  $$migrate('t; DROP TABLE t', '[]')$$, $$migrate('nowhere.t', '[]')$$, $$diff(1::regclass, '[]')$$,
  $$migrate(repeat('n', 64), '[]')$$]) AS call;

-- A bad document's error names the place
SELECT naming, outcome(doc(fields), policy => 'RELAXED', naming => naming) FROM (VALUES
  ('c int {"nulable": true}', 'nulable'), ('wrong nosuchtype', 'wrong'), ('dup int; DUP int', 'dup'),
  ('wrong void', 'wrong'), (repeat('n', 64) || ' int', 'nnnn'), ('wrong int {"default": "1 +"}', 'wrong'),
  ('wrong int {"default": "1, 2"}', 'wrong'), ('wrong int {"default": "1) --"}', 'wrong'),
  ('wrong int {"default": "now()"}', 'wrong'), ('wrong int {"default": "a"}', 'wrong'),
  ('wrong int {"generated": "z"}', 'wrong'), ('wrong int {"using": "(SELECT 1)"}', 'wrong'),
  ('wrong int {"using": "sum(a)"}', 'wrong'), ('wrong int {"from": ["a", "x"]}', 'wrong'),
  ('wrong text {"collation": "none"}', 'wrong'), ('wrong int {"collation": "C"}', 'wrong'),
  ('wrong text {"identity": "always"}', 'wrong'), ('wrong int {"default": 1, "generated": "a"}', 'wrong'))
  AS v (fields, naming);
SELECT keys, outcome(doc('a int; b text', keys), naming => 'wrong') FROM jsonb_array_elements('[
  {"primaryKey": ["wrong"]},
  {"indexes": [{"columns": ["wrong"]}]},
  {"indexes": [{"name": "wrong", "definition": "USING nosuchmethod (a)"}]},
  {"indexes": [{"name": "wrong", "definition": "(a)\u003b DROP TABLE t"}]},
  {"indexes": [{"name": "wrong", "columns": ["a"]}, {"name": "wrong", "columns": ["b"]}]},
  {"constraints": [{"name": "wrong", "definition": "CHECK (a > 0), DROP b"}]},
  {"constraints": [{"name": "wrong", "definition": "CHECK (b)"}]},
  {"constraints": [{"name": "wrong", "definition": "FOREIGN KEY (a) REFERENCES nowhere"}]}]') AS keys;

-- A late step fails, and the earlier ones are undone
CREATE VIEW v AS SELECT a FROM t;
SELECT answer($$SELECT migrate('t', doc('n bigint {"renamedFrom": "a"}; c int',
  '{"constraints": [{"definition": "CHECK (n > 1)"}]}'), 'STRICT', allow_drop => true)$$);
SELECT state('t'), objects('t'), state('v');
DROP VIEW v;

-- Names and descriptions stay text
SELECT count(*) > 0 FROM migrate('"a ""b""; --"', $${"description": "it's \\", "primaryKey": ["select"],
  "fields": [{"name": "select", "type": "serial"}, {"name": "x\"; --", "type": "int", "description": "'); --"}],
  "indexes": [{"name": "My Index", "columns": ["x\"; --"]}]}$$);
SELECT columns(oid), objects(oid), obj_description(oid) FROM pg_class WHERE relname = 'a "b"; --';

-- Only the owner migrates, and only a reader sees rows through preflight
CREATE ROLE regress_migrate_user;
CREATE SCHEMA closed;
CREATE TABLE closed.t (a int);
SET ROLE regress_migrate_user;
SELECT call, answer('SELECT ' || call) FROM unnest(ARRAY[
  $$migrate('t', doc('a bigint'))$$, $$migrate('t', doc('a bigint'), strategy => 'REPLACE')$$,
  $$preflight('t', doc('a int; b int'), 'STRICT')$$, $$diff('closed.t', '[]')$$,
  $$migrate('closed.u', doc('a int'))$$, $$migrate('pg_class', doc('z int'))$$]) AS call;
SELECT count(*) > 0 FROM migrate('own', doc('id serial; a int', '{"primaryKey": ["id"]}'));
SELECT count(*) > 0 FROM migrate('own', doc('id bigint {"identity": "always"}; a text'), 'STRICT');
SELECT columns('own');
RESET ROLE;
-- Another role's view is in the way
CREATE VIEW theirs AS SELECT a FROM own;
SET ROLE regress_migrate_user;
SELECT answer($$SELECT migrate('own', doc('id bigint {"identity": "always"}; a int'), 'STRICT')$$);
RESET ROLE;
SELECT state('t'), columns('theirs');

DROP SCHEMA closed CASCADE;
DROP OWNED BY regress_migrate_user CASCADE;
DROP ROLE regress_migrate_user;

DROP SCHEMA m CASCADE;
