\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/sql/include/migrate.sql
\set ECHO all

SET lc_monetary = 'C';
CREATE DOMAIN code AS varchar(2);
CREATE FUNCTION converted(source text, value text, target text, lossy boolean = false) RETURNS text
  RETURN outcome(doc('a ' || target), format('CREATE TABLE t AS SELECT %L::%s AS a', value, source),
    'SELECT quote_nullable(a::text) FROM t', allow_lossy => lossy, naming => '"a"');

-- A value that would be cut or rounded fails the migration, unless the call has allow_lossy
SELECT *, converted(source, value, target), converted(source, value, target, true) FROM (VALUES
  ('text', 'abcd', 'varchar(3)'), ('text', 'ab  ', 'varchar(2)'), ('text', 'ab ', 'char(5)'),
  ('text', 'ab ', 'code'), ('text', 'ab', '"char"'), ('int', '12345', 'varchar(3)'),
  ('numeric', '1.5', 'int'), ('numeric', '1.25', 'numeric(3,1)'), ('float8', '0.1', 'real'),
  ('bigint', '9007199254740993', 'float8'), ('int', '16777217', 'real'), ('int', '2', 'boolean'),
  ('float8', '0.30000000000000004', 'numeric'), ('jsonb', '1.5', 'int'),
  ('timestamp', '2030-01-02 03:04', 'date'), ('timestamp', '2030-01-02 03:04:05.6', 'timestamp(0)'),
  ('time', '03:04:05.6', 'time(0)'), ('timetz', '03:04+05', 'time'), ('interval', '1 day 02:00', 'interval day'),
  ('inet', '10.1.1.1/8', 'cidr'), ('bit(4)', '1010', 'bit(2)'), ('json', '{"k": 1, "k": 2}', 'jsonb'),
  ('text', '1.239', 'numeric(5,2)'), ('text', '2030-01-02 03:04:05.6', 'timestamp(0)'),
  ('text[]', '{abc,NULL}', 'varchar(2)[]'), ('numeric[]', '{{1.5},{2}}', 'int[]'),
  ('text', '1.239', 'money'), ('text', '{1.239}', 'numeric(5,2)[]')) AS v (source, value, target);

-- A value that survives needs no consent
SELECT *, converted(source, value, target) FROM (VALUES
  ('text', 'abc', 'varchar(3)'), ('text', 'ab', 'char(3)'), ('char(5)', 'ab', 'text'), ('numeric', '2.0', 'int'),
  ('numeric', '1.50', 'numeric(3,1)'), ('bigint', '9007199254740992', 'float8'), ('float8', 'NaN', 'real'),
  ('timestamp', '2030-01-02', 'date'), ('timestamp', 'infinity', 'date'), ('timestamp', '2030-01-02', 'timestamptz'),
  ('json', '{"b":1,  "a":2}', 'jsonb'), ('jsonb', '"x"', 'text'), ('text', ' 007 ', 'int'), ('text', 'yes', 'boolean'),
  ('text', '', 'int'), ('numeric', NULL, 'int')) AS v (source, value, target);

-- What does not fit at all fails, whatever the consent
SELECT *, converted(source, value, target, true) FROM (VALUES
  ('text', 'one', 'int'), ('int', '40000', 'smallint'), ('numeric', '100', 'numeric(3,1)'), ('date', '2030-01-02', 'int'))
  AS v (source, value, target);

-- The field's using is consent for that field alone
CREATE TABLE t AS SELECT 1.5 AS a, 2.5 AS b;
SELECT outcome(doc('a int {"using": "a"}; b numeric'));
SELECT outcome(doc('a int {"using": "a"}; b int'), naming => '"b"');

-- The guard sees the rows that row security hides from the owner
CREATE ROLE regress_migrate_owner;
SELECT outcome(doc('a int; b numeric'), 'ALTER TABLE t OWNER TO regress_migrate_owner, ENABLE ROW LEVEL SECURITY,
  FORCE ROW LEVEL SECURITY; SET ROLE regress_migrate_owner');
DROP ROLE regress_migrate_owner;
DROP TABLE t;

-- The session's settings hide no loss and cause none
SET extra_float_digits = -5;
SELECT converted('float8', '0.30000000000000004', 'text'), converted('float8', '0.1', 'real');
SET DateStyle = 'SQL, DMY';
SET IntervalStyle = sql_standard;
SELECT converted('date', '2030-01-02', 'text'), converted('interval', '-1 day +02:00', 'text');
SET DateStyle = ISO;
SET TimeZone = 'America/New_York';
SELECT converted('timestamp', '2020-03-08 02:30', 'timestamptz');
SELECT converted('timestamptz', '2020-11-01 01:30-04', 'timestamp');

DROP SCHEMA m CASCADE;
