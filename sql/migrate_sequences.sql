\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/sql/include/migrate.sql
\set ECHO all

CREATE FUNCTION next_row() RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO t DEFAULT VALUES;
  RETURN state('t') || coalesce((
    SELECT string_agg(format(', %s %s', sequencename, data_type) ||
      CASE WHEN (start_value, increment_by, cycle) <> (1, 1, false)
        THEN format(' start %s by %s cycle %s', start_value, increment_by, cycle) ELSE '' END, '')
    FROM pg_sequences WHERE schemaname = 'm'), '');
END $$;
-- The table has the row 1, and its sequence has given out 3.
CREATE FUNCTION changed(declaration text, field text, policy text = 'STRICT') RETURNS text
  RETURN outcome(doc(field), format('CREATE TABLE t (id %s); INSERT INTO t VALUES (DEFAULT), (DEFAULT), (DEFAULT);
    DELETE FROM t WHERE id > 1', declaration), 'SELECT next_row()', policy);
\set identity 'int GENERATED ALWAYS AS IDENTITY'

-- A sequence widens with its column
SELECT changed('serial', 'id bigserial');
SELECT changed('serial', 'id bigint', 'RELAXED');
SELECT changed('serial', $$id bigint NOT NULL {"default": "nextval('t_id_seq')"}$$);
SELECT changed(:'identity', 'id bigint', 'RELAXED');
SELECT outcome(doc('id bigserial'), 'CREATE TABLE t (id smallserial)',
  $$SELECT max_value FROM pg_sequences WHERE schemaname = 'm'$$);

-- It keeps its position from serial to identity and back
SELECT changed('serial', 'n bigint {"identity": "always", "renamedFrom": "id"}');
SELECT changed(:'identity', 'id bigserial');
SELECT changed(:'identity', 'id int {"identity": "by default"}');
-- And its grants
SELECT outcome(doc('id int {"identity": "always"}'), 'CREATE TABLE t (id serial); GRANT USAGE ON t_id_seq TO PUBLIC',
  $$SELECT has_sequence_privilege('public', pg_get_serial_sequence('t', 'id'), 'USAGE')$$);

-- A new one starts past the values that are there
SELECT outcome(doc(field), 'CREATE TABLE t AS SELECT 7 AS id', 'SELECT next_row()') FROM unnest(ARRAY['id serial',
  'id int {"identity": "always"}', 'id int {"identity": "always", "sequence": {"start": 50}}',
  'id int; n serial', 'id int; n int {"identity": "always", "using": "id * 2"}']) AS field;
-- Also past those that row security hides
CREATE ROLE regress_migrate_owner;
SELECT outcome(doc('id serial'), 'SET ROLE regress_migrate_owner; CREATE TABLE t AS SELECT 7 AS id;
  ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY',
  $$SELECT (nextval('t_id_seq'), relforcerowsecurity) FROM pg_class WHERE oid = 't'::regclass$$);
DROP ROLE regress_migrate_owner;

-- Options
SELECT changed('serial', 'id serial {"sequence": {"increment": 10, "cycle": true}}');
SELECT policy, changed(:'identity' || ' (INCREMENT 2)', 'id int {"identity": "always"}', policy)
  FROM unnest('{RELAXED,STRICT}'::text[]) AS policy;

-- Only STRICT takes one away
SELECT policy, changed(:'identity', 'id int', policy) FROM unnest('{RELAXED,STRICT}'::text[]) AS policy;
-- A column asked to be serial reuses the sequence that it still owns
SELECT outcome(doc('id serial'), $$CREATE TABLE t (id serial); ALTER TABLE t ALTER id DROP DEFAULT;
  SELECT setval('t_id_seq', 20)$$, 'SELECT next_row()');

-- A copy gets a sequence of its own for a serial, and shares any other
CREATE SEQUENCE shared;
CREATE TABLE original (id serial, n int DEFAULT nextval('shared'));
SELECT outcome(schema_of('original'), '', $$SELECT columns('t')$$);

DROP SCHEMA m CASCADE;
