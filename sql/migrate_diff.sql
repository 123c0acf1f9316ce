\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/sql/include/migrate.sql
\set ECHO all

CREATE TABLE t (id int PRIMARY KEY, old int, n bigint NOT NULL DEFAULT 1 CONSTRAINT n_ok CHECK (n > 0),
  s text COLLATE "C", extra date);
CREATE INDEX t_n ON t (n);
CREATE INDEX t_s ON t (s);
COMMENT ON COLUMN t.s IS 'before';
INSERT INTO t VALUES (1, 2, 3, 'x', NULL);
SELECT doc('id bigint {"identity": "always"}; new int {"renamedFrom": "old"}; n int; s text NOT NULL; added uuid', '{
  "primaryKey": {"name": "t_key", "columns": ["id"]}, "description": "about",
  "indexes": [{"name": "t_n", "columns": ["n"], "unique": true}],
  "constraints": [{"name": "s_ok", "definition": "CHECK (s > ''a'')"}]}') AS wanted \gset

-- Both policies see the same differences; RELAXED requires only some
SELECT object, path, change, r.required AS relaxed, s.required AS strict
  FROM diff('t', :'wanted', 'RELAXED') r FULL JOIN diff('t', :'wanted', 'STRICT') s USING (object, path, change)
  ORDER BY object COLLATE "C", path COLLATE "C", change COLLATE "C";
SELECT path, change, actual, requested FROM diff('t', :'wanted') WHERE object = 'column'
  ORDER BY path COLLATE "C", change COLLATE "C";
SELECT matches('t', doc('id smallint')), matches('t'::regclass, doc('id smallint'), 'STRICT'),
  matches('t', doc('id bigint')), matches('t', '[]'), matches('absent', '[]');
SELECT object, path, change, required FROM diff('absent', doc('a int'));

-- Any relation can be compared, but only a table migrated
CREATE VIEW v AS SELECT 1 AS a;
SELECT matches('v', doc('a int'), 'STRICT'), answer($$SELECT migrate('v', doc('a bigint'))$$);
DROP VIEW v;

-- All but migrate work in a read-only transaction, and change nothing
BEGIN READ ONLY;
SELECT min(step), max(step) = count(*), bool_and(transactional), string_agg(sql, '') FILTER (WHERE destructive)
  FROM plan('t', :'wanted', 'STRICT');
SELECT plan_sql('t', :'wanted', 'STRICT') ~ '^BEGIN.*COMMIT;\s*$', plan_sql('t', schema_of('t'), 'STRICT') = '';
SELECT count(*) FROM preflight('t', :'wanted', 'STRICT');
SELECT count(*) > 0 FROM plan('absent', :'wanted');
SELECT txid_current_if_assigned() IS NULL;
SELECT answer(format('SELECT migrate(''t'', %L)', :'wanted'));
COMMIT;

-- As a person types it equals what the catalog stores
CREATE TYPE mood AS ENUM ('ok');
CREATE FUNCTION same_column(declaration text, field text) RETURNS text
  RETURN outcome(doc('a ' || field), format('DROP TABLE t; CREATE TABLE t (a %s)', declaration), 'SELECT ''same''');
SELECT type, same_column(type, type) FROM unnest(ARRAY['INT4', 'float(10)', 'dec(5)', 'char', 'varbit(3)',
  'timestamp(3) with time zone', 'interval day to second(2)', 'int[3][]', 'int ARRAY', 'm.mood[]', 'serial8']) AS type;
SELECT value, same_column(type || ' DEFAULT ' || value, type || ' ' || jsonb_build_object('default', value))
  FROM (VALUES ('timestamptz', $$NOW() + INTERVAL '36 hours'$$), ('date', $$'Feb 3 2031'$$), ('bigint', '-1'),
    ('numeric(5,2)', '1e1'), ('varchar(5)', $$'a'$$), ('varchar(5)', 'NULL'), ('boolean', $$'yes'$$),
    ('jsonb', $$'[1,2]'$$), ('mood', $$'ok'$$), ('text[]', 'array[]::text[]'), ('float8', '1.10')) AS v (type, value);
SELECT same_column('boolean DEFAULT true', 'boolean {"default": true}'),
  same_column('numeric DEFAULT -1.5', 'numeric {"default": -1.5}'), same_column('bigint', 'long');

-- Also once a dump has printed it and a restore has parsed it again, and after a widening
CREATE TABLE u (v varchar(5) CONSTRAINT v_ok CHECK (v IN ('a', 'b')), w text CONSTRAINT w_ok CHECK (w IN ('a')),
  n int CONSTRAINT n_ok CHECK (n BETWEEN 1 AND 4 AND n <> 2));
CREATE INDEX u_some ON u (n ASC NULLS LAST, w text_ops) WHERE v IN ('a', 'b');
SELECT $${"indexes": [{"name": "u_some", "definition": "(n, (w)) where v in ('a','b')"}], "constraints": [
  {"name": "v_ok", "definition": "check (v in ('a','b'))"}, {"name": "w_ok", "definition": "check (w in ('a'))"},
  {"name": "n_ok", "definition": "check (n between 1 and 4 and n != 2)"}]}$$ AS typed \gset
SELECT count(*) FROM diff('u', doc('v varchar(5); w text; n int', :'typed'));
SELECT format('ALTER TABLE u DROP CONSTRAINT %1$I, ADD CONSTRAINT %1$I %2$s', conname, pg_get_constraintdef(oid))
  FROM pg_constraint WHERE conrelid = 'u'::regclass ORDER BY conname \gexec
SELECT count(*) FROM diff('u', doc('v varchar(5); w text; n int', :'typed'));
SELECT count(*) FROM migrate('u', doc('v varchar(9); w text; n int', :'typed'));
SELECT count(*) FROM diff('u', doc('v varchar(9); w text; n int', :'typed'));
-- A real difference is still seen
SELECT path, change FROM diff('u', doc('v varchar(9); w text; n int', replace(:'typed', '''b''', '''B''')::jsonb));

DROP SCHEMA m CASCADE;
