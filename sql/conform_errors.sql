\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;
CREATE SCHEMA conform_errors;
SET search_path = conform_errors, reconcile;

CREATE TABLE feed AS SELECT 1 AS id, 'x' AS amount, true AS flag, '{}'::jsonb AS doc;
CREATE TABLE twins ("Ab" int, "aB" int);
CREATE TYPE pair AS (id bigint, amount int);
CREATE INDEX feed_id ON feed (id);
\set id '[{"name": "id", "type": "bigint"}]'

CREATE FUNCTION failure(statement text, OUT state text, OUT message text, OUT hint text)
LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE statement;
EXCEPTION WHEN OTHERS THEN
  GET STACKED DIAGNOSTICS state = RETURNED_SQLSTATE, message = MESSAGE_TEXT, hint = PG_EXCEPTION_HINT;
END $$;

-- Every function gives the same SQLSTATE, names the place and has a hint.  Only wrong answers are listed.
SELECT count(*), array_agg((call, arguments, state, message))
  FILTER (WHERE (state LIKE expected AND message LIKE '%' || place || '%' AND hint <> '') IS NOT TRUE)
FROM (VALUES
  ($$NULL::text, '[]'$$, '22004', 'source'),
  ($$'feed', NULL$$, '22004', 'requested'),
  ($$'nowhere', '[]'$$, '42P01', 'nowhere'),
  ($$'no.where', '[]'$$, '_____', 'no'),
  ($$'feed; SELECT 1', '[]'$$, '42602', ''),
  ($$'pair', '[]'$$, '42809', 'pair'),
  ($$'feed_id', '[]'$$, '42809', 'feed_id'),
  ($$'feed', '7'$$, '22023', ''),
  ($$'feed', '[{"name": "id", "tpye": "int"}]'$$, '22023', 'tpye'),
  ($$'feed', '[{"name": "id", "type": "intger"}]'$$, '42704', 'intger'),
  ($$'feed', '[{"name": "id", "type": "int"}, {"name": "ID", "type": "int"}]'$$, '42701', 'id'),
  ($$'twins', '[{"name": "ab", "type": "int"}]'$$, '42702', 'ab'),
  ($$'feed', '[{"name": "id", "type": "int", "renamedFrom": "amount"}]'$$, '42___', 'amount'),
  ($$'feed', '[]', 'sometimes'$$, '22023', 'sometimes'),
  ($$'feed', '[]', NULL, 'PAD'$$, '22023', 'PAD'),
  ($$'feed', '[]', NULL, NULL, 'ERROR'$$, '22023', 'ERROR'),
  ($$'feed', '{"fields": [], "policies": {"typeMismatchPolicy": "maybe"}}'$$, '22023', 'maybe'),
  ($$'feed', '[{"name": "flag", "type": "date"}]'$$, '42804', 'feed%"flag"'),
  ($$'feed', '[{"name": "id", "type": "text"}, {"name": "new", "type": "int"}]', 'ERROR', 'ERROR'$$,
   '42804', 'feed%"id"%"new"%"amount"%"flag"%"doc"'),
  ($$'feed', '[{"name": "n", "type": "int", "using": "nope + 1"}]'$$, '42703', '"n"%nope'),
  ($$'feed', '[{"name": "n", "type": "int", "using": "1; SELECT 2"}]'$$, '42601', '"n"'),
  ($$'feed', '[{"name": "n", "type": "int", "using": "1 FROM twins"}]'$$, '42601', '"n"'),
  ($$'feed', '[{"name": "n", "type": "int", "using": "(SELECT 1)"}]'$$, '0A000', '"n"'),
  ($$'feed', '[{"name": "n", "type": "int", "using": "max(id)"}]'$$, '42803', '"n"'),
  ($$'feed', '[{"name": "n", "type": "int", "from": ["nope", "a"]}]'$$, '42703', '"n"%nope'),
  ($$'feed', '[{"name": "n", "type": "int", "from": ["id", "a"]}]'$$, '42804', '"n"%"id"'),
  ($$'feed', '[{"name": "n", "type": "int", "default": "''x''"}]'$$, '22P02', '"n"'),
  ($$'feed', '[{"name": "amount", "type": "boolean", "format": "9"}]'$$, '42611', '"amount"')
) cases(arguments, expected, place),
  unnest(ARRAY['SELECT * FROM conform(%s) t(id int)',
               'SELECT * FROM ROWS FROM (conform(%s) AS (id int)) WITH ORDINALITY',
               'SELECT * FROM conform_to_jsonb(%s)', 'SELECT conform_to_jsonb(%s)',
               'SELECT conform_sql(%s)', 'SELECT * FROM rejects(%s)',
               'SELECT create_view(''v'', %s)']) call,
  failure(format(call, arguments));
SELECT to_regclass('v') IS NULL;

-- Errors of single functions
SELECT count(*), array_agg((statement, state, message))
  FILTER (WHERE (state = expected AND message LIKE '%' || place || '%' AND hint <> '') IS NOT TRUE)
FROM (VALUES
  ($$SELECT conform_sql('feed', '[]', on_error => 'ignore')$$, '22023', 'on_error'),
  ($$SELECT conform_sql('feed', '[]', on_error => NULL)$$, '22004', 'on_error'),
  ($$SELECT * FROM conform_as(NULL::int, 'feed')$$, '42804', 'shape'),
  ($$SELECT * FROM conform_as(NULL::pair, NULL)$$, '22004', 'source'),
  ($$SELECT * FROM conform_as(NULL::pair, 'feed')$$, '22P02', '"amount"%feed%"x"'),
  ($$SELECT conform_as(NULL::pair, 'feed')$$, '22P02', '"amount"%feed%"x"'),
  ($$SELECT * FROM conform_as(NULL::pair, 'feed', type_policy => 'IGNORE')$$, '42804', '"id"'),
  ($$SELECT create_view(NULL, 'feed', '[]')$$, '22004', 'name'),
  ($$SELECT create_view('v', 'feed', '[]', late_binding => NULL)$$, '22004', 'late_binding'),
  ($$SELECT create_view('v', 'feed', '[]')$$, '42P16', 'feed'),
  ($$SELECT create_view('twins', 'feed', '[]', 'IGNORE')$$, '42809', 'twins'),
  ($$SELECT create_view('feed', 'feed', '[]', 'IGNORE')$$, '42P17', 'feed')
) cases(statement, expected, place), failure(statement);

-- Among many documents, the error says whose is wrong
SELECT matches(name, document) FROM (VALUES ('feed', '[]'::jsonb), ('twins', '[{"name": "a"}]')) d(name, document);
SELECT conform_sql('feed', '[{"name": "a"}]');
SELECT conform_sql('feed', '[{"name": "n", "type": "int", "using": "nope + 1"}]');
SELECT write('twins', 'feed', 'APPEND', requested => '[{"name": "a"}]');

-- The column list picks by name; the hint for a wrong one is the right one
\set fields '[{"name": "id", "type": "bigint"}, {"name": "Amount", "type": "varchar(4)", "collation": "C"}]'
SELECT * FROM conform('feed', :'fields') t(amount varchar(4), id bigint);
SELECT * FROM conform('feed'::regclass, :'fields') t(id bigint);
SELECT list, state, hint, failure(format('SELECT * FROM conform(''feed'', %L) %s', :'fields', hint)) IS NULL
FROM unnest(ARRAY['flag boolean', 'id integer', 'amount text', 'amount varchar(3)']) list,
  failure(format('SELECT * FROM conform(''feed'', %L) t(%s)', :'fields', list));
SELECT state, hint FROM failure(format('SELECT conform(''feed'', %L)', :'id'));

DROP SCHEMA conform_errors CASCADE;
