\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;
CREATE SCHEMA conform_policies;
SET search_path = conform_policies, reconcile;

-- The columns of conform_sql and the rows of conform and read, or the SQLSTATE
CREATE FUNCTION outcome(source text, requested jsonb, columns text, types text, chars text)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  list text;
  rows text;
BEGIN
  EXECUTE 'CREATE VIEW probe AS ' || conform_sql(source, requested, columns, types, chars);
  SELECT string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attnum)
    INTO list FROM pg_attribute WHERE attrelid = to_regclass('probe');
  DROP VIEW probe;
  EXECUTE format('SELECT string_agg(DISTINCT rows, '' <> '') FROM (
      SELECT string_agg(t::text, '' '') FROM conform($1, $2, $3, $4, $5) t(%1$s) UNION ALL
      SELECT string_agg(t::text, '' '') FROM read($1, $2, $3, $4, $5) t(%1$s)) paths(rows)', list)
    INTO rows USING source, requested, columns, types, chars;
  RETURN replace(replace(list, 'character varying', 'varchar'), 'character', 'char') || ': ' || rows;
EXCEPTION WHEN OTHERS THEN
  RETURN SQLSTATE;
END $$;

CREATE FUNCTION field(name text, type text) RETURNS jsonb
RETURN jsonb_build_array(jsonb_build_object('name', name, 'type', type));

-- Each check prints how many cases it has, then only the wrong ones.

-- Column policies: with an extra column, a missing one, both, and neither
CREATE TABLE abc AS SELECT 1 AS a, 2 AS b, 3 AS c;
SELECT count(*), array_agg((policy, request, got)) FILTER (WHERE got IS DISTINCT FROM expected)
FROM (VALUES
  ('IGNORE',                   'abc', 'abc',  'abc',  'abc'),
  ('ERROR',                    NULL,  NULL,   NULL,   'cab'),
  ('ADD_COLUMNS_OR_IGNORE',    'cab', 'cnab', 'cnab', 'cab'),
  ('ADD_COLUMNS_OR_ERROR',     NULL,  'cnab', NULL,   'cab'),
  ('REMOVE_COLUMNS_OR_IGNORE', 'ca',  'cab',  'ca',   'cab'),
  ('REMOVE_COLUMNS_OR_ERROR',  'ca',  NULL,   NULL,   'cab'),
  ('ADD_REMOVE_COLUMNS',       'ca',  'cnab', 'cna',  'cab')
) cells(policy, extra, missing, mixed, neither),
  LATERAL (VALUES ('ca', extra), ('cnab', missing), ('cna', mixed), ('cab', neither)) r(request, names),
  LATERAL (SELECT coalesce(string_agg(name || ' integer', ', ') || ': (' ||
                           string_agg(translate(name, 'abcn', '123'), ',') || ')', '42804')
           FROM string_to_table(names, NULL) name) e(expected),
  LATERAL (SELECT jsonb_agg(field(name, 'int') -> 0) FROM string_to_table(request, NULL) name) d(document),
  outcome('abc', document, policy, 'ERROR', 'IGNORE') got;

-- Spelling, defaults and former names
SELECT count(*), array_agg((document, got)) FILTER (WHERE got IS DISTINCT FROM expected)
FROM (VALUES
  ('[{"name": "B", "type": "int"}]', '"B" integer: (2)'),
  ('{"caseSensitive": true, "fields": [{"name": "B", "type": "int"}]}', '"B" integer: ()'),
  ('[{"name": "n", "type": "int", "default": 7}]', 'n integer: (7)'),
  ('[{"name": "n", "type": "text", "default": "upper(''x'')"}]', 'n text: (X)'),
  ('[{"name": "a", "type": "int", "default": 7}]', 'a integer: (1)'),
  ('[{"name": "n", "type": "bigint", "renamedFrom": ["x", "c"]}]', 'n bigint: (3)'),
  ('[{"name": "a", "type": "int", "renamedFrom": "gone"}]', 'a integer: (1)'),
  ('[{"name": "n", "type": "int", "renamedFrom": "c"}, {"name": "c", "type": "int"}]',
   'n integer, c integer: (,3)')
) cases(document, expected),
  outcome('abc', document::jsonb, 'ADD_REMOVE_COLUMNS', 'CAST_ALWAYS', 'IGNORE') got;

-- Type policies, for each kind of cast
CREATE TABLE five AS SELECT 5 AS v;
SELECT count(*), array_agg((policy, type, got)) FILTER (WHERE got IS DISTINCT FROM expected)
FROM (VALUES
  ('IGNORE',                    'integer', 'integer', 'integer', 'integer',  'integer'),
  ('ERROR',                     'integer', NULL,      NULL,      NULL,       NULL),
  ('CAST_COMPATIBLE_OR_ERROR',  'integer', 'bigint',  'text',    NULL,       NULL),
  ('CAST_COMPATIBLE_OR_IGNORE', 'integer', 'bigint',  'text',    'integer',  'integer'),
  ('CAST_ALWAYS',               'integer', 'bigint',  'text',    'smallint', NULL)
) cells(policy, identical, widening, to_text, lossy, impossible),
  LATERAL (VALUES ('int', identical), ('bigint', widening), ('text', to_text), ('smallint', lossy),
                  ('uuid', impossible)) r(type, result),
  coalesce('v ' || result || ': (5)', '42804') expected,
  outcome('five', field('v', type), 'ERROR', policy, 'IGNORE') got;

-- Casts that look safe and are not
CREATE TABLE traps (big bigint, int integer, day date, stamp timestamp, zoned timestamptz, doc json);
SELECT count(*), array_agg((name, type, got)) FILTER (WHERE got IS DISTINCT FROM '42804')
FROM (VALUES ('big', 'double precision'), ('int', 'real'), ('day', 'timestamp'),
             ('stamp', 'timestamptz'), ('zoned', 'timestamp'), ('doc', 'jsonb')) cases(name, type),
  outcome('traps', field(name, type), 'ADD_REMOVE_COLUMNS', 'CAST_COMPATIBLE_OR_ERROR', 'IGNORE') got;

-- Char policies, each under every type policy.  Lengths count characters.
CREATE TABLE words (v text);
INSERT INTO words VALUES ('é'), ('äöüß'), (NULL);
CREATE TABLE wide AS SELECT v::varchar(9) FROM words;
CREATE TABLE exact AS SELECT v::varchar(3) FROM words;
SELECT count(*), array_agg((source, chars, type, types, got)) FILTER (WHERE got IS DISTINCT FROM expected)
FROM (VALUES
  ('words', 'IGNORE',           'char(3)',    'v text: (é) (äöüß) ()'),
  ('words', 'PAD',              'char(3)',    'v text: ("é  ") (äöüß) ()'),
  ('words', 'TRUNCATE',         'char(3)',    'v text: (é) (äöü) ()'),
  ('words', 'PAD_AND_TRUNCATE', 'char(3)',    'v char(3): ("é  ") (äöü) ()'),
  ('words', 'IGNORE',           'varchar(3)', 'v text: (é) (äöüß) ()'),
  ('words', 'PAD',              'varchar(3)', 'v text: (é) (äöüß) ()'),
  ('words', 'TRUNCATE',         'varchar(3)', 'v varchar(3): (é) (äöü) ()'),
  ('words', 'PAD_AND_TRUNCATE', 'varchar(3)', 'v varchar(3): (é) (äöü) ()'),
  ('wide',  'IGNORE',           'char(3)',    'v varchar(9): (é) (äöüß) ()'),
  ('wide',  'PAD',              'varchar(3)', 'v text: (é) (äöüß) ()'),
  ('exact', 'PAD',              'varchar(3)', 'v varchar(3): (é) (äöü) ()'),
  ('words', 'PAD_AND_TRUUNCATE', 'char(3)',   'v char(3): ("é  ") (äöü) ()')
) cells(source, chars, type, expected),
  unnest('{IGNORE, ERROR, CAST_COMPATIBLE_OR_ERROR, CAST_COMPATIBLE_OR_IGNORE, CAST_ALWAYS}'::text[]) types,
  outcome(source, field('v', type), 'ERROR', types, chars) got;

-- One string type against another never fails; the char policy reaches into arrays
CREATE TABLE lists AS SELECT '{é,äöüß}'::text[] AS v;
SELECT count(*), array_agg((source, type, chars, got)) FILTER (WHERE got IS DISTINCT FROM expected)
FROM (VALUES
  ('wide',  'text',         'IGNORE',           'v text: (é) (äöüß) ()'),
  ('lists', 'char(2)[]',    'IGNORE',           'v text[]: ("{é,äöüß}")'),
  ('lists', 'char(2)[]',    'PAD',              'v text[]: ("{""é "",äöüß}")'),
  ('lists', 'varchar(2)[]', 'TRUNCATE',         'v varchar(2)[]: ("{é,äö}")'),
  ('lists', 'char(2)[]',    'PAD_AND_TRUNCATE', 'v char(2)[]: ("{""é "",äö}")')
) cases(source, type, chars, expected),
  outcome(source, field('v', type), 'ERROR', 'ERROR', chars) got;

-- By default conform enforces the request, and read leaves the source as it is
CREATE TABLE mixed AS SELECT 5 AS n, 'abc' AS s, true AS extra;
\set fields '[{"name": "s", "type": "varchar(2)"}, {"name": "n", "type": "text"}]'
SELECT * FROM conform('mixed', :'fields') t(s varchar(2), n text);
SELECT * FROM read('mixed', :'fields') t(n int, s text, extra boolean);

-- Each follows its own settings
SET reconcile.input_column_mismatch_policy = remove_columns_or_error;
SET reconcile.input_type_mismatch_policy = cast_always;
SET reconcile.input_char_varchar_policy = truncate;
SELECT * FROM read('mixed', :'fields') t(s varchar(2), n text);
SET reconcile.output_column_mismatch_policy = ignore;
SET reconcile.output_type_mismatch_policy = ignore;
SET reconcile.output_char_varchar_policy = ignore;
SELECT * FROM conform_to_jsonb('mixed', :'fields');

-- The document beats the setting, and an argument beats both; case and underscores do not count
\set document '{"fields": ' :fields ', "policies": {"columnMismatchPolicy": "addRemoveColumns", "typeMismatchPolicy": "cast_always", "charVarcharPolicy": "Truncate"}}'
SELECT * FROM conform_to_jsonb('mixed', :'document');
SELECT * FROM conform_to_jsonb('mixed', :'document', column_policy => 'ignore');
SELECT * FROM conform_to_jsonb('mixed', :'document', type_policy => 'IGNORE');
SELECT * FROM conform_to_jsonb('mixed', :'document', char_policy => 'IGNORE');

DROP SCHEMA conform_policies CASCADE;
