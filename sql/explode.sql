\pset format unaligned
\pset tuples_only on
SET search_path = reconcile, public;

\set nested '[{"name": "l", "type": "long"}, {"name": "s", "type": "struct<id:long,name:string>"}, {"name": "a", "type": "array<struct<id:long,name:string>>"}, {"name": "m", "type": "map<long,string>"}]'
SELECT string_agg(name, ', ') FROM field_names(:'nested') AS name;
SELECT path, type, nullable FROM explode(:'nested');

-- Keys come before values, and arrays of arrays take a step each
SELECT field_names('[{"name": "m", "type": "map<struct<k:int>, array<array<struct<v:int>>>>"}]');

-- A part with a dot or a quote is quoted in a name, and never in a path
\set dotted '[{"name": "a.b", "type": "struct<`c d`:int, `e\\"f`:int>"}]'
SELECT field_names(:'dotted');
SELECT array_to_string(path, ' / ') FROM explode(:'dotted');

-- Types written as objects; no type needs to exist
SELECT * FROM explode('[
  {"name": "s", "id": 1, "type": {"kind": "struct", "fields": [
    {"name": "a b", "type": "no_such_type", "nullable": false}]}},
  {"name": "n", "type": {"kind": "struct", "name": "address", "fields": []}},
  {"name": "m", "type": {"kind": "map", "keyType": "text",
                         "valueType": {"kind": "array", "elementType": "int"}}}]');

-- Only "plain" is nullable
SELECT path, nullable FROM explode('{"primaryKey": ["KEY"], "fields": [
  {"name": "key", "type": "int"}, {"name": "serial", "type": "serial"},
  {"name": "identity", "type": "int", "identity": "always"},
  {"name": "stated", "type": "int", "nullable": false}, {"name": "plain", "type": "int"}]}');
SELECT count(*) FROM explode('[]');
SELECT explode('[{"name": "a", "type": "int"}]');

-- One name in different levels is no duplicate, nor is a name that looks like a path
SELECT assert_no_duplicates('[{"name": "a", "type": "struct<a:int,b:int>"},
  {"name": "b", "type": "map<struct<b:int>,struct<b:int>>"}, {"name": "a.b", "type": "int"}]');
SELECT assert_no_duplicates('{"caseSensitive": true,
  "fields": [{"name": "a", "type": "int"}, {"name": "A", "type": "int"}]}');

SELECT assert_no_duplicates('[{"name": "Dup", "type": "int"}, {"name": "dUP", "type": "text"},
  {"name": "DUP", "type": "int"}]');
\echo :LAST_ERROR_SQLSTATE
\set VERBOSITY terse
SELECT assert_no_duplicates('[{"name": "Top", "type": "array<struct<x:int,X:int>>"},
  {"name": "m", "type": "map<struct<k:int,k:int>,struct<v:int,V:int>>"},
  {"name": "M", "type": "int"}]', 'in the feed');
SELECT assert_no_duplicates('{"caseSensitive": true,
  "fields": [{"name": "A", "type": "int"}, {"name": "A", "type": "int"}]}');
SELECT 1 FROM (SELECT assert_no_duplicates('[{"name": "s", "type": "struct<a:int,a:int>"}]')) AS unused;

SELECT explode(NULL);
SELECT field_names('[{"name": "a"}]');
SELECT assert_no_duplicates('[]', NULL);
