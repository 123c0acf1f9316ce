\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;
CREATE SCHEMA conform_nested;
SET search_path = conform_nested, reconcile;

CREATE TYPE old_item AS (price int, gone int, label text, extra int);
ALTER TYPE old_item DROP ATTRIBUTE gone;
CREATE TYPE new_item AS (label varchar(2), gone int, price bigint, added int);
ALTER TYPE new_item DROP ATTRIBUTE gone;
CREATE TYPE raw_item AS (price text);
CREATE TYPE old_box AS (items raw_item[]);
CREATE TYPE new_box AS (items new_item[]);

-- The conformed value as JSON; else the path and SQLSTATE of its reject, or the SQLSTATE of the call
CREATE FUNCTION reshaped(value text, type jsonb, columns text = NULL, types text = NULL, chars text = NULL)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  document jsonb := jsonb_build_array(jsonb_build_object('name', 'v', 'type', type));
  result text;
BEGIN
  EXECUTE format('DROP TABLE IF EXISTS one; CREATE TABLE one AS SELECT %s AS v', value);
  EXECUTE 'SELECT string_agg(line, '' and '') FROM (
      SELECT (kept -> ''v'')::text FROM conform_to_jsonb(''one'', $1, $2, $3, $4, ''skip'') kept UNION ALL
      SELECT path || '' '' || sqlstate FROM rejects(''one'', $1, $2, $3, $4)) lines(line)'
    INTO result USING document, columns, types, chars;
  RETURN result;
EXCEPTION WHEN OTHERS THEN
  RETURN SQLSTATE;
END $$;

-- Each check prints how many cases it has, then only the wrong ones.

-- From a composite or JSON to a composite or JSON.  NULL stays NULL, and a struct of NULLs a struct.
SELECT count(*), array_agg((value, type, got)) FILTER (WHERE got IS DISTINCT FROM expected)
FROM (VALUES
  ($$(1, 'abc', 9)::old_item$$, '{"added": null, "label": "ab", "price": 1}'),
  ($$ROW('7')::raw_item$$, '{"added": null, "label": null, "price": 7}'),
  ($$ROW('x')::raw_item$$, 'v.price 22P02'),
  ($$NULL::old_item$$, 'null'),
  ($$(NULL, NULL, NULL)::old_item$$, '{"added": null, "label": null, "price": null}'),
  ($$'{"PRICE": "1", "label": "abc", "extra": 9}'::jsonb$$, '{"added": null, "label": "ab", "price": 1}'),
  ($$'{"price": 1}'::json$$, '{"added": null, "label": null, "price": 1}'),
  ($$'{}'::jsonb$$, '{"added": null, "label": null, "price": null}'),
  ($$'null'::jsonb$$, 'null'),
  ($$'{"price": "x"}'::jsonb$$, 'v.price 22P02'),
  ($$'{"Price": 1, "PRICE": 2}'::jsonb$$, 'v 42702'),
  ($$'[1]'::jsonb$$, 'v 22023')
) cases(value, expected),
  unnest(ARRAY['new_item', 'struct<label:varchar(2),price:bigint,added:int>']) type,
  reshaped(value, to_jsonb(type)) got;

-- Arrays, maps and deeper levels
SELECT count(*), array_agg((value, type, got)) FILTER (WHERE got IS DISTINCT FROM expected)
FROM (VALUES
  ($$ARRAY[ROW('1'), NULL]::raw_item[]$$, 'new_item[]', '[{"added": null, "label": null, "price": 1}, null]'),
  ($$ARRAY[ROW('1'), ROW('x')]::raw_item[]$$, 'new_item[]', 'v.element.price 22P02'),
  ($$'{}'::raw_item[]$$, 'new_item[]', '[]'),
  ($$'{{(1)},{(2)}}'::raw_item[]$$, 'array<struct<price:int>>', '[[{"price": 1}], [{"price": 2}]]'),
  ($$ROW('{(1)}')::old_box$$, 'new_box', '{"items": [{"added": null, "label": null, "price": 1}]}'),
  ($$ROW('{(x)}')::old_box$$, 'new_box', 'v.items.element.price 22P02'),
  ($$ROW(NULL)::old_box$$, 'new_box', '{"items": null}'),
  ($$'{"items": [{"price": 1}]}'::jsonb$$, 'new_box', '{"items": [{"added": null, "label": null, "price": 1}]}'),
  ($$'{"items": 1}'::jsonb$$, 'new_box', 'v.items 22023'),
  ($$'[["1"], [], null, [2, 3]]'::jsonb$$, 'array<array<int>>', '[[1], [], null, [2, 3]]'),
  ($$'{"a": "1", "b": null}'::jsonb$$, 'map<string,int>', '{"a": 1, "b": null}'),
  ($$'{"a": "x"}'::jsonb$$, 'map<string,int>', 'v.value 22P02'),
  ($$'{"a": 1}'::jsonb$$, 'map<int,int>', 'v.key 22P02'),
  ($$'{"a": {"n": "1", "m": 2}}'::jsonb$$, 'map<string,struct<n:int>>', '{"a": {"n": 1}}'),
  ($$'{"n": "1"}'::text$$, 'struct<n:int>', '{"n": 1}'),
  ($$'(a,1,2)'::text$$, 'new_item', '{"added": 2, "label": "a", "price": 1}')
) cases(value, type, expected), reshaped(value, to_jsonb(type)) got;

-- The column policies inside a struct.  JSON can be refused only row by row.
SELECT count(*), array_agg((policy, value, got)) FILTER (WHERE got IS DISTINCT FROM coalesce(expected, refusal))
FROM (VALUES
  ('IGNORE',                   '{"extra": 9, "label": "a", "price": 1}', NULL),
  ('ERROR',                    NULL, 'v.added'),
  ('ADD_COLUMNS_OR_IGNORE',    '{"added": null, "extra": 9, "label": "a", "price": 1}', NULL),
  ('ADD_COLUMNS_OR_ERROR',     NULL, 'v.extra'),
  ('REMOVE_COLUMNS_OR_IGNORE', '{"label": "a", "price": 1}', NULL),
  ('REMOVE_COLUMNS_OR_ERROR',  NULL, 'v.added'),
  ('ADD_REMOVE_COLUMNS',       '{"added": null, "label": "a", "price": 1}', NULL)
) cells(policy, expected, path),
  LATERAL (VALUES ($$(1, 'a', 9)::old_item$$, '42804'),
                  ($$to_jsonb((1, 'a', 9)::old_item)$$, path || ' 22023')) sources(value, refusal),
  reshaped(value, '"struct<label:text,price:int,added:int>"', policy) got;

-- The type policies inside a struct, for a safe cast and for one that is not
SELECT count(*), array_agg((policy, type, got)) FILTER (WHERE got IS DISTINCT FROM expected)
FROM (VALUES
  ('IGNORE',                    '{"price": 1}',   '{"label": "2"}'),
  ('ERROR',                     '42804',          '42804'),
  ('CAST_COMPATIBLE_OR_ERROR',  '{"price": "1"}', '42804'),
  ('CAST_COMPATIBLE_OR_IGNORE', '{"price": "1"}', '{"label": "2"}'),
  ('CAST_ALWAYS',               '{"price": "1"}', '{"label": 2}')
) cells(policy, safe, unsafe),
  LATERAL (VALUES ('struct<price:text>', safe), ('struct<label:int>', unsafe)) requests(type, expected),
  reshaped($$(1, '2', 9)::old_item$$, to_jsonb(type), NULL, policy) got;

-- The char policies inside a struct
SELECT count(*), array_agg((policy, value, type, got)) FILTER (WHERE got::jsonb ->> 'label' IS DISTINCT FROM expected)
FROM (VALUES ('IGNORE', 'abc', 'abc'), ('PAD', 'abc', 'abc '), ('TRUNCATE', 'ab', 'abc'),
             ('PAD_AND_TRUNCATE', 'ab', 'abc ')) cells(policy, long, short),
  LATERAL (VALUES ('struct<label:char(2)>', long), ('struct<label:char(4)>', short)) requests(type, expected),
  unnest(ARRAY[$$(1, 'abc', 9)::old_item$$, $$'{"label": "abc"}'::jsonb$$]) value,
  reshaped(value, to_jsonb(type), NULL, NULL, policy) got;

-- Field keys inside a struct, also where the column has the requested type already
SELECT count(*), array_agg((value, name, field, got)) FILTER (WHERE got IS DISTINCT FROM expected)
FROM (VALUES
  ($$'{"cost": "1"}'::jsonb$$, '"renamedFrom": "cost"', '{"price": "1"}'),
  ($$'{}'::jsonb$$, '"default": "''5''"', '{"price": "5"}'),
  ($$'{"price": "-"}'::jsonb$$, '"nullIf": ["-"]', '{"price": null}'),
  ($$ROW('-')::raw_item$$, '"nullIf": ["-"]', '{"price": null}'),
  ($$'{}'::jsonb$$, '"nullable": false', 'v.price 23502'),
  ($$ROW(NULL)::raw_item$$, '"nullable": false', 'v.price 23502'),
  ($$NULL::raw_item$$, '"nullable": false', 'null')
) cases(value, field, expected),
  unnest(ARRAY['', '"name": "raw_item",']) name,
  reshaped(value, format('{"kind": "struct", %s "fields": [{"name": "price", "type": "text", %s}]}',
                         name, field)::jsonb) got;

-- JSON of another kind stays under IGNORE; a missing attribute is checked by its domain
CREATE DOMAIN present AS int NOT NULL;
CREATE TYPE strict_item AS (price present);
SELECT count(*), array_agg((value, type, got)) FILTER (WHERE got IS DISTINCT FROM expected)
FROM (VALUES
  ($$'{"a": "1"}'::jsonb$$, 'struct<a:int>', 'IGNORE', '{"a": "1"}'),
  ($$'[1]'::jsonb$$, 'map<text,int>', 'IGNORE', '[1]'),
  ($$'{"price": "1"}'::jsonb$$, 'strict_item', NULL, '{"price": 1}'),
  ($$'{}'::jsonb$$, 'strict_item', NULL, 'v.price 23502')
) cases(value, type, types, expected), reshaped(value, to_jsonb(type), NULL, types) got;

-- A read creates and alters no type
SELECT reshaped('NULL::old_item', '{"kind": "struct", "name": "absent", "fields": [{"name": "price", "type": "int"}]}'),
  reshaped('NULL::old_item', '{"kind": "struct", "name": "raw_item", "fields": [{"name": "price", "type": "int"}]}');

-- An array keeps its dimensions and bounds; a struct of NULLs is not NULL; an error names the path
CREATE TABLE orders AS SELECT '[0:1][1:1]={{(1)},{NULL}}'::raw_item[] AS items, ROW(NULL)::raw_item AS item;
SELECT * FROM conform('orders', '[{"name": "items", "type": "new_item[]"}, {"name": "item", "type": "new_item", "nullable": false}]',
                      on_error => 'skip') t(items new_item[], item new_item);
UPDATE orders SET items = '{(x)}';
\set VERBOSITY terse
SELECT * FROM conform('orders', '[{"name": "items", "type": "new_item[]"}]') t(items new_item[]);

DROP SCHEMA conform_nested CASCADE;
