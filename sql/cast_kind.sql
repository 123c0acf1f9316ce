\pset format unaligned
\pset tuples_only on
CREATE SCHEMA casts;
SET search_path = casts, reconcile;
CREATE DOMAIN plain AS integer;
CREATE DOMAIN positive AS integer CHECK (VALUE > 0);
CREATE DOMAIN code AS varchar(5);
CREATE TYPE mood AS ENUM ('sad', 'ok');
CREATE TYPE pair AS (a integer, b integer);

-- A cast is safe if every value of the source survives.
CREATE TABLE wanted AS
SELECT kind, split_part(pair, ' -> ', 1) AS source, split_part(pair, ' -> ', 2) AS target
FROM (VALUES
  ('identical', ARRAY[
    'int -> integer', 'long -> bigint', 'string -> text', 'short -> smallint', 'byte -> int2',
    'tinyint -> int2', 'double -> float8', 'float -> double precision', 'binary -> bytea',
    'duration -> interval', 'timestamp_ntz -> timestamp', 'serial -> integer',
    'decimal(5,2) -> numeric(5,2)', 'array<int> -> int[]', 'int[3][3] -> int[]', 'mood -> casts.mood',
    'struct<a:int> -> jsonb', 'map<text,int> -> jsonb', 'array<array<int>> -> jsonb']),
  ('widening', ARRAY[
    'smallint -> integer', 'integer -> bigint', 'smallint -> real', 'integer -> double precision',
    'real -> double precision', 'bigint -> numeric', 'integer -> numeric(10,0)',
    'bigint -> numeric(21,2)', 'numeric(5,2) -> numeric(6,3)', 'numeric(5,2) -> numeric',
    'varchar(5) -> varchar(6)', 'varchar(5) -> text', 'text -> varchar', 'char(5) -> char(6)',
    'timestamp(3) -> timestamp', 'time(0) -> time(3)', 'interval(2) -> interval', 'cidr -> inet',
    'bit(3) -> varbit(3)', 'varbit(3) -> varbit', 'jsonb -> json', 'int[] -> bigint[]',
    'name -> varchar(63)', 'interval day -> interval', 'positive -> integer', 'integer -> plain', 'positive -> bigint', 'code -> varchar(5)']),
  ('to_text', ARRAY[
    'integer -> text', 'integer -> varchar(11)', 'numeric -> text', 'boolean -> text', 'date -> text',
    'uuid -> varchar(36)', 'jsonb -> text', 'mood -> text', 'int[] -> text', 'int[] -> text[]']),
  ('lossy', ARRAY[
    'bigint -> double precision', 'integer -> real', 'date -> timestamp', 'timestamp -> timestamptz',
    'timestamptz -> timestamp', 'json -> jsonb', 'bigint -> integer', 'double precision -> real',
    'numeric -> bigint', 'numeric -> double precision', 'double precision -> numeric',
    'integer -> numeric(9,0)', 'numeric(5,2) -> numeric(5,3)', 'numeric(5,2) -> numeric(9,1)',
    'numeric -> numeric(1000,0)', 'varchar(6) -> varchar(5)', 'text -> varchar(5)',
    'varchar(5) -> char(5)', 'text -> name', 'integer -> varchar(10)', 'uuid -> varchar(35)',
    'timestamp -> timestamp(3)', 'timestamp -> date', 'interval -> interval day', 'inet -> cidr',
    'name -> varchar(62)', 'interval day -> interval year', 'text -> integer', 'text -> mood', 'integer -> boolean', 'jsonb -> integer',
    'bigint[] -> int[]', 'integer -> positive', 'text -> code']),
  ('impossible', ARRAY[
    'date -> integer', 'uuid -> bigint', 'boolean -> date', 'integer -> int[]', 'int[] -> integer',
    'date[] -> int[]', 'mood -> integer', 'pair -> integer'])
) AS kinds(kind, pairs), unnest(pairs) AS pair;

-- Only wrong answers are listed.
SELECT kind, count(*), array_agg((source, target, got)) FILTER (WHERE got IS DISTINCT FROM kind)
FROM wanted, cast_kind(source, target) AS got GROUP BY kind ORDER BY kind;

\set VERBOSITY sqlstate
SELECT cast_kind('no_such', 'text');
SELECT cast_kind('text', 'array<int');
SELECT cast_kind('record', 'text');
SELECT cast_kind('text', NULL);

SET client_min_messages = warning;
DROP SCHEMA casts CASCADE;
