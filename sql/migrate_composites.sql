\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/sql/include/migrate.sql
\set ECHO all

CREATE TYPE item AS (sku text, price int);
CREATE TABLE t (one item, items item[]);
INSERT INTO t VALUES (ROW('ab', 1), ARRAY[ROW('c', 2), NULL, ROW(NULL, NULL)]::item[]), (NULL, NULL), (ROW(NULL, NULL), '{}');
CREATE FUNCTION struct(name text, fields text) RETURNS jsonb
  RETURN jsonb_strip_nulls(doc(fields) || jsonb_build_object('kind', 'struct', 'name', name));
CREATE FUNCTION request(struct jsonb) RETURNS jsonb RETURN jsonb_build_array(jsonb_build_object('name', 'one', 'type', struct),
  jsonb_build_object('name', 'items', 'type', jsonb_build_object('kind', 'array', 'elementType', struct)));
\set json 'SELECT string_agg(to_json(t)::text, E''\\n'' ORDER BY ctid) FROM t'

-- diff descends into a composite and into an array of them
SELECT path, change, required FROM diff('t', request(struct('item', 'price bigint; weight real'))) ORDER BY path COLLATE "C", change;
SELECT matches('t', request(struct(NULL, 'PRICE int; sku text')), 'STRICT'), matches('t', doc('one item; items item[]'), 'STRICT');

-- A type in use takes new attributes and new names. A NULL struct stays NULL, and a struct of NULLs a struct.
SELECT outcome(request(struct('item', 'code text {"renamedFrom": "sku"}; price int; weight real')), '', :'json');
-- But no change of type
SELECT outcome(request(struct('item', 'sku text; price bigint')), naming => 'one.price');

-- A type of a new name is created, and the values are converted field by field
SELECT outcome(request(struct('entry', 'price numeric(3,1); code varchar(2) {"renamedFrom": "sku"}')), '', :'json');
SELECT outcome(request(struct('entry', 'sku text; price bigint')), '', $$SELECT columns('t') || '; ' || columns('entry')$$, 'RELAXED');
-- Under the same guard
SELECT outcome(request(struct('entry', 'sku varchar(1); price int')), naming => 'one.sku');
SELECT outcome(request(struct('entry', 'sku text')), naming => 'one.price');
SELECT outcome(request(struct('entry', 'sku varchar(1)')), '', :'json', allow_lossy => true, allow_drop => true);
SELECT count(*) > 0 FROM preflight('t', request(struct('entry', 'sku varchar(1); price int')), 'STRICT');
-- An array keeps its shape
SELECT outcome(request(struct('entry', 'sku text; price bigint')),
  $$TRUNCATE t; INSERT INTO t (items) VALUES ('[0:1][1:1]={{"(a,1)"},{NULL}}')$$, 'SELECT items FROM t');

-- Dropping an attribute needs allow_drop, and is refused where other columns would lose it
SELECT jsonb_build_array(request(struct('item', 'sku text')) -> 0) AS fewer \gset
SELECT outcome(:'fewer', 'ALTER TABLE t DROP items', allow_drop => consent) FROM unnest('{f,t}'::boolean[]) AS consent;
SELECT given('ALTER TABLE t DROP items', format('SELECT path, rows FROM preflight(''t'', %L, ''STRICT'')', :'fewer'));
SELECT outcome(:'fewer', 'ALTER TABLE t DROP items; CREATE TABLE elsewhere (i item[])', allow_drop => true, naming => 'elsewhere');
SELECT outcome(:'fewer', policy => 'RELAXED', probe => $$SELECT columns('item')$$);

-- To jsonb and back
SELECT outcome(doc('one jsonb; items jsonb'), '', :'json');
SELECT outcome(request(struct('item', 'sku text; price int')),
  'ALTER TABLE t ALTER one TYPE jsonb USING to_jsonb(one), ALTER items TYPE jsonb USING to_jsonb(items)', :'json');

-- A new table creates its named structs, inner ones first; a nameless one lives in jsonb
SELECT outcome('[{"name": "o", "type": {"kind": "struct", "name": "outer_part", "fields": [{"name": "parts", "type":
    {"kind": "array", "elementType": {"kind": "struct", "name": "inner_part", "fields": [{"name": "n", "type": "long"}]}}}]}},
    {"name": "loose", "type": "array<struct<a:int>>"}]', 'DROP TABLE t',
  $$SELECT concat_ws('; ', columns('t'), columns('outer_part'), columns('inner_part'))$$);

-- NOT NULL is about the struct, not its fields
SELECT outcome(doc('one item NOT NULL; items item[]'), 'DELETE FROM t WHERE items IS NULL', 'SELECT count(*) FROM t');

DROP SCHEMA m CASCADE;
