\pset format unaligned
\pset tuples_only on
SET search_path = reconcile, public;

-- The type of a key with these values. Only wrong answers are listed.
SELECT count(*), array_agg((items, type, nullable))
                 FILTER (WHERE (type, nullable) IS DISTINCT FROM (wanted, wanted_nullable))
FROM (VALUES
  ('[1, 2147483647, -2147483648]'::jsonb, 'integer', false),
  ('[1, 2147483648]', 'bigint', false),
  ('[-2147483649, 1]', 'bigint', false),
  ('[9223372036854775807, -9223372036854775808]', 'bigint', false),
  ('[9223372036854775808, 1]', 'numeric', false),
  ('[1, 1.5]', 'numeric', false),
  ('[1.0]', 'numeric', false),
  ('[1e3]', 'integer', false),
  ('[1e400]', 'numeric', false),
  ('[true, null]', 'boolean', true),
  ('["1", "2026-01-01", "true", ""]', 'text', false),
  ('[1, "1"]', 'jsonb', false),
  ('[true, 1]', 'jsonb', false),
  ('[{"a": 1}, [1], {"a": 1}]', 'jsonb', false),
  ('[null]', 'jsonb', true),
  ('[[]]', 'jsonb', false),
  ('[[null]]', 'jsonb', false),
  ('[[], [1, null], [3000000000]]', 'bigint[]', false),
  ('[[1], ["a"]]', 'jsonb', false),
  ('[[[1], [2, 3]], [[]]]', 'array<integer[]>', false),
  ('[[[1], 2]]', 'jsonb', false),
  ('[{}]', 'struct<>', false),
  ('[{"b": 1}, null, {"a": "x"}]', 'struct<a:text,b:integer>', true),
  ('[[{"a": 1}, {"a": 0.5}]]', 'array<struct<a:numeric>>', false),
  ('[{"a": 1}, {"": 1}]', 'jsonb', false)
) AS cases(items, wanted, wanted_nullable),
LATERAL (SELECT infer_schema(jsonb_build_object('k', item)) FROM jsonb_array_elements(items) AS item)
  AS inferred(schema),
LATERAL (SELECT * FROM explode(schema) LIMIT 1) AS first_field;

-- A field is not nullable where every object around it has a value
SELECT path, nullable FROM explode((SELECT infer_schema(value) FROM jsonb_array_elements(
  '[{"always": 1, "once": 1, "s": {"always": 1, "null": null}}, {"always": 2}, null,
    {"always": 3, "s": {"always": 1, "null": 1}}]')));

-- Case matters only where two keys of one level need it
SELECT infer_schema(value) -> 'caseSensitive' FROM jsonb_array_elements('[{"s": {"a": 1}}, {"s": {"A": 1}}]');
SELECT infer_schema('{"a": {"A": 1}}') ? 'caseSensitive';

-- No objects, and objects without keys
SELECT infer_schema('{}') IS NULL WHERE false;
SELECT infer_schema(NULL) IS NULL, infer_schema('null', 'payload') IS NULL, infer_schema('{}');
SELECT infer_schema(value) OVER (ORDER BY n)
FROM jsonb_array_elements('[{"a": 1}, {"a": 0.5}]') WITH ORDINALITY AS objects(value, n);

-- With a source column, a NULL row is a row of NULLs
SELECT infer_schema(value, 'payload') FROM (VALUES ('{"a": {"b": 1}}'::jsonb), (NULL)) AS objects(value);

-- Keys that cannot name a column
SELECT path[1], field -> 'from' ->> 1 FROM explode((SELECT infer_schema(
  jsonb_build_object('', 1, 'Payload', 1, 'xmin', 1, 'xmin_1', 1, repeat('k', 63), 1,
                     repeat('k', 64), 1, repeat('k', 65), 1), 'payload')));
SELECT infer_schema('{"": 1}');
SELECT infer_schema(jsonb_build_object(repeat('k', 64), 1));
SELECT length(path[2]) FROM explode((SELECT infer_schema(
  jsonb_build_object('s', jsonb_build_object(repeat('k', 64), 1))))) OFFSET 1;

-- What a document cannot describe is jsonb: the 65th level, and an object with data for keys
SELECT cardinality(path), type
FROM explode((SELECT infer_schema((repeat('{"a":', 200) || '1' || repeat('}', 200))::jsonb)))
ORDER BY 1 DESC LIMIT 1;
SELECT keys, (SELECT count(*) FROM field_names(schema))
FROM (VALUES (1000), (1001)) AS sizes(keys),
LATERAL (SELECT infer_schema(jsonb_build_object('by_user', jsonb_build_object(i, true)))
         FROM generate_series(1, keys) AS i) AS inferred(schema);

SELECT infer_schema('[{"a": 1}]');
\set VERBOSITY terse
SELECT infer_schema('1');
SELECT infer_schema('{}', NULL);
SELECT infer_schema('{}', name) FROM unnest('{a,b}'::text[]) AS name;
SELECT infer_schema(jsonb_build_object(i, 1)) FROM generate_series(0, 100000) AS i;
SELECT infer_schema(jsonb_build_object(i, (SELECT jsonb_object_agg(k, 1) FROM generate_series(1, 1000) AS k)))
FROM generate_series(1, 100) AS i;
