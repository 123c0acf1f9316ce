-- What the migrate_* tests share. Each includes this first, and drops the schema m at its end.
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;
CREATE SCHEMA m;
GRANT ALL ON SCHEMA m TO PUBLIC;
SET search_path = m, reconcile;
SET DateStyle = ISO;
SET IntervalStyle = postgres;
SET TimeZone = UTC;

-- A document from 'name type [NOT NULL] [{more keys}]; ...' and the table-level keys.
CREATE FUNCTION doc(fields text, keys jsonb = '{}') RETURNS jsonb RETURN keys || (
  SELECT jsonb_build_object('fields', coalesce(jsonb_agg(
    jsonb_build_object('name', part[1], 'type', part[2]) || coalesce(part[4], '{}')::jsonb ||
    CASE WHEN part[3] IS NULL THEN '{}' ELSE '{"nullable": false}' END::jsonb), '[]'))
  FROM string_to_table(fields, ';') AS field,
    regexp_match(btrim(field, E' \n'), '^(\S+?) ([^{]+?)( NOT NULL)?\s*({.*})?$') AS part);

-- The rest reads the catalog, and owes nothing to the extension.
CREATE FUNCTION columns(relation regclass) RETURNS text RETURN (
  SELECT string_agg(concat_ws(' ', attname, format_type(atttypid, atttypmod),
    'COLLATE ' || nullif(attcollation, typcollation)::regcollation,
    CASE WHEN attnotnull THEN 'NOT NULL' END,
    CASE attidentity WHEN 'a' THEN 'IDENTITY ALWAYS' WHEN 'd' THEN 'IDENTITY BY DEFAULT' END,
    CASE attgenerated WHEN '' THEN 'DEFAULT ' ELSE 'GENERATED ' END || pg_get_expr(adbin, adrelid),
    quote_literal(col_description(attrelid, attnum))), ', ' ORDER BY attnum)
  FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
    LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
  WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped);

CREATE FUNCTION objects(relation regclass) RETURNS text RETURN (
  SELECT coalesce(string_agg(object, ', ' ORDER BY object COLLATE "C"), 'no objects') FROM (
    SELECT conname || ' ' || pg_get_constraintdef(oid) FROM pg_constraint
    WHERE conrelid = relation AND contype NOT IN ('n', 't')
    UNION ALL
    SELECT concat_ws(' ', indexrelid::regclass, CASE WHEN indisunique THEN 'UNIQUE' END,
      substring(pg_get_indexdef(indexrelid), 'USING .*'), CASE WHEN NOT indisvalid THEN 'INVALID' END)
    FROM pg_index WHERE indrelid = relation AND NOT EXISTS (
      SELECT FROM pg_constraint WHERE conindid = indexrelid AND contype <> 'f')) AS o (object));

CREATE FUNCTION contents(relation regclass) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  result text;
BEGIN
  EXECUTE format('SELECT string_agg(r.*::text, '' '' ORDER BY r.*::text COLLATE "C") FROM %s r', relation)
    INTO result;
  RETURN coalesce(result, 'no rows');
END $$;

CREATE FUNCTION state(relation regclass) RETURNS text
  RETURN columns(relation) || ' = ' || contents(relation);

-- The first value of a query, or the SQLSTATE of its error.
CREATE FUNCTION answer(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  result text;
BEGIN
  EXECUTE query INTO result;
  RETURN result;
EXCEPTION WHEN OTHERS THEN
  RETURN 'error ' || SQLSTATE;
END $$;

/*
 * Run the setup, migrate the table t, answer the probe, and undo it all. The steps that run must be
 * the planned ones, and the second plan empty. An error gives who raised it and its SQLSTATE, and
 * must mention the text "naming".
 */
CREATE FUNCTION outcome(requested jsonb, setup text = '', probe text = $$SELECT state('t')$$,
  policy text = 'STRICT', strategy text = NULL, allow_lossy boolean = false,
  allow_drop boolean = false, allow_rewrite boolean = true, naming text = '')
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  stage text := 'setup';
  planned text[];
  result text;
BEGIN
  EXECUTE setup;
  stage := 'plan';
  planned := ARRAY(SELECT sql FROM plan('t', requested, policy, strategy, allow_lossy));
  stage := 'migrate';
  ASSERT planned = ARRAY(SELECT sql FROM migrate('t', requested, policy, strategy, allow_lossy,
    allow_drop, allow_rewrite)), 'other steps ran than were planned';
  stage := 'second plan';
  ASSERT strategy = 'NEVER' OR NOT EXISTS (SELECT FROM plan('t', requested, policy, 'ALTER')),
    'the second plan is not empty';
  result := CASE WHEN planned = '{}' THEN 'no steps: ' ELSE '' END || coalesce(answer(probe), 'NULL');
  RAISE SQLSTATE 'UNDO0';
EXCEPTION
  WHEN SQLSTATE 'UNDO0' THEN RETURN result;
  WHEN OTHERS THEN
    RETURN format('%s refuses: %s', stage, SQLSTATE) ||
      CASE WHEN strpos(SQLERRM, naming) = 0 THEN ', without the name: ' || SQLERRM ELSE '' END;
END $$;

-- The same for a query that changes nothing: its rows after the setup, one on each line.
CREATE FUNCTION given(setup text, query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE setup;
  RETURN QUERY EXECUTE format('SELECT q::text FROM (%s) q', query);
  RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
END $$;
