\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/sql/include/migrate.sql
\set ECHO all

\set VERBOSITY sqlstate
CREATE TABLE t (a int, b text);
INSERT INTO t VALUES (1, 'x');
CREATE VIEW combinations AS SELECT policy, strategy
  FROM (SELECT unnest('{RELAXED,STRICT}'::text[]) AS policy) p,
    unnest('{NEVER,FAIL,ALTER,ALTER_REPLACE,REPLACE}'::text[]) AS strategy
  ORDER BY policy, strategy COLLATE "C";

-- Each strategy under each policy. NEVER warns twice, in plan and in migrate. Nothing differs
SELECT *, outcome(doc('a int; b text'), policy => policy, strategy => strategy) FROM combinations;
-- Only STRICT requires a change
SELECT *, outcome(doc('a smallint; b text'), policy => policy, strategy => strategy) FROM combinations;
-- Both require one
SELECT *, outcome(doc('a bigint; c date'), policy => policy, strategy => strategy, allow_drop => true)
  FROM combinations;
-- No ALTER can do it
SELECT *, outcome(doc('a int; b text', '{"partitionBy": "LIST (a)"}'), policy => policy, strategy => strategy)
  FROM combinations;
SELECT strategy, outcome(doc('a date; b text'), strategy => strategy) FROM combinations WHERE policy = 'STRICT';
-- The table is missing
SELECT *, outcome(doc('a int'), 'DROP TABLE t', policy => policy, strategy => strategy) FROM combinations;

-- ALTER_REPLACE does not replace after an error
SELECT outcome(doc('a int; b int'), strategy => 'ALTER_REPLACE');

-- FAIL lists every required difference
\set VERBOSITY terse
DO $$
DECLARE
  detail text;
BEGIN
  PERFORM migrate('t', doc('a bigint; c date'), 'STRICT', 'FAIL');
EXCEPTION WHEN object_not_in_prerequisite_state THEN
  GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
  RAISE WARNING '%', ARRAY(SELECT (regexp_matches(detail, '^column \w+: \w+', 'gn'))[1]);
END $$;

-- An argument beats the document, which beats the setting
SELECT argument, document, setting, given(format('SET reconcile.migration_policy = %s', setting),
    format('SELECT matches(''t'', %L, %L)',
      doc('a int', jsonb_strip_nulls(jsonb_build_object('policies', jsonb_build_object('migrationPolicy', document)))),
      argument))
  FROM (VALUES (NULL, NULL, 'DEFAULT'), (NULL, NULL, 'STRICT'), (NULL, 'RELAXED', 'STRICT'),
    (NULL, 'strict', 'RELAXED'), ('Relaxed', 'STRICT', 'STRICT'), ('STRICT', 'RELAXED', 'RELAXED'))
    AS v (argument, document, setting);
\set fail 'SET reconcile.migration_strategy = FAIL'
SELECT outcome(doc('a bigint; b text'), :'fail');
SELECT outcome(doc('a bigint; b text', '{"policies": {"migrationStrategy": "ALTER"}}'), :'fail');
SELECT outcome(doc('a bigint; b text', '{"policies": {"migrationStrategy": "FAIL"}}'));
SELECT outcome(doc('a bigint; b text', '{"policies": {"migrationStrategy": "FAIL"}}'), :'fail',
  strategy => 'alterreplace');

-- Dropping a column needs allow_drop, or a replacing strategy as the argument
SELECT outcome(doc('a int'), naming => 'column b');
SELECT outcome(doc('a int'), allow_lossy => true);
SELECT outcome(doc('a int'), allow_drop => true);
SELECT outcome(doc('a int'), strategy => 'ALTER_REPLACE');
-- A setting or a document is never that consent
SELECT outcome(doc('a int'), 'SET reconcile.migration_strategy = ALTER_REPLACE');
SELECT outcome(doc('a bigint; b text'), 'SET reconcile.migration_strategy = REPLACE');
SELECT outcome(doc('a bigint; b text', '{"policies": {"migrationStrategy": "REPLACE"}}'));
SELECT outcome(doc('a bigint; b text', '{"policies": {"migrationStrategy": "REPLACE"}}'), allow_drop => true);

-- allow_rewrite
SELECT outcome(doc('a bigint; b text'), allow_rewrite => false);
SELECT outcome(doc('a int; b varchar; c int {"default": 7}'), allow_rewrite => false);
-- Widening a varchar rewrites nothing, but an array of them does
SELECT type, outcome(doc('v ' || type), 'ALTER TABLE t ADD v ' || replace(type, '9', '5'), 'SELECT ''in place''',
  'RELAXED', allow_rewrite => false) FROM unnest('{varchar(9),varchar(9)[]}'::text[]) AS type;
-- A timestamp gains its zone in place only under UTC
SELECT zone, outcome(doc('a int; b text; v timestamptz'), format('ALTER TABLE t ADD v timestamp; SET TimeZone = %L', zone),
  'SELECT ''in place''', allow_rewrite => false) FROM unnest('{UTC,Europe/Paris}'::text[]) AS zone;

DROP SCHEMA m CASCADE;
