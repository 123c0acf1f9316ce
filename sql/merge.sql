\pset format unaligned
\pset tuples_only on
SET search_path = reconcile, public;
CREATE TYPE public.merge_point AS (x integer, y integer);

-- The merged type as one string, or the SQLSTATE
CREATE FUNCTION pg_temp.merged(base text, incoming text, explicit boolean, wider boolean)
RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  RETURN type FROM explode(jsonb_build_array(jsonb_build_object('name', 'x', 'type',
    merge_types(to_jsonb(base), to_jsonb(incoming), explicit, wider)))) LIMIT 1;
EXCEPTION WHEN OTHERS THEN
  RETURN SQLSTATE;
END $$;

-- By default, with allow_explicit_cast, and with keep_wider. Only wrong answers are listed.
SELECT count(*), array_agg((base, incoming, got)) FILTER (WHERE got <> ARRAY[plain, explicit, wider])
FROM (VALUES
  ('int', 'integer', 'int', 'int', 'int'),
  ('no_such', 'no_such', 'no_such', 'no_such', 'no_such'),
  ('no_such', 'int', '42704', '42704', '42704'),
  ('int', 'long', 'long', 'long', 'long'),
  ('long', 'int', '42804', 'int', 'long'),
  ('int', 'double', 'double', 'double', 'double'),
  ('long', 'double', '42804', 'double', '42804'),
  ('int', 'text', '42804', 'text', '42804'),
  ('text', 'int', '42804', 'int', '42804'),
  ('text', 'varchar', 'text', 'text', 'text'),
  ('varchar(5)', 'varchar(9)', 'varchar(9)', 'varchar(9)', 'varchar(9)'),
  ('varchar(9)', 'varchar(5)', '42804', 'varchar(5)', 'varchar(9)'),
  ('numeric(5,2)', 'numeric(7,3)', 'numeric(7,3)', 'numeric(7,3)', 'numeric(7,3)'),
  ('numeric(5,2)', 'numeric(5,3)', '42804', 'numeric(5,3)', '42804'),
  ('date', 'timestamp', '42804', 'timestamp', '42804'),
  ('date', 'int', '42804', '42804', '42804'),
  ('int[]', 'bigint[]', 'bigint[]', 'bigint[]', 'bigint[]'),
  ('array<long>', 'int[]', '42804', 'int[]', 'array<long>'),
  ('_int4', 'array<int>', '_int4', '_int4', '_int4'),
  ('int', 'int[]', '42804', '42804', '42804'),
  ('map<int,long>', 'map<long,int>', '42804', 'map<long,int>', 'map<long,long>'),
  ('struct<a:int>', 'struct<b:text,A:long>', 'struct<a:long,b:text>', 'struct<a:long,b:text>',
   'struct<a:long,b:text>'),
  ('struct<a: int, b: int>', 'struct<b:int>', 'struct<a: int, b: int>', 'struct<a: int, b: int>',
   'struct<a: int, b: int>'),
  ('struct<a:int>', 'map<text,int>', '42804', '42804', '42804'),
  ('struct<a:int>', 'array<struct<a:int>>', '42804', '42804', '42804'),
  ('struct<a:int,A:int>', 'struct<a:int>', '42701', '42701', '42701'),
  ('jsonb', 'struct<a:int>', 'jsonb', 'jsonb', 'jsonb'),
  ('map<text,int>', 'jsonb', 'jsonb', 'jsonb', 'jsonb'),
  ('array<struct<a:int>>', 'jsonb[]', 'jsonb', 'jsonb', 'jsonb'),
  ('int[]', 'jsonb', '42804', 'jsonb', '42804'),
  ('merge_point', 'struct<x:int>', 'merge_point', 'merge_point', 'merge_point')
) AS cases(base, incoming, plain, explicit, wider),
LATERAL (SELECT ARRAY[pg_temp.merged(base, incoming, false, false),
                      pg_temp.merged(base, incoming, true, false),
                      pg_temp.merged(base, incoming, false, true)]) AS results(got);

-- keep_wider comes before allow_explicit_cast
SELECT merge_types('"long"', '"int"', true, true);
SELECT merge_types('"merge_point"', '"struct<z:int>"');

-- The base's keys stay; new fields are nullable and numbered above highestFieldId
SELECT merge_schemas(
  '{"version": 3, "highestFieldId": 10, "primaryKey": ["id"], "description": "base", "fields": [
    {"id": 0, "name": "id", "type": "int", "nullable": false, "description": "kept"},
    {"id": 1, "name": "only_base", "type": "text", "nullable": false},
    {"id": 2, "name": "s", "type": {"kind": "struct", "fields": [{"id": 3, "name": "a", "type": "int"}]}}]}',
  '{"version": 9, "primaryKey": ["new"], "description": "ignored", "indexes": [], "fields": [
    {"id": 0, "name": "new", "type": "array<struct<n:int>>", "nullable": false, "description": "new"},
    {"id": 1, "name": "S", "type": "struct<b:date>"},
    {"id": 2, "name": "ID", "type": "long", "nullable": true, "description": "ignored", "default": 1}]}'
) AS merged \gset
SELECT path, type, nullable, field - 'type' - 'name' FROM explode(:'merged');
SELECT :'merged'::jsonb - 'fields';

-- No change gives the base as it was written; no ids or version in the base, none in the result
SELECT merge_schemas('{"version": 1, "columns": [{"name": "a", "type": "INT", "default": 0}]}',
                     '[{"name": "A", "type": "int4", "nullable": false}]');
SELECT merge_schemas('[]', '{"version": 1, "fields": [{"id": 7, "name": "a", "type": "int"}]}');
SELECT merge_schemas('[{"id": 7, "name": "a", "type": "int"}]', '[{"name": "b", "type": "int"}]');
SELECT merge_schemas('[{"name": "a", "type": "int"}]',
                     '{"caseSensitive": true, "fields": [{"name": "A", "type": "text"}]}');

-- Case comes to matter only where the names need it, and the keys still find their columns
SELECT merged -> 'caseSensitive', merged -> 'primaryKey'
FROM unnest('{b,A}'::text[]) AS name,
     merge_schemas('{"primaryKey": ["ID"], "fields": [{"name": "id", "type": "int"}, {"name": "a", "type": "int"}]}',
       format('{"caseSensitive": true, "fields": [{"name": "%s", "type": "int"}]}', name)::jsonb) AS merged;

-- Renames, and a feed that still has the old name
SELECT merge_schemas(
  '{"primaryKey": ["mail"], "indexes": [{"columns": ["MAIL"]}],
    "constraints": [{"definition": "CHECK (mailbox > 0)"}],
    "fields": [{"id": 1, "name": "mail", "type": "varchar(9)", "renamedFrom": "m"}]}',
  '[{"name": "email", "type": "text", "renamedFrom": "mail"}]') AS renamed \gset
\echo :renamed
SELECT merge_schemas(:'renamed', '[{"name": "mail", "type": "text"}]') = :'renamed';
SELECT merge_schemas('[{"name": "b", "type": "int", "renamedFrom": "a"}]',
  '[{"name": "b", "type": "int"}, {"name": "a", "type": "int", "renamedFrom": "b"}]');
SELECT merge_schemas(
  '{"fields": [{"name": "a", "type": "int"}], "constraints": [{"definition": "CHECK (a > 0)"}]}',
  '[{"name": "b", "type": "int", "renamedFrom": "a"}]');
SELECT merge_schemas('[{"name": "b", "type": "int", "renamedFrom": "a"}]',
  '[{"name": "a", "type": "int"}, {"name": "g", "type": "int", "generated": "a * 2"}]');
SELECT merge_schemas('[{"name": "s", "type": "struct<a:int,b:int>"}]',
  '[{"name": "s", "type": {"kind": "struct", "fields": [{"name": "b", "type": "int", "renamedFrom": "a"}]}}]');

-- Sequences belong to the base
SELECT field FROM explode(merge_schemas(
  '[{"name": "a", "type": "serial"}, {"name": "b", "type": "int"},
    {"name": "c", "type": "int", "identity": "always"}]',
  '[{"name": "a", "type": "long"}, {"name": "b", "type": "bigserial"}, {"name": "c", "type": "bigserial"},
    {"name": "d", "type": "serial"},
    {"name": "e", "type": "int", "identity": "always", "sequence": {"start": 5}}]'));
SELECT merge_schemas('[{"name": "a", "type": "serial"}]', '[{"name": "a", "type": "numeric"}]');

-- Keys that do not suit the new type
SELECT field FROM explode(merge_schemas(
  '[{"name": "a", "type": "text", "collation": "C", "default": "''none''"},
    {"name": "b", "type": "date", "format": "DD.MM.YYYY"},
    {"name": "c", "type": "varchar(9)", "collation": "C", "default": "''none''"},
    {"name": "d", "type": "int", "format": "999", "default": "1"}]',
  '[{"name": "a", "type": "int", "default": 0}, {"name": "b", "type": "text"},
    {"name": "c", "type": "varchar(5)"}, {"name": "d", "type": "long"}]', allow_explicit_cast => true));

-- Errors name the path and the way out
SELECT merge_schemas('[{"name": "items", "type": "array<struct<price:long>>"}]',
                     '[{"name": "items", "type": "array<struct<price:int>>"}]');
SELECT merge_schemas('[{"name": "m", "type": "map<text,int>"}]', '[{"name": "m", "type": "map<text,text>"}]');
SELECT merge_schemas('[{"name": "a", "type": "struct<b:int>"}]', '[{"name": "a", "type": "int[]"}]');
\set VERBOSITY terse
SELECT merge_schemas('[{"name": "a", "type": "int"}]', '[{"name": "a", "type": "no_such"}]');
SELECT merge_schemas('[]', '[{"name": "a", "type": "int"}, {"name": "A", "type": "int"}]');
SELECT merge_schemas('[]', '[{"name": "a"}]');
SELECT merge_schemas(NULL, '[]');
SELECT merge_types('"int"', '"int"', keep_wider => NULL);

-- Limits
SELECT merge_schemas('{"fields": [], "highestFieldId": 2147483647}', '[{"name": "a", "type": "int"}]');
SELECT merge_schemas('{"fields": [], "version": 2147483647}', '[{"name": "a", "type": "int"}]');
CREATE TEMP TABLE halves AS
SELECT jsonb_agg(jsonb_build_object('name', 'f' || i, 'type',
         (SELECT 'struct<' || string_agg('f' || k || ':int', ',') || '>' FROM generate_series(1, 1000) AS k))) AS schema
FROM generate_series(1, 100) AS i GROUP BY i % 2;
SELECT merge_schemas((TABLE halves LIMIT 1), (TABLE halves OFFSET 1));
SELECT merge_schemas_agg(schema) FROM halves;
\set VERBOSITY default

-- The aggregate: one row below means that both orders agree
CREATE FUNCTION pg_temp.both_orders(VARIADIC schemas jsonb[]) RETURNS TABLE (fields text)
LANGUAGE sql AS $$
  SELECT DISTINCT (SELECT string_agg(format('%s %s%s', array_to_string(path, '.'),
                            CASE WHEN type ~ 'struct<' THEN 'nested' ELSE type END,
                            CASE WHEN NOT nullable THEN ' not null' END), ', ' ORDER BY path COLLATE "C")
                   FROM explode(merged))
  FROM (VALUES (1), (-1)) AS directions(direction),
  LATERAL (SELECT merge_schemas_agg(schema ORDER BY n * direction) AS merged
           FROM unnest(schemas) WITH ORDINALITY AS inputs(schema, n)) AS results
$$;
SELECT pg_temp.both_orders(
  '[{"name": "a", "type": "long", "nullable": false}, {"name": "b", "type": "int", "nullable": false},
    {"name": "c", "type": "numeric(5,2)", "nullable": false}, {"name": "d", "type": "int[]"}]',
  NULL,
  '{"primaryKey": ["a"], "fields": [{"name": "a", "type": "serial"},
    {"name": "c", "type": "int"}, {"name": "d", "type": "real[]"}, {"name": "e", "type": "no_such"}]}');

-- What one schema brings settles the others: a type, a rename, caseSensitive
SELECT pg_temp.both_orders('[{"name": "a", "type": "struct<b:int>"}]',
  '[{"name": "a", "type": "map<text,int>"}]', '[{"name": "a", "type": "jsonb"}]');
SELECT pg_temp.both_orders('[{"name": "a", "type": "struct<b:int>"}]',
  '[{"name": "a", "type": "struct<b:text>"}]', '[{"name": "a", "type": "jsonb"}]');
SELECT pg_temp.both_orders('[{"name": "a", "type": "array<struct<b:int>>"}]', '[{"name": "a", "type": "array<jsonb>"}]');
SELECT pg_temp.both_orders('[{"name": "a", "type": "array<struct<b:int>>"}]', '[{"name": "a", "type": "jsonb[]"}]');
SELECT pg_temp.both_orders('[{"name": "a", "type": "long", "nullable": false}]',
  '[{"name": "b", "type": "int", "nullable": false, "renamedFrom": "a"}]',
  '[{"name": "c", "type": "int", "nullable": false, "renamedFrom": "b"}]');
SELECT pg_temp.both_orders('[{"name": "a", "type": "int"}]', '[{"name": "A", "type": "text"}]',
  '{"caseSensitive": true, "fields": []}');

-- A name that is used again is a field of its own
SELECT pg_temp.both_orders('[{"name": "b", "type": "int", "renamedFrom": "a"}]',
  '[{"name": "a", "type": "text"}, {"name": "b", "type": "int"}]');
SELECT pg_temp.both_orders('[{"name": "p", "type": "merge_point"}]', '[{"name": "p", "type": "struct<x:long>"}]');

-- Other keys stay where all agree; ids stay unique
SELECT merge_schemas_agg(schema) FROM (VALUES
  ('{"version": 2, "primaryKey": ["a"], "description": "one", "fields": [
     {"id": 1, "name": "a", "type": "int", "description": "same", "default": 1},
     {"id": 2, "name": "b", "type": "int", "identity": "always"}]}'::jsonb),
  ('{"version": 5, "primaryKey": ["a"], "description": "two", "fields": [
     {"id": 1, "name": "A", "type": "int", "description": "same", "default": 2},
     {"id": 2, "name": "c", "type": "int", "metadata": [1]}]}')) AS inputs(schema);

SELECT merge_schemas_agg(NULL) IS NULL;
SELECT merge_schemas_agg('[]') IS NULL WHERE false;
SELECT merge_schemas_agg(jsonb_build_array(jsonb_build_object('name', 'a', 'type', type))) OVER (ORDER BY n)
FROM unnest('{int,short,long}'::text[]) WITH ORDINALITY AS inputs(type, n);

SELECT merge_schemas_agg(schema) FROM (VALUES ('[{"name": "s", "type": "struct<a:int>"}]'::jsonb),
  ('[{"name": "s", "type": "struct<a:text>"}]')) AS inputs(schema);
SELECT merge_schemas_agg(schema) FROM (VALUES ('[{"name": "a", "type": "int"}]'::jsonb),
  ('[{"name": "b", "type": "int", "renamedFrom": "a"}]'),
  ('[{"name": "c", "type": "int", "renamedFrom": "a"}]')) AS inputs(schema);
SELECT merge_schemas_agg(schema) FROM (VALUES
  ('[{"name": "a", "type": "int"}, {"name": "g", "type": "int", "generated": "a * 2"}]'::jsonb),
  ('[{"name": "b", "type": "int", "renamedFrom": "a"}]')) AS inputs(schema);

DROP TYPE public.merge_point;
