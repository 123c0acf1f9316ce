SET search_path = reconcile, public;
\pset format unaligned
\pset tuples_only on

-- An untyped literal is text, which keeps the order of properties; so does json.
\set source '{"properties": {"zz": {"type": "integer"}, "a": {"type": "string"}}}'
SELECT field_names(import_schema(:'source'));
SELECT field_names(import_schema(:'source'::json));
SELECT field_names(import_schema(:'source'::jsonb));

-- Sources that cannot be imported
SELECT import_schema(NULL);
SELECT import_schema(' ');
SELECT import_schema('{"fields": [{"name": "a", "type": "float"}]}');
SELECT import_schema('{"a": 1}');
SELECT import_schema(E'{"a": 1}\n{"a": 2}');
SELECT import_schema('{}', 'parquet');
SELECT import_schema(E'kind: inline\nfields:\n  - name: a\n    type: word');
SELECT export_schema('[]', 'dbt');
SELECT import_schema('{"properties": {}}', NULL, 'orders');
SELECT import_schema(E'{"commitInfo": {}}\n{"add": {}}');
SELECT import_schema('"string"', 'avro');
SELECT import_schema('{"properties": {"a": {"$ref": "#/nowhere"}}}');
SELECT import_schema('{"properties": {"a": {}, "a": {}}}');
SELECT import_schema('{"format-version": 2, "current-schema-id": 3, "schemas": []}');
SELECT import_schema('{"kind": "inline", "fields": [], "primaryKey": ["a"]}');
SELECT import_schema('{"type": "struct", "fields": [{"name": "a", "type": "long", "nullable": 0}]}');

-- Keys, ids and descriptions
SELECT import_schema('{"id": 2, "highestFieldId": 7, "comment": "t", "partitionKeys": ["a"],
	"primaryKeys": ["a"], "fields": [
	{"id": 3, "name": "a", "type": "TIMESTAMP(9) WITH LOCAL TIME ZONE NOT NULL", "description": "d"},
	{"id": 5, "name": "b", "type": {"type": "ARRAY", "element": "VARCHAR(2147483647) NOT NULL"}}]}');
SELECT import_schema('{"relations": {"r": {"primaryKey": ["A"],
	"indexes": [{"name": "i", "columns": ["a"]}],
	"schema": {"kind": "inline", "fields": [{"name": "a", "type": "FLOAT"}]}}}}');

-- What only PostgreSQL has
CREATE TYPE public.mood AS ENUM ('sad', 'glad');
CREATE TYPE public.pair AS (x int, y int);
CREATE DOMAIN public.code AS varchar(3) CHECK (VALUE <> '');
CREATE TABLE public.things (id serial PRIMARY KEY, m mood DEFAULT 'glad', p pair, c code UNIQUE);
SELECT export_schema(schema_of('things'), 'avro');
SELECT export_schema(schema_of('things'), 'json_schema');
SELECT export_schema(schema_of('things'), 'iceberg');
SELECT export_schema('[{"name": "a", "type": "int"}]', NULL);
DROP TABLE things;
DROP DOMAIN code;
DROP TYPE mood, pair;
